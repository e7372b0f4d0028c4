/* The shapes of the model's data. An `at` is an offset into one of its arrays. */

enum { NUMBERS, STRINGS, DATETIMES };

/* A cell is at row * row_step[input] + column * column_step, so rows and columns may lie either way. */
typedef struct {
    const double *numbers;
    const student_string *strings;
    const int64_t *datetimes;
    size_t row_step[3], column_step, first;
    student_workspace *workspace;
} packed_rows;

#define FIRST_DATETIME (STUDENT_N_NUMBERS + STUDENT_N_STRINGS)

INLINE void note(const packed_rows *rows, uint32_t input, uint32_t column, int bit) {
    column += input == NUMBERS ? 0 : input == STRINGS ? STUDENT_N_NUMBERS : FIRST_DATETIME;
    unsigned char *notes = rows->workspace->notes + column % STUDENT_N_COLUMNS; /* so that gcc sees the bound */
    if (!(*notes & bit)) *notes |= (unsigned char)bit, rows->workspace->has_new_notes = 1;
}

/* How a column's text is read. A zone has an offset from each period's start, in UTC, until the next one's. */
typedef struct { int64_t start, offset; } zone_period;
typedef struct {
    uint32_t is_level, takes_zones, unreadable_is_missing, periods_at, n_periods;
    int earliest_year; /* of those with two digits. With 0, a date that could be another is refused. */
    int64_t ticks_per_second;
} column_rule;

/* The part of a workspace that is not taken yet. */
typedef struct {
    double *doubles;
    uint32_t *integers;
    float *floats;
    unsigned char *bytes;
} scratch;

static scratch scratch_of(student_workspace *workspace) {
    scratch space = {workspace->doubles, workspace->integers, workspace->floats, workspace->bytes};
    space.floats += (0 - (uintptr_t)space.floats) % 64 / sizeof(float);
    space.bytes += (0 - (uintptr_t)space.bytes) % 64;
    return space;
}

/* A block's features and raw outputs, and the memory after them. */
typedef struct {
    double *numbers;
    uint32_t *codes;
    float *raw;
    scratch spare;
} row_block;

/* Features. Each writes the number or the code `target`. */

typedef struct { uint32_t at, bits; } hash_table;
typedef struct { uint64_t key; uint32_t text_at, text_size, value; } hash_entry; /* the value 0 marks a free entry */

enum { FLOAT64, FLOAT32, FLOAT16 };
typedef struct { uint32_t target, column, cast, is_filled; double if_missing; } number_feature;

enum { TICKS, YEAR, MONTH, DAY, DAYOFWEEK, HOUR, MINUTE, SECOND };
typedef struct { uint32_t target, column, part; int64_t ticks_per_second, missing_ticks; } date_feature;

enum { AS_NUMBER, AS_CODE, ONLY_TO_NOTE };
typedef struct {
    uint32_t target, use, input, column, if_missing, is_filled, lists_all_levels, folds;
    hash_table table, rare;
    double sign, threshold; /* a flag of numbers takes the nearer of its two */
} lookup_feature;

enum { CHAR_COUNT, WORD_COUNT, CAPITAL_RATIO, LOWER_RATIO, DIGIT_RATIO, SPECIAL_RATIO, SYMBOL_COUNT, SYMBOL_RATIO };
typedef struct { uint32_t target, column, statistic, symbol, edges_at, n_edges; } statistic_feature;

/* A run of words is a node, and n-grams are the first nodes. `steps` leads from a node and a word to the next node. */
typedef struct {
    hash_table words, steps;
    uint32_t columns_at, n_columns, n_ngrams, count_mask, features_end;
} vocabulary;
typedef struct { uint32_t target, ngram; } ngram_feature; /* n-gram 0 is the number of different ones */

/* Trees */

typedef struct { uint32_t source, is_code, table_at, zero_is_missing, missing_goes_right; double offset; } tree_input;
typedef struct { uint32_t threshold, link; } tree_node;
typedef struct { uint32_t output, depth; } tree_group;
typedef struct { uint32_t input, borders_at, n_borders, half; } byte_column;

/* Networks */

/* A rounded layer has bytes at `rounded_at`. Its floats are each output's scale, and then the sum of its weights. */
typedef struct { uint32_t n_in, n_out, weight_at, bias_at, is_rounded, rounded_at; } dense_layer;
typedef struct { uint32_t is_present, size, weight_at, bias_at; } gate_layer;
typedef struct { gate_layer gate, skip_gate; uint32_t layers_at, n_layers, has_skip; } mlp_block;
typedef struct { double center, scale; uint32_t knots_at, half, pieces_at, n_knots; } number_field;
typedef struct { uint32_t table_at, is_folded; } level_field;
typedef struct { uint32_t layer, has_residual, is_leaky, norm_at; float epsilon; } attention_layer;

/* Explanations */

typedef struct { uint32_t features_at, features_end, has_counted_words; } explained_column;
