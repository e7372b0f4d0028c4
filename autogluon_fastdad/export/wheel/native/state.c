/* What the module keeps. Each interpreter, and each import, has its own. */

#define N_COLUMNS STUDENT_N_COLUMNS

static const char *const attribute_names[] = {"year", "month", "day", "hour", "minute", "second", "microsecond",
                                              "nanosecond", "tzinfo", "utcoffset", "total_seconds", "isoformat"};
enum { N_TIME_PARTS = 8, TZINFO = N_TIME_PARTS, UTCOFFSET, TOTAL_SECONDS, ISOFORMAT, N_ATTRIBUTES };
enum { TO_TEXT = N_ATTRIBUTES, REFUSE, WARN, COUNT_TIME_PARTS, NAMES };
enum { KEYS = NAMES + N_COLUMNS, TIME_TYPES = KEYS + STUDENT_N_OUTPUTS, N_OBJECTS = TIME_TYPES + STUDENT_N_DATETIMES };

typedef struct {
    PyObject *objects[N_OBJECTS];
    student_workspace *row_workspace; /* the GIL guards it */
    unsigned char warned[N_COLUMNS];
    long n_time_parts[STUDENT_N_DATETIMES + 1]; /* of the type that each column had last */
} module_state;

static int failed(int status) {
    if (status) PyErr_SetString(PyExc_ValueError, student_error_message(status));
    return status;
}

static module_state *state_of(PyObject *module) {
    module_state *state = PyModule_GetState(module);
    return state->objects[TO_TEXT] || !failed(STUDENT_WORKSPACE_NOT_READY) ? state : NULL;
}

/* It starts as zeros, and leaving its pages untouched keeps an import quick. */
static student_workspace *new_workspace(int path) {
    student_workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace) return PyErr_NoMemory(), NULL;
    workspace->ready = READY, workspace->path = path;
    return workspace;
}

/* Once for each column and kind of note. A warning that is raised as an error is raised every time. */
static int warn_of_notes(module_state *state, student_workspace *workspace) {
    unsigned char notes[N_COLUMNS];
    memcpy(notes, workspace->notes, sizeof notes);
    memcpy(workspace->notes, state->warned, sizeof notes);
    workspace->has_new_notes = 0;
    for (int column = 0; column < N_COLUMNS; column++) {
        for (int bit = STUDENT_NOTE_UNSEEN; bit <= STUDENT_NOTE_FAR; bit *= 2) {
            if (!(notes[column] & bit & ~state->warned[column])) continue;
            state->warned[column] |= (unsigned char)bit; /* first, since another thread may run during the call */
            PyObject *result = PyObject_CallFunction(state->objects[WARN], "ii", column, bit);
            if (!result) return state->warned[column] &= (unsigned char)~bit, -1;
            release(result);
        }
    }
    return 0;
}

/* Takes the columns' names, the outputs' keys, and the functions from TO_TEXT on. */
static PyObject *prepare(PyObject *module, PyObject *arguments) {
    module_state *state = PyModule_GetState(module);
    PyObject *names, *keys, *functions[4], **objects = state->objects;
    if (!PyArg_ParseTuple(arguments, "O!O!OOOO", &PyTuple_Type, &names, &PyTuple_Type, &keys, functions, functions + 1,
                          functions + 2, functions + 3))
        return NULL;
    if (state->row_workspace || PyTuple_Size(names) != N_COLUMNS || PyTuple_Size(keys) != STUDENT_N_OUTPUTS) {
        return PyErr_SetString(PyExc_ImportError, "This package's files are of different models. Install it again."), NULL;
    }
    if (!(state->row_workspace = new_workspace(fastest_path()))) return NULL;
    for (int at = 0; at < N_ATTRIBUTES; at++) {
        if (!(objects[at] = PyUnicode_InternFromString(attribute_names[at]))) return NULL;
    }
    for (int at = 0; at < N_COLUMNS; at++) objects[NAMES + at] = retained(PyTuple_GetItem(names, at));
    for (int at = 0; at < STUDENT_N_OUTPUTS; at++) objects[KEYS + at] = retained(PyTuple_GetItem(keys, at));
    for (int at = 0; at < 4; at++) objects[TO_TEXT + at] = retained(functions[at]);
    return retained(Py_None);
}

static int traverse(PyObject *module, visitproc visit, void *argument) {
    module_state *state = PyModule_GetState(module);
    int status = 0;
    for (int at = 0; !status && at < N_OBJECTS; at++) status = state->objects[at] ? visit(state->objects[at], argument) : 0;
    return status;
}

static int clear(PyObject *module) {
    module_state *state = PyModule_GetState(module);
    for (int at = 0; at < N_OBJECTS; at++) clear_reference(state->objects + at);
    return 0;
}

static void free_state(void *module) {
    clear(module);
    free(((module_state *)PyModule_GetState(module))->row_workspace);
}
