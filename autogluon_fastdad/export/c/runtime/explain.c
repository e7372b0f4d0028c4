/* Shapley values, by walks. A walk starts at a background row, and takes the explained row's columns one at a time. Then
 * it gives them back in the same order. Each step's change in the answer is credited to its column.
 *
 * A row is kept here as doubles: its numbers, and then its codes. `column_features` lists them column by column. Counts
 * of words belong to no one column, so they are made again from the mixed text. */

typedef struct {
    student_workspace *workspace;
    row_block block;
    size_t n, n_steps;
    int output;
    double before, *values;
    struct {
        uint32_t column;
        int is_back, is_last; /* the answer at the last step of either way is known, so it has no row */
        const double *start;
    } steps[BLOCK_ROWS + 2 * N_BACKGROUND_ROWS];
    double own_answer, start_answers[N_BACKGROUND_ROWS];
} walker;

static void add_row(walker *walk, const double *features) {
    const size_t row = walk->n++;
    for (int at = 0; at < N_NUMBER_FEATURES; at++) walk->block.numbers[(size_t)at * BLOCK_ROWS + row] = features[at];
    for (int at = 0; at < N_CODE_FEATURES; at++)
        walk->block.codes[(size_t)at * BLOCK_ROWS + row] = (uint32_t)features[N_NUMBER_FEATURES + at];
}

/* Their raw outputs are then in the block. */
static void run_rows(walker *walk) {
    const row_block *block = &walk->block;
    const size_t n = walk->n;
    for (int at = 1; n < BLOCK_ROWS && at < N_NUMBER_FEATURES; at++)
        memmove(block->numbers + (size_t)at * n, block->numbers + (size_t)at * BLOCK_ROWS, n * sizeof *block->numbers);
    for (int at = 1; n < BLOCK_ROWS && at < N_CODE_FEATURES; at++)
        memmove(block->codes + (size_t)at * n, block->codes + (size_t)at * BLOCK_ROWS, n * sizeof *block->codes);
    if (n) run_block(walk->workspace->path, n, block);
    walk->n = 0;
}

INLINE int is_same(double first, double second) { return first == second || (isnan(first) && isnan(second)); }

INLINE void derive_walked_row(walker *walk) {
    double *features = walk->workspace->walked_features;
    uint32_t *codes = walk->block.codes;
    for (int at = 0; at < N_CROSS_SOURCES; at++)
        codes[cross_sources[at].source] = (uint32_t)features[N_NUMBER_FEATURES + cross_sources[at].source];
    derive(1, features, codes);
    for (int at = 0; at < N_CROSSES; at++) features[N_NUMBER_FEATURES + crosses[at].target] = codes[crosses[at].target];
}

static void update_feature(walker *walk, uint32_t feature);

INLINE void update_derived_features(walker *walk) {
    derive_walked_row(walk);
    for (int at = 0; at < N_ARITHMETIC; at++) update_feature(walk, arithmetic[at].target);
    for (int at = 0; at < N_CROSSES; at++) update_feature(walk, N_NUMBER_FEATURES + crosses[at].target);
}

/* It defines start_steps, update_feature, add_step and run_steps. */
#include "walk.c"

static double answer_at(const walker *walk, size_t row) {
    return explained_value(walk->block.raw + row * RAW_STRIDE, walk->output, walk->block.spare.doubles);
}

static void credit_steps(walker *walk) {
    run_steps(walk);
    for (size_t at = 0, row = 0; at < walk->n_steps; at++) {
        const int is_back = walk->steps[at].is_back;
        const double start = *walk->steps[at].start, before = isnan(walk->before) ? start : walk->before;
        const double answer = !walk->steps[at].is_last ? answer_at(walk, row++) : is_back ? start : walk->own_answer;
        walk->values[walk->steps[at].column] += is_back ? before - answer : answer - before;
        walk->before = is_back && walk->steps[at].is_last ? NAN : answer;
    }
    walk->n_steps = 0;
}

/* Gives the walked row one column of a background row, or with `own` of the explained one. */
static void take_column(walker *walk, uint32_t column, size_t start, const packed_rows *own) {
    student_workspace *workspace = walk->workspace;
    for (uint32_t at = explained_columns[column].features_at; at < explained_columns[column].features_end; at++) {
        const uint32_t feature = column_features[at];
        workspace->walked_features[feature] = own ? workspace->own_features[feature] : background[start * N_COLUMN_FEATURES + at];
    }
    if (N_VOCABULARIES && explained_columns[column].has_counted_words) {
        const size_t string = (column - STUDENT_N_NUMBERS) % (STUDENT_N_STRINGS + 1); /* so that gcc sees the bound */
        const uint32_t *text = background_text_starts + start * STUDENT_N_STRINGS + string;
        const student_string made_up = {(const char *)background_text + text[0], text[1] - text[0]};
        workspace->walked_strings[string] = own ? own->strings[cell(own, STRINGS, 0, string)] : made_up;
    }
}

static void count_words(walker *walk) {
    const packed_rows row = {.strings = walk->workspace->walked_strings, .column_step = 1};
    make_ngram_counts(&row, 0, 1, walk->workspace->walked_features, walk->block.spare);
}

static void update_column(walker *walk, const explained_column *column) {
    for (uint32_t at = column->features_at; at < column->features_end; at++) update_feature(walk, column_features[at]);
    if (!column->has_counted_words) return;
    count_words(walk);
    for (uint32_t at = 0; at < vocabularies[N_VOCABULARIES ? N_VOCABULARIES - 1 : 0].features_end; at++)
        update_feature(walk, ngram_features[at].target);
}

static void start_at(walker *walk, size_t start) {
    for (uint32_t column = 0; column < STUDENT_N_COLUMNS; column++) take_column(walk, column, start, NULL);
    count_words(walk);
}

static int differs(const walker *walk, uint32_t column, size_t start) {
    for (uint32_t at = explained_columns[column].features_at; at < explained_columns[column].features_end; at++) {
        const double own = walk->workspace->own_features[column_features[at]], other = background[start * N_COLUMN_FEATURES + at];
        if (!is_same(own, other)) return 1;
    }
    return (int)explained_columns[column].has_counted_words;
}

static void walk_from(walker *walk, size_t start, const packed_rows *own) {
    const uint32_t *order = walk_orders + start * STUDENT_N_COLUMNS;
    size_t end = STUDENT_N_COLUMNS;
    while (end && !differs(walk, order[end - 1], start)) end--;
    start_at(walk, start);
    start_steps(walk);
    for (int is_back = 0; is_back < 2; is_back++) {
        for (size_t at = 0; at < end; at++) {
            if (!differs(walk, order[at], start)) continue;
            take_column(walk, order[at], start, is_back ? NULL : own);
            update_column(walk, explained_columns + order[at]);
            const size_t step = walk->n_steps++;
            walk->steps[step].column = order[at], walk->steps[step].start = walk->start_answers + start;
            walk->steps[step].is_back = is_back, walk->steps[step].is_last = at + 1 == end;
            if (at + 1 != end) add_step(walk);
            if (walk->n == BLOCK_ROWS) credit_steps(walk);
        }
    }
}

/* Of the row `row.first`. */
static int explain(student_workspace *workspace, packed_rows row, double *base, double *values) {
    if (!is_ready(workspace)) return STUDENT_WORKSPACE_NOT_READY;
    walker walk = {.workspace = workspace, .block = block_of(workspace), .before = NAN, .values = values};
    row.workspace = workspace;
    int status = make_features(&row, 1, workspace->own_features, walk.block.codes, walk.block.spare);
    if (status) return status;
    for (int at = 0; at < N_CODE_FEATURES; at++) workspace->own_features[N_NUMBER_FEATURES + at] = walk.block.codes[at];

    /* Alone, as `predict` would answer it, so that a near tie picks the same class. */
    add_row(&walk, workspace->own_features);
    run_rows(&walk);
    walk.output = explained_output(walk.block.raw, walk.block.spare.doubles);
    walk.own_answer = answer_at(&walk, 0);
    for (size_t start = 0; start < N_BACKGROUND_ROWS; start++) start_at(&walk, start), add_row(&walk, workspace->walked_features);
    run_rows(&walk);
    *base = 0;
    for (size_t start = 0; start < N_BACKGROUND_ROWS; start++) *base += walk.start_answers[start] = answer_at(&walk, start);
    *base /= N_BACKGROUND_ROWS;

    for (int column = 0; column < STUDENT_N_COLUMNS; column++) values[column] = 0;
    for (size_t start = 0; start < N_BACKGROUND_ROWS; start++) walk_from(&walk, start, &row);
    credit_steps(&walk);
    for (int column = 0; column < STUDENT_N_COLUMNS; column++) values[column] /= 2 * N_BACKGROUND_ROWS;
    return 0;
}
