/* Derived features. They are made just before the model runs, so that a walk of an explanation never has stale ones. */

static void derive(size_t n, double *numbers, uint32_t *codes) {
    for (int at = 0; at < N_ARITHMETIC; at++) {
        const arithmetic_feature *feature = arithmetic + at;
        const double *left = numbers + feature->left * n, *right = numbers + feature->right * n;
        for (size_t row = 0; row < n; row++) {
            const double value = feature->operation == DIFFERENCE ? left[row] - right[row]
                                 : feature->operation == PRODUCT  ? left[row] * right[row]
                                 : right[row] != 0                ? left[row] / right[row]
                                                                  : NAN;
            numbers[feature->target * n + row] = clipped(value);
        }
    }
    const cross_source *sources = cross_sources;
    for (int at = 0; at < N_CROSSES; sources += crosses[at++].n_sources) {
        for (size_t row = 0; row < n; row++) {
            uint64_t key = 0;
            for (uint32_t k = 0; k < crosses[at].n_sources; k++) key += sources[k].stride * codes[sources[k].source * n + row];
            codes[crosses[at].target * n + row] = find(crosses[at].table, key, NULL, 0);
        }
    }
}

/* From the features of a block's first n rows to their raw outputs. */
static void run_block(int path, size_t n, const row_block *block) {
    derive(n, block->numbers, block->codes);
    run_model(path, n, block->numbers, block->codes, block->raw, block->spare);
}
