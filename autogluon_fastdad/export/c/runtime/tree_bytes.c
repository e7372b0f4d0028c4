/* Trees of at most 256 leaves, on the vector paths. A value becomes a byte: the number of its column's borders that are
 * below its key, less 128. A number's column has 2 * half - 1 borders to search. A code's has a table of its bytes. */

static void make_bins(const kernel_set *kernels, size_t n, const double *numbers, const uint32_t *codes,
                      uint32_t *restrict keys, unsigned char *restrict bins) {
    for (int at = 0; at < N_BYTE_COLUMNS; at++, bins += BLOCK_ROWS) {
        const byte_column column = byte_columns[at];
        const tree_input input = tree_inputs[column.input];
        const uint32_t *table = borders + column.borders_at;
        if (input.is_code) {
            for (size_t row = 0; row < n; row++) bins[row] = (unsigned char)table[codes[input.source * n + row]];
            continue;
        }
        for (size_t row = 0; row < n; row++)
            keys[row] = key_of(&input, (float)(numbers[input.source * n + row] - input.offset));
        if (column.n_borders <= MAX_COUNTED_BORDERS) {
            kernels->count_borders(table, column.n_borders, n, keys);
            for (size_t row = 0; row < n; row++) bins[row] = (unsigned char)(keys[row] ^ 0x80);
            continue;
        }
        for (size_t row = 0; row < n; row += GROUP) {
            size_t bin[GROUP] = {0};
            for (size_t step = column.half; step; step /= 2) {
                UNROLL for (size_t lane = 0; lane < GROUP; lane++) {
                    bin[lane] += step_if(table[bin[lane] + step - 1] < keys[row + lane], step);
                }
            }
            UNROLL for (size_t lane = 0; lane < GROUP; lane++) bins[row + lane] = (unsigned char)(bin[lane] ^ 0x80);
        }
    }
}

static void add_by_bytes(const kernel_set *kernels, size_t n, const unsigned char *bins, unsigned char *found,
                         float *raw) {
    for (size_t group = 0; group < N_GROUPS; group++) {
        const float *values[GROUP], *leaves[GROUP];
        float *sums = raw + tree_groups[group].output;
        UNROLL for (int lane = 0; lane < GROUP; lane++) {
            kernels->find_leaves(group * GROUP + (size_t)lane, bins, found + lane * BLOCK_ROWS);
            values[lane] = leaf_values + (size_t)first_leaves[group * GROUP + (size_t)lane] * LEAF_WIDTH;
        }
        for (size_t row = 0; row < n; row++) {
            UNROLL for (int lane = 0; lane < GROUP; lane++) {
                leaves[lane] = values[lane] + (size_t)found[(size_t)lane * BLOCK_ROWS + row] * LEAF_WIDTH;
            }
            add_leaves(sums + row * RAW_STRIDE, leaves);
        }
    }
}

INLINE unsigned char bin_of_code(const byte_column *column, uint32_t code) {
    return (unsigned char)borders[column->borders_at + code];
}

INLINE unsigned char bin_of_number(const byte_column *column, double number) {
    const tree_input *input = tree_inputs + column->input;
    const uint32_t *table = borders + column->borders_at, key = key_of(input, (float)(number - input->offset));
    size_t bin = 0;
    for (size_t step = column->half; step; step /= 2) bin += step_if(table[bin + step - 1] < key, step);
    return (unsigned char)(bin ^ 0x80);
}

static void make_row_bins(size_t n, size_t row, const double *numbers, const uint32_t *codes, unsigned char *bins) {
    for (int at = 0; at < N_BYTE_COLUMNS; at++) {
        const byte_column *column = byte_columns + at;
        const size_t cell_at = tree_inputs[column->input].source * n + row;
        bins[at] = tree_inputs[column->input].is_code ? bin_of_code(column, codes[cell_at]) : bin_of_number(column, numbers[cell_at]);
    }
}

static void add_row_by_bytes(const kernel_set *kernels, const unsigned char *bins, unsigned char *found, float *raw) {
    for (size_t tree = 0; tree < N_GROUPS * GROUP; tree += GROUP) {
        const float *leaves[GROUP];
        if (tree % BUNDLE == 0) kernels->find_row_leaves(tree / BUNDLE, bins, found);
        UNROLL for (size_t lane = 0; lane < GROUP; lane++) {
            leaves[lane] = leaf_values + ((size_t)first_leaves[tree + lane] + found[tree % BUNDLE + lane]) * LEAF_WIDTH;
        }
        add_leaves(raw + tree_groups[tree / GROUP].output, leaves);
    }
}
