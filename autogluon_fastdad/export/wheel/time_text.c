/* The commonest spellings of a time: 2024-03-31 or 3/31/2024, then perhaps a clock and an offset. Any other text, and
 * any that is in doubt, is left to `rows/dates.py`, which holds the rules. */

typedef struct {
    const char *at, *end;
    int is_valid;
} time_reader;

static int skips(time_reader *text, char wanted) { return text->at < text->end && *text->at == wanted && ++text->at; }

static int read_digits(time_reader *text, int fewest, int most) {
    int value = 0, n = 0;
    for (; n < most && text->at < text->end && *text->at >= '0' && *text->at <= '9'; n++)
        value = 10 * value + *text->at++ - '0';
    text->is_valid &= n >= fewest;
    return value;
}

static int read_after(time_reader *text, char mark, int fewest, int most) {
    text->is_valid &= skips(text, mark);
    return read_digits(text, fewest, most);
}

static int64_t read_day(time_reader *text) {
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year, month, day;
    if (text->end - text->at > 4 && text->at[4] == '-') {
        year = read_digits(text, 4, 4), month = read_after(text, '-', 2, 2), day = read_after(text, '-', 2, 2);
    } else {
        int first = read_digits(text, 1, 2), next = read_after(text, '/', 1, 2);
        year = read_after(text, '/', 4, 4), month = first > 12 ? next : first, day = first > 12 ? first : next;
    }
    int is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    text->is_valid &= year >= 1678 && year <= 2261 && month >= 1 && month <= 12 && day >= 1 &&
                      day <= month_days[month - 1] + (month == 2 && is_leap);
    year -= month < 3; /* years that start in March */
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 719469;
}

static int read_time(const char *start, const char *end, int needs_offset, int64_t ticks_per_second, int64_t *ticks) {
    time_reader text = {start, end, 1};
    int64_t seconds = 86400 * read_day(&text), nanoseconds = 0;
    int has_offset = 0;
    if (skips(&text, 'T') || skips(&text, ' ')) {
        int hour = read_digits(&text, 2, 2), minute = read_after(&text, ':', 2, 2), second = 0;
        if (skips(&text, ':')) {
            second = read_digits(&text, 2, 2);
            if (skips(&text, '.')) {
                const char *first = text.at;
                nanoseconds = read_digits(&text, 1, 9);
                for (ptrdiff_t n = text.at - first; n < 9; n++) nanoseconds *= 10;
            }
        }
        text.is_valid &= hour < 24 && minute < 60 && second < 60;
        seconds += 3600 * hour + 60 * minute + second;
        int sign = skips(&text, '+') ? 1 : -skips(&text, '-');
        has_offset = sign || skips(&text, 'Z');
        if (sign) {
            hour = read_digits(&text, 2, 2), minute = read_after(&text, ':', 2, 2);
            text.is_valid &= hour < 24 && minute < 60;
            seconds -= sign * (3600 * hour + 60 * minute);
        }
    }
    if (!text.is_valid || text.at != end || (needs_offset && !has_offset)) return 0;
    *ticks = seconds * ticks_per_second + nanoseconds / (1000000000 / ticks_per_second);
    return 1;
}
