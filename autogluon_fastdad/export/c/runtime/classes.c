/* From raw outputs to the probability of each class. */

#define N_LEARNT (N_RAW == 1 ? 2 : N_RAW)

static double between(double value, double margin) {
    return value < margin ? margin : value > 1 - margin ? 1 - margin : value;
}

static void normalise(double *weights) {
    double total = 0;
    for (int k = 0; k < N_LEARNT; k++) total += weights[k];
    for (int k = 0; k < N_LEARNT; k++) weights[k] /= total;
}

static void softmax(double *logits) {
    double largest = logits[0];
    for (int k = 1; k < N_LEARNT; k++) largest = logits[k] > largest ? logits[k] : largest;
    for (int k = 0; k < N_LEARNT; k++) logits[k] = exp(logits[k] - largest);
    normalise(logits);
}

static void make_answers(const float *raw, float *outputs, double *learnt) {
    for (int k = 0; k < N_RAW; k++) learnt[k] = RAW_IS_PROBABILITY ? between(raw[k], RAW_FLOOR) : raw[k];
    if (N_RAW == 1) {
        double odds_against =
            RAW_IS_PROBABILITY ? (1 - learnt[0]) / learnt[0] * exp(-LOGIT_SHIFT) : exp(-learnt[0] - LOGIT_SHIFT);
        learnt[1] = 1 / (1 + odds_against);
    } else if (RAW_IS_PROBABILITY || RAW_IS_OWN_LOGIT) {
        for (int k = 0; RAW_IS_OWN_LOGIT && k < N_RAW; k++)
            learnt[k] = 1 / (1 + exp(learnt[k] < -700 ? 700 : -learnt[k]));
        normalise(learnt);
    } else {
        softmax(learnt);
    }
    /* These are AutoGluon's own steps, since a temperature magnifies its floor and its float32 rounding near 0 and 1.
     */
    for (int k = 0; IS_CALIBRATED && k < N_LEARNT; k++) learnt[k] = (float)between(learnt[k], CALIBRATION_FLOOR);
    if (N_RAW == 1) learnt[0] = 1 - (float)learnt[1];
    if (IS_CALIBRATED) {
        for (int k = 0; k < N_LEARNT; k++) learnt[k] = log(learnt[k]) / TEMPERATURE;
        softmax(learnt);
    }
    for (int k = 0; k < STUDENT_N_OUTPUTS; k++) outputs[k] = (float)learnt[class_sources[k]];
}

/* The class that is explained, among those that were learnt. */
static int explained_output(const float *raw, double *spare) {
    float outputs[STUDENT_N_OUTPUTS];
    make_answers(raw, outputs, spare);
    return class_sources[STUDENT_N_OUTPUTS == 2 ? 1 : student_class_index(outputs)];
}

/* Its log-odds. They are not taken from the probabilities, which are rounded to 0 or 1 where a model is sure. */
static double explained_value(const float *raw, int output, double *logits) {
    double largest = -INFINITY, others = 0;
    for (int k = 0; k < N_RAW; k++) {
        const double own = RAW_IS_PROBABILITY ? between(raw[k], RAW_FLOOR) : raw[k];
        if (RAW_IS_PROBABILITY) logits[k] = log(N_RAW == 1 ? own / (1 - own) : own);
        else logits[k] = RAW_IS_OWN_LOGIT && N_RAW > 1 && own > -700 ? -log(1 + exp(-own)) : own;
    }
    if (N_RAW == 1) logits[1] = logits[0] + LOGIT_SHIFT, logits[0] = 0;
    if (IS_CALIBRATED) {
        softmax(logits);
        for (int k = 0; k < N_LEARNT; k++) logits[k] = log(between(logits[k], CALIBRATION_FLOOR)) / TEMPERATURE;
    }
    if (N_LEARNT == 2) return logits[output] - logits[!output];
    for (int k = 0; k < N_LEARNT; k++) largest = k != output && logits[k] > largest ? logits[k] : largest;
    for (int k = 0; k < N_LEARNT; k++) others += k == output ? 0 : exp(logits[k] - largest);
    return logits[output] - largest - log(others);
}

int student_class_index(const float *outputs) {
    int best = 0;
    if (!outputs) return -1;
    if (HAS_THRESHOLD) return outputs[1] > (float)THRESHOLD;
    for (int k = 1; k < STUDENT_N_OUTPUTS; k++) best = outputs[k] > outputs[best] ? k : best;
    return best;
}
