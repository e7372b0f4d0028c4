"""Every default that decides a distillation, with its reason. benchmarks/reports gives the evidence."""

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
    # Work, in the unit of students/work.py

    work_per_second: float = 165_000
    """Roughly what one core does. With no time limit, it turns the teacher's fit time into the call's work."""
    teacher_time_share: float = 0.55
    """More work brings a student nearer its labels, but hardly lowers its error."""
    least_work: float = 1_800_000
    """A teacher that was quick to fit still needs a well-trained student."""
    plain_share: float = 0.45
    """Of the call, for the plain models on all their folds."""
    first_fold_share: float = 0.2
    """Of that, for finding how long they should train. More folds of a short fit beat a few of a long one."""
    plain_epochs: int = 40
    """With fewer, a network cannot show that it beats a quick teacher."""
    least_plain_passes: int = 40_000
    """A tiny table needs more epochs than that."""
    holdout_members: int = 5
    """A teacher with a holdout has no folds for the plain networks, so they are bagged over seeds."""
    sampler_share: float = 0.08
    """Of what the plain models leave. Students gain little from a sampler that is fitted longer."""
    labelling_share: float = 0.4
    """The most of the rest that goes to labelling. A stacked teacher's labels cost as much as learning them."""
    most_cost_of_a_turn: float = 0.25
    """A part of the teacher gives noisier labels than the whole, which a small saving does not make up for."""
    skipped_weight: float = 0.1
    least_saving: float = 0.2
    """In turns, this much of the blend may be left out, where a member takes over this share of the time."""
    confirming_share: float = 0.15
    """Of the students' part, kept for checking large gaps on real rows."""

    has_floors: bool = True
    """Whether the plain models and the students get a least amount of work, whatever their share is."""
    passes_the_budget: bool = True
    """Whether a leader with more to gain gets further fits, in a call with no time limit."""

    # Successive halving

    first_rung: float = 300_000
    """Under two seconds of one core, so that there is soon a result."""
    growth: float = 3.0
    """Each rung has this many times the last one's work, so that all earlier ones cost half as much as it does."""
    min_growth: float = 1.5
    """A fit with less than this many times the last one's work is not worth starting."""
    projected_gain: float = 0.8
    """A candidate is expected to gain this share of its last gain again, from the far longer fit that it would get."""
    min_gain: float = 0.003
    """Less is no gain over two rungs, and not worth a slower student."""
    large_gain: float = 0.1
    """A model that is this far ahead of the teacher, and gains this much in a rung, gets another past the budget."""
    most_unplanned_work: float = 10_000_000
    """The largest such rung."""

    # Synthetic rows

    row_views: float = 10
    """A fit gets as many rows as it can see this often."""
    sampling_work: float = 3
    """Drawing a row and asking the plain models costs as much as seeing it this often."""
    min_size_factor: int = 10
    """Synthetic rows for each real row, as in the paper. The budget always allows for these, up to ``min_size``."""
    min_size: int = 10_000
    """With fewer, a student learns little more than the real rows teach."""
    max_size_factor: int = 200
    """Past this, new rows lie too close to earlier ones to teach much."""
    window_rows: int = 1_000_000
    """The most synthetic rows that are kept. Further ones stream past the student."""
    gibbs_sweeps: tuple[Sweep, ...] = (Sweep(0.05, 4), Sweep(0.2, 2), Sweep(0.6, 1.5))
    """Each makes a third of the rows. Near a real row the teacher repeats its true label, which lowers a student's
    error. Further out the student learns to follow the teacher. The fewer cells move, the further each may go."""
    gibbs_full_sweep: Sweep = Sweep(1, 1.25)
    """For a call that sets ``rounds``. Students follow the teacher better on a wider spread than real rows have."""

    beyond_range_share: float = 0.08
    """In this share of the rows one number is moved past its range, so that a student learns its teacher's trend."""
    beyond_range_reach: float = 0.5
    """The furthest that it is moved, as a share of that range."""

    # Targets

    log_link_skewness: float = 1.0
    """Labels that are never negative, and more skewed than this, are learnt with a log link."""

    # Trees

    max_classes_for_trees: int = 10
    """Boosting costs more for each class, to train and to serve. A network only widens its last layer."""
    real_row_weight: float = 3
    """Among many synthetic rows, trees gain from counting the real ones more. Networks overfit on that."""
    columns_per_tree: int = 32
    """A tree that sees part of a wide table is quicker to grow, and the many trees still see it all."""
    max_trees: int = 1500
    """LightGBM grows a tree for each class in each round, and latency follows their total."""
    rows_per_leaf: int = 400
    """LightGBM's trees grow with the rows, since these have little noise to overfit."""

    # Networks. benchmarks/reports/training.md gives the evidence.

    small_table_rows: int = 3000
    large_table_rows: int = 10_000
    """A small table's plain network needs dropout, and a large one's trains as a student does. Others try both."""
    max_student_epochs: int = 60
    """More passes over the same rows only overfit them."""
    default_width: int = 128
    """Where the user fixes the number of epochs, the work has no say."""
    passes_per_squared_width: float = 18.0
    """A network gets a width once it can see so many rows."""
    usual_width: int = 256
    """Past this, a long budget buys steps before width, since steps cost nothing to serve."""
    embedding_units: int = 256
    """A wide table's columns get narrower vectors, or the first layer would be nearly all the work."""
    batch_per_root_pass: float = 1.3
    """A longer run takes both more steps and larger ones, which spread the optimiser's cost over more rows."""
    student_learning_rate: float = 0.015
    """At the top of SOAP's cosine schedule."""
    total_decay: float = 60.0
    """Weight decay times steps, so that a long run shrinks its weights no more than a short one."""
    real_share_per_root_row: float = 0.002
    """Real rows' share of a batch, over the root of their number. A few, seen too often, teach their noise."""
    max_real_share: float = 0.3
    """The rest of a batch is needed for the teacher's rows, however large the table is."""
    max_real_share_of_classes: float = 0.1
    """A true class is a far noisier target than the teacher's probability of it."""
    real_row_views: int = 20
    """A long run lowers the share, so that it does not see a real row more often than this and learn its noise."""

    # The comparison. Gaps and leads are in the unit of evaluation/comparison.py.

    gains_in_the_unit: float = 5
    """With this many, a student that matches its teacher has lost at most a tenth of its gain over a constant."""
    fresh_row_bounds: tuple[int, int] = (1500, 6000)
    """A tenth as many as are learnt, within these. They have no label noise, so a few give a steady score."""
    min_scoring_rows: int = 100
    """Fewer rows cannot support a verdict, or stop a student."""
    synthetic_gap_share: float = 0.5
    """Synthetic rows take the labeller for the truth, so only about this much of a gap on them is real."""
    synthetic_gap_doubt: float = 0.5
    """The standard deviation of that share."""
    least_gap_doubt: float = 0.01
    """A student also learns true labels, whose effect no synthetic row shows."""
    large_gap: float = 0.08
    """A larger gap on synthetic rows is checked on real ones."""
    fold_relevance: float = 0.9
    """The correlation of a student's gap with that of a smaller one, which learnt from one fold."""
    match_tolerance: float = 0.02
    """A student within it matches the teacher, and a plain model must lead by more."""
    match_worst_case: float = 0.1
    """A student matches the teacher only if the rows rule out a gap this large."""
    plain_worst_case: float = 0.05
    """A student is no better than a plain model only if the rows rule out such a lead."""
    least_fidelity: float = 0.7
    """Where labels cannot tell, a student passes the gate only if it follows this much of its teacher's variation."""


RECIPE = Recipe()
