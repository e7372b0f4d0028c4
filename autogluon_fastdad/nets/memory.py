"""How much memory fitting a network takes, worked out without torch."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from autogluon_fastdad.columns.kinds import Kind, kind_of
from autogluon_fastdad.nets.options import MAX_ROTATED_WIDTH, AutoIntOptions, NetworkOptions, PNNOptions

FLOAT_BYTES = 4
TORCH_BYTES = 300_000_000
"""Importing torch, and the workspace of its first steps."""
COPIES_OF_WEIGHTS = 8
"""The weights, their gradients, Adam's two moments, the average, the best so far, and room to replace it."""
SOAP_MATRICES_PER_SIDE = 3
"""A covariance, its eigenvectors, and room to find new ones."""
BYTES_PER_CELL = 12
"""The float32 input, and the copies made while encoding it."""
SUMMARY_BYTES_PER_CELL = 24
MAX_SUMMARY_ROWS = 100_000
"""Scales and bins are fitted to at most this many rows, in float64."""


@dataclass(frozen=True)
class TableShape:
    n_rows: int
    n_numbers: int
    n_level_columns: int
    n_levels: int
    n_outputs: int

    @property
    def n_fields(self) -> int:
        return self.n_numbers + self.n_level_columns

    @classmethod
    def of(cls, frame: pd.DataFrame, *, n_outputs: int) -> TableShape:
        levels = [column.nunique() + 1 for _, column in frame.items() if kind_of(column) is Kind.LEVELS]
        return cls(len(frame), frame.shape[1] - len(levels), len(levels), sum(levels), n_outputs)


def peak_bytes(table: TableShape, options: NetworkOptions) -> int:
    n_fields, d = table.n_fields, options.d_embedding
    n_ramps = table.n_numbers * options.n_bins * (options.numeric_embedding == "piecewise")
    # Each is a count of floats: the weights, and what one row's step keeps or makes.
    weights, activations = (n_ramps + table.n_levels) * d, 2 * n_ramps + 6 * n_fields * d
    block_widths, bases = [n_fields * d], 0
    if isinstance(options, PNNOptions):
        weights += options.d_product * (n_fields * d + d * d)
        activations += 4 * d * (n_fields + options.d_product + d)
        block_widths.append(3 * options.d_product)
    if isinstance(options, AutoIntOptions):
        d_attended = options.n_tokens_for(n_fields) * options.n_heads * options.d_attention
        activations += (10 * options.n_attention_layers + 8) * d_attended
        block_widths.append(d_attended)
    for d_in in block_widths:
        weights += sum(a * b for a, b in pairwise([d_in, *options.d_layers, table.n_outputs])) + d_in * table.n_outputs
        weights += (options.n_members - 1) * (2 * d_in + options.d_layers[-1] * table.n_outputs)
        activations += 6 * options.n_members * (d_in + sum(options.d_layers) + table.n_outputs)
        if options.optimizer == "soap":
            sides = [width for shape in pairwise([d_in, *options.d_layers, table.n_outputs]) for width in shape]
            bases += SOAP_MATRICES_PER_SIDE * sum(width**2 for width in sides if width <= MAX_ROTATED_WIDTH)

    batch_size = min(options.batch_size_for(table.n_rows), table.n_rows)
    cells = n_fields * (BYTES_PER_CELL * table.n_rows + SUMMARY_BYTES_PER_CELL * min(table.n_rows, MAX_SUMMARY_ROWS))
    floats = COPIES_OF_WEIGHTS * weights + bases + batch_size * activations + 3 * table.n_rows * table.n_outputs
    return TORCH_BYTES + cells + FLOAT_BYTES * floats
