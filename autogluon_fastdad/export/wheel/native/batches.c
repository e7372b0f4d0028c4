/* Many rows, in chunks. The GIL is held only while Python's objects are packed. */

#define ROWS_PER_CHUNK (BLOCK_ROWS * (1 + (1 << 15) / (BLOCK_ROWS * N_COLUMNS)))
#define EXPLAINED_ROWS_PER_CHUNK 16

typedef struct {
    PyObject *list;            /* the column is a list */
    const arrow_column *arrow; /* or it is an Arrow column */
    const char *address;       /* or it is a NumPy array: of objects, of packed values, or of int32 positions */
    PyObject *const *levels;   /* what such positions are among */
    Py_ssize_t stride;         /* from one of the array's cells to the next, in bytes */
    int holds_objects;         /* its cells are packed under the GIL */
} column_source;

typedef struct {
    column_source columns[N_COLUMNS];    /* in the order of student_column_names */
    student_workspace *workspace;        /* this call's own */
    void *into[STUDENT_N_NAMED_OUTPUTS]; /* room for all the rows of each wanted output, or null */
    int refused_column;                  /* of an Arrow cell that could not be read, or -1 */
    size_t refused_row;                  /* of that cell */
} batch;

static int open_source(column_source *source, PyObject *cells, size_t n_rows) {
    unsigned long long address, levels;
    if (cells->ob_type == &PyList_Type) return source->list = cells, source->holds_objects = 1, 0;
    if (PyCapsule_IsValid(cells, ARROW_COLUMN)) {
        source->arrow = PyCapsule_GetPointer(cells, ARROW_COLUMN);
        return failed(source->arrow->n_rows < n_rows ? STUDENT_NULL_ARGUMENT : 0);
    }
    if (!PyArg_ParseTuple(cells, "KnpK", &address, &source->stride, &source->holds_objects, &levels)) return -1;
    source->levels = (PyObject *const *)(uintptr_t)levels;
    return source->address = (const char *)(uintptr_t)address, 0;
}

INLINE PyObject *object_at(const column_source *source, size_t row) {
    PyObject *value;
    if (source->list) return PyList_GetItem(source->list, (Py_ssize_t)row);
    if (source->levels) return source->levels[((const int32_t *)source->address)[row]];
    memcpy(&value, source->address + (Py_ssize_t)row * source->stride, sizeof value);
    return value ? value : Py_None;
}

/* Equal levels are often one object, which is read once. */
static int pack_strings(module_state *state, chunk *rows, int column, const column_source source, size_t first) {
    const size_t n = rows->n, start = (size_t)(column - STUDENT_N_NUMBERS) * n;
    student_string *strings = rows->strings + start;
    struct {
        PyObject *value;
        student_string text;
    } seen[256] = {{NULL, {NULL, 0}}};
    for (size_t row = 0; row < n; row++) {
        PyObject *value = object_at(&source, first + row);
        size_t slot = (size_t)((uintptr_t)value * HASH_FACTOR >> 56);
        if (!value) return -1;
        if (seen[slot].value == value) {
            strings[row] = seen[slot].text;
        } else if (pack_string(state, column, value, strings + row, next_kept(rows))) {
            return -1;
        } else if (rows->kept[rows->n_kept - 1] == value) {
            seen[slot].value = value, seen[slot].text = strings[row];
        }
    }
    return 0;
}

static int pack_objects(module_state *state, chunk *rows, int column, const column_source *source, size_t first) {
    if (column >= STUDENT_N_NUMBERS && column < FIRST_DATETIME) return pack_strings(state, rows, column, *source, first);
    for (size_t row = 0; row < rows->n; row++) {
        PyObject *value = object_at(source, first + row);
        if (!value || pack(state, rows, column, row, value)) return -1;
    }
    return 0;
}

static int pack_in_place(batch *job, chunk *rows, size_t first) {
    for (int column = 0; column < N_COLUMNS; column++) {
        const column_source source = job->columns[column];
        if (source.arrow) {
            int status = pack_arrow(source.arrow, first, column, rows, &job->refused_row);
            if (status) return job->refused_column = column, job->refused_row += first, status;
        } else if (!source.holds_objects) {
            double *out = rows->numbers + (size_t)(column < STUDENT_N_NUMBERS ? column : column - STUDENT_N_STRINGS) * rows->n;
            const char *in = source.address + (Py_ssize_t)first * source.stride;
            if (source.stride == 8) memcpy(out, in, 8 * rows->n);
            for (size_t row = 0; source.stride != 8 && row < rows->n; row++, in += source.stride) memcpy(out + row, in, 8);
        }
    }
    return 0;
}

static int answer_chunk(batch *job, chunk *rows, size_t first) {
    void *into[STUDENT_N_NAMED_OUTPUTS];
    for (int output = 0; output < STUDENT_N_NAMED_OUTPUTS; output++) into[output] = place_of(job->into, output, first);
    const int status = pack_in_place(job, rows, first);
    return status ? status : answer(job->workspace, packed_of(rows), rows->n, into);
}

static int run_chunk(module_state *state, batch *job, size_t first, size_t n) {
    chunk rows;
    int status = 0;
    if (open_chunk(&rows, n)) return -1;
    for (int column = 0; !status && column < N_COLUMNS; column++) {
        if (job->columns[column].holds_objects && pack_objects(state, &rows, column, job->columns + column, first)) status = -1;
    }
    if (!status) {
        PyThreadState *thread = PyEval_SaveThread();
        status = answer_chunk(job, &rows, first);
        PyEval_RestoreThread(thread);
    }
    close_chunk(&rows);
    return status ? status : PyErr_CheckSignals();
}

/* `buffers` has None for each named output that is not wanted, and otherwise a bytearray with room for the rows. */
static int open_buffers(batch *job, PyObject *buffers, Py_ssize_t n_rows) {
    if (PyTuple_Size(buffers) != STUDENT_N_NAMED_OUTPUTS) return failed(STUDENT_NULL_ARGUMENT);
    for (int output = 0; output < STUDENT_N_NAMED_OUTPUTS; output++) {
        PyObject *buffer = PyTuple_GetItem(buffers, output);
        if (buffer == Py_None) continue;
        if (buffer->ob_type != &PyByteArray_Type || PyByteArray_Size(buffer) / (Py_ssize_t)output_bytes[output] < n_rows)
            return failed(STUDENT_NULL_ARGUMENT);
        job->into[output] = PyByteArray_AsString(buffer);
    }
    return 0;
}

/* Takes the columns, a range of rows, the buffers and a coverage.
 * Returns None, or a refused Arrow cell's column, row and reason. */
static PyObject *answer_rows(PyObject *module, PyObject *arguments) {
    module_state *state = state_of(module);
    PyObject *columns, *buffers, *result = NULL;
    Py_ssize_t start, end;
    double coverage;
    if (!state || !PyArg_ParseTuple(arguments, "O!nnO!d", &PyTuple_Type, &columns, &start, &end, &PyTuple_Type, &buffers, &coverage))
        return NULL;
    if (start < 0 || end < start || PyTuple_Size(columns) != N_COLUMNS) return failed(STUDENT_NULL_ARGUMENT), NULL;
    batch *job = calloc(1, sizeof *job);
    if (!job) return PyErr_NoMemory();
    job->refused_column = -1;
    int status = open_buffers(job, buffers, end) || !(job->workspace = new_workspace(state->row_workspace->path)) ? -1 : 0;
    if (!status) job->workspace->coverage = coverage;
    if (!status && job->into[STUDENT_OUTPUT_INTERVAL]) status = check_coverage(coverage); /* even for no rows */
    for (int at = 0; !status && at < N_COLUMNS; at++) status = -!!open_source(job->columns + at, PyTuple_GetItem(columns, at), (size_t)end);
    const size_t size = job->into[STUDENT_OUTPUT_EXPLANATION] ? EXPLAINED_ROWS_PER_CHUNK : ROWS_PER_CHUNK;
    for (size_t first = (size_t)start; !status && first < (size_t)end; first += size)
        status = run_chunk(state, job, first, (size_t)end - first < size ? (size_t)end - first : size);
    if (job->refused_column >= 0) {
        result = Py_BuildValue("ins", job->refused_column, (Py_ssize_t)job->refused_row, student_error_message(status));
    } else if (status >= 0 && !failed(status) && !warn_of_notes(state, job->workspace)) {
        result = retained(Py_None);
    }
    free(job->workspace), free(job);
    return result;
}
