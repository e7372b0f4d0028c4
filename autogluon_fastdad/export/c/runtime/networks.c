/* Networks: each row's fields side by side, an MLP+ on them, and for PNN and AutoInt another on their interactions. */

#define LEAKY_SLOPE 0.01f
#define SMALLEST_ASINH 1e-4
#define MIN_ROWS_FOR_COUNTING 8
#define COMPARED_INPUTS 8
#define USES_NEON 1
#define TOP_LEVEL 127
#define SMALLEST_SPAN 1e-30f
#define WORDS_STRIDE (HIDDEN_STRIDE / 4)

typedef struct { float low, step; } row_range;

typedef struct {
    void (*dense)(const dense_layer *, size_t n, const float *x, size_t x_stride, float *y, size_t y_stride,
                  int is_leaky);
    void (*dense_by_changes)(const dense_layer *, size_t n, const float *x, float *y, float *sums);
    void (*dense_in_bytes)(const dense_layer *, size_t n, const float *x, float *y, uint32_t *words);
    void (*gate)(const gate_layer *, size_t n, const float *x, float *y);
    void (*add)(const float *x, size_t size, float *y);
    void (*count_knots)(const float *knots, size_t n_knots, const float *values, int32_t *counts);
    void (*asinh)(double *values, size_t size);
} kernel_set;

typedef struct {
    float *fields, *gated, *hidden[2], *raw;
    uint32_t *words;
    int is_walk; /* each row differs from the one before it in one column */
} activations;

#include "paths.c"

INLINE float limited(double value) {
    return (float)(value > LARGEST_SCALED ? LARGEST_SCALED : value < -LARGEST_SCALED ? -LARGEST_SCALED : value);
}

/* Between two knots a number's vector is a straight line. A piece holds its start, its vector there, and its slope. */
INLINE void embed(const number_field *field, float value, size_t index, float *restrict out) {
    if (isnan(value)) index = field->n_knots + 1, value = 0;
    const float *piece = weights + field->pieces_at + index * (1 + 2 * D_NUMBER);
    value -= piece[0];
    for (int k = 0; k < D_NUMBER; k++) out[k] = piece[1 + k] + value * piece[1 + D_NUMBER + k];
}

static void embed_numbers(const kernel_set *kernels, size_t n, const double *restrict numbers, double *restrict scaled,
                          float *fields) {
    float values[BLOCK_ROWS];
    int32_t counts[BLOCK_ROWS];
    for (int at = 0; at < N_NUMBER_FEATURES; at++) {
        for (size_t place = (size_t)at * n; place < (size_t)at * n + n; place++) {
            /* Clipped, so that its square is finite. */
            scaled[place] = clipped((numbers[place] - number_fields[at].center) / number_fields[at].scale);
        }
    }
    if (TAKES_ASINH) kernels->asinh(scaled, N_NUMBER_FEATURES * n);
    for (int at = 0; at < N_NUMBER_FEATURES; at++, scaled += n, fields += D_NUMBER) {
        const number_field *field = number_fields + at;
        const float *knots = weights + field->knots_at;
        if (n >= MIN_ROWS_FOR_COUNTING) {
            for (size_t row = 0; row < n; row++) values[row] = limited(scaled[row]);
            for (size_t row = n; row < BLOCK_ROWS; row++) values[row] = 0;
            kernels->count_knots(knots, field->n_knots, values, counts);
            for (size_t row = 0; row < n; row++)
                embed(field, values[row], (size_t)counts[row], fields + row * FIELDS_STRIDE);
            continue;
        }
        for (size_t row = 0; row < n; row++) {
            const float value = limited(scaled[row]);
            size_t index = 0;
            for (size_t step = field->half; step; step /= 2) index += step_if(knots[index + step - 1] <= value, step);
            embed(field, value, index, fields + row * FIELDS_STRIDE);
        }
    }
}

static void start_with_bias(const dense_layer *layer, size_t n, float *y, size_t stride) {
    size_t size = (layer->n_out + PANEL - 1) / PANEL * PANEL;
    for (size_t row = 0; row < n; row++) memcpy(y + row * stride, weights + layer->bias_at, size * sizeof *y);
}

/* A column with few levels is folded: its table holds what each level adds to the first layer and to the outputs. */
static void embed_levels(const kernel_set *kernels, size_t n, const uint32_t *codes, const activations *a) {
    for (size_t row = 0; row < n; row++) {
        float *out = a->fields + row * FIELDS_STRIDE + N_NUMBER_FEATURES * D_NUMBER;
        for (int at = 0; at < N_CODE_FEATURES; at++) {
            const float *table = weights + level_fields[at].table_at;
            size_t code = codes[(size_t)at * n + row];
            if (level_fields[at].is_folded) {
                table += code * (D_FIRST_LAYER + RAW_STRIDE);
                kernels->add(table, D_FIRST_LAYER, a->hidden[0] + row * HIDDEN_STRIDE);
                kernels->add(table + D_FIRST_LAYER, RAW_STRIDE, a->raw + row * RAW_STRIDE);
            } else {
                memcpy(out, table + code * D_LEVEL, D_LEVEL * sizeof *out);
                out += D_LEVEL;
            }
        }
    }
}

static const float *gated(const kernel_set *kernels, const gate_layer *gate, size_t n, const float *x, float *y) {
    if (gate->is_present) kernels->gate(gate, n, x, y);
    return gate->is_present ? y : x;
}

/* hidden[0] already holds the first layer's bias, and `raw` the last layers'. A skip layer follows the others. */
static void add_block(const kernel_set *kernels, const mlp_block *block, size_t n, const activations *a) {
    const dense_layer *layer = layers + block->layers_at;
    const float *x = gated(kernels, &block->gate, n, a->fields, a->gated);
    size_t stride = FIELDS_STRIDE;
    for (uint32_t at = 0; at + 1 < block->n_layers; at++, layer++) {
        if (at) start_with_bias(layer, n, a->hidden[at % 2], HIDDEN_STRIDE);
        if (USES_BYTE_PRODUCTS && layer->is_rounded) {
            kernels->dense_in_bytes(layer, n, x, a->hidden[at % 2], a->words);
        } else if (a->is_walk && !at && block < blocks + N_MEMBERS && layer->n_out > MAX_NARROW) {
            kernels->dense_by_changes(layer, n, x, a->hidden[0], a->hidden[1]);
        } else {
            kernels->dense(layer, n, x, stride, a->hidden[at % 2], HIDDEN_STRIDE, 1);
        }
        x = a->hidden[at % 2];
        stride = HIDDEN_STRIDE;
    }
    kernels->dense(layer, n, x, stride, a->raw, RAW_STRIDE, 0);
    if (block->has_skip) {
        x = gated(kernels, &block->skip_gate, n, a->fields, a->gated);
        kernels->dense(layer + 1, n, x, FIELDS_STRIDE, a->raw, RAW_STRIDE, 0);
    }
}

static void add_blocks(const kernel_set *kernels, int first, int end, size_t n, const activations *a) {
    for (const mlp_block *block = blocks + first; block < blocks + end; block++) {
        start_with_bias(layers + block->layers_at, n, a->hidden[0], HIDDEN_STRIDE);
        add_block(kernels, block, n, a);
    }
}

#include "interaction.c"

static void run_model(int path, size_t n, const double *numbers, const uint32_t *codes, float *raw, scratch space,
                      int is_walk) {
    const kernel_set *kernels = kernels_of(path);
    float *hidden = space.floats + 2 * BLOCK_ROWS * FIELDS_STRIDE;
    const activations a = {.fields = space.floats, .gated = space.floats + BLOCK_ROWS * FIELDS_STRIDE,
                           .hidden = {hidden, hidden + BLOCK_ROWS * HIDDEN_STRIDE}, .raw = raw,
                           .words = space.integers, .is_walk = is_walk};
    for (size_t row = 0; row < n; row++) memcpy(raw + row * RAW_STRIDE, base_outputs, RAW_STRIDE * sizeof *raw);
    start_with_bias(layers + blocks[0].layers_at, n, a.hidden[0], HIDDEN_STRIDE);
    embed_numbers(kernels, n, numbers, space.doubles, a.fields);
    embed_levels(kernels, n, codes, &a);
    add_block(kernels, blocks, n, &a);
    add_blocks(kernels, 1, N_MEMBERS, n, &a);
#if HAS_INTERACTION
    for (size_t row = 0; row < n; row++) {
        float *fields = a.fields + row * FIELDS_STRIDE;
        gated(kernels, interaction_gate, 1, fields, fields);
        interact(kernels, fields, hidden + 2 * BLOCK_ROWS * HIDDEN_STRIDE);
    }
    add_blocks(kernels, N_MEMBERS, 2 * N_MEMBERS, n, &a);
#endif
}
