/* The named outputs. Every binding asks for them through `answer`, so each is written here alone. */

/* Where a row's output goes, or null if it is not wanted. */
INLINE void *place_of(void *const *into, int output, size_t row) {
    return into[output] ? (char *)into[output] + row * output_bytes[output] : NULL;
}

/* The outputs that follow from one row's raw outputs. */
INLINE void put_answers(const float *raw, double coverage, void *const *into, size_t row, double *spare) {
    float unwanted[STUDENT_N_OUTPUTS], *values = place_of(into, STUDENT_OUTPUT_VALUES, row);
    int32_t *class_index = place_of(into, STUDENT_OUTPUT_CLASS, row);
    double *bounds = place_of(into, STUDENT_OUTPUT_INTERVAL, row);
    if (!values) values = unwanted;
    make_answers(raw, values, spare);
    if (class_index) *class_index = student_class_index(values);
    if (bounds) make_interval(values[0], coverage, bounds);
}

/* Of the row `row.first`. These are its own notes, so those that the workspace had wait in `flags` meanwhile. */
static int find_unusual(const packed_rows *row, const row_block *block, unsigned char *flags) {
    student_workspace *workspace = row->workspace;
    const int had_new_notes = workspace->has_new_notes;
    memcpy(flags, workspace->notes, STUDENT_N_COLUMNS), memset(workspace->notes, 0, STUDENT_N_COLUMNS);
    const int status = make_features(row, 1, block->numbers, block->codes, block->spare);
    for (int column = 0; column < STUDENT_N_COLUMNS; column++) {
        const int is_unusual = workspace->notes[column] & (STUDENT_NOTE_UNSEEN | STUDENT_NOTE_FAR);
        workspace->notes[column] = flags[column], flags[column] = is_unusual != 0;
    }
    workspace->has_new_notes = had_new_notes;
    return status;
}

/* `into` has a buffer for each named output, with room for all the rows, or null. */
static int answer(student_workspace *workspace, packed_rows rows, size_t n_rows, void *const *into) {
    if (!is_ready(workspace)) return STUDENT_WORKSPACE_NOT_READY;
    const row_block block = block_of(workspace);
    const int needs_raw_outputs = into[STUDENT_OUTPUT_VALUES] || into[STUDENT_OUTPUT_CLASS] || into[STUDENT_OUTPUT_INTERVAL];
    if (into[STUDENT_OUTPUT_INTERVAL] && check_coverage(workspace->coverage)) return check_coverage(workspace->coverage);
    rows.workspace = workspace;
    for (rows.first = 0; needs_raw_outputs && rows.first < n_rows; rows.first += BLOCK_ROWS) {
        const size_t n = n_rows - rows.first < BLOCK_ROWS ? n_rows - rows.first : BLOCK_ROWS;
        const int status = make_features(&rows, n, block.numbers, block.codes, block.spare);
        if (status) return status;
        run_block(workspace->path, n, &block);
        for (size_t row = 0; row < n; row++)
            put_answers(block.raw + row * RAW_STRIDE, workspace->coverage, into, rows.first + row, block.spare.doubles);
    }
    for (rows.first = 0; into[STUDENT_OUTPUT_EXPLANATION] && rows.first < n_rows; rows.first++) {
        double *base = place_of(into, STUDENT_OUTPUT_EXPLANATION, rows.first);
        const int status = explain(workspace, rows, base, base + 1);
        if (status) return status;
    }
    for (rows.first = 0; into[STUDENT_OUTPUT_UNUSUAL] && rows.first < n_rows; rows.first++) {
        const int status = find_unusual(&rows, &block, place_of(into, STUDENT_OUTPUT_UNUSUAL, rows.first));
        if (status) return status;
    }
    return 0;
}
