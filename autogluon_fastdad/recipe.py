"""Every default that decides a distillation, with its reason."""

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

    work_per_second: float = 250_000
    """Roughly what one core does. With no time limit, it turns the teacher's fit time into the call's work."""
    teacher_time_share: float = 0.55
    """More work brings a student nearer its labels, but hardly lowers its error."""
    least_work: float = 1_800_000
    """A teacher that was quick to fit still needs a well-trained student."""
    saving_share: float = 0.03
    """This share of a time limit is kept for saving the students."""
    timing_share: float = 0.25
    """One call to the teacher may risk this share of the time that is left, while its cost is not yet known."""
    sampler_share: float = 0.08
    """The sampler gets this share of what the members leave. Students gain little from one that is fitted longer."""
    labelling_share: float = 0.4
    """Labelling gets at most this share of the rest. A stacked teacher's labels cost as much as learning them."""
    sampling_share: float = 0.5
    """Sampling may take this share of the time for labelling."""
    share_before_streaming: float = 0.25
    """Where rows stream, this share of the students' work goes to choosing which of them gets the stream."""

    # A call that fits its own teacher

    teacher_fitting_share: float = 0.5
    """The teacher gets this share of a time limit, and the distillation gets all that it leaves."""
    own_teacher_passes: tuple[int, int] = (400, 30)
    """All folds of all members see each row this often: each of the first ``most_rows_for_a_floor``, and each other."""
    dropout_network_lengths: float = 3
    """A network of four members may take this many times the work of one with a single member."""
    member_trees: int = 40
    """A forest has this many for each fold."""
    most_rows_of_a_tree: int = 50_000
    most_kernel_rows: int = 5000
    most_kernel_columns: int = 200
    more_folds: int = 10
    rows_of_a_second_for_more_folds: float = 30
    """Each model of a bag with more folds learns more rows. A table has them if its time limit has a second for so many
    rows, and for at least ``small_table_rows``."""
    most_rows_for_folds: int = 100_000
    """A larger table can spare a holdout, and one long fit then beats five short ones."""

    # Derived columns

    search_share: float = 0.15
    """The search for them may take this share of what is left."""
    most_derived_columns: int = 24
    first_derived_columns: int = 6
    """A round of the search proposes at most this many, or as many as it has found."""
    derived_gain_in_errors: float = 2.0
    """A round's columns are kept if they lower the out-of-fold loss by this many standard errors."""
    fine_bins: int = 1023
    """Trees get so many where a number matters more finely than their usual 255 can tell. Elsewhere they only cost."""
    fewest_searched_rows: int = 200
    """With fewer, nothing stands clear of chance."""
    most_searched_cells: int = 400_000
    searched_row_bounds: tuple[int, int] = (4000, 40_000)

    # The members of the blend

    member_share: float = 0.45
    """The members get this share of the call, for all their folds."""
    first_fold_share: float = 0.2
    """This share of their work finds how long they train. More folds of a short fit beat a few of a long one."""
    member_epochs: int = 40
    """With fewer, a network cannot show that it beats a quick teacher."""
    most_rows_for_a_floor: int = 50_000
    """The members always get the work for that many epochs, of up to this many rows."""
    least_member_passes: int = 40_000
    """A tiny table needs more epochs than that."""
    fewest_rows_for_neighbours: int = 3000
    """Beside a teacher, they have been set against their control only on tables of at least this size."""
    most_targets_of_neighbours: int = 1_000_000
    """This bounds their rows times their classes. Every answer copies those, and no time limit can cut that short."""
    member_patience: int = 25
    member_resamples: int = 8
    """Choosing a member's length needs only a rough standard error."""
    weighing_share: float = 0.1
    """One choice of the blend's weights may take this share of the time that is left."""
    most_weighed_cells: int = 100_000
    fewest_weighed_rows: int = 1000
    """The weights are chosen on at most so many predictions, but on at least so many rows."""
    enough_rows_to_weigh: int = 2000
    """Once the members have predicted this many rows, further folds go to those that gain most by them."""
    most_cost_of_a_part: float = 0.25
    """A part of the teacher gives noisier labels than the whole, which a small saving does not make up for."""
    skipped_weight: float = 0.1
    least_saving: float = 0.2
    """A part may leave out models with that much of the blend's weight, each of which saves this share of the time."""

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
    """No such rung is larger than this."""
    min_rungs: int = 3
    """The students' first rung is small enough to leave room for this many."""
    rung_leeway: float = 0.3
    """The last rung may fall short by this much of a rung, so that a small overrun does not cost the one before it."""

    # Synthetic rows

    row_views: float = 10
    """A fit gets as many rows as it can see this often."""
    sampling_work: float = 3
    """Drawing a row and asking the members costs as much as seeing it this often."""
    min_size_factor: int = 10
    """Synthetic rows for each real row, as in the paper. The budget always allows for these, up to ``min_size``."""
    min_size: int = 10_000
    """With fewer, a student learns little more than the real rows teach."""
    max_size_factor: int = 200
    """Past this, new rows lie too close to earlier ones to teach much."""
    least_row_growth: float = 0.1
    """A fit gets further rows only if it wants this share more than there are."""
    sampler_row_work: float = 10
    """Fitting the Gibbs sampler to one row once costs this much work."""
    min_new_share: float = 0.05
    """An augmenter's rows are nearly used up once fewer than this share are new."""
    mostly_repeats: float = 0.5
    """Where more of the real rows have a copy, students learn only the labeller's answers for them."""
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
    log_link_spread: float = 20.0
    """Skewed labels that are never negative get a log link if the teacher's high answers are this many times its low
    ones. Over a narrower spread, squared error is as close in ratio, and closer in R²."""
    least_label_weight: float = 0.0
    """A true label counts by the share of its variance that the blend explains, and at least by this."""

    # Trees

    max_classes_for_trees: int = 10
    """Boosting costs more for each class, to train and to serve. A network only widens its last layer."""
    real_row_weight: float = 3
    """Among many synthetic rows, trees gain from counting the real ones more. Networks overfit on that."""
    columns_per_tree: int = 32
    """A tree that sees part of a wide table is quicker to grow, and the many trees still see it all."""
    max_trees: int = 1500
    """LightGBM grows a tree for each class in each round, and latency follows their total."""
    least_feature_share: float = 0.2
    """If a tree sees less of a wide table, too many trees miss the columns that matter."""
    fewest_rounds: int = 30
    """With fewer, even long steps leave boosting far from done."""
    fewest_boosted_rows: int = 50_000
    """Where the work cannot pay for those rounds on every row, trees learn a sample, but of at least this many."""
    usual_rounds: int = 1000
    """The learning rates suit this many rounds. Fewer take longer steps."""
    longest_step_factor: float = 3.0
    """Steps that are longer than this many times the usual ones overshoot."""
    total_step: float = 10.0
    """Where a limit leaves few rounds, the learning rate times the rounds is at least this."""
    patience_rounds: int = 100
    real_row_learning_rate: float = 0.05
    lightgbm_learning_rate: float = 0.1
    catboost_learning_rates: tuple[float, float] = (0.25, 0.4)
    """Labels with little noise allow longer steps. CatBoost's are for one output, and for several."""
    rows_for_deep_trees: int = 10_000
    rows_per_leaf: int = 400
    """LightGBM's trees grow with the rows, since these have little noise to overfit."""

    # Networks

    small_table_rows: int = 3000
    large_table_rows: int = 10_000
    """A small table's member network needs dropout, and a large one's trains as a student does. Others try both."""
    max_student_epochs: int = 60
    """More passes over the same rows only overfit them."""
    default_width: int = 128
    """Where the user fixes the number of epochs, the work has no say."""
    passes_per_squared_width: float = 18.0
    """A network gets a width once it can see so many rows."""
    widths: tuple[int, ...] = (32, 48, 64, 96, 128, 192, 256, 384, 512)
    """The first hidden layer has one of these. They stop where serving a row takes tens of microseconds."""
    batch_sizes: tuple[int, ...] = (32, 64, 128, 256, 512, 768, 1024, 1536, 2048)
    """Larger batches fall out of the processor's cache."""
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

    # The comparison. Gaps and leads are in the unit of evaluation/comparison.py.

    gains_in_the_unit: float = 5
    """With this many, a student that matches its teacher has lost at most a tenth of its gain over a constant."""
    n_resamples: int = 48
    fewest_resamples: int = 4
    estimates_in_a_time_limit: int = 100
    """A slow metric gets fewer resamples, so that this many estimates would fit in the time limit."""
    rows_per_holdout_row: int = 10
    holdout_row_bounds: tuple[int, int] = (1500, 6000)
    """The synthetic holdout has no label noise, so a few rows give a steady score."""
    most_labelling_for_holdout: float = 0.25
    """It takes at most this share of the rows that a time limit lets the teacher label."""
    min_scoring_rows: int = 100
    """Fewer rows cannot support a verdict, or stop a student."""
    synthetic_gap_share: float = 0.5
    """Synthetic rows take the labeller for the truth, so only about this much of a gap on them is real."""
    most_gap_discount: float = 0.25
    """The labeller's own errors can explain no more of a gap than this, so a far larger gap is nearly all real."""
    synthetic_gap_deviation: float = 0.5
    """The standard deviation of the share that is real."""
    least_gap_deviation: float = 0.01
    """A student also learns true labels, whose effect no synthetic row shows."""
    match_tolerance: float = 0.02
    """A student within it matches the teacher, and a plain model must lead by more."""
    match_worst_case: float = 0.1
    """A student matches the teacher only if the rows rule out a gap this large."""
    plain_worst_case: float = 0.05
    """A student is no better than a plain model only if the rows rule out such a lead."""
    least_fidelity: float = 0.7
    """Where labels cannot tell, a student passes the gate only if it follows this much of its teacher's variation."""

    def member_batch_size(self, n_rows: int) -> int:
        """A small table still gets a few steps in each epoch."""
        return min(max(n_rows // 4, 2), 256)


DEFAULT = Recipe()


def default_recipe() -> Recipe:
    """The recipe that a call takes as it begins. Tests and benchmarks put another in ``DEFAULT``."""
    return DEFAULT
