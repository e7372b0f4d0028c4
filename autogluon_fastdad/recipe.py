"""Every default that decides a distillation, with its reason. docs/benchmarks.md gives the evidence."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Sweep:
    """How a Gibbs chain leaves the real row that it starts from."""

    column_share: float
    """The chance that a cell is redrawn. At least one is."""
    temperature: float


@dataclass(frozen=True)
class Recipe:
    # Synthetic rows

    min_size_factor: int = 10
    """Synthetic rows for each real row, as in the paper. A slow teacher labels at least these, up to ``min_size``."""
    min_size: int = 10_000
    """With fewer, a student learns little more than the real rows teach."""
    max_size_factor: int = 200
    """Past this, new rows lie too close to earlier ones to teach much."""
    gibbs_sweeps: tuple[Sweep, ...] = (Sweep(0.05, 4), Sweep(0.2, 2), Sweep(0.6, 1.5))
    """Each makes a third of the rows. Near a real row the teacher repeats its true label, which lowers a student's
    error. Further out the student learns to follow the teacher. The fewer cells move, the further each may go."""
    gibbs_full_sweep: Sweep = Sweep(1, 1.25)
    """For a call that sets ``rounds``. Students follow the teacher better on a wider spread than real rows have."""
    min_new_share: float = 0.05
    """The stream ends when fewer of its rows are new, since the table's rows are then nearly used up."""
    first_chunk_rows: int = 256
    """Small, so that a slow sampler is timed before it is given much."""
    chunk_rows: int = 8192
    """Large enough to hide the fixed cost of a call, and small enough to share between workers."""
    local_chunk_rows: int = 32_768
    """With no workers to share them, larger calls keep a forest's trees in the cache for longer."""
    cells_per_call: int = 8_000_000
    """A wide table, or one with many classes, would need too much memory for such calls."""
    costly_call_seconds: float = 0.6
    """A teacher that takes longer for one row is given few, large calls."""
    costly_chunk_rows: int = 131_072
    """Such a teacher's memory still grows with the rows of a call."""
    max_rows_per_draw: int = 131_072
    """Rows are sampled this many at a time, and their copies dropped, before the stream draws more."""
    window_rows: int = 1_000_000
    """The most synthetic rows that are kept. Further ones stream past the student."""
    later_window_rows: int = 250_000
    """Streamed rows come in smaller windows, so that they add little to the peak memory."""
    min_labelled_rows: int = 256
    """A teacher that cannot label these within the time limit is refused."""

    # Effort, in nominal seconds of one core, and memory

    teacher_time_share: float = 0.9
    """With no time limit, a call plans for this share of the teacher's fit time."""
    min_planned_effort: float = 10.0
    """A teacher that was quick to fit still needs a well-trained student."""
    quick_teacher_seconds: float = 5.0
    """A quicker teacher's recorded times are mostly noise. They are ignored, so that a whole script repeats exactly."""
    quick_teacher_row_seconds: float = 3e-5
    """What labelling a row is then taken to cost."""
    max_planned_effort: float = 200.0
    """More is spent only step by step, while the student gains."""
    sampler_share: float = 0.08
    """Students gain little from a sampler that is fitted longer."""
    plain_share: float = 0.1
    """The plain models have only the real rows to learn."""
    labelling_share: float = 0.32
    """A stacked teacher's labels cost about as much as learning them."""
    race_share: float = 0.15
    """For a first, short fit of each default student. The most promising gets all that is left."""
    network_headway: float = 0.5
    """A network closes this much more of its gap than trees do, when both get the long fit."""
    network_doubt: float = 0.15
    """Fresh rows miss what a longer fit gains from true labels. It is kept unless its gap is this much larger."""
    growth: float = 3.0
    """Each further fit has this many times the effort, so that all earlier ones cost less than it does."""
    min_growth: float = 1.5
    """A fit with less than this many times the last one's effort is not worth starting."""
    training_share_of_spare: float = 0.6
    """The rest of a further step goes to labelling."""
    gap_that_needs_rows: float = 0.2
    """A student that is nearly as far from the teacher on its own rows as on new ones needs training, not rows."""
    close_enough: float = 0.001
    """A student with no more than this share of error over the teacher's is done."""
    min_gain: float = 0.003
    """Training ends when a step gains less than this share of the teacher's error."""
    stage_slack: float = 2.0
    """Under a time limit, an early stage may take this many times its share before it is cut short."""
    labelling_deadline_share: float = 0.5
    """Of the time that is left. Students need the rest."""
    max_teacher_share: float = 0.8
    """A teacher that needs more of the time that is left leaves none for a student."""
    student_fit_share: float = 0.94
    """The rest of a student's time is for scoring, timing and saving it."""
    good_student_seconds: float = 2.0
    """One student with this long is better than several with less."""
    min_student_seconds: float = 0.2
    """With less, a student is not started."""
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
    usual_rounds: int = 1000
    """What the trees' default learning rates suit."""
    fewest_rounds: int = 30
    """With fewer, even long steps leave boosting far from done."""
    most_rounds_factor: int = 3
    """Past this many times the usual rounds, trees gain little and are slow to serve."""
    longest_step_factor: float = 3.0
    """Longer steps overshoot."""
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
    passes_per_squared_width: float = 22.0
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
    """The rest of a batch is needed for the teacher's rows, however large the table is."""
    max_real_share_of_classes: float = 0.1
    """A true class is a far noisier target than the teacher's probability of it."""
    real_row_views: int = 20
    """A long run lowers the share, so that it does not see a real row more often than this and learn its noise."""

    # Scores and selection

    fresh_row_bounds: tuple[int, int] = (1500, 6000)
    """A tenth as many as are learnt, within these. They have no label noise, so a few give a steady score."""
    min_fresh_rows: int = 100
    """With fewer, students stop on the real validation rows."""
    min_scoring_rows: int = 100
    """Fewer real rows cannot support a verdict."""
    teacher_noise_share: float = 0.04
    """A share of the error. Most of a smaller gap on synthetic rows is the teacher's noise, which costs nothing."""
    min_flags: int = 5
    """With fewer flags among the fresh rows, a student's own threshold would be noise."""
    typical_student_error: float = 0.05
    """In standard deviations of the teacher's values. Errors of this size show which scale suits the metric."""
    match_tolerance: float = 0.02
    """A share of the error. A student within it matches the teacher, and a plain model must lead by more."""
    match_worst_case: float = 0.1
    """A share of the error. A student matches the teacher only if the rows rule out a gap this large."""
    plain_worst_case: float = 0.05
    """A share of the error. A student is no better than a plain model only if the rows rule out such a lead."""
    tie_in_standard_errors: float = 0.5
    """A smaller gap between two students is noise."""
    tie_share: float = 0.001
    """A share of the error that is not worth a larger student, however sure it is."""
    clearly_smaller: float = 2.0
    """A tie goes to a student that is this many times smaller."""
    limit_headroom: float = 0.9
    """Students aim for this share of a latency or size limit, since estimates and timings vary."""
    width_shares: tuple[float, ...] = (1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.125, 0.09, 0.0625)
    """The widths that a student tries under a limit. Each step about halves a network's weights, or a tree's leaves."""
    enough_rounds: int = 150
    """Under a limit, trees are made smaller until this many fit. A few large trees do worse than many small ones."""
    total_step: float = 10.0
    """The least that boosting's learning rate times its rounds may be, when a limit leaves few rounds."""


RECIPE = Recipe()
