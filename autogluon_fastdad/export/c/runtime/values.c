/* From raw outputs to a value, or to quantiles that do not cross. */

static void make_answers(const float *raw, float *outputs, double *sorted) {
    for (int k = 0; k < N_RAW; k++) {
        double value = (raw[k] + raw_shifts[k]) * VALUE_SCALE + VALUE_CENTER;
        if (HAS_LOG_LINK) value = exp(value);
        if (HAS_ASINH_LINK) value = ASINH_UNIT * sinh(value);
        value = value < LOWEST_VALUE ? LOWEST_VALUE : value > HIGHEST_VALUE ? HIGHEST_VALUE : value;
        int at = k;
        for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    for (int k = 0; k < N_RAW; k++) outputs[k] = (float)(sorted[ranks[k]] + shifts[k]);
}

static int explained_output(const float *raw, double *spare) {
    (void)raw, (void)spare;
    return EXPLAINED_OUTPUT;
}

static double explained_value(const float *raw, int output, double *spare) {
    float outputs[N_RAW];
    make_answers(raw, outputs, spare);
    return outputs[output];
}

int student_class_index(const float *outputs) {
    (void)outputs;
    return -1;
}
