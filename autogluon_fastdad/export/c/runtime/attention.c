/* AutoInt's self-attention. Each layer replaces one row's fields. A field's projections are its query, key, value and
 * residual, side by side. */

#define D_HEAD (D_ATTENDED / N_HEADS)

static void attend(const float *query, const float *keys, float *restrict scores, float *restrict out) {
    float largest = -INFINITY, total = 0, sums[D_HEAD] = {0};
    for (int field = 0; field < N_TOKENS; field++) {
        float score = 0;
        for (int k = 0; k < D_HEAD; k++) score += query[k] * keys[field * PROJECTION_STRIDE + k];
        scores[field] = score;
        largest = score > largest ? score : largest;
    }
    for (int field = 0; field < N_TOKENS; field++) total += scores[field] = expf(scores[field] - largest);
    for (int field = 0; field < N_TOKENS; field++) {
        for (int k = 0; k < D_HEAD; k++) sums[k] += scores[field] * keys[field * PROJECTION_STRIDE + D_ATTENDED + k];
    }
    for (int k = 0; k < D_HEAD; k++) out[k] = sums[k] / total;
}

static void finish_field(const attention_layer *layer, const float *residual, float *out) {
    const float *norm = weights + layer->norm_at;
    float mean = 0, variance = 0;
    for (int k = 0; k < D_ATTENDED; k++) {
        if (layer->has_residual) out[k] += residual[k];
        if (layer->is_leaky) out[k] = out[k] > out[k] * LEAKY_SLOPE ? out[k] : out[k] * LEAKY_SLOPE;
        mean += out[k] / D_ATTENDED;
    }
    for (int k = 0; k < D_ATTENDED; k++) variance += (out[k] - mean) * (out[k] - mean) / D_ATTENDED;
    const float factor = 1 / sqrtf(variance + layer->epsilon);
    for (int k = 0; k < D_ATTENDED; k++) out[k] = (out[k] - mean) * factor * norm[k] + norm[D_ATTENDED + k];
}

/* A wide table's fields are first replaced by fewer weighted sums of them. */
static void mix_tokens(float *restrict fields, float *restrict tokens) {
    const float *weight = weights + TOKEN_MIXING_AT;
    memset(tokens, 0, N_TOKENS * D_FIELD * sizeof *tokens);
    for (int field = 0; field < N_FIELDS; field++) {
        for (int token = 0; token < N_TOKENS; token++, weight++) {
            for (int k = 0; k < D_FIELD; k++) tokens[token * D_FIELD + k] += *weight * fields[field * D_FIELD + k];
        }
    }
    memcpy(fields, tokens, N_TOKENS * D_FIELD * sizeof *fields);
}

static void interact(const kernel_set *kernels, float *fields, float *projections) {
    float *scores = projections + N_TOKENS * PROJECTION_STRIDE;
    if (N_TOKENS < N_FIELDS) mix_tokens(fields, projections);
    for (int at = 0; at < N_ATTENTION_LAYERS; at++) {
        const dense_layer *projection = layers + attention_layers[at].layer;
        memset(projections, 0, N_TOKENS * PROJECTION_STRIDE * sizeof *projections);
        kernels->dense(projection, N_TOKENS, fields, projection->n_in, projections, PROJECTION_STRIDE, 0);
        for (int field = 0; field < N_TOKENS; field++) {
            const float *own = projections + field * PROJECTION_STRIDE;
            float *out = fields + field * D_ATTENDED;
            for (int k = 0; k < D_ATTENDED; k += D_HEAD) attend(own + k, projections + D_ATTENDED + k, scores, out + k);
            finish_field(attention_layers + at, own + 3 * D_ATTENDED, out);
        }
    }
}
