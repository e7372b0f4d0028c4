/* What the JavaScript calls. There is no C library: the mathematical functions are imported from the host. */

#include "student.c"

#define EXPORT(name) __attribute__((export_name(#name))) name

static student_workspace workspace;
static double numbers[BLOCK_ROWS * STUDENT_N_NUMBERS + 1], explanation[1 + STUDENT_N_COLUMNS];
static student_string strings[BLOCK_ROWS * STUDENT_N_STRINGS + 1];
static int64_t datetimes[BLOCK_ROWS * STUDENT_N_DATETIMES + 1];
static float outputs[BLOCK_ROWS * STUDENT_N_OUTPUTS];
extern char __heap_base;

int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *a = first, *b = second;
    for (; size && *a == *b; size--) a++, b++;
    return size ? *a - *b : 0;
}

/* Returns the rows in a block, and then where each array starts. */
const uintptr_t *EXPORT(start)(void) {
    static const uintptr_t layout[] = {BLOCK_ROWS, (uintptr_t)numbers, (uintptr_t)strings, (uintptr_t)outputs,
                                       (uintptr_t)explanation, (uintptr_t)workspace.notes, (uintptr_t)&__heap_base};
    student_init(&workspace);
    return layout;
}

int EXPORT(readCell)(size_t row, int column, const char *text, size_t size) {
    const int is_number = column < STUDENT_N_NUMBERS;
    return student_read_cell(column, (student_string){text, size}, numbers + (is_number ? row * STUDENT_N_NUMBERS + (size_t)column : 0),
                             datetimes + (is_number ? 0 : row * STUDENT_N_DATETIMES + (size_t)(column - FIRST_DATETIME)));
}

int EXPORT(predictRows)(size_t n_rows) { return student_predict_batch(&workspace, n_rows, numbers, strings, datetimes, outputs); }

int EXPORT(explainRow)(void) { return student_explain(&workspace, numbers, strings, datetimes, explanation, explanation + 1); }

int EXPORT(classIndex)(size_t row) { return student_class_index(outputs + row * STUDENT_N_OUTPUTS); }

int EXPORT(takeNewNotes)(void) {
    const int found = workspace.has_new_notes;
    return workspace.has_new_notes = 0, found;
}

const char *EXPORT(errorMessage)(int status) { return student_error_message(status); }
