"""AutoGluon's features of free text, read out of its generators as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

ALL_TEXT_COLUMNS = "__nlp__"
STATISTICS = ("char_count", "word_count", "capital_ratio", "lower_ratio", "digit_ratio", "special_ratio")
WORD_SETTINGS = (
    "analyzer",
    "binary",
    "lowercase",
    "preprocessor",
    "stop_words",
    "strip_accents",
    "token_pattern",
    "tokenizer",
)


@dataclass(frozen=True)
class TextStatistic:
    feature: str
    statistic: str
    """One of ``STATISTICS``, ``"symbol_count"`` or ``"symbol_ratio"``."""
    symbol: str
    bin_edges: tuple[float, ...] | None
    """The feature is the number of edges below the statistic. Without edges it is the statistic itself."""


@dataclass(frozen=True)
class NgramCounts:
    """Counts of runs of words in some columns' text, taken together."""

    columns: tuple[str, ...]
    ngrams: dict[str, str]
    """From a feature to its n-gram, for the whole vocabulary."""
    total: str
    """The feature that counts the different n-grams found."""
    count_bits: int
    """Counts are kept in an unsigned integer of this size, and wrap around."""
    fewest_rows: int
    """That each n-gram is sure to have been in."""


def unsupported_text_setting(special: list[Any], ngram: list[Any]) -> str | None:
    """Name a setting of the text generators that plain data cannot describe."""
    for symbol in (symbol for step in special for symbol in step._symbols):
        if len(symbol) != 1 or not symbol.isascii() or symbol.isalnum():
            return f"the symbol {symbol!r}"
    default = CountVectorizer()
    for vectorizer in (vectorizer for step in ngram for vectorizer in step.vectorizers):
        if type(vectorizer) is not CountVectorizer:
            return type(vectorizer).__name__
        for setting in WORD_SETTINGS:
            if getattr(vectorizer, setting) != getattr(default, setting):
                return f"a CountVectorizer with its own {setting}"
    return None


def text_statistics(name: str, special: list[Any]) -> tuple[TextStatistic, ...]:
    found = []
    for step in (step for step in special if name in step.features_in):
        edges = {
            feature: tuple(float(edge) for edge in bins if edge != np.inf)
            for post in step._post_generators
            for feature, bins in getattr(post, "_bin_map", {}).items()
        }
        named = [(f"{name}.{statistic}", statistic, "") for statistic in STATISTICS] + [
            (f"{name}.{statistic}.{symbol}", statistic, str(symbol))
            for symbol in step._symbols_per_feature[name]
            for statistic in ("symbol_count", "symbol_ratio")
        ]
        found += [
            TextStatistic(feature, statistic, symbol, edges.get(feature))
            for feature, statistic, symbol in named
            if feature in step.features_out
        ]
    return tuple(found)


def ngram_counts(ngram: list[Any]) -> list[NgramCounts]:
    return [
        NgramCounts(
            tuple(step.features_in) if source == ALL_TEXT_COLUMNS else (source,),
            {f"{source}.{words}": str(words) for words in vectorizer.get_feature_names_out()},
            f"{source}._total_",
            min(8 * np.dtype(vectorizer.dtype).itemsize, 32),
            vectorizer.min_df if isinstance(vectorizer.min_df, int) and vectorizer.vocabulary is None else 0,
        )
        for step in ngram
        for source, vectorizer in zip(step.vectorizer_features, step.vectorizers, strict=False)
    ]


def made_up_text(ngrams: list[str], n_rows: int, *, seed: int) -> list[str]:
    """Text of many lengths, with known words, capitals, digits and symbols. A predictor stores no real text."""
    generator = np.random.default_rng(seed)
    others = ["Zq", "XJ", "1987", "x", "naïve", *"!?@%$*&#^.:/;-="]
    texts = []
    for n_parts in generator.geometric(1 / 8, n_rows):
        pools = [ngrams if ngrams and draw < 0.6 else others for draw in generator.random(n_parts)]
        text = " ".join(pool[generator.integers(len(pool))] for pool in pools)
        texts.append(text.title() if n_parts % 2 else text)
    return texts
