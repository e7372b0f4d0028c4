/* The Python extension around a model. Any value but a float or an integer becomes text, which the runtime reads. */

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "student.c"

#include "answer_kind.c"

#define N_COLUMNS STUDENT_N_COLUMNS
#define ROWS_PER_CHUNK (BLOCK_ROWS * (1 + (1 << 15) / (BLOCK_ROWS * N_COLUMNS)))

/* Each interpreter, and each import, has its own. */
enum { TO_TEXT, REFUSE, WARN, ISOFORMAT, NAMES, KEYS = NAMES + N_COLUMNS, N_OBJECTS = KEYS + STUDENT_N_OUTPUTS };
typedef struct {
    PyObject *objects[N_OBJECTS];
    student_workspace *row_workspace; /* the GIL guards it */
    unsigned char warned[N_COLUMNS];
} module_state;

/* Room for n rows, one column after another. `kept` holds the strings that the packed ones point into. */
typedef struct {
    size_t n;
    double *numbers;
    student_string *strings;
    int64_t *datetimes;
    PyObject **kept;
    float *outputs;
} chunk;

static int open_chunk(chunk *rows, size_t n) {
    size_t n_strings = n * STUDENT_N_STRINGS, n_cells = n * (STUDENT_N_NUMBERS + STUDENT_N_DATETIMES);
    size_t string_bytes = n_strings * (sizeof(student_string) + sizeof(PyObject *));
    rows->n = n;
    rows->numbers = PyMem_Malloc(8 * n_cells + string_bytes + STUDENT_N_OUTPUTS * sizeof(float));
    if (!rows->numbers) return PyErr_NoMemory(), -1;
    rows->datetimes = (int64_t *)(rows->numbers + n * STUDENT_N_NUMBERS);
    rows->strings = (student_string *)(rows->numbers + n_cells);
    rows->kept = (PyObject **)(rows->strings + n_strings);
    rows->outputs = (float *)(rows->kept + n_strings);
    memset(rows->kept, 0, n_strings * sizeof(PyObject *));
    return 0;
}

static void close_chunk(chunk *rows) {
    for (size_t at = 0; at != rows->n * STUDENT_N_STRINGS; at++) Py_XDECREF(rows->kept[at]);
    PyMem_Free(rows->numbers);
}

static packed_rows packed_of(const chunk *rows) {
    packed_rows packed = {.numbers = rows->numbers, .strings = rows->strings, .datetimes = rows->datetimes,
                          .row_step = {1, 1, 1}, .column_step = rows->n};
    return packed;
}

static int is_none_or_nan(PyObject *value) {
    return value == Py_None || (PyFloat_CheckExact(value) && isnan(PyFloat_AsDouble(value)));
}

static int refuse(module_state *state, int column, PyObject *value, int status) {
    Py_XDECREF(PyObject_CallFunction(state->objects[REFUSE], "iOs", column, value, student_error_message(status)));
    return -1;
}

/* `kept` gets a reference to whatever `text` points into. */
static int text_of(module_state *state, int column, PyObject *value, student_string *text, PyObject **kept) {
    Py_ssize_t size = 0;
    text->data = NULL, text->size = 0;
    if (is_none_or_nan(value)) return 0;
    /* The stable ABI cannot look into a datetime, but a datetime can spell itself. */
    if (PyUnicode_CheckExact(value)) *kept = Py_NewRef(value);
    else if (column >= FIRST_DATETIME) *kept = PyObject_CallMethodObjArgs(value, state->objects[ISOFORMAT], NULL);
    if (*kept) text->data = PyUnicode_AsUTF8AndSize(*kept, &size);
    if (!text->data) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
        PyErr_Clear(); /* Python's error names the column */
        Py_XDECREF(*kept);
        if (!(*kept = PyObject_CallFunction(state->objects[TO_TEXT], "iO", column, value))) return -1;
        if (*kept != Py_None && !(text->data = PyUnicode_AsUTF8AndSize(*kept, &size))) return -1;
    }
    text->size = (size_t)size;
    return size > STUDENT_MAX_TEXT_BYTES ? refuse(state, column, value, STUDENT_TEXT_TOO_LONG) : 0;
}

/* Into `number` or `ticks`, or for a string into `text` and `kept`. */
static int pack_as_text(module_state *state, int column, PyObject *value, double *number, int64_t *ticks,
                        student_string *text, PyObject **kept) {
    Py_INCREF(value); /* Python code could drop the row's own reference */
    int status = text_of(state, column, value, text, kept);
    if (!status && (status = student_read_cell(column, *text, number, ticks)) != 0) refuse(state, column, value, status);
    Py_DECREF(value);
    return status;
}

static int pack_cell(module_state *state, int column, PyObject *value, double *number, int64_t *ticks) {
    student_string text;
    PyObject *kept = NULL;
    int status = pack_as_text(state, column, value, number, ticks, &text, &kept);
    Py_XDECREF(kept);
    return status;
}

INLINE int pack_number(module_state *state, int column, PyObject *value, double *number) {
    if (PyFloat_CheckExact(value)) return *number = PyFloat_AsDouble(value), 0;
    if (value == Py_None) return *number = NAN, 0;
    if (PyLong_CheckExact(value) || PyBool_Check(value)) {
        int overflows;
        long long integer = PyLong_AsLongLongAndOverflow(value, &overflows);
        if (!overflows) return *number = (double)integer, 0;
    }
    if (PyFloat_Check(value)) return *number = PyFloat_AsDouble(value), 0;
    return pack_cell(state, column, value, number, NULL);
}

INLINE int pack_string(module_state *state, int column, PyObject *value, student_string *text, PyObject **kept) {
    if (PyUnicode_CheckExact(value)) {
        Py_ssize_t size = 0;
        text->data = PyUnicode_AsUTF8AndSize(value, &size);
        text->size = (size_t)size;
        if (text->data && size <= STUDENT_MAX_TEXT_BYTES) return *kept = Py_NewRef(value), 0;
        PyErr_Clear();
    }
    return pack_as_text(state, column, value, NULL, NULL, text, kept);
}

INLINE int pack(module_state *state, chunk *rows, int column, size_t row, PyObject *value) {
    if (column < STUDENT_N_NUMBERS) return pack_number(state, column, value, rows->numbers + (size_t)column * rows->n + row);
    if (column >= FIRST_DATETIME)
        return pack_cell(state, column, value, NULL, rows->datetimes + (size_t)(column - FIRST_DATETIME) * rows->n + row);
    size_t at = (size_t)(column - STUDENT_N_NUMBERS) * rows->n + row;
    return pack_string(state, column, value, rows->strings + at, rows->kept + at);
}

/* Once for each column and kind of note. A warning that is raised as an error is raised every time. */
static int warn_of_notes(module_state *state, student_workspace *workspace) {
    unsigned char notes[N_COLUMNS];
    memcpy(notes, workspace->notes, sizeof notes);
    memcpy(workspace->notes, state->warned, sizeof notes);
    workspace->has_new_notes = 0;
    for (int column = 0; column < N_COLUMNS; column++) {
        for (int bit = STUDENT_NOTE_UNSEEN; bit <= STUDENT_NOTE_FILLED; bit *= 2) {
            if (!(notes[column] & bit & ~state->warned[column])) continue;
            PyObject *result = PyObject_CallFunction(state->objects[WARN], "ii", column, bit);
            if (!result) return -1;
            Py_DECREF(result);
            state->warned[column] |= (unsigned char)bit;
        }
    }
    return 0;
}

static PyObject *answer_of(module_state *state, const float *outputs, int wants_probabilities) {
    PyObject **keys = state->objects + KEYS;
    if (!HAS_KEYS) return PyFloat_FromDouble(outputs[0]);
    int index = wants_probabilities ? -1 : student_class_index(outputs);
    if (index >= 0) return Py_NewRef(keys[index]);
    PyObject *answer = PyDict_New();
    for (int k = 0; answer && k < STUDENT_N_OUTPUTS; k++) {
        PyObject *value = PyFloat_FromDouble(outputs[k]);
        if (!value || PyDict_SetItem(answer, keys[k], value)) Py_CLEAR(answer);
        Py_XDECREF(value);
    }
    return answer;
}

static int failed(int status) {
    if (status) PyErr_SetString(PyExc_ValueError, student_error_message(status));
    return status;
}

static int is_ready(module_state *state) { return state->objects[TO_TEXT] || !failed(STUDENT_WORKSPACE_NOT_READY); }

static PyObject *answer_row(PyObject *module, PyObject *row, int wants_probabilities) {
    module_state *state = PyModule_GetState(module);
    PyObject **names = state->objects + NAMES;
    PyObject *answer = NULL;
    chunk rows;
    int column = 0;
    if (!PyDict_Check(row)) return PyErr_Format(PyExc_TypeError, "A row must be a dict");
    if (!is_ready(state) || open_chunk(&rows, 1)) return NULL;
    for (; column < N_COLUMNS; column++) {
        PyObject *value = PyDict_GetItemWithError(row, names[column]);
        if (!value && !PyErr_Occurred()) PyErr_SetObject(PyExc_KeyError, names[column]);
        if (!value || pack(state, &rows, column, 0, value)) break;
    }
    student_workspace *workspace = state->row_workspace;
    if (column == N_COLUMNS && !failed(run(workspace, packed_of(&rows), 1, rows.outputs)) &&
        !(workspace->has_new_notes && warn_of_notes(state, workspace))) {
        answer = answer_of(state, rows.outputs, wants_probabilities);
    }
    close_chunk(&rows);
    return answer;
}

static PyObject *predict_row(PyObject *module, PyObject *row) { return answer_row(module, row, 0); }

static PyObject *predict_proba_row(PyObject *module, PyObject *row) { return answer_row(module, row, 1); }

/* Equal levels are often one object, which is read once. */
static int pack_strings(module_state *state, chunk *rows, int column, PyObject *cells, size_t first) {
    const size_t start = (size_t)(column - STUDENT_N_NUMBERS) * rows->n;
    struct {
        PyObject *value;
        student_string text;
    } seen[128] = {{NULL, {NULL, 0}}};
    for (size_t at = start; at < start + rows->n; at++) {
        PyObject *value = PyList_GetItem(cells, (Py_ssize_t)(first + at - start));
        size_t slot = (size_t)((uintptr_t)value * HASH_FACTOR >> 57);
        if (!value) return -1;
        if (seen[slot].value == value) {
            rows->strings[at] = seen[slot].text;
        } else if (pack_string(state, column, value, rows->strings + at, rows->kept + at)) {
            return -1;
        } else if (rows->kept[at] == value) {
            seen[slot].value = value, seen[slot].text = rows->strings[at];
        }
    }
    return 0;
}

/* A column is a list of raw values, or the bytes of packed numbers or times. */
static int pack_column(module_state *state, chunk *rows, int column, PyObject *cells, size_t first) {
    int is_number = column < STUDENT_N_NUMBERS;
    if (!is_number && column < FIRST_DATETIME) return pack_strings(state, rows, column, cells, first);
    if (PyBytes_Check(cells) && (size_t)PyBytes_Size(cells) / 8 >= first + rows->n) {
        size_t at = (size_t)(is_number ? column : column - STUDENT_N_STRINGS) * rows->n;
        return memcpy((char *)rows->numbers + 8 * at, PyBytes_AsString(cells) + 8 * first, 8 * rows->n), 0;
    }
    for (size_t row = 0; row < rows->n; row++) {
        PyObject *value = PyList_GetItem(cells, (Py_ssize_t)(first + row));
        if (!value || pack(state, rows, column, row, value)) return -1;
    }
    return 0;
}

static int run_chunk(module_state *state, student_workspace *workspace, PyObject *columns, size_t first, size_t n,
                     float *outputs) {
    chunk rows;
    int status = 0;
    if (open_chunk(&rows, n)) return -1;
    for (int column = 0; !status && column < N_COLUMNS; column++) {
        PyObject *cells = PyTuple_GetItem(columns, column);
        status = !cells || pack_column(state, &rows, column, cells, first);
    }
    if (!status) {
        Py_BEGIN_ALLOW_THREADS
        status = run(workspace, packed_of(&rows), n, outputs);
        Py_END_ALLOW_THREADS
        failed(status);
    }
    close_chunk(&rows);
    return status;
}

/* The bytes of each row's float32 outputs, or of its int32 class index. */
static PyObject *predict_columns(PyObject *module, PyObject *arguments) {
    PyObject *columns, *answer = NULL;
    Py_ssize_t n_rows;
    int wants_classes, status = 0;
    module_state *state = PyModule_GetState(module);
    if (!is_ready(state) || !PyArg_ParseTuple(arguments, "O!np", &PyTuple_Type, &columns, &n_rows, &wants_classes))
        return NULL;
    if (n_rows < 0 || n_rows > PY_SSIZE_T_MAX / (4 * STUDENT_N_OUTPUTS)) return PyErr_NoMemory();
    size_t n = (size_t)n_rows;
    float *outputs = PyMem_Malloc(n * STUDENT_N_OUTPUTS * sizeof *outputs);
    student_workspace *workspace = calloc(1, sizeof *workspace);
    if (outputs && workspace) {
        workspace->ready = READY;
        workspace->path = state->row_workspace->path;
        for (size_t first = 0; !status && first < n; first += ROWS_PER_CHUNK) {
            size_t size = n - first < ROWS_PER_CHUNK ? n - first : ROWS_PER_CHUNK;
            status = run_chunk(state, workspace, columns, first, size, outputs + first * STUDENT_N_OUTPUTS) ||
                     PyErr_CheckSignals();
        }
        status = status || warn_of_notes(state, workspace);
        for (size_t row = 0; !status && wants_classes && row < n; row++) {
            int32_t index = student_class_index(outputs + row * STUDENT_N_OUTPUTS);
            memcpy(outputs + row, &index, sizeof index);
        }
        if (!status)
            answer = PyBytes_FromStringAndSize((char *)outputs, 4 * n_rows * (wants_classes ? 1 : STUDENT_N_OUTPUTS));
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(outputs);
    free(workspace);
    return answer;
}

/* Takes the columns' names, the outputs' keys, and three functions that each take a column's position first. */
static PyObject *prepare(PyObject *module, PyObject *arguments) {
    module_state *state = PyModule_GetState(module);
    PyObject *names, *keys, *functions[3], **objects = state->objects;
    if (!PyArg_ParseTuple(arguments, "O!O!OOO", &PyTuple_Type, &names, &PyTuple_Type, &keys, functions + TO_TEXT,
                          functions + REFUSE, functions + WARN))
        return NULL;
    if (state->row_workspace || PyTuple_Size(names) != N_COLUMNS || PyTuple_Size(keys) != STUDENT_N_OUTPUTS) {
        return PyErr_Format(PyExc_ImportError, "This package's files are of different models. Install it again.");
    }
    /* It starts as zeros, and leaving its pages untouched keeps the import quick. */
    if (!(state->row_workspace = calloc(1, sizeof *state->row_workspace))) return PyErr_NoMemory();
    state->row_workspace->ready = READY;
    state->row_workspace->path = fastest_path();
    if (!(objects[ISOFORMAT] = PyUnicode_InternFromString("isoformat"))) return NULL;
    for (int at = 0; at < N_COLUMNS; at++) objects[NAMES + at] = Py_NewRef(PyTuple_GetItem(names, at));
    for (int at = 0; at < STUDENT_N_OUTPUTS; at++) objects[KEYS + at] = Py_NewRef(PyTuple_GetItem(keys, at));
    for (int at = TO_TEXT; at <= WARN; at++) objects[at] = Py_NewRef(functions[at]);
    return Py_NewRef(Py_None); /* from Python 3.12 on, Py_RETURN_NONE takes no reference, which 3.10 needs */
}

static int traverse(PyObject *module, visitproc visit, void *arg) {
    module_state *state = PyModule_GetState(module);
    for (int at = 0; at < N_OBJECTS; at++) Py_VISIT(state->objects[at]);
    return 0;
}

static int clear(PyObject *module) {
    module_state *state = PyModule_GetState(module);
    for (int at = 0; at < N_OBJECTS; at++) Py_CLEAR(state->objects[at]);
    return 0;
}

static void release(void *module) {
    clear(module);
    free(((module_state *)PyModule_GetState(module))->row_workspace);
}

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"predict_row", predict_row, METH_O, NULL},
    {"predict_proba_row", predict_proba_row, METH_O, NULL},
    {"predict_columns", predict_columns, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = sizeof(module_state),
                                 .m_methods = methods,  .m_traverse = traverse, .m_clear = clear, .m_free = release};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
