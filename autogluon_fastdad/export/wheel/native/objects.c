/* From Python's objects to packed cells. Any but a number or a usual kind of time becomes text, which the runtime reads. */

/* Room for some rows, one column after another. */
typedef struct {
    size_t n;                /* the number of rows */
    double *numbers;         /* packed, as are the next two */
    student_string *strings; /* they point into the objects of `kept` */
    int64_t *datetimes;      /* in each column's own unit */
    PyObject **kept;         /* a reference to each text, until the chunk is closed */
    size_t n_kept;           /* how many those are */
} chunk;

static int open_chunk(chunk *rows, size_t n) {
    size_t n_strings = n * STUDENT_N_STRINGS, n_cells = n * (STUDENT_N_NUMBERS + STUDENT_N_DATETIMES);
    size_t string_bytes = n_strings * (sizeof(student_string) + sizeof(PyObject *));
    rows->n = n, rows->n_kept = 0;
    rows->numbers = PyMem_Malloc(8 * n_cells + string_bytes);
    if (!rows->numbers) return PyErr_NoMemory(), -1;
    rows->datetimes = (int64_t *)(rows->numbers + n * STUDENT_N_NUMBERS);
    rows->strings = (student_string *)(rows->numbers + n_cells);
    rows->kept = (PyObject **)(rows->strings + n_strings);
    return 0;
}

INLINE PyObject **next_kept(chunk *rows) { return rows->kept[rows->n_kept] = NULL, rows->kept + rows->n_kept++; }

static void close_chunk(chunk *rows) {
    for (size_t at = 0; at != rows->n_kept; at++) release(rows->kept[at]);
    PyMem_Free(rows->numbers);
}

static packed_rows packed_of(const chunk *rows) {
    packed_rows packed = {.numbers = rows->numbers, .strings = rows->strings, .datetimes = rows->datetimes,
                          .row_step = {1, 1, 1}, .column_step = rows->n};
    return packed;
}

static int is_none_or_nan(PyObject *value) {
    return value == Py_None || (value->ob_type == &PyFloat_Type && isnan(PyFloat_AsDouble(value)));
}

static int refuse(module_state *state, int column, PyObject *value, int status) {
    release(PyObject_CallFunction(state->objects[REFUSE], "iOs", column, value, student_error_message(status)));
    return -1;
}

/* So that a slower way can name the column. An interrupt is kept, and gives -1. */
static int forget_error(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
    return PyErr_Clear(), 0;
}

/* `kept` gets a reference to whatever `text` points into. */
static int text_of(module_state *state, int column, PyObject *value, student_string *text, PyObject **kept) {
    Py_ssize_t size = 0;
    text->data = NULL, text->size = 0;
    if (is_none_or_nan(value)) return 0;
    if (value->ob_type == &PyUnicode_Type) *kept = retained(value);
    else if (column >= FIRST_DATETIME) *kept = PyObject_CallMethodObjArgs(value, state->objects[ISOFORMAT], NULL);
    if (*kept) text->data = PyUnicode_AsUTF8AndSize(*kept, &size);
    if (!text->data) {
        if (forget_error()) return -1;
        clear_reference(kept);
        if (!(*kept = PyObject_CallFunction(state->objects[TO_TEXT], "iO", column, value))) return -1;
        if (*kept != Py_None && !(text->data = PyUnicode_AsUTF8AndSize(*kept, &size))) return -1;
    }
    text->size = (size_t)size;
    return size > STUDENT_MAX_TEXT_BYTES ? refuse(state, column, value, STUDENT_TEXT_TOO_LONG) : 0;
}

/* Into `number` or `ticks`, or for a string into `text` and `kept`. */
static int pack_as_text(module_state *state, int column, PyObject *value, double *number, int64_t *ticks,
                        student_string *text, PyObject **kept) {
    retained(value); /* Python code could drop the row's own reference */
    int status = text_of(state, column, value, text, kept);
    if (!status && (status = student_read_cell(column, *text, number, ticks)) != 0) refuse(state, column, value, status);
    release(value);
    return status;
}

static int pack_cell(module_state *state, int column, PyObject *value, double *number, int64_t *ticks) {
    student_string text;
    PyObject *kept = NULL;
    int status = pack_as_text(state, column, value, number, ticks, &text, &kept);
    release(kept);
    return status;
}

INLINE int pack_number(module_state *state, int column, PyObject *value, double *number) {
    if (value->ob_type == &PyFloat_Type) return *number = PyFloat_AsDouble(value), 0;
    if (value == Py_None) return *number = NAN, 0;
    if (value->ob_type == &PyLong_Type || value->ob_type == &PyBool_Type) {
        int overflows;
        long long integer = PyLong_AsLongLongAndOverflow(value, &overflows);
        if (!overflows) return *number = (double)integer, 0;
    }
    if (PyType_IsSubtype(value->ob_type, &PyFloat_Type)) return *number = PyFloat_AsDouble(value), 0;
    return pack_cell(state, column, value, number, NULL);
}

INLINE int pack_string(module_state *state, int column, PyObject *value, student_string *text, PyObject **kept) {
    if (value->ob_type == &PyUnicode_Type) {
        Py_ssize_t size = 0;
        text->data = PyUnicode_AsUTF8AndSize(value, &size);
        text->size = (size_t)size;
        if (text->data && size <= STUDENT_MAX_TEXT_BYTES) return *kept = retained(value), 0;
        PyErr_Clear();
    }
    return pack_as_text(state, column, value, NULL, NULL, text, kept);
}

static int read_offset(PyObject *const *names, PyObject *value, time_parts *parts) {
    PyObject *zone = PyObject_GetAttr(value, names[TZINFO]), *offset = NULL, *seconds = NULL;
    if (zone && zone != Py_None) offset = PyObject_CallMethodObjArgs(value, names[UTCOFFSET], NULL);
    if (offset) seconds = PyObject_CallMethodObjArgs(offset, names[TOTAL_SECONDS], NULL);
    const double exact = seconds ? PyFloat_AsDouble(seconds) : 0;
    parts->has_zone = seconds != NULL, parts->offset = (int)exact;
    const int is_read = zone == Py_None || (seconds && exact == parts->offset && parts->offset % 60 == 0);
    release(zone), release(offset), release(seconds);
    return is_read;
}

/* A date, a datetime or a Timestamp gives its parts several times sooner than it spells itself. */
static int packs_time_by_parts(module_state *state, int column, PyObject *value, int64_t *ticks) {
    PyObject **type = state->objects + TIME_TYPES + (column - FIRST_DATETIME), *found;
    long *n_known = state->n_time_parts + (column - FIRST_DATETIME), read[N_TIME_PARTS] = {0};
    if (*type != (PyObject *)value->ob_type) {
        if (!(found = PyObject_CallFunction(state->objects[COUNT_TIME_PARTS], "O", value->ob_type))) return 0;
        clear_reference(type);
        *type = retained((PyObject *)value->ob_type), *n_known = PyLong_AsLong(found);
        release(found);
    }
    const long n = *n_known;
    for (long at = 0; at < n; at++) {
        if (!(found = PyObject_GetAttr(value, state->objects[at]))) return 0;
        read[at] = PyLong_AsLong(found);
        release(found);
    }
    time_parts parts = {.year = (int)read[0], .month = (int)read[1], .day = (int)read[2], .hour = (int)read[3],
                        .minute = (int)read[4], .second = (int)read[5], .nanosecond = (int)(1000 * read[6] + read[7])};
    if (read[0] < 1 || read[0] > 9999 || (n > 3 && !read_offset(state->objects, value, &parts))) return 0;
    return !ticks_of(parts, column_parsings + column, ticks);
}

static int pack_time(module_state *state, int column, PyObject *value, int64_t *ticks) {
    if (value->ob_type == &PyUnicode_Type || value == Py_None) return pack_cell(state, column, value, NULL, ticks);
    retained(value);
    int status = packs_time_by_parts(state, column, value, ticks) ? 0 : forget_error() || pack_cell(state, column, value, NULL, ticks);
    release(value);
    return status;
}

INLINE int pack(module_state *state, chunk *rows, int column, size_t row, PyObject *value) {
    if (column < STUDENT_N_NUMBERS) return pack_number(state, column, value, rows->numbers + (size_t)column * rows->n + row);
    if (column >= FIRST_DATETIME)
        return pack_time(state, column, value, rows->datetimes + (size_t)(column - FIRST_DATETIME) * rows->n + row);
    size_t at = (size_t)(column - STUDENT_N_NUMBERS) * rows->n + row;
    return pack_string(state, column, value, rows->strings + at, next_kept(rows));
}
