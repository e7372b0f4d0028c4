/* The Python extension around a model. It packs the usual values itself, and hands any other to `Column.pack`. */

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "student.c"

enum { NUMBER, STRING, ONLY_IN_PYTHON, UTC_TIME, LOCAL_TIME };
typedef struct {
    int reading;
    int64_t ticks_per_second;
} column_reading;

#include "columns.c"
#include "time_text.c"

#define N_COLUMNS (STUDENT_N_NUMBERS + STUDENT_N_STRINGS + STUDENT_N_DATETIMES)
#define FIRST_DATETIME (STUDENT_N_NUMBERS + STUDENT_N_STRINGS)
#define ROWS_PER_CHUNK (BLOCK_ROWS * (1 + (1 << 15) / (BLOCK_ROWS * N_COLUMNS)))
#define LARGEST_EXACT_INTEGER (1LL << 53)

static PyObject *names[N_COLUMNS], *keys[STUDENT_N_OUTPUTS], *pack_in_python, *isoformat;
static student_workspace row_workspace; /* the GIL guards it */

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
    packed_rows packed = {rows->numbers, rows->strings, rows->datetimes, {1, 1, 1}, rows->n, 0};
    return packed;
}

static PyObject *packed_in_python(int column, PyObject *value) {
    Py_INCREF(value); /* Python code could drop the row's own reference */
    PyObject *packed = PyObject_CallFunction(pack_in_python, "iO", column, value);
    Py_DECREF(value);
    return packed;
}

static int is_none_or_nan(PyObject *value) {
    return value == Py_None || (PyFloat_CheckExact(value) && isnan(PyFloat_AsDouble(value)));
}

INLINE int pack_number(int column, PyObject *value, double *number) {
    if (PyFloat_CheckExact(value)) return *number = PyFloat_AsDouble(value), 0;
    if (value == Py_None) return *number = NAN, 0;
    if (PyLong_CheckExact(value) || PyBool_Check(value)) {
        int overflows;
        long long integer = PyLong_AsLongLongAndOverflow(value, &overflows);
        if (!overflows && integer < LARGEST_EXACT_INTEGER && integer > -LARGEST_EXACT_INTEGER)
            return *number = (double)integer, 0;
    }
    if (PyFloat_Check(value)) return *number = PyFloat_AsDouble(value), 0;
    if (!(value = packed_in_python(column, value))) return -1;
    *number = PyFloat_AsDouble(value);
    Py_DECREF(value);
    return PyErr_Occurred() ? -1 : 0;
}

INLINE int pack_string(int column, PyObject *value, student_string *text, PyObject **kept) {
    Py_ssize_t size = 0;
    if (PyUnicode_CheckExact(value) && readings[column].reading == STRING) {
        text->data = PyUnicode_AsUTF8AndSize(value, &size);
        text->size = (size_t)size;
        if (text->data && size <= STUDENT_MAX_TEXT_BYTES) return *kept = Py_NewRef(value), 0;
        PyErr_Clear(); /* Python's error names the column */
    } else if (is_none_or_nan(value)) {
        return text->data = NULL, text->size = 0, 0;
    }
    if (!(*kept = packed_in_python(column, value))) return -1;
    text->data = PyUnicode_AsUTF8AndSize(*kept, &size);
    text->size = (size_t)size;
    return text->data ? 0 : -1;
}

static int pack_time(int column, PyObject *value, int64_t *ticks) {
    const column_reading *how = readings + column;
    if (is_none_or_nan(value)) return *ticks = STUDENT_NOT_A_TIME, 0;
    int is_read = 0;
    Py_INCREF(value);
    if (how->reading != ONLY_IN_PYTHON) {
        /* The stable ABI cannot look into a datetime, but a datetime can spell itself. */
        PyObject *text =
            PyUnicode_CheckExact(value) ? Py_NewRef(value) : PyObject_CallMethodObjArgs(value, isoformat, NULL);
        Py_ssize_t size;
        const char *spelt = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
        is_read = spelt && read_time(spelt, spelt + size, how->reading == LOCAL_TIME, how->ticks_per_second, ticks);
        Py_XDECREF(text);
        if (!spelt && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    }
    PyObject *packed = is_read || PyErr_Occurred() ? NULL : packed_in_python(column, value);
    if (packed) *ticks = PyLong_AsLongLong(packed);
    Py_XDECREF(packed);
    Py_DECREF(value);
    return PyErr_Occurred() ? -1 : 0;
}

INLINE int pack(chunk *rows, int column, size_t row, PyObject *value) {
    if (column < STUDENT_N_NUMBERS) return pack_number(column, value, rows->numbers + (size_t)column * rows->n + row);
    if (column >= FIRST_DATETIME)
        return pack_time(column, value, rows->datetimes + (size_t)(column - FIRST_DATETIME) * rows->n + row);
    size_t at = (size_t)(column - STUDENT_N_NUMBERS) * rows->n + row;
    return pack_string(column, value, rows->strings + at, rows->kept + at);
}

static PyObject *answer_of(const float *outputs, int wants_probabilities) {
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

static int is_ready(void) { return pack_in_python || !failed(STUDENT_WORKSPACE_NOT_READY); }

static PyObject *answer_row(PyObject *row, int wants_probabilities) {
    PyObject *answer = NULL;
    chunk rows;
    int column = 0;
    if (!PyDict_Check(row)) return PyErr_Format(PyExc_TypeError, "A row must be a dict");
    if (!is_ready() || open_chunk(&rows, 1)) return NULL;
    for (; column < N_COLUMNS; column++) {
        PyObject *value = PyDict_GetItemWithError(row, names[column]);
        if (!value && !PyErr_Occurred()) PyErr_SetObject(PyExc_KeyError, names[column]);
        if (!value || pack(&rows, column, 0, value)) break;
    }
    if (column == N_COLUMNS && !failed(run(&row_workspace, packed_of(&rows), 1, rows.outputs))) {
        answer = answer_of(rows.outputs, wants_probabilities);
    }
    close_chunk(&rows);
    return answer;
}

static PyObject *predict_row(PyObject *module, PyObject *row) { return (void)module, answer_row(row, 0); }

static PyObject *predict_proba_row(PyObject *module, PyObject *row) { return (void)module, answer_row(row, 1); }

/* Equal levels are often one object, which is read once. */
static int pack_strings(chunk *rows, int column, PyObject *cells, size_t first) {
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
        } else if (pack_string(column, value, rows->strings + at, rows->kept + at)) {
            return -1;
        } else if (rows->kept[at] == value) {
            seen[slot].value = value, seen[slot].text = rows->strings[at];
        }
    }
    return 0;
}

/* A column is a list of raw values, or the bytes of packed numbers or times. */
static int pack_column(chunk *rows, int column, PyObject *cells, size_t first) {
    int is_number = column < STUDENT_N_NUMBERS;
    if (!is_number && column < FIRST_DATETIME) return pack_strings(rows, column, cells, first);
    if (PyBytes_Check(cells) && (size_t)PyBytes_Size(cells) / 8 >= first + rows->n) {
        size_t at = (size_t)(is_number ? column : column - STUDENT_N_STRINGS) * rows->n;
        return memcpy((char *)rows->numbers + 8 * at, PyBytes_AsString(cells) + 8 * first, 8 * rows->n), 0;
    }
    for (size_t row = 0; row < rows->n; row++) {
        PyObject *value = PyList_GetItem(cells, (Py_ssize_t)(first + row));
        if (!value || pack(rows, column, row, value)) return -1;
    }
    return 0;
}

static int run_chunk(student_workspace *workspace, PyObject *columns, size_t first, size_t n, float *outputs) {
    chunk rows;
    int status = 0;
    if (open_chunk(&rows, n)) return -1;
    for (int column = 0; !status && column < N_COLUMNS; column++) {
        PyObject *cells = PyTuple_GetItem(columns, column);
        status = !cells || pack_column(&rows, column, cells, first);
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
    (void)module;
    if (!is_ready() || !PyArg_ParseTuple(arguments, "O!np", &PyTuple_Type, &columns, &n_rows, &wants_classes))
        return NULL;
    if (n_rows < 0 || n_rows > PY_SSIZE_T_MAX / (4 * STUDENT_N_OUTPUTS)) return PyErr_NoMemory();
    size_t n = (size_t)n_rows;
    float *outputs = PyMem_Malloc(n * STUDENT_N_OUTPUTS * sizeof *outputs);
    student_workspace *workspace = calloc(1, sizeof *workspace);
    if (outputs && workspace) {
        workspace->ready = READY;
        workspace->path = row_workspace.path;
        for (size_t first = 0; !status && first < n; first += ROWS_PER_CHUNK) {
            size_t size = n - first < ROWS_PER_CHUNK ? n - first : ROWS_PER_CHUNK;
            status =
                run_chunk(workspace, columns, first, size, outputs + first * STUDENT_N_OUTPUTS) || PyErr_CheckSignals();
        }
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

/* Takes the columns' names, the outputs' keys, and a function from a column's position and a value to the packed one.
 */
static PyObject *prepare(PyObject *module, PyObject *arguments) {
    PyObject *given_names, *given_keys, *function;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O!O!O", &PyTuple_Type, &given_names, &PyTuple_Type, &given_keys, &function))
        return NULL;
    if (PyTuple_Size(given_names) != N_COLUMNS || PyTuple_Size(given_keys) != STUDENT_N_OUTPUTS) {
        return PyErr_Format(PyExc_ImportError, "Another version of this model is already loaded. Start Python again.");
    }
    if (!pack_in_python) {
        if (!(isoformat = PyUnicode_InternFromString("isoformat"))) return NULL;
        for (int at = 0; at < N_COLUMNS; at++) names[at] = Py_NewRef(PyTuple_GetItem(given_names, at));
        for (int at = 0; at < STUDENT_N_OUTPUTS; at++) keys[at] = Py_NewRef(PyTuple_GetItem(given_keys, at));
        row_workspace.ready = READY; /* it starts as zeros, and leaving its pages untouched keeps the import quick */
        row_workspace.path = fastest_path();
        pack_in_python = Py_NewRef(function);
    }
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"predict_row", predict_row, METH_O, NULL},
    {"predict_proba_row", predict_proba_row, METH_O, NULL},
    {"predict_columns", predict_columns, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&definition); }
