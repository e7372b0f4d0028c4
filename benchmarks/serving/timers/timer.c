/* Times one packed row of a C export. It takes the same file of rows as Timer.java. */

#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "student.h"

#define MOST_ROWS 1000

static student_workspace workspace;
static double numbers[MOST_ROWS][STUDENT_N_NUMBERS + 1];
static student_string cells[MOST_ROWS][STUDENT_N_COLUMNS + 1];
static int64_t datetimes[MOST_ROWS][STUDENT_N_DATETIMES + 1];

static double now(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int n_arguments, char **arguments) {
    FILE *file = fopen(arguments[n_arguments - 1], "r");
    char *line = NULL;
    size_t size = 0;
    int n_rows = -2;
    for (; n_rows < MOST_ROWS && getline(&line, &size, file) > 0; n_rows++, line = NULL) {
        for (int column = 0; n_rows >= 0 && column < STUDENT_N_COLUMNS; column++) {
            const char *text = strsep(&line, "\t\n");
            const int time = column - STUDENT_N_NUMBERS - STUDENT_N_STRINGS;
            cells[n_rows][column] = (student_string){*text ? text : NULL, strlen(text)};
            double *number = numbers[n_rows] + (column < STUDENT_N_NUMBERS ? column : 0);
            if (student_read_cell(column, cells[n_rows][column], number, datetimes[n_rows] + (time < 0 ? 0 : time))) return 1;
        }
    }
    student_init(&workspace);
    float outputs[STUDENT_N_OUTPUTS];
    double least = 1e9;
    for (int pass = 0; pass < 50; pass++) {
        const double started = now();
        for (int call = 0; call < 5 * n_rows; call++) {
            const int row = call % n_rows;
            if (student_predict(&workspace, numbers[row], cells[row] + STUDENT_N_NUMBERS, datetimes[row], outputs)) return 1;
        }
        if (now() - started < least) least = now() - started;
    }
    printf("c_seconds %g\n", least / (5 * n_rows));
}
