"""The model form: all that an export needs, as arrays and names, with no library's objects.

A row goes through four stages. Its raw values are packed as the ``columns`` say. The packed values become ``numbers``
and ``codes``, of which some may be derived from others. The ``model`` turns those into raw outputs. The ``answers``
turn raw outputs into what the predictor gives. ``reference.py`` states each stage's arithmetic, and ``outputs.py``
names what a caller can ask for.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from autogluon_fastdad.columns.derived import Operation
from autogluon_fastdad.columns.intervals import Intervals
from autogluon_fastdad.export.form.outputs import Output, named_outputs
from autogluon_fastdad.rows.tables import NOT_A_TIME
from autogluon_fastdad.values.levels import packed_digest
from autogluon_fastdad.values.reader import INPUTS, Column

LEAF = -1
LEAKY_SLOPE = 0.01
TOP_LEVEL = 127


class NotExportable(ValueError):
    """The message gives the cause, and the way out."""


# Features. Each names its column by position in its packed input.


@dataclass(frozen=True)
class Number:
    """A number, rounded to the type of float that it had in training."""

    position: int
    dtype: str
    if_missing: float | None
    """``None`` leaves it missing."""


@dataclass(frozen=True)
class DatePart:
    position: int
    part: str
    """``"ticks"`` for the packed value itself, or a calendar part in UTC."""
    ticks_per_second: int
    missing_ticks: int


@dataclass(frozen=True)
class Lookup:
    """A binary column's 0 or 1, or a category's code. A packed value that is no level gives 0."""

    input: str
    position: int
    table: dict[Any, int]
    rare: dict[int, int]
    """By their digests, the levels that must not be shown."""
    rare_in_graph: dict[int, int]
    """The same levels, by the digests that an ONNX graph computes."""
    if_missing: int
    sign: int = 0
    """It is set for a column of two numbers. A number then gives 1 if ``sign * number >= threshold``."""
    threshold: float = 0.0


@dataclass(frozen=True)
class TextStatistic:
    position: int
    statistic: str
    symbol: str
    bin_edges: tuple[float, ...] | None


@dataclass(frozen=True)
class NgramCount:
    vocabulary: int
    ngram: str | None
    """``None`` counts how many different n-grams of the vocabulary the text has."""


@dataclass(frozen=True)
class Vocabulary:
    positions: tuple[int, ...]
    ngrams: tuple[str, ...]
    count_bits: int


# Derived features. They read other features, so a walk of an explanation makes them again at every step.


@dataclass(frozen=True)
class Arithmetic:
    """It is missing where an operand is, and where a divisor is zero."""

    left: int
    right: int
    """Both are positions among the numbers."""
    operation: Operation


@dataclass(frozen=True)
class Cross:
    sources: tuple[int, ...]
    """Positions among the codes."""
    strides: tuple[int, ...]
    """A combination's key is the sum of each source's code times its stride."""
    table: dict[int, int]
    """From a key to its code. Any other key gives 0."""


NumberFeature = Number | DatePart | Lookup | TextStatistic | NgramCount | Arithmetic
CodeFeature = Lookup | Cross


# Trees


@dataclass(frozen=True)
class TreeColumn:
    """One float32 column of the matrix that trees split: a number less its offset, or a code's entry in a table."""

    source: int
    offset: float = 0.0
    table: np.ndarray | None = None
    zero_is_missing: bool = False


@dataclass(frozen=True)
class LinearLeaves:
    """A leaf gives its constant plus a weighted sum of columns, or its row of ``values`` if one is missing."""

    constants: np.ndarray
    columns: np.ndarray
    """(leaves, terms). A term that a leaf does not use has the column -1."""
    weights: np.ndarray


@dataclass(frozen=True)
class Trees:
    """Arrays over the nodes of all trees. A row goes right if its value is above the threshold.

    Each tree's nodes are together, in order of depth, and a right child follows its left sibling.
    """

    columns: list[TreeColumn]
    roots: np.ndarray
    first_outputs: np.ndarray
    """For each tree, the first of the outputs that it adds to."""
    column: np.ndarray
    """``LEAF`` for a leaf."""
    threshold: np.ndarray
    missing_goes_right: np.ndarray
    child: np.ndarray
    """A split's left child, or a leaf's row of ``values``."""
    values: np.ndarray
    """(leaves, outputs that one tree adds to)."""
    base: np.ndarray
    linear: LinearLeaves | None = None


@dataclass(frozen=True)
class SymmetricTrees:
    """Each tree asks every row the same questions, and the answers are the bits of its leaf's number, lowest first."""

    columns: list[TreeColumn]
    column: np.ndarray
    """(trees, depth), as are the next two."""
    threshold: np.ndarray
    missing_goes_right: np.ndarray
    values: np.ndarray
    """(trees, 2 ** depth, outputs)."""
    base: np.ndarray


# Networks. Batch norms and the weights of averages are already folded into the dense layers.


@dataclass(frozen=True)
class Dense:
    weight: np.ndarray
    """(inputs, outputs)."""
    bias: np.ndarray


@dataclass(frozen=True)
class RoundedDense(Dense):
    """Its weights are signed bytes. A row's inputs are rounded to levels from 0 to ``TOP_LEVEL``, over their range."""

    scale: np.ndarray
    """Of each output's weights."""


@dataclass(frozen=True)
class Gate:
    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Block:
    """An MLP plus a skip layer, each behind its gate. A leaky ReLU follows each gate, and each layer but the last."""

    gate: Gate | None
    layers: list[Dense]
    skip_gate: Gate | None
    skip: Dense | None


@dataclass(frozen=True)
class NumberEmbedding:
    """A scaled number's vector is piecewise linear in it. A missing one counts as 0, and adds ``missing``."""

    center: np.ndarray
    scale: np.ndarray
    takes_asinh: bool
    limit: float
    weight: np.ndarray
    """(numbers, d), as are ``bias`` and ``missing``."""
    bias: np.ndarray
    missing: np.ndarray
    ramp_start: np.ndarray
    """(numbers, ramps), rising. A ramp goes from 0 at its start to 1 at the next one's."""
    ramp_slope: np.ndarray
    ramp_weight: np.ndarray
    """(numbers, ramps, d)."""


@dataclass(frozen=True)
class Products:
    """PNN's linear map of the fields, beside their inner and outer products."""

    linear: Dense
    inner: np.ndarray | None
    """(fields, outputs)."""
    outer: np.ndarray | None
    """(d * d, outputs)."""


@dataclass(frozen=True)
class Attention:
    """One of AutoInt's layers. The query's weights hold the scale of the scores."""

    query: np.ndarray
    key: np.ndarray
    value: np.ndarray
    residual: np.ndarray | None
    n_heads: int
    is_leaky: bool
    norm_weight: np.ndarray
    norm_bias: np.ndarray
    norm_epsilon: float


@dataclass(frozen=True)
class Interaction:
    gate: Gate | None
    d_field: int
    products: Products | None
    token_mixing: np.ndarray | None
    """(fields, tokens). Attention then acts on these sums of the fields."""
    attention: list[Attention]
    blocks: list[Block]


@dataclass(frozen=True)
class Network:
    """The fields' vectors side by side, numbers first, go through ``blocks`` and ``interaction``. All outputs add."""

    numbers: NumberEmbedding | None
    levels: list[np.ndarray]
    """For each code, (codes, d)."""
    blocks: list[Block]
    """One for each member."""
    interaction: Interaction | None


# Answers


@dataclass(frozen=True)
class ClassAnswers:
    raw: Literal["logits", "own logits", "probabilities"]
    """Each class may have a logit of its own against the rest. With two classes there is one raw output."""
    raw_floor: float
    """Raw probabilities stay this far from 0 and 1."""
    logit_shift: float
    temperature: float | None
    calibration_floor: float
    classes: np.ndarray
    sources: list[int]
    """Each class's position among those that the model learnt."""
    threshold: float | None


@dataclass(frozen=True)
class ValueAnswers:
    raw_shifts: np.ndarray
    """One is added to each raw output, before anything else."""
    center: float
    scale: float
    link: Literal["identity", "log", "asinh"]
    """The model has learnt this function of the value."""
    asinh_unit: float
    lowest: float
    highest: float
    quantile_levels: tuple[float, ...]
    shifts: np.ndarray
    """One is added to each answer, after everything else."""

    @property
    def ranks(self) -> np.ndarray:
        """Which of a row's sorted values each quantile takes."""
        return np.argsort(np.argsort(self.quantile_levels or [0]))

    @property
    def nearest_the_median(self) -> int:
        return int(np.abs(np.array(self.quantile_levels or [0]) - 0.5).argmin())


@dataclass(frozen=True)
class Background:
    """The rows that an explanation's walks start from. Words are in ``strings``, and not in ``numbers``."""

    numbers: np.ndarray
    codes: np.ndarray
    strings: np.ndarray
    orders: np.ndarray
    """For each row, the order in which its walk changes the columns."""


Model = Trees | SymmetricTrees | Network


@dataclass(frozen=True)
class Spec:
    name: str
    label: str
    problem_type: str
    columns: list[Column]
    numbers: list[NumberFeature]
    codes: list[CodeFeature]
    model: Model
    n_raw: int
    answers: ClassAnswers | ValueAnswers
    vocabularies: list[Vocabulary]
    number_names: list[str]
    """AutoGluon's names for the ``numbers``."""
    unread_lookups: list[Lookup]
    """Of the categories that the model does not read, but whose unseen levels are still worth a warning."""
    provenance: dict[str, Any]
    word_features: list[list[str]]
    """AutoGluon's names for the counts of each vocabulary's n-grams."""
    raw_names: list[str]
    """Of all the columns that the predictor was fitted to."""
    intervals: Intervals | str
    """A text says why there are none."""
    background: Background | None = None
    precision: str = "float32"

    def features_by_column(self) -> list[list[int]]:
        """Positions among the numbers and then the codes. Counts of words and derived features have no one column."""
        firsts = dict(zip(INPUTS, np.cumsum([0, *map(len, self.inputs.values())]).tolist(), strict=False))
        inputs = {Number: "numbers", DatePart: "datetimes", TextStatistic: "strings"}
        found: list[list[int]] = [[] for _ in self.columns]
        for at, feature in enumerate(chain(self.numbers, self.codes)):
            if not isinstance(feature, (NgramCount, Arithmetic, Cross)):
                packed = feature.input if isinstance(feature, Lookup) else inputs[type(feature)]
                found[firsts[packed] + feature.position].append(at)
        return found

    def column_of(self, lookup: Lookup) -> Column:
        return [column for column in self.columns if column.input == lookup.input][lookup.position]

    def packed_table(self, lookup: Lookup) -> dict[Any, int]:
        """Each packed value that a reader makes of a level or a gap, with its code unless that is 0."""
        column = self.column_of(lookup)
        missing = {"numbers": math.nan, "strings": column.missing_text, "datetimes": NOT_A_TIME}[lookup.input]
        rare = {packed_digest(found, lookup.input): code for found, code in lookup.rare.items()}
        return {key: code for key, code in {**lookup.table, **rare, missing: lookup.if_missing}.items() if code}

    @property
    def inputs(self) -> dict[str, list[str]]:
        """Each packed input's columns, in order."""
        return {name: [column.name for column in self.columns if column.input == name] for name in INPUTS}

    @property
    def n_outputs(self) -> int:
        return len(self.answers.classes) if isinstance(self.answers, ClassAnswers) else self.n_raw

    @property
    def outputs(self) -> list[Output]:
        return named_outputs(self.n_outputs, len(self.columns))
