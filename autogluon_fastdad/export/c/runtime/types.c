/* The shapes of the model's data. An `at` is an offset into one of its arrays. */

enum { NUMBERS, STRINGS, DATETIMES };

/* A cell is at row * row_step[input] + column * column_step, so rows and columns may lie either way. */
typedef struct {
    const double *numbers;         /* the input NUMBERS */
    const student_string *strings; /* the input STRINGS */
    const int64_t *datetimes;      /* the input DATETIMES */
    size_t row_step[3];            /* from one row to the next, in each input */
    size_t column_step;            /* from one column to the next */
    size_t first;                  /* the row at which the present block starts */
    student_workspace *workspace;  /* it takes the notes */
} packed_rows;

#define FIRST_DATETIME (STUDENT_N_NUMBERS + STUDENT_N_STRINGS)

INLINE void note(const packed_rows *rows, uint32_t input, uint32_t column, int bit) {
    column += input == NUMBERS ? 0 : input == STRINGS ? STUDENT_N_NUMBERS : FIRST_DATETIME;
    unsigned char *notes = rows->workspace->notes + column % STUDENT_N_COLUMNS; /* so that gcc sees the bound */
    if (!(*notes & bit)) *notes |= (unsigned char)bit, rows->workspace->has_new_notes = 1;
}

/* A zone has one offset from each period's start until the next one's. */
typedef struct {
    int64_t start;  /* in seconds since 1970, in UTC */
    int64_t offset; /* in seconds */
} zone_period;

/* How a column's text is read. */
typedef struct {
    uint32_t is_level;              /* a value that cannot be read is then an unseen level */
    uint32_t takes_zones;           /* a time may name its zone */
    uint32_t unreadable_is_missing; /* a placeholder or an impossible day is then no error */
    uint32_t periods_at;            /* the zone's first entry in `zone_periods` */
    uint32_t n_periods;             /* its number of entries */
    int earliest_year;              /* of those with two digits. With 0, a date that could be another is refused. */
    int64_t ticks_per_second;       /* the unit of a packed time */
} column_parsing;

/* The part of a workspace that is not taken yet. */
typedef struct {
    double *doubles;      /* within the workspace's array of that name, as are the others */
    uint32_t *integers;   /* it is not aligned further */
    float *floats;        /* it starts on a multiple of 64 bytes */
    unsigned char *bytes; /* it starts on a multiple of 64 bytes */
} scratch;

static scratch scratch_of(student_workspace *workspace) {
    scratch space = {workspace->doubles, workspace->integers, workspace->floats, workspace->bytes};
    space.floats += (0 - (uintptr_t)space.floats) % 64 / sizeof(float);
    space.bytes += (0 - (uintptr_t)space.bytes) % 64;
    return space;
}

typedef struct {
    double *numbers; /* feature f of row r, among n rows, is at f * n + r */
    uint32_t *codes; /* laid out as the numbers are */
    float *raw;      /* row r's raw outputs start at r * RAW_STRIDE */
    scratch spare;   /* the memory after those three */
} row_block;

/* Features */

typedef struct {
    uint32_t at;   /* its first slot in `entries` */
    uint32_t bits; /* it has 2^bits slots */
} hash_table;

typedef struct {
    uint64_t key;       /* a number's bits, or a text's hash */
    uint32_t text_at;   /* the text itself, in `key_text` */
    uint32_t text_size; /* in bytes */
    uint32_t value;     /* 0 marks a free slot */
} hash_entry;

enum { FLOAT64, FLOAT32, FLOAT16 };
typedef struct {
    uint32_t target;       /* the number that it writes */
    uint32_t is_unread;    /* it then writes none, and is here only for its range */
    uint32_t column;       /* among the packed numbers */
    uint32_t cast;         /* the type of float that training had */
    uint32_t is_filled;    /* training had no missing value */
    double if_missing;     /* what a missing value then becomes */
    double least_usual;    /* a value below this is noted */
    double greatest_usual; /* and so is one above this */
    double least_plain;    /* from this value */
    double greatest_plain; /* to this one, nothing is noted or clipped */
} number_feature;

typedef struct {
    uint32_t column;       /* among the packed times */
    double least_usual;    /* a time before this is noted */
    double greatest_usual; /* and so is one after this */
} time_range;

enum { TICKS, YEAR, MONTH, DAY, DAYOFWEEK, HOUR, MINUTE, SECOND };
typedef struct {
    uint32_t target;          /* the number that it writes */
    uint32_t column;          /* among the packed times */
    uint32_t part;            /* from TICKS to SECOND */
    int64_t ticks_per_second; /* the unit of a packed time */
    int64_t missing_ticks;    /* what a missing time becomes */
} date_feature;

enum { AS_NUMBER, AS_CODE, ONLY_TO_NOTE };
typedef struct {
    uint32_t target;           /* the number or the code that it writes */
    uint32_t use;              /* which of those two, if either */
    uint32_t input;            /* NUMBERS, STRINGS or DATETIMES */
    uint32_t column;           /* within that input */
    uint32_t if_missing;       /* a missing value's code */
    uint32_t is_filled;        /* a missing value is noted */
    uint32_t lists_all_levels; /* an unseen level is noted */
    uint32_t folds;            /* text is also tried in its folded spelling */
    hash_table table;          /* the common levels */
    hash_table rare;           /* the digests of the others */
    double sign;               /* not 0 for a column of two numbers, which takes the nearer */
    double threshold;          /* another number then gives 1 if sign * number reaches this */
} lookup_feature;

enum { CHAR_COUNT, WORD_COUNT, CAPITAL_RATIO, LOWER_RATIO, DIGIT_RATIO, SPECIAL_RATIO, SYMBOL_COUNT, SYMBOL_RATIO };
typedef struct {
    uint32_t target;    /* the number that it writes */
    uint32_t column;    /* among the packed strings */
    uint32_t statistic; /* from CHAR_COUNT to SYMBOL_RATIO */
    uint32_t symbol;    /* the ASCII character that the last two count */
    uint32_t edges_at;  /* in `bin_edges` */
    uint32_t n_edges;   /* with none, the statistic is not binned */
} statistic_feature;

/* A run of words is a node, and n-grams are the first nodes. */
typedef struct {
    hash_table words;      /* from a word to its number */
    hash_table steps;      /* from a node and a word to the next node */
    uint32_t columns_at;   /* the strings that it reads, in `vocabulary_columns` */
    uint32_t n_columns;    /* how many those are */
    uint32_t n_ngrams;     /* they are the nodes from 1 up to this */
    uint32_t count_mask;   /* counts wrap round, as AutoGluon's do */
    uint32_t features_end; /* where its entries in `ngram_features` end */
} vocabulary;

typedef struct {
    uint32_t target; /* the number that it writes */
    uint32_t ngram;  /* its node, or 0 for the number of different n-grams */
} ngram_feature;

enum { DIFFERENCE, RATIO, PRODUCT };
typedef struct {
    uint32_t target;    /* the number that it writes */
    uint32_t left;      /* the number that comes first */
    uint32_t right;     /* the number that comes second */
    uint32_t operation; /* from DIFFERENCE to PRODUCT */
} arithmetic_feature;

typedef struct {
    uint32_t target;    /* the code that it writes */
    uint32_t n_sources; /* they are the next ones in `cross_sources` */
    hash_table table;   /* from the sum over its sources to its code */
} cross_feature;

typedef struct {
    uint32_t source; /* a code */
    uint64_t stride; /* what it is multiplied by */
} cross_source;

/* Trees */

typedef struct {
    uint32_t source;             /* a number or a code */
    uint32_t is_code;            /* which of the two */
    uint32_t table_at;           /* each code's value, in `code_values` */
    uint32_t zero_is_missing;    /* as under LightGBM's zero_as_missing */
    uint32_t missing_goes_right; /* a missing value then has the greatest key, and otherwise the least */
    double offset;               /* it is taken from a number before that is rounded to a float */
} tree_input;

typedef struct {
    uint32_t threshold; /* a row goes right if its key is greater. A leaf has its value or its number here. */
    uint32_t link;      /* the input, and above INPUT_BITS the distance to the left child. A leaf has 0. */
} tree_node;

typedef struct {
    uint32_t output; /* the first raw output that its trees add to */
    uint32_t depth;  /* that of its deepest tree */
} tree_group;

typedef struct {
    uint32_t input;      /* in `tree_inputs` */
    uint32_t borders_at; /* in `borders` */
    uint32_t n_borders;  /* without the padding */
    uint32_t half;       /* the first step of a binary search */
} byte_column;

/* Networks. An `at` is into `weights`, unless it says otherwise. */

typedef struct {
    uint32_t n_in;       /* its inputs */
    uint32_t n_out;      /* its outputs */
    uint32_t weight_at;  /* (n_in, n_out). A rounded layer has each output's scale here, and then its weights' sum. */
    uint32_t bias_at;    /* (n_out,) */
    uint32_t is_half;    /* its weights are bfloat16, and `weight_at` is into `half_weights` */
    uint32_t is_rounded; /* its weights are signed bytes */
    uint32_t rounded_at; /* those bytes, in `rounded_weights` */
} dense_layer;

typedef struct {
    uint32_t is_present; /* without it, values pass as they are */
    uint32_t size;       /* padded to whole vectors */
    uint32_t weight_at;  /* (size,) */
    uint32_t bias_at;    /* (size,) */
} gate_layer;

typedef struct {
    gate_layer gate;      /* before the first layer */
    gate_layer skip_gate; /* before the skip layer */
    uint32_t layers_at;   /* in `layers` */
    uint32_t n_layers;    /* without the skip layer */
    uint32_t has_skip;    /* it then follows the others in `layers` */
} mlp_block;

typedef struct {
    double center;      /* it is taken from the number */
    double scale;       /* which is then divided by this */
    uint32_t knots_at;  /* (2 * half - 1,), rising */
    uint32_t half;      /* the first step of a binary search */
    uint32_t pieces_at; /* (n_knots + 2, 1 + 2 * D_NUMBER): an origin, a vector and a rise */
    uint32_t n_knots;   /* without the padding */
} number_field;

typedef struct {
    uint32_t table_at;  /* a vector for each code */
    uint32_t is_folded; /* the vector is then what the code adds to the first layer and the raw outputs */
    uint32_t input_at;  /* otherwise, the first of the inputs that it fills */
} level_field;

typedef struct {
    uint32_t layer;        /* the projections side by side, in `layers` */
    uint32_t has_residual; /* a fourth projection is added to the result */
    uint32_t is_leaky;     /* a leaky ReLU follows */
    uint32_t norm_at;      /* (2, D_ATTENDED): the norm's weights and biases */
    float epsilon;         /* the norm's */
} attention_layer;

/* Explanations */

typedef struct {
    uint32_t features_at;       /* its first entry in `column_features` */
    uint32_t features_end;      /* the one after its last */
    uint32_t has_counted_words; /* a vocabulary reads it */
} explained_column;
