/* Seeded random input for a model, on every path. It is compiled with sanitizers, and says how many calls were answered
 * and how many refused. Each array and string is an allocation of its own, so that a read past its end is caught. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "student.h"

static uint64_t state = 20240131;

static uint64_t draw(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static double number(void) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 1e308, -1e308, 9.3e18, 1e-320};
    uint64_t bits = draw();
    double any;
    memcpy(&any, &bits, sizeof any);
    return bits % 4 == 0 ? any : bits % 4 == 1 ? odd[draw() % 8] : (double)(draw() % 2000) / 100 - 10;
}

static student_string string(int may_be_broken) {
    static const char *const parts[] = {"the ",  "late", " ", "\xce\xa3", "\xc4\xb0", "red", "\xf0\x9f\x98\x80",
                                        "box! ", "'"};
    char text[400];
    size_t size = 0;
    if (draw() % 10 == 0) return (student_string){NULL, (size_t)draw()};
    for (uint64_t n_parts = draw() % 40; n_parts; n_parts--) {
        const char *part = parts[draw() % 9];
        memcpy(text + size, part, strlen(part));
        size += strlen(part);
    }
    if (may_be_broken && size && draw() % 2) text[draw() % 2 ? size - 1 : draw() % size] = (char)draw();
    return (student_string){memcpy(malloc(size + !size), text, size), size};
}

/* Cells as text: pieces of numbers and dates, in any order. */
static int answers_text(student_workspace *workspace) {
    static const char *const parts[] = {"2022", "-", "03", "/", "31", "T", "12:30", ":59.", "9", " ", "+", "e", "Z", "may", "\xc2"};
    student_string cells[STUDENT_N_COLUMNS] = {{NULL, 0}};
    float outputs[STUDENT_N_OUTPUTS];
    char text[1000];
    size_t size = 0, column = draw() % STUDENT_N_COLUMNS;
    for (uint64_t n_parts = draw() % (draw() % 20 ? 8 : 190); n_parts; n_parts--) {
        const char *part = parts[draw() % 15];
        memcpy(text + size, part, strlen(part));
        size += strlen(part);
    }
    cells[column] = (student_string){memcpy(malloc(size + !size), text, size), size};
    double values[1 + STUDENT_N_COLUMNS];
    int status = student_predict_text(workspace, cells, outputs);
    if (draw() % 400 == 0 && student_explain_text(workspace, cells, values, values + 1) != status) exit(8);
    free((void *)cells[column].data);
    return status ? status == STUDENT_TEXT_NOT_UTF8 || workspace->refused_column == (int)column : !isnan(outputs[0]);
}

int main(void) {
    static const size_t sizes[] = {0, 1, 1, 1, 1, 1, 2, 7, 23, 25, 49, 257};
    static const int64_t odd_times[] = {INT64_MIN, INT64_MIN + 1, INT64_MAX, -1};
    student_workspace *workspace = malloc(sizeof *workspace);
    int n_answered = 0, n_refused = 0;
    student_init(workspace);
    for (int round = 0; round < 2000; round++) {
        if (!answers_text(workspace)) return 7;
    }
    for (; workspace->path >= STUDENT_PATH_PLAIN; workspace->path--) {
        for (int round = 0; round < 48; round++) {
            size_t n = sizes[round % 12];
            double *numbers = malloc(n * STUDENT_N_NUMBERS * sizeof *numbers);
            student_string *strings = malloc(n * STUDENT_N_STRINGS * sizeof *strings);
            int64_t *times = malloc(n * STUDENT_N_DATETIMES * sizeof *times);
            float *outputs = malloc(n * STUDENT_N_OUTPUTS * sizeof *outputs);
            for (size_t at = 0; at != n * STUDENT_N_NUMBERS; at++) numbers[at] = number();
            for (size_t at = 0; at != n * STUDENT_N_STRINGS; at++) strings[at] = string(n < 3);
            for (size_t at = 0; at != n * STUDENT_N_DATETIMES; at++)
                times[at] = draw() % 2 ? (int64_t)draw() : odd_times[draw() % 4];
            int status = student_predict_batch(workspace, n, numbers, strings, times, outputs);
            if (status && status != STUDENT_TEXT_NOT_UTF8) return 2;
            for (size_t at = 0; !status && at < n * STUDENT_N_OUTPUTS; at++) {
                if (isnan(outputs[at])) return 3;
            }
            n_answered += !status, n_refused += !!status;

            if (n) {
                student_string first = strings[0];
                strings[0] = (student_string){"", STUDENT_MAX_TEXT_BYTES + 1};
                if (student_predict(workspace, numbers, strings, times, outputs) != STUDENT_TEXT_TOO_LONG) return 4;
                if (student_predict(workspace, NULL, strings, times, outputs) != STUDENT_NULL_ARGUMENT) return 5;
                strings[0] = first;
            }
            for (size_t at = 0; at != n * STUDENT_N_STRINGS; at++) free((void *)strings[at].data);
            free(numbers), free(strings), free(times), free(outputs);
        }
    }
    memset(workspace, 0, sizeof *workspace);
    if (student_predict_batch(workspace, 0, NULL, NULL, NULL, NULL) != STUDENT_WORKSPACE_NOT_READY) return 6;
    free(workspace);
    printf("%d %d\n", n_answered, n_refused);
    return 0;
}
