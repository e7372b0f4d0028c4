"""The background of a model's explanations, in the model's own numbers and codes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.export.form import spec as form


def read_background(
    spec: form.Spec, found: dict[str, list[float]], code_names: list[str], codes: dict[str, np.ndarray]
) -> form.Background:
    """``codes`` has, for each category that the model reads, the code of each level's position."""
    n_rows = max(map(len, found.values()), default=1)
    numbers = np.zeros((n_rows, len(spec.numbers)))
    strings = np.full((n_rows, len(spec.inputs["strings"])), "", dtype=object)
    for at, (name, feature) in enumerate(zip(spec.number_names, spec.numbers, strict=True)):
        if not isinstance(feature, form.NgramCount):
            numbers[:, at] = np.clip(found.get(name, 0), -LARGEST_NUMBER, LARGEST_NUMBER)
    for vocabulary, words in zip(spec.vocabularies, spec.word_features, strict=True):
        # A phrase would add to the counts of its words. Which column had a word is not known, so they take turns.
        single = [(name, word) for name, word in zip(words, vocabulary.ngrams, strict=True) if " " not in word]
        for turn, (name, word) in enumerate(pair for pair in single if pair[0] in found):
            position = vocabulary.positions[turn % len(vocabulary.positions)]
            strings[:, position] += (
                pd.Series(f"{word} ", range(n_rows)).str.repeat(np.array(found[name], int)).to_numpy()
            )
    levels = np.zeros((n_rows, len(code_names)), np.int64)
    for name, of_positions in codes.items():
        levels[:, code_names.index(name)] = np.append(of_positions, 0)[np.array(found.get(name, -1), int)]
    random = np.random.RandomState(0)  # whose stream no NumPy changes
    return form.Background(numbers, levels, strings, np.array([random.permutation(len(spec.columns)) for _ in levels]))
