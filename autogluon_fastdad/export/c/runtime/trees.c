/* Trees. They come in groups of eight that add to the same outputs, and no split is ever a branch in this code.
 *
 * A value is compared as a key: an unsigned integer in the same order as the float. A missing value's key is the least
 * or the greatest, so a column is two inputs if its splits send missing values both ways. Input 0 always has key 0. */

#define GROUP 8
#define BUNDLE 64
#define MIN_ROWS_FOR_BYTES 24
#define MAX_COUNTED_BORDERS 160 /* with more, a binary search is faster */
#define LARGEST_ZERO 1e-35f
#define USES_NEON 0 /* the 128-bit path compiles to it */

typedef struct {
    void (*count_borders)(const uint32_t *rising, size_t n_borders, size_t n, uint32_t *keys);
    void (*find_leaves)(size_t tree, const unsigned char *bins, unsigned char *leaves);
    void (*find_row_leaves)(size_t bundle, const unsigned char *bins, unsigned char *leaves);
} kernel_set;

#include "paths.c"

INLINE float input_value(const tree_input *input, size_t n, size_t row, const double *numbers, const uint32_t *codes) {
    if (input->is_code) return code_values[input->table_at + codes[input->source * n + row]];
    return (float)(numbers[input->source * n + row] - input->offset);
}

INLINE uint32_t key_of(const tree_input *input, float value) {
    uint32_t bits, is_present = 0u - (fabsf(value) > (input->zero_is_missing ? LARGEST_ZERO : -1));
    value += 0.0f; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    bits ^= (0u - (bits >> 31)) | 0x80000000u;
    return (bits & is_present) | ((0u - input->missing_goes_right) & ~is_present);
}

/* Row r's keys start at r * N_INPUTS. */
static void make_keys(size_t n, const double *numbers, const uint32_t *codes, uint32_t *keys) {
    for (size_t row = 0; row < n; row++) keys[row * N_INPUTS] = 0;
    for (int at = 1; at < N_INPUTS; at++) {
        const tree_input input = tree_inputs[at];
        for (size_t row = 0; row < n; row++) {
            keys[row * N_INPUTS + (size_t)at] = key_of(&input, input_value(&input, n, row, numbers, codes));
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
            at[lane] +=
                (size_t)(node.link >> INPUT_BITS) + (keys[node.link & ((1u << INPUT_BITS) - 1)] > node.threshold);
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
/* The first term whose input is 0 ends a leaf's terms. */
static double linear_sum(size_t group, const uint32_t *keys, size_t n, size_t row, const double *numbers,
                         const uint32_t *codes) {
    uint32_t leaves[GROUP];
    double total = 0;
    walk(group, keys, leaves);
    for (int lane = 0; lane < GROUP; lane++) {
        const size_t first = (size_t)leaves[lane] * N_LINEAR_TERMS;
        double sum = leaf_constants[leaves[lane]];
        for (size_t at = first; at < first + N_LINEAR_TERMS && term_inputs[at]; at++) {
            sum += term_weights[at] * input_value(tree_inputs + term_inputs[at], n, row, numbers, codes);
        }
        total += isnan(sum) ? leaf_values[leaves[lane]] : sum;
    }
    return total;
}
#endif

#include "tree_bytes.c"

INLINE void start_with_base(size_t n, float *raw) {
    for (size_t row = 0; row < n; row++) memcpy(raw + row * RAW_STRIDE, base_outputs, RAW_STRIDE * sizeof *raw);
}

static void run_model(int path, size_t n, const double *numbers, const uint32_t *codes, float *raw, scratch space) {
    const kernel_set *kernels = kernels_of(path);
    uint32_t *keys = space.integers;
    start_with_base(n, raw);
    if (N_BYTE_COLUMNS && kernels->find_leaves && n >= MIN_ROWS_FOR_BYTES) {
        make_bins(kernels, n, numbers, codes, keys, space.bytes + GROUP * BLOCK_ROWS);
        add_by_bytes(kernels, n, space.bytes + GROUP * BLOCK_ROWS, space.bytes, raw);
        return;
    }
    if (kernels->find_row_leaves) {
        for (size_t row = 0; row < n; row++) {
            make_row_bins(n, row, numbers, codes, space.bytes + BUNDLE);
            add_row_by_bytes(kernels, space.bytes + BUNDLE, space.bytes, raw + row * RAW_STRIDE);
        }
        return;
    }
    make_keys(n, numbers, codes, keys);
    /* All rows go through one group while it is in the cache. */
    for (size_t group = 0; group < N_GROUPS; group++) {
        for (size_t row = 0; row < n; row++) {
            float *sums = raw + row * RAW_STRIDE + tree_groups[group].output;
#if N_LINEAR_TERMS
            *sums += (float)linear_sum(group, keys + row * N_INPUTS, n, row, numbers, codes);
#else
            add_group(group, keys + row * N_INPUTS, sums);
#endif
        }
    }
}
