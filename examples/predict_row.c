/* Answer one row with a model that export_c wrote under its default name.
 *
 *     cc -O2 -I FOLDER predict_row.c FOLDER/student.c -o predict_row -lm
 *     ./predict_row price=9.5 colour=red
 *
 * A column that is left out is missing. A date is given as a count of its column's unit since 1970, in UTC. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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
    double numbers[STUDENT_N_NUMBERS + 1]; /* one more, since C has no empty arrays */
    student_string strings[STUDENT_N_STRINGS + 1];
    int64_t datetimes[STUDENT_N_DATETIMES + 1];
    float outputs[STUDENT_N_OUTPUTS];
    int n_found = 0;

    for (int at = 0; student_column_names[at]; at++) {
        const char *value = value_of(student_column_names[at], arguments + 1);
        char *rest = NULL;
        n_found += value != NULL;
        if (at < STUDENT_N_NUMBERS) {
            numbers[at] = value && *value ? strtod(value, &rest) : NAN;
        } else if (at < STUDENT_N_NUMBERS + STUDENT_N_STRINGS) {
            strings[at - STUDENT_N_NUMBERS] = (student_string){value, value ? strlen(value) : 0};
        } else {
            datetimes[at - STUDENT_N_NUMBERS - STUDENT_N_STRINGS] =
                value && *value ? strtoll(value, &rest, 10) : STUDENT_NOT_A_TIME;
        }
        if (rest && *rest) {
            fprintf(stderr, "%s must be a number, not %s\n", student_column_names[at], value);
            return 2;
        }
    }
    if (n_found < n_arguments - 1) {
        fprintf(stderr, "Each argument must be COLUMN=VALUE, for a column that student.json lists\n");
        return 2;
    }

    student_init(&workspace);
    int status = student_predict(&workspace, numbers, strings, datetimes, outputs);
    if (status) {
        fprintf(stderr, "%s\n", student_error_message(status));
        return 1;
    }
    for (int at = 0; at < STUDENT_N_OUTPUTS; at++) printf("%s: %.7g\n", student_output_names[at], outputs[at]);
    int chosen = student_class_index(outputs);
    if (chosen >= 0) printf("The class is %s.\n", student_output_names[chosen]);
    return 0;
}
