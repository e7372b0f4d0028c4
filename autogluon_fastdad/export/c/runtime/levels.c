/* From a category's packed value to its code: as it stands, by its digest if it is rare, or by another spelling. */

/* A table's value is (code + 1) * 2, and 1 more if only this very spelling means the level. */
INLINE uint32_t code_of(uint32_t value) { return (value >> 1) - 1; }

static uint32_t find_rare(const lookup_feature *feature, const unsigned char *bytes, size_t size, int is_folded) {
    const uint64_t prime = UINT64_C(0x100000001b3); /* FNV-1a */
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    if (!feature->rare.bits) return 0;
    for (size_t at = 0; at < size; at++) digest = (digest ^ bytes[at]) * prime;
    return find(feature->rare, (digest ^ (uint64_t)is_folded) * prime * prime * prime >> 12, key_text, 0);
}

static uint32_t if_missing(const packed_rows *rows, const lookup_feature *feature) {
    if (feature->is_filled) note(rows, feature->input, feature->column, STUDENT_NOTE_FILLED);
    return feature->if_missing;
}

static uint32_t if_unseen(const packed_rows *rows, const lookup_feature *feature) {
    if (feature->lists_all_levels) note(rows, feature->input, feature->column, STUDENT_NOTE_UNSEEN);
    return 0;
}

static uint32_t other_text(const packed_rows *rows, const lookup_feature *feature, const unsigned char *text, size_t size) {
    char folded[MAX_FOLDED_BYTES + 1];
    const unsigned char *bytes = (const unsigned char *)folded;
    uint32_t value = find_rare(feature, text, size, 0);
    if (value || !feature->folds) return value ? code_of(value) : size ? 0 : feature->if_missing;
    if (size == 1 && *text == 1) return if_missing(rows, feature); /* a column's missing_text */
    int n = fold(text, size, folded);
    if (n < 0) return if_unseen(rows, feature);
    int first = *folded == '-', point = first + count_digits(folded + first), end = point + 1;
    while (end < n && folded[end] == '0') end++;
    if (point > first && folded[point] == '.' && end == n && end > point + 1) n = point; /* 2.0 is 2 */
    value = n ? find(feature->table, hash_of(bytes, (size_t)n), bytes, (size_t)n) : 0;
    if ((value && !(value & 1)) || (value = find_rare(feature, bytes, (size_t)n, 1)) != 0) return code_of(value);
    return is_missing_word(folded, n) ? if_missing(rows, feature) : if_unseen(rows, feature);
}

static uint32_t other_key(const packed_rows *rows, const lookup_feature *feature, uint64_t key, double number) {
    unsigned char bytes[8];
    for (int at = 0; at < 8; at++) bytes[at] = (unsigned char)(key >> 8 * at);
    uint32_t value = find_rare(feature, bytes, 8, 0);
    if (value) return code_of(value);
    if_unseen(rows, feature);
    return feature->sign && feature->sign * number >= feature->threshold;
}

INLINE uint32_t look_up(const packed_rows *rows, size_t row, const lookup_feature *feature) {
    size_t at = cell(rows, (int)feature->input, row, feature->column);
    uint64_t key;
    uint32_t value;
    double number = 0;
    if (feature->input == STRINGS) {
        const unsigned char *text = (const unsigned char *)rows->strings[at].data;
        size_t size = rows->strings[at].size;
        if (!text) return if_missing(rows, feature);
        value = find(feature->table, hash_of(text, size), text, size);
        return value ? code_of(value) : other_text(rows, feature, text, size);
    }
    if (feature->input == NUMBERS) {
        number = rows->numbers[at] + 0.0; /* -0 becomes 0 */
        if (isnan(number)) return if_missing(rows, feature);
        memcpy(&key, &number, sizeof key);
    } else {
        if (rows->datetimes[at] == STUDENT_NOT_A_TIME) return if_missing(rows, feature);
        key = (uint64_t)rows->datetimes[at];
    }
    value = find(feature->table, key, key_text, 0);
    return value ? code_of(value) : other_key(rows, feature, key, number);
}
