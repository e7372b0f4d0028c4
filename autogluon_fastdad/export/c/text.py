"""The data for ``runtime/text.c``."""

from __future__ import annotations

import re
import sys
import unicodedata
from functools import cache
from operator import itemgetter

import numpy as np

from autogluon_fastdad.export.c.data import Data, Name, Pool
from autogluon_fastdad.export.c.tables import HashTables
from autogluon_fastdad.export.form import spec as form

IS_WORD, IS_SPACE, IS_CASED, IS_CASE_IGNORABLE = 1, 2, 4, 8
SIGMA, FINAL_SIGMA = "\u03a3", "\u03c2"


def write_text(data: Data, spec: form.Spec, tables: HashTables) -> None:
    edges, statistics = Pool(np.float64), []
    for target, feature in enumerate(spec.numbers):
        if isinstance(feature, form.TextStatistic):
            bins = feature.bin_edges or ()
            own = {"statistic": Name(feature.statistic.upper()), "symbol": ord(feature.symbol or "\0")}
            statistics.append(
                {"target": target, "column": feature.position, **own, "edges_at": edges.add(bins), "n_edges": len(bins)}
            )
    data.define(N_STATISTICS=len(statistics))
    data.structs("statistics", "statistic_feature", sorted(statistics, key=itemgetter("column")))
    edges.write(data, "bin_edges")
    _write_vocabularies(data, spec, tables)
    _write_characters(data, spec, has_text=bool(statistics or spec.vocabularies))


def _write_vocabularies(data: Data, spec: form.Spec, tables: HashTables) -> None:
    columns, rows, features = Pool(np.uint32), [], []
    for index, vocabulary in enumerate(spec.vocabularies):
        nodes = {tuple(ngram.split(" ")): node for node, ngram in enumerate(vocabulary.ngrams, 1)}
        for run in list(nodes):
            for n_words in range(1, len(run)):
                nodes.setdefault(run[:n_words], len(nodes) + 1)
        words = {word: number for number, word in enumerate(dict.fromkeys(run[-1] for run in nodes), 1)}
        steps = {nodes.get(run[:-1], 0) << 32 | words[run[-1]]: node for run, node in nodes.items()}
        features += [
            {"target": target, "ngram": 0 if feature.ngram is None else nodes[tuple(feature.ngram.split(" "))]}
            for target, feature in enumerate(spec.numbers)
            if isinstance(feature, form.NgramCount) and feature.vocabulary == index
        ]
        rows.append(
            {
                "words": tables.add(words),
                "steps": tables.add(steps),
                "columns_at": columns.add(vocabulary.positions),
                "n_columns": len(vocabulary.positions),
                "n_ngrams": len(vocabulary.ngrams),
                "count_mask": 2**vocabulary.count_bits - 1,
                "features_end": len(features),
            }
        )
        data.needs(integers=len(vocabulary.ngrams) + 1)
    runs = [ngram.split(" ") for vocabulary in spec.vocabularies for ngram in vocabulary.ngrams]
    longest_word = max((len(word.encode()) for run in runs for word in run), default=1)
    data.define(N_VOCABULARIES=len(rows), MAX_NGRAM_WORDS=max(map(len, runs), default=1), MAX_WORD_BYTES=longest_word)
    data.needs(bytes=longest_word + 4)
    data.structs("vocabularies", "vocabulary", rows)
    data.structs("ngram_features", "ngram_feature", features)
    columns.write(data, "vocabulary_columns")


def _write_characters(data: Data, spec: form.Spec, *, has_text: bool) -> None:
    classes, lower_cases = _characters() if has_text else (np.zeros(128, np.uint8), {})
    letters = {letter for vocabulary in spec.vocabularies for ngram in vocabulary.ngrams for letter in ngram}
    # Any other capital makes an unknown word, whether it is lowered or not.
    capitals = {0: 0, **{capital: ord(lower) for capital, lower in lower_cases.items() if lower in letters}}
    starts = np.flatnonzero(np.diff(classes.astype(int), prepend=-1))
    data.define(N_RANGES=len(starts), N_CAPITALS=len(capitals))
    data.array("ascii_classes", classes[:128], np.uint8)
    data.array("range_starts", starts, np.uint32)
    data.array("range_classes", classes[starts], np.uint8)
    data.array("capitals", list(capitals), np.uint32)
    data.array("lower_cases", list(capitals.values()), np.uint32)


@cache
def _characters() -> tuple[np.ndarray, dict[int, str]]:
    """Each character's classes, and the lower case of those that have one, as this Python has them."""
    classes, lower_cases = np.zeros(sys.maxunicode + 1, np.uint8), {}
    characters = "".join(map(chr, range(len(classes))))
    for pattern, flag in ((r"\w+", IS_WORD), (r"\s+", IS_SPACE)):
        for match in re.finditer(pattern, characters):
            classes[match.start() : match.end()] |= flag
    for code, character in enumerate(characters):
        if unicodedata.category(character) in ("Cn", "Co", "Cs", "Lo") and not character.islower():
            continue
        # Python does not name these two classes, but they decide whether a sigma ends a word.
        if (character + SIGMA).lower().endswith(FINAL_SIGMA):
            classes[code] |= IS_CASED
        elif ("a" + character + SIGMA).lower().endswith(FINAL_SIGMA):
            classes[code] |= IS_CASE_IGNORABLE
        if character.lower() != character:
            lower_cases[code] = character.lower()
    return classes, lower_cases
