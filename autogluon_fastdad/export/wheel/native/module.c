/* The Python extension around a model, and its answers for one row. */

#include "stable_abi.h"

#include "student.c"

#include "answer_kind.c"
#include "state.c"
#include "objects.c"
#include "arrow.c"
#include "batches.c"

static PyObject *answer_of(module_state *state, const float *outputs, int wants_probabilities) {
    PyObject **keys = state->objects + KEYS;
    if (!HAS_KEYS) return PyFloat_FromDouble(outputs[0]);
    int index = wants_probabilities ? -1 : student_class_index(outputs);
    if (index >= 0) return retained(keys[index]);
    PyObject *by_key = PyDict_New();
    for (int k = 0; by_key && k < STUDENT_N_OUTPUTS; k++) {
        PyObject *value = PyFloat_FromDouble(outputs[k]);
        if (!value || PyDict_SetItem(by_key, keys[k], value)) clear_reference(&by_key);
        release(value);
    }
    return by_key;
}

/* Returns the module's state, or null after an error. */
static module_state *answer_row(PyObject *module, PyObject *row, double coverage, void *const *into) {
    module_state *state = state_of(module);
    chunk rows;
    int column = 0;
    if (row->ob_type != &PyDict_Type) return PyErr_SetString(PyExc_TypeError, "A row must be a dict"), NULL;
    if (!state || open_chunk(&rows, 1)) return NULL;
    for (PyObject **names = state->objects + NAMES; column < N_COLUMNS; column++) {
        PyObject *value = PyDict_GetItemWithError(row, names[column]);
        if (!value && !PyErr_Occurred()) PyErr_SetObject(PyExc_KeyError, names[column]);
        if (!value || pack(state, &rows, column, 0, value)) break;
    }
    student_workspace *workspace = state->row_workspace;
    workspace->coverage = coverage; /* only now, since packing can let another thread run */
    const int is_answered = column == N_COLUMNS && !failed(answer(workspace, packed_of(&rows), 1, into)) &&
                            !(workspace->has_new_notes && warn_of_notes(state, workspace));
    close_chunk(&rows);
    return is_answered ? state : NULL;
}

static PyObject *values_of_row(PyObject *module, PyObject *row, int wants_probabilities) {
    float values[STUDENT_N_OUTPUTS];
    void *const into[STUDENT_N_NAMED_OUTPUTS] = {[STUDENT_OUTPUT_VALUES] = values};
    module_state *state = answer_row(module, row, 0, into);
    return state ? answer_of(state, values, wants_probabilities) : NULL;
}

static PyObject *predict_row(PyObject *module, PyObject *row) { return values_of_row(module, row, 0); }

static PyObject *predict_proba_row(PyObject *module, PyObject *row) { return values_of_row(module, row, 1); }

static PyObject *interval_of_row(PyObject *module, PyObject *arguments) {
    PyObject *row;
    double coverage, bounds[2];
    void *const into[STUDENT_N_NAMED_OUTPUTS] = {[STUDENT_OUTPUT_INTERVAL] = bounds};
    if (!PyArg_ParseTuple(arguments, "Od", &row, &coverage) || !answer_row(module, row, coverage, into)) return NULL;
    return Py_BuildValue("dd", bounds[0], bounds[1]);
}

static PyObject *unusual_in_row(PyObject *module, PyObject *row) {
    char flags[N_COLUMNS];
    void *const into[STUDENT_N_NAMED_OUTPUTS] = {[STUDENT_OUTPUT_UNUSUAL] = flags};
    return answer_row(module, row, 0, into) ? PyBytes_FromStringAndSize(flags, N_COLUMNS) : NULL;
}

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"predict_row", predict_row, METH_O, NULL},
    {"predict_proba_row", predict_proba_row, METH_O, NULL},
    {"interval_of_row", interval_of_row, METH_VARARGS, NULL},
    {"unusual_in_row", unusual_in_row, METH_O, NULL},
    {"open_arrow", open_arrow, METH_VARARGS, NULL},
    {"answer_rows", answer_rows, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = sizeof(module_state),
                                 .m_methods = methods,  .m_traverse = traverse, .m_clear = clear, .m_free = free_state};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
