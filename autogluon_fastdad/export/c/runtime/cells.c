/* From the text of a cell to a packed number or time. Levels are found later, where they are looked up. */

#define MAX_FOLDED_BYTES 400

/* With single spaces, none at its ends, and ASCII's letters in lower case. Returns the size, or -1 if it is too long.
 * `out` has room for MAX_FOLDED_BYTES and a closing zero. */
static int fold(const unsigned char *text, size_t size, char *out) {
    int n = 0, follows_space = 0;
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = text[at];
        int is_space = byte == ' ' || (byte >= '\t' && byte <= '\r');
        if (byte == 0xc2 && size - at > 1 && text[at + 1] == 0xa0) is_space = 1, at += 1;
        if (byte == 0xe2 && size - at > 2 && text[at + 1] == 0x80 && text[at + 2] == 0xaf) is_space = 1, at += 2;
        if (is_space) {
            follows_space = n > 0;
            continue;
        }
        if (n + follows_space >= MAX_FOLDED_BYTES) return -1;
        if (follows_space) out[n++] = ' ';
        out[n++] = (char)(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
        follows_space = 0;
    }
    return out[n] = 0, n;
}

INLINE int is_digit(char character) { return character >= '0' && character <= '9'; }

/* The position of the text among words that each end in a space, or -1. */
static int position_among(const char *words, const char *text, size_t size) {
    for (int position = 0; *words; position++) {
        size_t n = 0;
        while (words[n] != ' ') n++;
        if (n == size && !memcmp(words, text, size)) return position;
        words += n + 1;
    }
    return -1;
}

static int is_missing_word(const char *text, int size) {
    if (size > 4 || (size && is_digit(*text))) return 0;
    return position_among(" na n/a #n/a <na> nan nat null none ", text, (size_t)size) >= 0;
}

/* strtod rounds correctly, but its point follows the locale. So it gets the digits alone, and an exponent. */
static int read_number(const char *text, int size, double *number) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *end = text + size, *at = text + (*text == '-' || *text == '+');
    const double sign = *text == '-' ? -1 : 1;
    char digits[MAX_FOLDED_BYTES + 10];
    int n = 0, exponent = 0, has_point = 0;
    uint64_t whole = 0;
    if (!is_digit(*at) && *at != '.') {
        int truth = position_among("false true ", text, (size_t)size);
        *number = truth >= 0 ? truth : sign * INFINITY;
        return truth >= 0 || position_among("inf infinity ", at, (size_t)(end - at)) >= 0;
    }
    for (; is_digit(*at) || (*at == '.' && !has_point); at++) {
        if (*at == '.') has_point = 1;
        else digits[n++] = *at, whole = 10 * whole + (uint64_t)(*at - '0'), exponent -= has_point;
    }
    if (*at == 'e') {
        int is_negative = *++at == '-', given = 0;
        at += *at == '-' || *at == '+';
        if (!is_digit(*at)) return 0;
        for (; is_digit(*at); at++) given = given < 10000 ? 10 * given + (*at - '0') : given;
        exponent += is_negative ? -given : given;
    }
    if (!n || at != end) return 0;
    if (n <= 15 && exponent >= -22 && exponent <= 22) { /* both are exact, so one operation rounds correctly */
        *number = sign * (exponent < 0 ? (double)whole / powers[-exponent] : (double)whole * powers[exponent]);
        return 1;
    }
    digits[n++] = 'e', digits[n++] = exponent < 0 ? '-' : '+';
    for (int place = 100000; place; place /= 10) digits[n++] = (char)('0' + (exponent < 0 ? -exponent : exponent) / place % 10);
    digits[n] = 0;
    return *number = sign * strtod(digits, NULL), 1;
}

/* Most numbers in a file are a few digits with perhaps a point, which need no folding. */
INLINE int read_short_number(student_string cell, double *number) {
    static const double powers[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    size_t n_digits = 0, n_decimals = 0;
    int64_t whole = 0;
    if (!cell.data || !cell.size || cell.size > 15) return 0;
    const size_t is_negative = *cell.data == '-';
    for (size_t at = is_negative; at < cell.size; at++) {
        if (is_digit(cell.data[at])) whole = 10 * whole + (cell.data[at] - '0'), n_digits++;
        else if (cell.data[at] == '.' && is_negative + n_digits == at) n_decimals = cell.size - at - 1;
        else return 0;
    }
    *number = (is_negative ? -1.0 : 1.0) * (double)whole / powers[n_decimals];
    return n_digits > 0;
}

#include "times.c"

int student_read_cell(int column, student_string cell, double *number, int64_t *ticks) {
    const int is_number = column < STUDENT_N_NUMBERS;
    char text[MAX_FOLDED_BYTES + 1];
    if (column < 0 || column >= STUDENT_N_COLUMNS) return STUDENT_NULL_ARGUMENT;
    if (!is_number && column < FIRST_DATETIME) return 0;
    if (is_number ? !number : !ticks) return STUDENT_NULL_ARGUMENT;
    if (is_number && read_short_number(cell, number)) return 0;
    int size = fold((const unsigned char *)cell.data, cell.data ? cell.size : 0, text);
    int is_missing = size >= 0 && is_missing_word(text, size);
    if (!is_number) {
        *ticks = STUDENT_NOT_A_TIME;
        return is_missing ? 0 : size < 0 ? STUDENT_NOT_A_DATE : read_time(text, size, column_parsings + column, ticks);
    }
    *number = NAN;
    if (is_missing || (size > 0 && read_number(text, size, number))) return 0;
    *number = DBL_MAX; /* which is no level */
    return column_parsings[column].is_level ? 0 : STUDENT_NOT_A_NUMBER;
}
