/* A model that autogluon-fastdad exported. student.json describes its columns and its outputs. */

#ifndef STUDENT_MODEL_H
#define STUDENT_MODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "sizes.c"

/* A missing time. A missing number is NaN, and a missing string has a null `data`. */
#define STUDENT_NOT_A_TIME INT64_MIN

/* What the functions return, if not 0. */
enum { STUDENT_NULL_ARGUMENT = 1, STUDENT_WORKSPACE_NOT_READY, STUDENT_TEXT_TOO_LONG, STUDENT_TEXT_NOT_UTF8 };

/* Sets of instructions, from the slowest to the fastest. */
enum { STUDENT_PATH_PLAIN = 1, STUDENT_PATH_VECTOR128, STUDENT_PATH_AVX2, STUDENT_PATH_AVX512 };

/* UTF-8, with no need for a closing zero. */
typedef struct {
    const char *data;
    size_t size;
} student_string;

/* Scratch memory for one thread. It can be too large for a stack, so make it static or allocate it. */
typedef struct {
    uint32_t ready;
    int path; /* student_init chooses the fastest that the CPU has. You may lower it. */
    double doubles[STUDENT_WORKSPACE_DOUBLES];
    uint32_t integers[STUDENT_WORKSPACE_INTEGERS];
    float floats[STUDENT_WORKSPACE_FLOATS];
    unsigned char bytes[STUDENT_WORKSPACE_BYTES];
} student_workspace;

/* The names of the numbers, then the strings, then the datetimes; and the names of the outputs. A null ends each. */
extern const char *const student_column_names[];
extern const char *const student_output_names[];

/* Call this once for each workspace. */
void student_init(student_workspace *workspace);

/* One row. An input that has no columns may be null. `outputs` gets STUDENT_N_OUTPUTS floats: the probability of each
 * class, or the value, or each quantile. */
int student_predict(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, float *outputs);

/* Many rows. Each array holds one whole row after another. */
int student_predict_batch(student_workspace *workspace, size_t n_rows, const double *numbers,
                          const student_string *strings, const int64_t *datetimes, float *outputs);

/* The position of the predicted class among one row's outputs, under the decision threshold. Without classes, -1. */
int student_class_index(const float *outputs);

const char *student_error_message(int status);

#ifdef __cplusplus
}
#endif

#endif
