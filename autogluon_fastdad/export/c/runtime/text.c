/* The features of free text. Words, spaces and lower case are Python's, from tables in the model's data. */

enum { IS_WORD = 1, IS_SPACE = 2, IS_CASED = 4, IS_CASE_IGNORABLE = 8 };
#define NOT_UTF8 UINT32_MAX

typedef struct {
    const unsigned char *at, *end;
} reader;

static reader reader_of(student_string text) {
    const unsigned char *start = (const unsigned char *)(text.data ? text.data : "");
    reader found = {start, start + (text.data ? text.size : 0)};
    return found;
}

INLINE uint32_t next_character(reader *text) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t character = *text->at++;
    if (character < 0x80) return character;
    int n_more = character >= 0xf0 ? 3 : character >= 0xe0 ? 2 : 1;
    if (character < 0xc0 || character > 0xf4 || text->end - text->at < n_more) return NOT_UTF8;
    character &= 0x3fu >> n_more;
    for (int at = 0; at < n_more; at++) {
        if ((*text->at & 0xc0) != 0x80) return NOT_UTF8;
        character = character << 6 | (*text->at++ & 0x3f);
    }
    int is_surrogate = character >= 0xd800 && character < 0xe000;
    return character < smallest[n_more] || character > 0x10ffff || is_surrogate ? NOT_UTF8 : character;
}

/* The last position whose value is at most `wanted`. The first value is 0. */
static size_t position_in(const uint32_t *rising, size_t size, uint32_t wanted) {
    size_t low = 0;
    while (size - low > 1) {
        size_t middle = (low + size) / 2;
        if (rising[middle] <= wanted)
            low = middle;
        else
            size = middle;
    }
    return low;
}

INLINE unsigned class_of(uint32_t character) {
    return character < 128 ? ascii_classes[character] : range_classes[position_in(range_starts, N_RANGES, character)];
}

typedef struct {
    uint32_t ascii[128], n_characters, n_words, n_special;
} character_counts;

static int count_characters(reader text, character_counts *counts) {
    memset(counts, 0, sizeof *counts);
    for (unsigned before = IS_SPACE; text.at < text.end; counts->n_characters++) {
        uint32_t character = next_character(&text);
        if (character == NOT_UTF8) return STUDENT_TEXT_NOT_UTF8;
        unsigned found = class_of(character);
        if (character < 128) counts->ascii[character]++;
        counts->n_words += (before & IS_SPACE) && !(found & IS_SPACE);
        counts->n_special += !(found & IS_WORD) && character != ' ';
        before = found;
    }
    return 0;
}

static double share(uint32_t part, uint32_t whole) { return whole ? (float)((double)part / whole) : 0; }

static double share_of_range(const character_counts *counts, int first, int last) {
    uint32_t total = 0;
    while (first <= last) total += counts->ascii[first++];
    return share(total, counts->n_characters - counts->ascii[' ']);
}

static double statistic_of(const character_counts *counts, const statistic_feature *feature) {
    switch (feature->statistic) {
    case CHAR_COUNT: return counts->n_characters;
    case WORD_COUNT: return counts->n_words;
    case CAPITAL_RATIO: return share_of_range(counts, 'A', 'Z');
    case LOWER_RATIO: return share_of_range(counts, 'a', 'z');
    case DIGIT_RATIO: return share_of_range(counts, '0', '9');
    case SPECIAL_RATIO: return share(counts->n_special, counts->n_characters - counts->ascii[' ']);
    case SYMBOL_COUNT: return counts->ascii[feature->symbol];
    default: return share(counts->ascii[feature->symbol], counts->n_characters);
    }
}

/* The features are in the order of their columns. */
static int make_statistics(const packed_rows *rows, size_t row, size_t n, double *numbers) {
    character_counts counts = {{0}, 0, 0, 0};
    for (int at = 0; at < N_STATISTICS; at++) {
        const statistic_feature *feature = statistics + at;
        if (at == 0 || feature->column != feature[-1].column) {
            int status = count_characters(reader_of(rows->strings[cell(rows, STRINGS, row, feature->column)]), &counts);
            if (status) return status;
        }
        double value = statistic_of(&counts, feature), bin = 0;
        for (uint32_t edge = 0; edge < feature->n_edges; edge++) bin += bin_edges[feature->edges_at + edge] < value;
        numbers[feature->target * n + row] = feature->n_edges ? bin : value;
    }
    return 0;
}

typedef struct {
    const vocabulary *known;
    uint32_t *counts;               /* counts[0] is the number of different n-grams */
    uint32_t runs[MAX_NGRAM_WORDS]; /* runs[k] is the node of the last k + 1 words, or 0 */
    unsigned char *word;
    size_t size, n_characters;
} ngram_counter;

INLINE void add_character(ngram_counter *counter, uint32_t character) {
    int n_more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    counter->n_characters++;
    if (counter->size > MAX_WORD_BYTES) return; /* longer than any known word */
    counter->word[counter->size++] = (unsigned char)(n_more ? 0xff80u >> n_more | character >> 6 * n_more : character);
    while (n_more--) counter->word[counter->size++] = (unsigned char)(0x80 | (character >> 6 * n_more & 0x3f));
}

static void end_word(ngram_counter *counter) {
    const vocabulary *known = counter->known;
    if (counter->n_characters >= 2) {
        uint32_t word = find(known->words, hash_of(counter->word, counter->size), counter->word, counter->size);
        for (int k = MAX_NGRAM_WORDS - 1; k >= 0; k--) {
            uint64_t before = k ? counter->runs[k - 1] : 0;
            uint32_t node = word && (before || !k) ? find(known->steps, before << 32 | word, counter->word, 0) : 0;
            counter->runs[k] = node;
            if (node && node <= known->n_ngrams) {
                uint32_t old = counter->counts[node];
                counter->counts[node] = (old + 1) & known->count_mask;
                counter->counts[0] += (uint32_t)(!old - !counter->counts[node]);
            }
        }
    }
    counter->size = counter->n_characters = 0;
}

static int is_followed_by_cased(reader text) {
    while (text.at < text.end) {
        unsigned found = class_of(next_character(&text));
        if (!(found & IS_CASE_IGNORABLE)) return found & IS_CASED;
    }
    return 0;
}

static int count_ngrams(reader text, ngram_counter *counter) {
    const uint32_t capital_sigma = 0x3a3, final_sigma = 0x3c2, dotted_capital_i = 0x130;
    for (unsigned follows_cased = 0; text.at < text.end;) {
        uint32_t character = next_character(&text);
        if (character == NOT_UTF8) return STUDENT_TEXT_NOT_UTF8;
        unsigned found = class_of(character);
        if (!(found & IS_WORD)) {
            end_word(counter);
        } else if (character < 128) {
            add_character(counter, character >= 'A' && character <= 'Z' ? character + 32 : character);
        } else if (character == dotted_capital_i) { /* becomes "i" and a combining dot, which is no part of a word */
            add_character(counter, 'i');
            end_word(counter);
        } else if (character == capital_sigma && follows_cased && !is_followed_by_cased(text)) {
            add_character(counter, final_sigma);
        } else {
            size_t at = position_in(capitals, N_CAPITALS, character);
            add_character(counter, capitals[at] == character ? lower_cases[at] : character);
        }
        if (!(found & IS_CASE_IGNORABLE)) follows_cased = found & IS_CASED;
    }
    end_word(counter);
    return 0;
}

static int make_ngram_counts(const packed_rows *rows, size_t row, size_t n, double *numbers, scratch space) {
    const ngram_feature *feature = ngram_features;
    for (int at = 0; at < N_VOCABULARIES; at++) {
        const vocabulary *known = vocabularies + at;
        ngram_counter counter = {known, space.integers, {0}, space.bytes, 0, 0};
        memset(counter.counts, 0, (known->n_ngrams + 1) * sizeof *counter.counts);
        for (uint32_t column = 0; column < known->n_columns; column++) {
            student_string text =
                rows->strings[cell(rows, STRINGS, row, vocabulary_columns[known->columns_at + column])];
            int status = count_ngrams(reader_of(text), &counter);
            if (status) return status;
        }
        counter.counts[0] &= 0xffff;
        for (; feature < ngram_features + known->features_end; feature++) {
            numbers[feature->target * n + row] = counter.counts[feature->ngram];
        }
    }
    return 0;
}
