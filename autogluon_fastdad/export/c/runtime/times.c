/* Dates and times in folded text, which ends in a zero. `values/dates.py` states the same spellings as patterns. */

typedef struct {
    const char *at;
    int is_valid;
} time_reader;

typedef struct {
    int year, month, day, has_short_year, is_ambiguous;
    int hour, minute, second, nanosecond, has_zone, offset;
} time_parts;

static int skips(time_reader *text, char wanted) { return *text->at == wanted && ++text->at; }

static int count_digits(const char *at) {
    int n = 0;
    while (is_digit(at[n])) n++;
    return n;
}

static int read_digits(time_reader *text, int fewest, int most) {
    int value = 0, n = 0;
    for (; n < most && is_digit(*text->at); n++) value = 10 * value + (*text->at++ - '0');
    text->is_valid &= n >= fewest;
    return value;
}

static int read_after(time_reader *text, char mark, int fewest, int most) {
    text->is_valid &= skips(text, mark);
    return read_digits(text, fewest, most);
}

/* The word's position among `words`. It is skipped only if it is there. */
static int read_word(time_reader *text, const char *words) {
    size_t size = 0;
    while (text->at[size] >= 'a' && text->at[size] <= 'z') size++;
    int position = size ? position_among(words, text->at, size) : -1;
    text->at += position < 0 ? 0 : size;
    return position;
}

static int read_month(time_reader *text) {
    int position = read_word(text, "jan feb mar apr may jun jul aug sep oct nov dec january february march april may "
                                   "june july august september october november december ");
    text->is_valid &= position >= 0;
    return position % 12 + 1;
}

static void read_last_year(time_reader *text, char mark, time_parts *parts) {
    text->is_valid &= skips(text, mark);
    parts->has_short_year = count_digits(text->at) == 2;
    parts->year = read_digits(text, parts->has_short_year ? 2 : 4, 4);
}

static void read_day(time_reader *text, time_parts *parts) {
    if (read_word(text, "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday ") >= 0) {
        skips(text, ',');
        text->is_valid &= skips(text, ' ');
    }
    const int n_digits = count_digits(text->at);
    const char mark = text->at[n_digits];
    const int is_mark = mark == '-' || mark == '/' || mark == '.';
    if (n_digits == 8) {
        parts->year = read_digits(text, 4, 4), parts->month = read_digits(text, 2, 2);
        parts->day = read_digits(text, 2, 2);
    } else if (n_digits == 4 && is_mark) {
        int is_a_month = mark == '-' && count_digits(text->at + 5) == 2 && !text->at[7];
        parts->year = read_digits(text, 4, 4), parts->month = read_after(text, mark, 1, 2);
        parts->day = is_a_month ? 1 : read_after(text, mark, 1, 2);
    } else if (n_digits == 0) {
        parts->month = read_month(text), parts->day = read_after(text, ' ', 1, 2);
        skips(text, ',');
        parts->year = read_after(text, ' ', 4, 4);
    } else if (is_mark && is_digit(text->at[n_digits + 1])) { /* the month is first, unless it cannot be */
        int first = read_digits(text, 1, 2), next = read_after(text, mark, 1, 2);
        parts->month = first > 12 ? next : first, parts->day = first > 12 ? first : next;
        parts->is_ambiguous = first != next && first <= 12 && next <= 12;
        read_last_year(text, mark, parts);
    } else if (mark == '-' || mark == ' ') {
        parts->day = read_digits(text, 1, 2);
        text->is_valid &= skips(text, mark);
        parts->month = read_month(text);
        read_last_year(text, mark, parts);
    } else {
        text->is_valid = 0;
    }
}

/* A word such as "pm" or "utc", after a space or none. */
static int skips_word(time_reader *text, const char *word) {
    const char *at = text->at + (*text->at == ' ');
    while (*word && *at == *word) at++, word++;
    text->at = *word ? text->at : at;
    return !*word;
}

static void read_clock(time_reader *text, time_parts *parts) {
    parts->hour = read_digits(text, 1, 2), parts->minute = read_after(text, ':', 2, 2);
    if (skips(text, ':')) {
        parts->second = read_digits(text, 2, 2);
        if (skips(text, '.')) {
            int n = count_digits(text->at);
            for (parts->nanosecond = read_digits(text, 1, 9); n < 9; n++) parts->nanosecond *= 10;
        }
    }
    int is_morning = skips_word(text, "am");
    if (is_morning || skips_word(text, "pm")) {
        parts->hour = parts->hour >= 1 && parts->hour <= 12 ? parts->hour % 12 + 12 * !is_morning : 24;
    }
    int sign = skips_word(text, "+") ? 1 : -skips_word(text, "-");
    parts->has_zone = sign || skips_word(text, "z") || skips_word(text, "utc") || skips_word(text, "gmt");
    if (sign) {
        int hours = read_digits(text, 2, 2), minutes = skips(text, ':') || *text->at ? read_digits(text, 2, 2) : 0;
        text->is_valid &= hours < 24 && minutes < 60;
        parts->offset = sign * (3600 * hours + 60 * minutes);
    }
    text->is_valid &= parts->minute < 60 && parts->second < 60;
}

/* What pandas made a missing date of in training, such as "unknown" or "0000-00-00". */
static int is_placeholder(const char *text, int size, int is_spelt_as_a_date) {
    for (int at = 0; at < size; at++) {
        if ((text[at] >= '1' && text[at] <= '9') || (text[at] == ':' && !is_spelt_as_a_date)) return 0;
    }
    return position_among("now today ", text, (size_t)size) < 0;
}

/* Fails unless the zone's clocks show that time exactly once. */
static int make_universal(const column_parsing *parsing, int64_t *seconds) {
    const zone_period *period = zone_periods + parsing->periods_at;
    const int64_t local = *seconds;
    int n_found = 0;
    uint32_t at = 0;
    for (uint32_t step = parsing->n_periods > 2 ? 1024 : 0; step; step /= 2) { /* no offset is as long as a day */
        if (at + step < parsing->n_periods && period[at + step].start < local - 86400) at += step;
    }
    for (; at + 1 < parsing->n_periods && period[at].start <= local + 86400; at++) {
        int64_t universal = local - period[at].offset;
        if (universal >= period[at].start && universal < period[at + 1].start) *seconds = universal, n_found++;
    }
    return n_found == 1;
}

/* From seconds since 1970: in UTC if the time has a zone, and otherwise on the clocks of the column's zone. */
static int ticks_at(int64_t seconds, int64_t nanosecond, int has_zone, const column_parsing *parsing, int64_t *ticks) {
    *ticks = STUDENT_NOT_A_TIME;
    if (has_zone && !parsing->takes_zones) return STUDENT_UNEXPECTED_ZONE;
    if (!has_zone && !make_universal(parsing, &seconds)) return STUDENT_NOT_A_LOCAL_TIME;
    if ((seconds < 0 ? -seconds : seconds) >= INT64_MAX / parsing->ticks_per_second) {
        *ticks += (int64_t)parsing->is_level; /* which is no level */
        return parsing->is_level || parsing->unreadable_is_missing ? 0 : STUDENT_TIME_OUT_OF_RANGE;
    }
    *ticks = seconds * parsing->ticks_per_second + (nanosecond ? nanosecond / (1000000000 / parsing->ticks_per_second) : 0);
    return 0;
}

static int ticks_of(time_parts parts, const column_parsing *parsing, int64_t *ticks) {
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    *ticks = STUDENT_NOT_A_TIME;
    if (!parsing->earliest_year && (parts.has_short_year || parts.is_ambiguous)) return STUDENT_AMBIGUOUS_DATE;

    int year = parts.year, month = parts.month, day = parts.day;
    if (parts.has_short_year) year = parsing->earliest_year + (year + 100 - parsing->earliest_year % 100) % 100;
    if (!year || month < 1 || month > 12 || day < 1 || day > 31 || parts.hour >= 24) return STUDENT_NOT_A_DATE;
    int is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > month_days[month - 1] + (month == 2 && is_leap)) return parsing->unreadable_is_missing ? 0 : STUDENT_NOT_A_DATE;
    year -= month < 3; /* years that start in March */
    int64_t days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 719469;
    int64_t seconds = 86400 * days + 3600 * parts.hour + 60 * parts.minute + parts.second - parts.offset;
    return ticks_at(seconds, parts.nanosecond, parts.has_zone, parsing, ticks);
}

static int read_time(const char *start, int size, const column_parsing *parsing, int64_t *ticks) {
    time_reader text = {start, 1};
    time_parts parts = {0};
    read_day(&text, &parts);
    if (skips(&text, 't') || skips(&text, ' ')) read_clock(&text, &parts);
    text.is_valid &= text.at == start + size;
    if (parsing->unreadable_is_missing && is_placeholder(start, size, text.is_valid)) return 0;
    return text.is_valid ? ticks_of(parts, parsing, ticks) : STUDENT_NOT_A_DATE;
}
