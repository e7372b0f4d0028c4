/* Trees. They come in groups of eight that add to the same outputs, and no split is ever a branch in this code.
 *
 * A value is compared as a key: an unsigned integer in the same order as the float. A missing value's key is the least
 * or the greatest, so a column is two inputs if its splits send missing values both ways. Input 0 always has key 0. */

#define GROUP 8
#define BUNDLE 64
#define MIN_ROWS_FOR_BYTES 24
#define LARGEST_ZERO 1e-35f

typedef struct {
    void (*find_leaves)(size_t tree, const unsigned char *bins, unsigned char *leaves);
    void (*find_row_leaves)(size_t bundle, const unsigned char *bins, unsigned char *leaves);
} kernel_set;

#include "paths.c"

INLINE float input_value(const tree_input *input, size_t n, size_t row, const double *numbers, const uint32_t *codes) {
    if (input->is_code) return code_values[input->table_at + codes[input->source * n + row]];
    return (float)(numbers[input->source * n + row] - input->offset);
}

/* Row r's keys start at r * N_INPUTS. */
static void make_keys(size_t n, const double *numbers, const uint32_t *codes, uint32_t *keys) {
    for (size_t row = 0; row < n; row++) keys[row * N_INPUTS] = 0;
    for (int at = 1; at < N_INPUTS; at++) {
        const tree_input input = tree_inputs[at];
        const float least_present = input.zero_is_missing ? LARGEST_ZERO : -1;
        for (size_t row = 0; row < n; row++) {
            float value = input_value(&input, n, row, numbers, codes) + 0.0f; /* -0 becomes 0 */
            uint32_t bits, is_present = 0u - (fabsf(value) > least_present);
            memcpy(&bits, &value, sizeof bits);
            bits ^= (0u - (bits >> 31)) | 0x80000000u;
            keys[row * N_INPUTS + (size_t)at] = (bits & is_present) | ((0u - input.missing_goes_right) & ~is_present);
        }
    }
}

INLINE void add_leaves(float *restrict sums, const float *const leaves[GROUP]) {
    for (int k = 0; k < LEAF_WIDTH; k++) {
        sums[k] += ((leaves[0][k] + leaves[1][k]) + (leaves[2][k] + leaves[3][k])) +
                   ((leaves[4][k] + leaves[5][k]) + (leaves[6][k] + leaves[7][k]));
    }
}

#if IS_SYMMETRIC
INLINE void add_group(size_t group, const uint32_t *keys, float *sums) {
    const float *leaves[GROUP];
    UNROLL for (int lane = 0; lane < GROUP; lane++) {
        const size_t tree = group * GROUP + (size_t)lane;
        const tree_node *splits = nodes + tree * DEPTH;
        KEEP_IN_REGISTER(splits); /* or every split is loaded ahead of the loop over rows, and spilt */
        size_t leaf = 0;
        UNROLL for (int level = 0; level < DEPTH; level++) {
            leaf += leaf + (keys[splits[level].link] > splits[level].threshold);
            KEEP_IN_REGISTER(leaf);
        }
        leaves[lane] = leaf_values + ((tree << DEPTH) + leaf) * LEAF_WIDTH;
    }
    add_leaves(sums, leaves);
}
#else
/* A link holds a split's input, and above it the distance to its left child. A leaf's link is 0, so a walk stays there.
 * Eight walks go on side by side, so that each one's wait for memory is hidden by the others. */
INLINE void walk(size_t group, const uint32_t *keys, uint32_t leaves[GROUP]) {
    size_t at[GROUP];
    UNROLL for (int lane = 0; lane < GROUP; lane++) at[lane] = roots[group * GROUP + (size_t)lane];
    for (uint32_t depth = tree_groups[group].depth, links = 1; depth && links; depth--) {
        links = !STOPS_EARLY;
        UNROLL for (int lane = 0; lane < GROUP; lane++) {
            const tree_node node = nodes[at[lane]];
            at[lane] += (size_t)(node.link >> INPUT_BITS) + (keys[node.link & ((1u << INPUT_BITS) - 1)] > node.threshold);
            links |= node.link;
        }
    }
    UNROLL for (int lane = 0; lane < GROUP; lane++) leaves[lane] = nodes[at[lane]].threshold;
}

/* A leaf's threshold is its value's bits, or if it has more than one value, its number. */
INLINE void add_group(size_t group, const uint32_t *keys, float *sums) {
    uint32_t found[GROUP];
    float values[GROUP];
    const float *leaves[GROUP];
    walk(group, keys, found);
    UNROLL for (int lane = 0; lane < GROUP; lane++) {
        memcpy(values + lane, found + lane, sizeof *values);
        leaves[lane] = LEAF_WIDTH == 1 ? values + lane : leaf_values + (size_t)found[lane] * LEAF_WIDTH;
    }
    add_leaves(sums, leaves);
}
#endif

#if N_LINEAR_TERMS
static void add_linear_trees(size_t n, const double *numbers, const uint32_t *codes, const uint32_t *keys, float *raw) {
    for (size_t group = 0; group < N_GROUPS; group++) {
        for (size_t row = 0; row < n; row++) {
            uint32_t leaves[GROUP];
            double total = 0;
            walk(group, keys + row * N_INPUTS, leaves);
            for (int lane = 0; lane < GROUP; lane++) {
                const size_t first = (size_t)leaves[lane] * N_LINEAR_TERMS;
                double sum = leaf_constants[leaves[lane]];
                for (size_t at = first; at < first + N_LINEAR_TERMS && term_inputs[at]; at++) {
                    sum += term_weights[at] * input_value(tree_inputs + term_inputs[at], n, row, numbers, codes);
                }
                total += isnan(sum) ? leaf_values[leaves[lane]] : sum;
            }
            raw[row * RAW_STRIDE + tree_groups[group].output] += (float)total;
        }
    }
}
#endif

/* A byte is the number of its column's borders that are below the key, less 128. Each column has 2 * half - 1 of them. */
static void make_bins(size_t n, const uint32_t *keys, unsigned char *bins) {
    for (int at = 0; at < N_BYTE_COLUMNS; at++) {
        const byte_column column = byte_columns[at];
        const uint32_t *below = borders + column.borders_at;
        for (size_t row = 0; row < n; row += GROUP) {
            const uint32_t *key = keys + row * N_INPUTS + column.input;
            size_t bin[GROUP] = {0};
            for (size_t step = column.half; step; step /= 2) {
                UNROLL for (int lane = 0; lane < GROUP; lane++) {
                    bin[lane] += step_if(below[bin[lane] + step - 1] < key[lane * N_INPUTS], step);
                }
            }
            UNROLL for (int lane = 0; lane < GROUP; lane++) {
                bins[(size_t)at * BLOCK_ROWS + row + (size_t)lane] = (unsigned char)(bin[lane] ^ 0x80);
            }
        }
    }
}

static void add_by_bytes(const kernel_set *kernels, size_t n, const uint32_t *keys, float *raw, unsigned char *found) {
    unsigned char *bins = found + GROUP * BLOCK_ROWS;
    make_bins(n, keys, bins);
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

static void add_row_by_bytes(const kernel_set *kernels, const uint32_t *keys, float *raw, unsigned char *found) {
    unsigned char *bins = found + GROUP * BLOCK_ROWS;
    for (int at = 0; at < N_BYTE_COLUMNS; at++) {
        const uint32_t *below = borders + byte_columns[at].borders_at, key = keys[byte_columns[at].input];
        size_t bin = 0;
        for (size_t step = byte_columns[at].half; step; step /= 2) bin += step_if(below[bin + step - 1] < key, step);
        bins[at] = (unsigned char)(bin ^ 0x80);
    }
    for (size_t tree = 0; tree < N_GROUPS * GROUP; tree += GROUP) {
        const float *leaves[GROUP];
        if (tree % BUNDLE == 0) kernels->find_row_leaves(tree / BUNDLE, bins, found);
        UNROLL for (size_t lane = 0; lane < GROUP; lane++) {
            leaves[lane] = leaf_values + ((size_t)first_leaves[tree + lane] + found[tree % BUNDLE + lane]) * LEAF_WIDTH;
        }
        add_leaves(raw + tree_groups[tree / GROUP].output, leaves);
    }
}

static void run_model(int path, size_t n, const double *numbers, const uint32_t *codes, float *raw, scratch space) {
    const kernel_set *kernels = kernels_of(path);
    uint32_t *keys = space.integers;
    make_keys(n, numbers, codes, keys);
    for (size_t row = 0; row < n; row++) memcpy(raw + row * RAW_STRIDE, base_outputs, RAW_STRIDE * sizeof *raw);
#if N_LINEAR_TERMS
    add_linear_trees(n, numbers, codes, keys, raw);
    return;
#endif
    if (N_BYTE_COLUMNS && kernels->find_leaves && n >= MIN_ROWS_FOR_BYTES) {
        add_by_bytes(kernels, n, keys, raw, space.bytes);
        return;
    }
    if (kernels->find_row_leaves) {
        for (size_t row = 0; row < n; row++) add_row_by_bytes(kernels, keys + row * N_INPUTS, raw + row * RAW_STRIDE, space.bytes);
        return;
    }
    /* All rows go through one group while it is in the cache. */
    for (size_t group = 0; group < N_GROUPS; group++) {
        for (size_t row = 0; row < n; row++) {
            add_group(group, keys + row * N_INPUTS, raw + row * RAW_STRIDE + tree_groups[group].output);
        }
    }
}
