/* From packed inputs to a model's numbers and codes. Feature f of row r, in a block of n rows, is at f * n + r. */

#define LARGEST_NUMBER 1e30

static double as_float16(double value) {
    int exponent;
    if (!(fabs(value) < 65520)) return value * LARGEST_NUMBER;
    frexp(value, &exponent);
    exponent = exponent < -13 ? -13 : exponent;
    return ldexp(nearbyint(ldexp(value, 11 - exponent)), exponent - 11);
}

INLINE double clipped(double value) {
    return value > LARGEST_NUMBER ? LARGEST_NUMBER : value < -LARGEST_NUMBER ? -LARGEST_NUMBER : value;
}

/* The slow way, for a column that is cast, or that has a gap or an extreme value. */
static void mend_numbers(const packed_rows *rows, const number_feature *feature, size_t n, double *values) {
    for (size_t row = 0; row < n; row++) {
        const double value = values[row];
        if (value < feature->least_usual || value > feature->greatest_usual) note(rows, NUMBERS, feature->column, STUDENT_NOTE_FAR);
        values[row] = clipped(feature->cast == FLOAT64 ? value : feature->cast == FLOAT32 ? (float)value : as_float16(value));
        if (isnan(value) && feature->is_filled) note(rows, NUMBERS, feature->column, STUDENT_NOTE_FILLED), values[row] = feature->if_missing;
    }
}

static void make_numbers(const packed_rows *rows, size_t n, double *numbers, double *spare) {
    const size_t step = rows->row_step[NUMBERS];
    for (int at = 0; at < N_PLAIN_NUMBERS; at++) {
        const number_feature *feature = plain_numbers + at;
        const double *in = rows->numbers + cell(rows, NUMBERS, 0, feature->column);
        const double least = feature->least_plain, greatest = feature->greatest_plain;
        double *out = feature->is_unread ? spare : numbers + feature->target * n;
        int is_plain = feature->cast == FLOAT64;
        for (size_t row = 0; row < n; row++) {
            const double value = out[row] = in[row * step];
            is_plain &= (value >= least) & (value <= greatest);
        }
        if (!is_plain) mend_numbers(rows, feature, n, out);
    }
}

INLINE int64_t floor_quotient(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0); }

static int64_t date_part(int64_t ticks, const date_feature *feature) {
    if (feature->part == TICKS) return ticks;
    int64_t seconds = floor_quotient(ticks, feature->ticks_per_second), days = floor_quotient(seconds, 86400);
    int64_t of_day = (seconds % 86400 + 86400) % 86400;
    /* Count from 1 March of the year 0, so that a leap day is the last of its year. */
    int64_t quarter_days = 4 * (days + 719468) + 3, century = floor_quotient(quarter_days, 146097);
    int64_t in_century = (quarter_days - century * 146097) | 3;
    /* From March on, every five months have 153 days. */
    int64_t fifths = in_century % 1461 / 4 * 5 + 2, after_january = fifths / 153 + 2;
    switch (feature->part) {
    case YEAR: return 100 * century + in_century / 1461 + after_january / 12;
    case MONTH: return after_january % 12 + 1;
    case DAY: return fifths % 153 / 5 + 1;
    case DAYOFWEEK: return (days % 7 + 10) % 7;
    case HOUR: return of_day / 3600;
    case MINUTE: return of_day / 60 % 60;
    default: return of_day % 60;
    }
}

static void make_dates(const packed_rows *rows, size_t n, double *numbers) {
    for (int at = 0; at < N_TIME_RANGES; at++) {
        const time_range *range = time_ranges + at;
        for (size_t row = 0; row < n; row++) {
            const int64_t ticks = rows->datetimes[cell(rows, DATETIMES, row, range->column)];
            if (ticks != STUDENT_NOT_A_TIME && ((double)ticks < range->least_usual || (double)ticks > range->greatest_usual))
                note(rows, DATETIMES, range->column, STUDENT_NOTE_FAR);
        }
    }
    for (int at = 0; at < N_DATE_PARTS; at++) {
        const date_feature *feature = date_parts + at;
        for (size_t row = 0; row < n; row++) {
            int64_t ticks = rows->datetimes[cell(rows, DATETIMES, row, feature->column)];
            ticks = ticks == STUDENT_NOT_A_TIME ? feature->missing_ticks : ticks;
            numbers[feature->target * n + row] = (double)date_part(ticks, feature);
        }
    }
}

/* Equal levels of a batch are often one string in memory, and its address is quicker to look up than its text. */
static void look_up_strings(const packed_rows *rows, size_t n, const lookup_feature *feature, uint32_t *codes) {
    struct {
        const char *data;
        uint32_t size, code;
    } seen[128];
    for (int at = 0; at < 128; at++) seen[at].data = NULL, seen[at].size = UINT32_MAX;
    const student_string *text = rows->strings + cell(rows, STRINGS, 0, feature->column);
    for (size_t row = 0, step = rows->row_step[STRINGS]; row < n; row++) {
        const student_string own = text[row * step];
        size_t at = (size_t)((uintptr_t)own.data * HASH_FACTOR >> 57), size = own.data ? own.size : 0;
        if (seen[at].data != own.data || seen[at].size != size) {
            seen[at].data = own.data, seen[at].size = (uint32_t)size, seen[at].code = look_up(rows, row, feature);
        }
        codes[row] = seen[at].code;
    }
}

static void make_lookups(const packed_rows *rows, size_t n, double *numbers, uint32_t *codes, uint32_t *spare) {
    for (int at = 0; at < N_LOOKUPS; at++) {
        const lookup_feature *feature = lookups + at;
        uint32_t *found = feature->use == AS_CODE ? codes + feature->target * n : spare;
        if (feature->input == STRINGS && n >= 32) {
            look_up_strings(rows, n, feature, found);
        } else {
            for (size_t row = 0; row < n; row++) found[row] = look_up(rows, row, feature);
        }
        for (size_t row = 0; feature->use == AS_NUMBER && row < n; row++) numbers[feature->target * n + row] = found[row];
    }
}

static int make_features(const packed_rows *rows, size_t n, double *numbers, uint32_t *codes, scratch space) {
    for (int column = 0; column < STUDENT_N_STRINGS; column++) {
        for (size_t row = 0; row < n; row++) {
            student_string text = rows->strings[cell(rows, STRINGS, row, (size_t)column)];
            if (text.size > STUDENT_MAX_TEXT_BYTES && text.data) return STUDENT_TEXT_TOO_LONG;
        }
    }
    make_numbers(rows, n, numbers, space.doubles);
    make_dates(rows, n, numbers);
    make_lookups(rows, n, numbers, codes, space.integers);
    for (size_t row = 0; N_STATISTICS + N_VOCABULARIES > 0 && row < n; row++) {
        int status = make_statistics(rows, row, n, numbers);
        if (status || (status = make_ngram_counts(rows, row, n, numbers, space)) != 0) return status;
    }
    return 0;
}
