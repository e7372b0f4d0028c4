/* The steps of a walk through trees. A column's bin stays the same for a run of steps, so it is found once and written as
 * one run, and a step takes hardly longer on a wide table. Trees that are not asked by bytes get whole rows. */

INLINE int walks_by_bytes(const walker *walk) { return N_BYTE_COLUMNS && kernels_of(walk->workspace->path)->find_leaves; }

/* These live among the spare floats, which nothing else uses between two steps. */
INLINE unsigned char *bins_of_steps(const walker *walk) { return (unsigned char *)walk->block.spare.floats; }
INLINE unsigned char *walked_bins(const walker *walk) { return bins_of_steps(walk) + (size_t)N_BYTE_COLUMNS * BLOCK_ROWS; }
INLINE unsigned char *run_starts(const walker *walk) { return walked_bins(walk) + N_BYTE_COLUMNS; }

static void end_run(walker *walk, size_t column) {
    const size_t start = run_starts(walk)[column];
    memset(bins_of_steps(walk) + column * BLOCK_ROWS + start, walked_bins(walk)[column], walk->n - start);
    run_starts(walk)[column] = (unsigned char)(walk->n % BLOCK_ROWS);
}

static void update_feature(walker *walk, uint32_t feature) {
    const double value = walk->workspace->walked_features[feature];
    for (uint32_t at = feature_byte_starts[feature]; walks_by_bytes(walk) && at < feature_byte_starts[feature + 1]; at++) {
        const uint32_t position = feature_byte_columns[at];
        const byte_column *column = byte_columns + position;
        end_run(walk, position);
        walked_bins(walk)[position] = tree_inputs[column->input].is_code ? bin_of_code(column, (uint32_t)value) : bin_of_number(column, value);
    }
}

static void start_steps(walker *walk) {
    if (!walks_by_bytes(walk)) return;
    for (int at = 0; !walk->n && at < N_BYTE_COLUMNS; at++) run_starts(walk)[at] = walked_bins(walk)[at] = 0;
    derive_walked_row(walk);
    for (int feature = 0; feature < N_NUMBER_FEATURES + N_CODE_FEATURES; feature++) update_feature(walk, (uint32_t)feature);
}

static void add_step(walker *walk) {
    if (walks_by_bytes(walk)) update_derived_features(walk), walk->n++;
    else add_row(walk, walk->workspace->walked_features);
}

static void run_steps(walker *walk) {
    if (walks_by_bytes(walk) && walk->n) {
        for (int at = 0; at < N_BYTE_COLUMNS; at++) end_run(walk, (size_t)at), run_starts(walk)[at] = 0;
        start_with_base(walk->n, walk->block.raw);
        add_by_bytes(kernels_of(walk->workspace->path), walk->n, bins_of_steps(walk), walk->block.spare.bytes, walk->block.raw);
        walk->n = 0;
    }
    run_rows(walk);
}
