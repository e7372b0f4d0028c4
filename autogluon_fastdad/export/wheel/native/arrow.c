/* Columns that are read where they lie, through Arrow's C data interface. Packing them needs no GIL. */

typedef struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct arrow_schema **children, *dictionary;
    void (*release)(struct arrow_schema *);
    void *private_data;
} arrow_schema;

typedef struct arrow_array {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct arrow_array **children, *dictionary;
    void (*release)(struct arrow_array *);
    void *private_data;
} arrow_array;

typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *, arrow_schema *);
    int (*get_next)(struct arrow_stream *, arrow_array *);
    const char *(*get_last_error)(struct arrow_stream *);
    void (*release)(struct arrow_stream *);
    void *private_data;
} arrow_stream;

/* `type` is the first letter of Arrow's format, and `index_type` that of a dictionary's indices, if there is one. */
typedef struct {
    char type, index_type;
    int has_zone;
    int64_t ticks_per_second; /* 0 for days */
    size_t n_rows, n_arrays;
    arrow_array *arrays;
    size_t *ends;
} arrow_column;

#define ARROW_COLUMN "fastdad arrow column"

static int is_among(const char *format, const char *letters) { return format[0] && !format[1] && strchr(letters, format[0]); }

static int reads_type(arrow_column *found, const arrow_schema *schema, int column) {
    const char *format = (schema->dictionary ? schema->dictionary : schema)->format;
    found->type = format[0], found->index_type = schema->dictionary ? schema->format[0] : 0;
    if (schema->metadata && memcmp(schema->metadata, "\0\0\0", 4)) { /* an extension type means something else */
        int32_t n_pairs, size;
        const char *at = schema->metadata + 4;
        for (memcpy(&n_pairs, schema->metadata, 4), n_pairs *= 2; n_pairs--; at += 4 + size) {
            memcpy(&size, at, 4);
            if (size == 20 && !memcmp(at + 4, "ARROW:extension:name", 20)) return 0;
        }
    }
    if (is_among(format, "uU") || !strcmp(format, "vu")) return 1;
    if (column < STUDENT_N_NUMBERS) return is_among(format, "bcCsSiIlLfg");
    if (column < FIRST_DATETIME || format[0] != 't') return 0;
    if (format[1] != 's') return !strcmp(format, "tdD");
    found->ticks_per_second = format[2] == 's' ? 1 : format[2] == 'm' ? 1000 : format[2] == 'u' ? 1000000 : 1000000000;
    found->has_zone = format[4] != 0;
    return 1;
}

static void free_column(arrow_column *column) {
    for (size_t at = 0; at < column->n_arrays; at++) column->arrays[at].release(column->arrays + at);
    free(column->arrays), free(column->ends), free(column);
}

static void free_capsule(PyObject *capsule) { free_column(PyCapsule_GetPointer(capsule, ARROW_COLUMN)); }

/* The column takes the array over. */
static int add_array(arrow_column *column, arrow_array *array) {
    const size_t n = column->n_arrays;
    if (!(n & (n - 1))) {
        arrow_array *arrays = realloc(column->arrays, (2 * n + 1) * sizeof *arrays);
        size_t *ends = realloc(column->ends, (2 * n + 1) * sizeof *ends);
        column->arrays = arrays ? arrays : column->arrays, column->ends = ends ? ends : column->ends;
        if (!arrays || !ends) return array->release(array), 0;
    }
    column->arrays[n] = *array, column->ends[n] = column->n_rows += (size_t)array->length, column->n_arrays++;
    array->release = NULL;
    return 1;
}

/* Takes a column's position, and the capsule of a stream or those of a schema and an array. Returns a capsule and the
 * number of rows, or None for a type that must go through Python. */
static PyObject *open_arrow(PyObject *module, PyObject *arguments) {
    PyObject *first, *second = NULL, *capsule;
    int position, is_read;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "iO|O", &position, &first, &second)) return NULL;
    void *source = PyCapsule_GetPointer(first, second ? "arrow_schema" : "arrow_array_stream");
    arrow_array *whole = source && second ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
    if (!source || (second && !whole)) return NULL;
    arrow_column *column = calloc(1, sizeof *column);
    if (!column) return PyErr_NoMemory();
    if (whole) {
        is_read = reads_type(column, source, position) && add_array(column, whole);
    } else {
        arrow_stream *stream = source;
        arrow_schema schema;
        arrow_array array;
        if ((is_read = !stream->get_schema(stream, &schema)) != 0) is_read = reads_type(column, &schema, position), schema.release(&schema);
        while (is_read && (is_read = !stream->get_next(stream, &array)) != 0 && array.release) is_read = add_array(column, &array);
    }
    if (is_read && (capsule = PyCapsule_New(column, ARROW_COLUMN, free_capsule)) != NULL)
        return Py_BuildValue("Nn", capsule, (Py_ssize_t)column->n_rows);
    free_column(column);
    return is_read ? NULL : retained(Py_None);
}

INLINE int bit_at(const void *bits, int64_t at) { return ((const unsigned char *)bits)[at >> 3] >> (at & 7) & 1; }

INLINE int is_null_at(const arrow_array *array, int64_t at) { return array->null_count && array->buffers[0] && !bit_at(array->buffers[0], at); }

INLINE double number_at(char type, const void *values, int64_t at) {
    switch (type) {
    case 'g': return ((const double *)values)[at];
    case 'f': return ((const float *)values)[at];
    case 'l': return (double)((const int64_t *)values)[at];
    case 'L': return (double)((const uint64_t *)values)[at];
    case 'i': return ((const int32_t *)values)[at];
    case 'I': return ((const uint32_t *)values)[at];
    case 's': return ((const int16_t *)values)[at];
    case 'S': return ((const uint16_t *)values)[at];
    case 'c': return ((const int8_t *)values)[at];
    case 'C': return ((const uint8_t *)values)[at];
    default: return bit_at(values, at);
    }
}

INLINE student_string text_at(char type, const arrow_array *array, int64_t at) {
    if (type == 'v') { /* a short text is in its view, and a longer one in a further buffer */
        const int32_t *view = (const int32_t *)array->buffers[1] + 4 * at;
        return (student_string){view[0] <= 12 ? (const char *)(view + 1) : (const char *)array->buffers[2 + view[2]] + view[3], (size_t)view[0]};
    }
    const char *data = array->buffers[2];
    const int64_t start = type == 'u' ? ((const int32_t *)array->buffers[1])[at] : ((const int64_t *)array->buffers[1])[at];
    const int64_t end = type == 'u' ? ((const int32_t *)array->buffers[1])[at + 1] : ((const int64_t *)array->buffers[1])[at + 1];
    return (student_string){data ? data + start : "", (size_t)(end - start)};
}

static int time_at(const arrow_column *source, const void *values, int64_t at, const column_parsing *parsing, int64_t *ticks) {
    const int64_t unit = source->ticks_per_second;
    if (!unit) return ticks_at(INT64_C(86400) * ((const int32_t *)values)[at], 0, 0, parsing, ticks);
    const int64_t count = ((const int64_t *)values)[at], rest = count % unit, seconds = floor_quotient(count, unit);
    if (seconds <= -(INT64_C(1) << 62) || seconds >= INT64_C(1) << 62) return STUDENT_TIME_OUT_OF_RANGE;
    return ticks_at(seconds, (rest < 0 ? rest + unit : rest) * (1000000000 / unit), source->has_zone, parsing, ticks);
}

INLINE int pack_arrow_cell(const arrow_column *source, const arrow_array *array, int64_t at, int column, chunk *rows, size_t row) {
    const int is_text = source->type == 'u' || source->type == 'U' || source->type == 'v';
    int is_null = is_null_at(array, at);
    if (source->index_type && !is_null) {
        at = (int64_t)number_at(source->index_type, array->buffers[1], at) + array->dictionary->offset;
        is_null = is_null_at(array = array->dictionary, at);
    }
    const student_string text = is_text && !is_null ? text_at(source->type, array, at) : (student_string){NULL, 0};
    if (column < STUDENT_N_NUMBERS) {
        double *number = rows->numbers + (size_t)column * rows->n + row;
        if (text.data) return student_read_cell(column, text, number, NULL);
        return *number = is_null ? NAN : number_at(source->type, array->buffers[1], at), 0;
    }
    if (column < FIRST_DATETIME) {
        rows->strings[(size_t)(column - STUDENT_N_NUMBERS) * rows->n + row] = text;
        return text.size > STUDENT_MAX_TEXT_BYTES ? STUDENT_TEXT_TOO_LONG : 0;
    }
    int64_t *ticks = rows->datetimes + (size_t)(column - FIRST_DATETIME) * rows->n + row;
    return is_text || is_null ? student_read_cell(column, text, NULL, ticks) : time_at(source, array->buffers[1], at, column_parsings + column, ticks);
}

/* The usual types, in loops that ask nothing of each cell. Returns how many of the n cells from `at` it has packed. */
static size_t pack_plain_cells(const arrow_column *source, const arrow_array *array, int64_t at, int column, chunk *rows,
                               size_t row, size_t n) {
    if (source->index_type) return 0;
    if (column < STUDENT_N_NUMBERS && (source->type == 'g' || source->type == 'l')) {
        double *numbers = rows->numbers + (size_t)column * rows->n + row;
        if (source->type == 'g') memcpy(numbers, (const double *)array->buffers[1] + at, 8 * n);
        const int64_t *whole = array->buffers[1];
        if (source->type == 'l') for (size_t k = 0; k < n; k++) numbers[k] = (double)whole[at + (int64_t)k];
        for (size_t k = 0; array->null_count && k < n; k++) numbers[k] = is_null_at(array, at + (int64_t)k) ? NAN : numbers[k];
        return n;
    }
    if (column < STUDENT_N_NUMBERS || column >= FIRST_DATETIME || source->type != 'u' || array->null_count || !array->buffers[2]) return 0;
    student_string *strings = rows->strings + (size_t)(column - STUDENT_N_NUMBERS) * rows->n + row;
    const int32_t *starts = (const int32_t *)array->buffers[1] + at;
    const char *data = array->buffers[2];
    size_t k = 0;
    for (; k < n && starts[k + 1] - starts[k] <= STUDENT_MAX_TEXT_BYTES; k++)
        strings[k] = (student_string){data + starts[k], (size_t)(starts[k + 1] - starts[k])};
    return k;
}

/* After a refusal, `row` is the cell's position in the chunk. */
static int pack_arrow(const arrow_column *source, size_t first, int column, chunk *rows, size_t *row) {
    size_t part = 0, n_done = 0;
    for (size_t end = source->n_arrays; part + 1 < end;) {
        const size_t middle = (part + end) / 2;
        if (source->ends[middle - 1] <= first) part = middle;
        else end = middle;
    }
    for (; n_done < rows->n; part++) {
        const arrow_array *array = source->arrays + part;
        const int64_t shift = (int64_t)first - (int64_t)source->ends[part] + array->length + array->offset;
        const size_t end = source->ends[part] - first < rows->n ? source->ends[part] - first : rows->n;
        if (n_done < end) n_done += pack_plain_cells(source, array, shift + (int64_t)n_done, column, rows, n_done, end - n_done);
        for (; n_done < end; n_done++) {
            int status = pack_arrow_cell(source, array, shift + (int64_t)n_done, column, rows, n_done);
            if (status) return *row = n_done, status;
        }
    }
    return 0;
}
