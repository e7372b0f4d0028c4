/* From raw outputs to a value, or to quantiles that do not cross. */

static void make_answers(const float *raw, float *outputs, double *sorted) {
    for (int k = 0; k < N_RAW; k++) {
        double value = raw[k] * VALUE_SCALE + VALUE_CENTER;
        if (ASINH_UNIT > 0) value = ASINH_UNIT * sinh(value);
        value = value < LOWEST_VALUE ? LOWEST_VALUE : value > HIGHEST_VALUE ? HIGHEST_VALUE : value;
        int at = k;
        for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    for (int k = 0; k < N_RAW; k++) outputs[k] = (float)(sorted[ranks[k]] + shifts[k]);
}

int student_class_index(const float *outputs) {
    (void)outputs;
    return -1;
}
