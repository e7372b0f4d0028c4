/* What the JavaScript calls. There is no C library: the mathematical functions are imported from the host. */

#include "student.c"

#define EXPORT(name) __attribute__((export_name(#name))) name

static student_workspace workspace;
static double numbers[BLOCK_ROWS * STUDENT_N_NUMBERS + 1];
static student_string strings[BLOCK_ROWS * STUDENT_N_STRINGS + 1];
static int64_t datetimes[BLOCK_ROWS * STUDENT_N_DATETIMES + 1];
static double answers[BLOCK_ROWS * MOST_OUTPUT_BYTES / sizeof(double) + 1]; /* of any one output. Doubles align it. */
extern char __heap_base;

int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *a = first, *b = second;
    for (; size && *a == *b; size--) a++, b++;
    return size ? *a - *b : 0;
}

/* Returns the rows in a block, and then where each array starts. */
const uintptr_t *EXPORT(start)(void) {
    static const uintptr_t layout[] = {BLOCK_ROWS, (uintptr_t)numbers, (uintptr_t)strings, (uintptr_t)answers,
                                       (uintptr_t)workspace.notes, (uintptr_t)&__heap_base};
    student_init(&workspace);
    return layout;
}

int EXPORT(readCell)(size_t row, int column, const char *text, size_t size) {
    const int is_number = column < STUDENT_N_NUMBERS;
    return student_read_cell(column, (student_string){text, size}, numbers + (is_number ? row * STUDENT_N_NUMBERS + (size_t)column : 0),
                             datetimes + (is_number ? 0 : row * STUDENT_N_DATETIMES + (size_t)(column - FIRST_DATETIME)));
}

/* Puts one named output of the packed rows into `answers`. */
int EXPORT(answerRows)(int output, size_t n_rows, double coverage) {
    void *into[STUDENT_N_NAMED_OUTPUTS] = {NULL};
    into[output] = answers, workspace.coverage = coverage;
    return student_answer(&workspace, n_rows, numbers, strings, datetimes, into);
}

int EXPORT(takeNewNotes)(void) {
    const int found = workspace.has_new_notes;
    return workspace.has_new_notes = 0, found;
}

const char *EXPORT(errorMessage)(int status) { return student_error_message(status); }
