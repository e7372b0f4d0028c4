/* Networks: each row's fields side by side, an MLP+ on them, and for PNN and AutoInt another on their interactions. */

#define LEAKY_SLOPE 0.01f
#define SMALLEST_ASINH 1e-4
#define MIN_ROWS_FOR_COUNTING 8
#define HALF_PANEL (PANEL / 2)
#define IS_HALF(layer) (HAS_HALF_LAYERS && (!HAS_WIDE_FLOAT_LAYERS || (layer).is_half))
#define USES_NEON 1
#define TOP_LEVEL 127
#define SMALLEST_SPAN 1e-30f
#define WORDS_STRIDE (HIDDEN_STRIDE / 4)

typedef struct { float low, step; } row_range;

typedef struct {
    void (*dense)(const dense_layer *, size_t n, const float *x, size_t x_stride, float *y, size_t y_stride,
                  int is_leaky);
    void (*dense_row)(const dense_layer *, size_t from, size_t n_in, const float *x, float *y, int is_leaky);
    void (*dense_in_bytes)(const dense_layer *, size_t n, const float *x, float *y, uint32_t *words);
    void (*gate)(const gate_layer *, size_t n, const float *x, float *y);
    void (*add)(const float *x, size_t size, float *y);
    void (*activate)(const float *x, size_t size, float *y);
    void (*count_knots)(const float *knots, size_t n_knots, const float *values, int32_t *counts);
    void (*asinh)(double *values, size_t size);
} kernel_set;

typedef struct {
    float *fields, *gated, *hidden[2], *raw;
    uint32_t *words;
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

INLINE void embed_alone(const number_field *field, float value, float *restrict out) {
    const float *knots = weights + field->knots_at;
    size_t index = 0;
    for (size_t step = field->half; step; step /= 2) index += step_if(knots[index + step - 1] <= value, step);
    embed(field, value, index, out);
}

/* It is clipped, so that its square is finite. */
INLINE double standardised(const number_field *field, double number) { return clipped((number - field->center) / field->scale); }

static void embed_numbers(const kernel_set *kernels, size_t n, const double *restrict numbers, double *restrict scaled,
                          float *fields) {
    float values[BLOCK_ROWS];
    int32_t counts[BLOCK_ROWS];
    for (int at = 0; at < N_NUMBER_FEATURES; at++) {
        for (size_t place = (size_t)at * n; place < (size_t)at * n + n; place++)
            scaled[place] = standardised(number_fields + at, numbers[place]);
    }
    if (TAKES_ASINH) kernels->asinh(scaled, N_NUMBER_FEATURES * n);
    for (int at = 0; at < N_NUMBER_FEATURES; at++, scaled += n, fields += D_NUMBER) {
        const number_field *field = number_fields + at;
        if (n >= MIN_ROWS_FOR_COUNTING) {
            for (size_t row = 0; row < n; row++) values[row] = limited(scaled[row]);
            for (size_t row = n; row < BLOCK_ROWS; row++) values[row] = 0;
            kernels->count_knots(weights + field->knots_at, field->n_knots, values, counts);
            for (size_t row = 0; row < n; row++)
                embed(field, values[row], (size_t)counts[row], fields + row * FIELDS_STRIDE);
            continue;
        }
        for (size_t row = 0; row < n; row++) embed_alone(field, limited(scaled[row]), fields + row * FIELDS_STRIDE);
    }
}

static void start_with_bias(const dense_layer *layer, size_t n, float *y, size_t stride) {
    size_t size = (layer->n_out + PANEL - 1) / PANEL * PANEL;
    for (size_t row = 0; row < n; row++) memcpy(y + row * stride, weights + layer->bias_at, size * sizeof *y);
}

/* A column with few levels is folded: its table holds what each level adds to the first layer and to the outputs. */
static void embed_levels(const kernel_set *kernels, size_t n, const uint32_t *codes, const activations *a) {
    for (size_t row = 0; row < n; row++) {
        for (int at = 0; at < N_CODE_FEATURES; at++) {
            const float *table = weights + level_fields[at].table_at;
            size_t code = codes[(size_t)at * n + row];
            if (level_fields[at].is_folded) {
                table += code * (D_FIRST_LAYER + RAW_STRIDE);
                kernels->add(table, D_FIRST_LAYER, a->hidden[0] + row * HIDDEN_STRIDE);
                kernels->add(table + D_FIRST_LAYER, RAW_STRIDE, a->raw + row * RAW_STRIDE);
            } else {
                memcpy(a->fields + row * FIELDS_STRIDE + level_fields[at].input_at, table + code * D_LEVEL, D_LEVEL * sizeof *table);
            }
        }
    }
}

static const float *gated(const kernel_set *kernels, const gate_layer *gate, size_t n, const float *x, float *y) {
    if (gate->is_present) kernels->gate(gate, n, x, y);
    return gate->is_present ? y : x;
}

/* From the first layer's activations in hidden[0], through the others, into `raw`, which holds the last one's bias. */
static void add_later_layers(const kernel_set *kernels, const mlp_block *block, size_t n, const activations *a) {
    const dense_layer *layer = layers + block->layers_at + 1;
    const float *x = a->hidden[0];
    for (uint32_t at = 1; at + 1 < block->n_layers; x = a->hidden[at++ % 2], layer++) {
        start_with_bias(layer, n, a->hidden[at % 2], HIDDEN_STRIDE);
        if (USES_BYTE_PRODUCTS && layer->is_rounded) kernels->dense_in_bytes(layer, n, x, a->hidden[at % 2], a->words);
        else kernels->dense(layer, n, x, HIDDEN_STRIDE, a->hidden[at % 2], HIDDEN_STRIDE, 1);
    }
    kernels->dense(layer, n, x, HIDDEN_STRIDE, a->raw, RAW_STRIDE, 0);
}

/* hidden[0] already holds the first layer's bias. A skip layer follows the others. */
static void add_block(const kernel_set *kernels, const mlp_block *block, size_t n, const activations *a) {
    const dense_layer *first = layers + block->layers_at;
    kernels->dense(first, n, gated(kernels, &block->gate, n, a->fields, a->gated), FIELDS_STRIDE, a->hidden[0], HIDDEN_STRIDE, 1);
    add_later_layers(kernels, block, n, a);
    if (block->has_skip) {
        const float *x = gated(kernels, &block->skip_gate, n, a->fields, a->gated);
        kernels->dense(first + block->n_layers, n, x, FIELDS_STRIDE, a->raw, RAW_STRIDE, 0);
    }
}

static void add_blocks(const kernel_set *kernels, int first, int end, size_t n, const activations *a) {
    for (const mlp_block *block = blocks + first; block < blocks + end; block++) {
        start_with_bias(layers + block->layers_at, n, a->hidden[0], HIDDEN_STRIDE);
        add_block(kernels, block, n, a);
    }
}

#include "interaction.c"

static activations activations_in(scratch space, float *raw) {
    float *hidden = space.floats + 2 * BLOCK_ROWS * FIELDS_STRIDE;
    const activations a = {.fields = space.floats, .gated = space.floats + BLOCK_ROWS * FIELDS_STRIDE,
                           .hidden = {hidden, hidden + BLOCK_ROWS * HIDDEN_STRIDE}, .raw = raw, .words = space.integers};
    return a;
}

static void run_model(int path, size_t n, const double *numbers, const uint32_t *codes, float *raw, scratch space) {
    const kernel_set *kernels = kernels_of(path);
    const activations a = activations_in(space, raw);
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
        interact(kernels, fields, a.hidden[1] + BLOCK_ROWS * HIDDEN_STRIDE);
    }
    add_blocks(kernels, N_MEMBERS, 2 * N_MEMBERS, n, &a);
#endif
}
