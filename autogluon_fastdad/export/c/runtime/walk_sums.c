/* The steps of a walk through an MLP+. Each feature adds its own term to the first layers and to the skip layer, so a step
 * changes only the terms of one column, and takes no longer on a wide table.
 *
 * A row of sums has each member's first layer, and then the raw outputs. The walk's own row is the last in memory. */

#define SUMS_STRIDE (N_MEMBERS * D_FIRST_LAYER + RAW_STRIDE)
#define RAW_SUMS (N_MEMBERS * D_FIRST_LAYER)
#define LONGEST_VECTOR 8 /* in doubles */
#define LONGEST_FIELD (D_NUMBER > D_LEVEL ? D_NUMBER : D_LEVEL)

INLINE float *sums_of(const walker *walk, size_t row) {
    return walk->block.spare.floats + 2 * BLOCK_ROWS * (FIELDS_STRIDE + HIDDEN_STRIDE) + row * SUMS_STRIDE;
}

/* After the sums come the walked row's fields, as they are in those sums. */
INLINE float *summed_fields(const walker *walk) { return sums_of(walk, BLOCK_ROWS + 1); }

INLINE float gated_value(const gate_layer *gate, size_t input, float value) {
    if (!gate->is_present) return value;
    value = value * weights[gate->weight_at + input] + weights[gate->bias_at + input];
    return value < 0 ? value * LEAKY_SLOPE : value;
}

/* `before` is null if the field is not yet in the sums. */
static void change_term(const kernel_set *kernels, const dense_layer *layer, const gate_layer *gate, size_t from,
                        size_t size, const float *before, const float *after, float *sums) {
    float changes[LONGEST_FIELD];
    for (size_t k = 0; k < size; k++)
        changes[k] = gated_value(gate, from + k, after[k]) - (before ? gated_value(gate, from + k, before[k]) : 0);
    kernels->dense_row(layer, from, size, changes, sums, 0);
}

static void change_field(walker *walk, size_t from, size_t size, const float *after, int is_summed) {
    const kernel_set *kernels = kernels_of(walk->workspace->path);
    float *sums = sums_of(walk, BLOCK_ROWS), *field = summed_fields(walk) + from;
    for (const mlp_block *block = blocks; block < blocks + N_MEMBERS; block++) {
        const dense_layer *first = layers + block->layers_at;
        const float *before = is_summed ? field : NULL;
        change_term(kernels, first, &block->gate, from, size, before, after, sums + (block - blocks) * D_FIRST_LAYER);
        if (block->has_skip) change_term(kernels, first + block->n_layers, &block->skip_gate, from, size, before, after, sums + RAW_SUMS);
    }
    memcpy(field, after, size * sizeof *field);
}

static void add_feature(walker *walk, uint32_t feature, int is_summed) {
    student_workspace *workspace = walk->workspace;
    const double value = workspace->walked_features[feature], before = workspace->summed_features[feature];
    workspace->summed_features[feature] = value;
    if (N_NUMBER_FEATURES && (int)feature < N_NUMBER_FEATURES) {
        double scaled[LONGEST_VECTOR] = {standardised(number_fields + feature, value)};
        float vector[D_NUMBER];
        if (TAKES_ASINH) kernels_of(workspace->path)->asinh(scaled, 1);
        embed_alone(number_fields + feature, limited(*scaled), vector);
        change_field(walk, feature * D_NUMBER, D_NUMBER, vector, is_summed);
        return;
    }
    const level_field *field = level_fields + (feature - N_NUMBER_FEATURES);
    const float *table = weights + field->table_at;
    if (!field->is_folded) {
        change_field(walk, field->input_at, D_LEVEL, table + (size_t)value * D_LEVEL, is_summed);
        return;
    }
    /* Only a network of one member has folded levels, so an entry is laid out as the sums are. */
    const float *added = table + (size_t)value * SUMS_STRIDE, *taken = is_summed ? table + (size_t)before * SUMS_STRIDE : NULL;
    float *sums = sums_of(walk, BLOCK_ROWS);
    for (size_t k = 0; k < SUMS_STRIDE; k++) sums[k] += taken ? added[k] - taken[k] : added[k];
}

static void update_feature(walker *walk, uint32_t feature) {
    const student_workspace *workspace = walk->workspace;
    if (!is_same(workspace->walked_features[feature], workspace->summed_features[feature])) add_feature(walk, feature, 1);
}

/* Each walk sums its first row afresh, so that no rounding is carried from one to the next. */
static void start_steps(walker *walk) {
    float *sums = sums_of(walk, BLOCK_ROWS);
    for (int member = 0; member < N_MEMBERS; member++) start_with_bias(layers + blocks[member].layers_at, 1, sums + member * D_FIRST_LAYER, 0);
    memcpy(sums + RAW_SUMS, base_outputs, RAW_STRIDE * sizeof *sums);
    derive_walked_row(walk);
    for (uint32_t feature = 0; feature < N_NUMBER_FEATURES + N_CODE_FEATURES; feature++) add_feature(walk, feature, 0);
}

static void add_step(walker *walk) {
    update_derived_features(walk);
    memcpy(sums_of(walk, walk->n++), sums_of(walk, BLOCK_ROWS), SUMS_STRIDE * sizeof(float));
}

static void run_steps(walker *walk) {
    const kernel_set *kernels = kernels_of(walk->workspace->path);
    const activations a = activations_in(walk->block.spare, walk->block.raw);
    for (size_t row = 0; row < walk->n; row++) memcpy(a.raw + row * RAW_STRIDE, sums_of(walk, row) + RAW_SUMS, RAW_STRIDE * sizeof *a.raw);
    for (int member = 0; member < N_MEMBERS; member++) {
        for (size_t row = 0; row < walk->n; row++)
            kernels->activate(sums_of(walk, row) + member * D_FIRST_LAYER, D_FIRST_LAYER, a.hidden[0] + row * HIDDEN_STRIDE);
        add_later_layers(kernels, blocks + member, walk->n, &a);
    }
    walk->n = 0;
}
