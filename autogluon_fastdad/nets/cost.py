"""What training a network costs, worked out without torch or a clock, so that one seed gives one result.

Every figure is in seconds of one core of the machine in docs/training.md, for SOAP in mixed precision.
``benchmarks/training_step.py`` checks them.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.nets.options import MAX_ROTATED_WIDTH, AutoIntOptions, NetworkOptions, PNNOptions

# For each row
WEIGHT_SECONDS = 1.9e-11
UNIT_SECONDS = 5.9e-9
FIELD_UNIT_SECONDS = 2.5e-8
NUMBER_SECONDS = 8.8e-8
LEVEL_SECONDS = 2.0e-8
ATTENDED_PAIR_SECONDS = 1.6e-8

# For each step
LAYER_SECONDS = 6.4e-4
ROTATION_SECONDS = 3.6e-11
PARAMETER_SECONDS = 1.3e-8

# For each fit
ENCODED_CELL_SECONDS = 1.5e-8
SUMMARISED_CELL_SECONDS = 1.0e-7


@dataclass(frozen=True)
class StepCost:
    """A step takes ``per_step + batch size * per_row`` seconds."""

    per_step: float
    per_row: float

    def __add__(self, other: StepCost) -> StepCost:
        return StepCost(self.per_step + other.per_step, self.per_row + other.per_row)

    def seconds_per_row(self, batch_size: int) -> float:
        return self.per_row + self.per_step / batch_size


def mlp_cost(widths: list[int]) -> StepCost:
    """``widths`` run from the input to the output."""
    shapes = list(pairwise(widths))
    n_weights = sum(a * b for a, b in shapes)
    rotated = sum(a * b * width for a, b in shapes for width in (a, b) if width <= MAX_ROTATED_WIDTH and min(a, b) > 1)
    per_step = LAYER_SECONDS * len(shapes) + ROTATION_SECONDS * rotated + PARAMETER_SECONDS * n_weights
    return StepCost(per_step, WEIGHT_SECONDS * n_weights + UNIT_SECONDS * sum(widths[1:]))


def embedding_cost(table: TableShape, *, d: int, n_bins: int) -> StepCost:
    lookups = NUMBER_SECONDS * table.n_numbers + LEVEL_SECONDS * table.n_level_columns
    n_parameters = d * (table.n_levels + 4 * n_bins * table.n_numbers)  # each step also turns ramps into lines
    return StepCost(LAYER_SECONDS + PARAMETER_SECONDS * n_parameters, lookups + FIELD_UNIT_SECONDS * d * table.n_fields)


def network_cost(table: TableShape, options: NetworkOptions) -> StepCost:
    n_fields, d = table.n_fields, options.d_embedding

    def block(d_in: int) -> StepCost:
        main = mlp_cost([d_in, *options.d_layers, table.n_outputs])
        return StepCost(main.per_step, main.per_row * options.n_members) + mlp_cost([d_in, table.n_outputs])

    cost = embedding_cost(table, d=d, n_bins=options.n_bins) + block(n_fields * d)
    if isinstance(options, PNNOptions):
        n_units = d * (n_fields + options.d_product + d) / 2
        cost += mlp_cost([n_fields * d, 2 * options.d_product]) + block(3 * options.d_product)
        cost += StepCost(LAYER_SECONDS, UNIT_SECONDS * n_units)
    if isinstance(options, AutoIntOptions):
        n_tokens = options.n_tokens_for(n_fields)
        d_attended = n_tokens * options.n_heads * options.d_attention
        per_layer = 5 * UNIT_SECONDS * d_attended + ATTENDED_PAIR_SECONDS * options.n_heads * (n_tokens**2 + 500)
        n_layers = options.n_attention_layers
        cost += block(d_attended) + StepCost(2 * LAYER_SECONDS * n_layers, per_layer * n_layers)
    return cost
