/* Hash tables of levels and words. They are at most half full, so a search ends. */

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

INLINE uint64_t hash_of(const unsigned char *text, size_t size) {
    uint64_t hash = size, tail = 0;
    for (; size >= 8; text += 8, size -= 8) {
        uint64_t word = 0;
        UNROLL for (int at = 0; at < 8; at++) word |= (uint64_t)text[at] << 8 * at;
        hash = (hash ^ word) * HASH_FACTOR;
        hash ^= hash >> 32;
    }
    for (size_t at = 0; at < size; at++) tail |= (uint64_t)text[at] << 8 * at;
    return hash * HASH_FACTOR ^ tail;
}

/* 0 if the key is not there. A number is its own key, and has no text. */
INLINE uint32_t find(hash_table table, uint64_t key, const unsigned char *text, size_t size) {
    for (size_t slot = (size_t)(key * HASH_FACTOR >> (64 - table.bits));; slot++) {
        const hash_entry *entry = entries + table.at + (slot & (((size_t)1 << table.bits) - 1));
        if (!entry->value) return 0;
        if (entry->key != key || entry->text_size != size) continue;
        /* Under eight bytes, the key and the size settle it. */
        if (size < 8 || !memcmp(key_text + entry->text_at, text, size)) return entry->value;
    }
}

INLINE size_t cell(const packed_rows *rows, int input, size_t row, size_t column) {
    return (rows->first + row) * rows->row_step[input] + column * rows->column_step;
}
