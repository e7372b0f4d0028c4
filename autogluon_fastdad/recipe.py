"""Every default that decides a distillation, with its reason. docs/benchmarks.md gives the evidence."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Sweep:
    """How a Gibbs chain leaves the real row that it starts from."""

    column_share: float
    """The chance that a cell is redrawn."""
    temperature: float

    def n_redrawn(self, n_columns: int) -> float:
        return self.column_share * n_columns


@dataclass(frozen=True)
class Recipe:
    # Synthetic rows

    size_factor: int = 10
    """Synthetic rows for each real row, as in the paper."""
    small_table_size_factor: int = 40
    """Rows are cheap where there are few, and that is where they help most."""
    small_table_max_rows: int = 100_000
    """Where the larger factor stops."""
    gibbs_sweeps: tuple[Sweep, ...] = (Sweep(column_share=1, temperature=1.25),)
    """The pooled network's rows keep close to the real ones. Students follow the teacher better on a wider spread."""
    first_chunk_rows: int = 256
    """Small, so that a slow teacher is timed before it is given much."""
    chunk_rows: int = 8192
    """Large enough to hide the fixed cost of a call."""
    min_rows_to_hold_out_from: int = 1000
    """With fewer teacher-labelled rows, students stop on the real validation rows."""
    held_out_share: float = 0.1
    """Teacher-labelled rows have no label noise, so a few are enough to stop on."""
    max_held_out_rows: int = 2000
    """More would only slow each check."""

    # Time and memory

    sampler_share: float = 0.12
    """Of the time limit. Students gain little from a sampler that is fitted longer."""
    labelling_share: float = 0.35
    """Of what the sampler leaves."""
    student_fit_share: float = 0.94
    """The rest of a student's time is for scoring, timing and saving it."""
    good_student_seconds: float = 2.0
    """One student with this long is better than several with less."""
    min_student_seconds: float = 0.2
    """With less, a student is not started."""
    refit_time_margin: float = 1.5
    """The winner is refitted only if this many times its first fit is left."""
    cells_learnt_per_second: int = 400_000
    """Roughly what one core can learn well in a second, in rows x (features + outputs)."""
    min_row_cells: int = 16
    """A narrower row is no cheaper to learn."""
    usable_memory_share: float = 0.85
    """The estimates are rough, and other processes need room."""

    # Students

    max_classes_for_trees: int = 10
    """Boosting costs more for each class, to train and to serve. A network only widens its last layer."""
    real_row_weight: float = 3
    """Among many synthetic rows, trees gain from counting the real ones more. Networks overfit on that."""
    columns_per_tree: int = 32
    """A tree that sees part of a wide table is quicker to grow, and the many trees still see it all."""
    smallest_feature_share: float = 0.2
    """With less, too many trees miss the columns that matter."""
    max_trees: int = 1500
    """LightGBM grows a tree for each class in each round, and latency follows their total."""
    rows_per_leaf: int = 400
    """LightGBM's trees grow with the rows, since these have little noise to overfit."""

    # Network students. docs/training.md gives the evidence.

    default_effort: float = 15.0
    """Seconds of one core, where the caller names none."""
    max_student_epochs: int = 60
    """More passes over the same rows only learn them by heart."""
    widths: tuple[int, ...] = (32, 48, 64, 96, 128, 192, 256, 384, 512)
    """Of the first hidden layer. Size is serving latency, so they stop where a row takes tens of microseconds."""
    default_width: int = 128
    """Where the user fixes the number of epochs, the effort has no say."""
    passes_per_squared_width: float = 40.0
    """A wider network pays only once it can see this many rows for each weight of a hidden layer."""
    embedding_units: int = 256
    """A wide table's columns get narrower vectors, or the first layer would be nearly all the work."""
    embedding_bounds: tuple[int, int] = (2, 8)
    """One unit would leave a column's gate nothing to choose from, and more than the teachers' eight is not needed."""
    batch_sizes: tuple[int, ...] = (32, 64, 128, 256, 512, 768, 1024, 1536, 2048)
    """Larger batches fall out of the processor's cache."""
    batch_per_root_pass: float = 1.3
    """A longer run takes both more steps and larger ones, which spread the optimiser's cost over more rows."""
    student_learning_rate: float = 0.015
    """At the top of SOAP's cosine schedule."""
    nn_torch_learning_rate: float = 0.005
    """AutoGluon's network has no norm layers to keep larger steps in check."""
    total_decay: float = 60.0
    """Weight decay times steps, so that a long run shrinks its weights no more than a short one."""
    max_weight_decay: float = 0.1
    """More holds a short run back."""
    real_share_per_root_row: float = 0.002
    """Real rows' share of a batch, over the root of their number. A few, seen too often, teach their noise."""
    max_real_share: float = 0.3
    """A noisy table loses with more, however large it is."""

    # Selection

    tie_in_standard_errors: float = 0.5
    """A smaller gap between two students is noise."""
    clearly_faster: float = 2.0
    """A smaller ratio could be the clock's own noise, and one seed must give one order."""
    latency_headroom: float = 0.9
    """Students aim this far under ``infer_limit``, since timings vary."""
    width_shares: tuple[float, ...] = (1.0, 0.7, 0.5, 0.35, 0.25, 0.125, 0.0625)
    """The widths that a network tries under ``infer_limit``. Each step about halves its cost."""


RECIPE = Recipe()
