"""The features of free text, in Python. The reference predictor and the ONNX loader use these."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from autogluon_fastdad.export.form.spec import NgramCount, TextStatistic, Vocabulary

WORD = re.compile(r"\b\w\w+\b")
CHARACTERS = {
    "capital_ratio": re.compile("[A-Z]"),
    "lower_ratio": re.compile("[a-z]"),
    "digit_ratio": re.compile("[0-9]"),
    "special_ratio": re.compile(r"[^\w ]"),
}
TOTAL_BITS = 16


class TextFeatures:
    def __init__(self, features: Sequence[TextStatistic | NgramCount], vocabularies: Sequence[Vocabulary]) -> None:
        self._n_features, self._vocabularies = len(features), vocabularies
        self._statistics = [(at, found) for at, found in enumerate(features) if isinstance(found, TextStatistic)]
        self._counts = {found: at for at, found in enumerate(features) if isinstance(found, NgramCount)}
        self._known = [frozenset(vocabulary.ngrams) for vocabulary in vocabularies]
        self._longest = [max((ngram.count(" ") + 1 for ngram in known), default=0) for known in self._known]

    def __call__(self, strings: np.ndarray) -> np.ndarray:
        """From the packed strings to (rows, features)."""
        values = np.zeros((len(strings), self._n_features))
        for at, feature in self._statistics:
            found = np.array([_statistic(text, feature) for text in strings[:, feature.position]], dtype=np.float32)
            values[:, at] = found if feature.bin_edges is None else np.searchsorted(feature.bin_edges, found)
        for index, vocabulary in enumerate(self._vocabularies):
            for row, texts in enumerate(strings[:, list(vocabulary.positions)]):
                for ngram, count in self._count(index, ". ".join(texts)).items():
                    if (place := self._counts.get(NgramCount(index, ngram))) is not None:
                        values[row, place] = count
        return values

    def _count(self, index: int, text: str) -> dict[str | None, int]:
        words, modulus = WORD.findall(text.lower()), 2 ** self._vocabularies[index].count_bits
        lengths = range(1, self._longest[index] + 1)
        runs = Counter(" ".join(words[at : at + n]) for n in lengths for at in range(len(words) - n + 1))
        counts: dict[str | None, int] = {run: n % modulus for run, n in runs.items() if run in self._known[index]}
        return {**counts, None: sum(map(bool, counts.values())) % 2**TOTAL_BITS}


def _statistic(text: str, feature: TextStatistic) -> float:
    if feature.statistic == "char_count":
        return len(text)
    if feature.statistic == "word_count":
        return len(text.split())
    if feature.statistic == "symbol_count":
        return text.count(feature.symbol)
    if feature.statistic == "symbol_ratio":
        return text.count(feature.symbol) / max(len(text), 1)
    return len(CHARACTERS[feature.statistic].findall(text)) / max(len(text) - text.count(" "), 1)
