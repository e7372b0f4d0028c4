/* PNN's products. One row's fields are replaced by their linear map, then their inner and their outer products. */

static void interact(const kernel_set *kernels, float *fields, float *spare) {
    const dense_layer *layer = layers + PRODUCT_LAYERS_AT;
    const size_t size = layer->n_out;
    float *linear = spare, *outer = linear + PRODUCT_STRIDE, *sums = outer + PRODUCT_STRIDE;
    float *in = sums + D_FIELD * PRODUCT_STRIDE;
    memset(outer, 0, (1 + D_FIELD) * PRODUCT_STRIDE * sizeof *outer);
    start_with_bias(layer, 1, linear, 0);
    kernels->dense(layer++, 1, fields, 0, linear, 0, 0);
    if (HAS_INNER) {
        for (int field = 0; field < N_FIELDS; field++) {
            for (int k = 0; k < D_FIELD; k++) in[k * N_FIELDS + field] = fields[field * D_FIELD + k];
        }
        kernels->dense(layer++, D_FIELD, in, N_FIELDS, sums, PRODUCT_STRIDE, 0);
    }
    if (HAS_OUTER) {
        float total[D_FIELD] = {0};
        for (int at = 0; at < N_FIELDS * D_FIELD; at++) total[at % D_FIELD] += fields[at];
        for (int at = 0; at < D_FIELD * D_FIELD; at++) in[at] = total[at / D_FIELD] * total[at % D_FIELD];
        kernels->dense(layer, 1, in, 0, outer, 0, 0);
    }
    memcpy(fields, linear, size * sizeof *fields);
    for (size_t at = 0; HAS_INNER && at < size; at++) {
        float squares = 0;
        for (size_t k = 0; k < D_FIELD; k++) squares += sums[k * PRODUCT_STRIDE + at] * sums[k * PRODUCT_STRIDE + at];
        fields[size + at] = squares;
    }
    if (HAS_OUTER) memcpy(fields + (1 + HAS_INNER) * size, outer, size * sizeof *fields);
}
