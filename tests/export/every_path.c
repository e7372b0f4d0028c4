/* Reads rows of packed numbers, and writes their outputs on each path: as one batch, and then row by row. */

#include <stdio.h>

#include "student.h"

#define MAX_ROWS 200

static student_workspace workspace;
static double numbers[MAX_ROWS * STUDENT_N_NUMBERS];
static float outputs[2 * MAX_ROWS * STUDENT_N_OUTPUTS];

int main(int n_arguments, char **arguments) {
    FILE *in = fopen(arguments[n_arguments - 2], "rb"), *out = fopen(arguments[n_arguments - 1], "wb");
    const size_t n = fread(numbers, STUDENT_N_NUMBERS * sizeof *numbers, MAX_ROWS, in);
    int status = 0;
    for (student_init(&workspace); workspace.path >= STUDENT_PATH_PLAIN; workspace.path--) {
        status |= student_predict_batch(&workspace, n, numbers, NULL, NULL, outputs);
        for (size_t row = 0; row < n; row++)
            status |= student_predict(&workspace, numbers + row * STUDENT_N_NUMBERS, NULL, NULL, outputs + (n + row) * STUDENT_N_OUTPUTS);
        fwrite(outputs, STUDENT_N_OUTPUTS * sizeof *outputs, 2 * n, out);
    }
    return status | fclose(out);
}
