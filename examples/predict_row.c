/* Answer one row with a model that export_c wrote under its default name.
 *
 *     cc -O2 -I FOLDER predict_row.c FOLDER/student.c -o predict_row -lm
 *     ./predict_row price=9.5 colour=red day=2024-03-01
 *
 * A column that is left out is missing. */

#include <stdio.h>
#include <string.h>

#include "student.h"

static student_workspace workspace;

static const char *value_of(const char *column, char **arguments) {
    size_t size = strlen(column);
    for (; *arguments; arguments++) {
        if (!strncmp(*arguments, column, size) && (*arguments)[size] == '=') return *arguments + size + 1;
    }
    return NULL;
}

int main(int n_arguments, char **arguments) {
    student_string cells[STUDENT_N_COLUMNS];
    float outputs[STUDENT_N_OUTPUTS];
    int n_found = 0;

    for (int at = 0; at < STUDENT_N_COLUMNS; at++) {
        const char *value = value_of(student_column_names[at], arguments + 1);
        cells[at] = (student_string){value, value ? strlen(value) : 0};
        n_found += value != NULL;
    }
    if (n_found < n_arguments - 1) {
        fprintf(stderr, "Each argument must be COLUMN=VALUE, for a column that student.json lists\n");
        return 2;
    }

    student_init(&workspace);
    int status = student_predict_text(&workspace, cells, outputs);
    if (status) {
        if (workspace.refused_column >= 0) fprintf(stderr, "Column %s: ", student_column_names[workspace.refused_column]);
        fprintf(stderr, "%s\n", student_error_message(status));
        return 1;
    }
    for (int at = 0; at < STUDENT_N_COLUMNS; at++) {
        if (workspace.notes[at] & STUDENT_NOTE_UNSEEN)
            fprintf(stderr, "Column %s has a value that training did not have.\n", student_column_names[at]);
        if (workspace.notes[at] & STUDENT_NOTE_FILLED)
            fprintf(stderr, "Column %s is missing, and never was in training.\n", student_column_names[at]);
    }
    for (int at = 0; at < STUDENT_N_OUTPUTS; at++) printf("%s: %.7g\n", student_output_names[at], outputs[at]);
    int chosen = student_class_index(outputs);
    if (chosen >= 0) printf("The class is %s.\n", student_output_names[chosen]);
    return 0;
}
