/* A prediction's interval. `interval_bounds` is (N_KNOTS, N_COVERAGES, 2), and is linear between its entries. */

/* The entry at or before the value, and the value's share of the way to the next one. */
static size_t locate(const double *rising, size_t size, double value, double *share) {
    size_t at = 0;
    while (at + 1 < size && rising[at + 1] <= value) at++;
    *share = at + 1 < size && value > rising[at] ? (value - rising[at]) / (rising[at + 1] - rising[at]) : 0;
    return at;
}

INLINE double part_way(const double *from, size_t step, double share) { return share ? *from + share * (from[step] - *from) : *from; }

static void make_interval(double prediction, double coverage, double bounds[2]) {
    double to_next_knot, to_next_coverage;
    const size_t knot = locate(interval_knots, N_KNOTS, prediction, &to_next_knot);
    const size_t level = locate(coverages, N_COVERAGES, coverage, &to_next_coverage);
    for (size_t side = 0; N_KNOTS && side < 2; side++) {
        const double *entry = interval_bounds + (knot * N_COVERAGES + level) * 2 + side;
        const double at_knots[2] = {part_way(entry, 2, to_next_coverage),
                                    to_next_knot ? part_way(entry + 2 * N_COVERAGES, 2, to_next_coverage) : 0};
        const double bound = part_way(at_knots, 1, to_next_knot);
        bounds[side] = bound < LEAST_LABEL ? LEAST_LABEL : bound > GREATEST_LABEL ? GREATEST_LABEL : bound;
    }
}

static int check_coverage(double coverage) {
    if (!N_KNOTS) return STUDENT_NO_INTERVALS;
    return coverage >= coverages[0] && coverage <= coverages[N_COVERAGES - 1] ? 0 : STUDENT_COVERAGE_OUT_OF_RANGE;
}
