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
enum {
    STUDENT_NULL_ARGUMENT = 1,
    STUDENT_WORKSPACE_NOT_READY,
    STUDENT_TEXT_TOO_LONG,
    STUDENT_TEXT_NOT_UTF8,
    STUDENT_NOT_A_NUMBER,
    STUDENT_NOT_A_DATE,
    STUDENT_AMBIGUOUS_DATE,
    STUDENT_TIME_OUT_OF_RANGE,
    STUDENT_UNEXPECTED_ZONE,
    STUDENT_NOT_A_LOCAL_TIME,
    STUDENT_NO_INTERVALS,
    STUDENT_COVERAGE_OUT_OF_RANGE
};

/* The bits of a column's notes: a level that training did not have, a gap where training had none, and a value far
 * outside training's range. */
enum { STUDENT_NOTE_UNSEEN = 1, STUDENT_NOTE_FILLED = 2, STUDENT_NOTE_FAR = 4 };

/* Sets of instructions, from the slowest to the fastest: on any CPU, and then on x86-64 or on 64-bit ARM. */
enum { STUDENT_PATH_PLAIN = 1, STUDENT_PATH_VECTOR128 };
enum { STUDENT_PATH_AVX2 = 3, STUDENT_PATH_AVX512, STUDENT_PATH_VNNI };
enum { STUDENT_PATH_NEON = 3, STUDENT_PATH_NEON_DOT };

/* UTF-8, with no need for a closing zero. */
typedef struct {
    const char *data;
    size_t size;
} student_string;

/* Scratch memory for one thread. It can be too large for a stack, so make it static or allocate it. */
typedef struct {
    uint32_t ready;                                      /* student_init sets it */
    int path;                                            /* student_init chooses the CPU's fastest. You may lower it. */
    int refused_column;                                  /* the position of the cell of text that was refused, or -1 */
    int has_new_notes;                                   /* set whenever a bit of `notes` is, until you clear it */
    double coverage;                                     /* of the named output "interval". It starts as 0.9. */
    unsigned char notes[STUDENT_N_COLUMNS];              /* bits of STUDENT_NOTE_..., set until you clear them */
    double row_numbers[STUDENT_N_NUMBERS + 1];           /* the packed numbers of a row that came as text */
    int64_t row_datetimes[STUDENT_N_DATETIMES + 1];      /* and its packed times */
    double own_features[STUDENT_N_FEATURES];             /* of the row that is explained */
    double walked_features[STUDENT_N_FEATURES];          /* of a row between that one and the background */
    double summed_features[STUDENT_N_FEATURES];          /* as a network's first layer has that row so far */
    student_string walked_strings[STUDENT_N_STRINGS + 1]; /* and that row's text */
    double doubles[STUDENT_WORKSPACE_DOUBLES];           /* a block's numbers, and then spare memory */
    uint32_t integers[STUDENT_WORKSPACE_INTEGERS];       /* a block's codes, and then spare memory */
    float floats[STUDENT_WORKSPACE_FLOATS];              /* a block's raw outputs, and then spare memory */
    unsigned char bytes[STUDENT_WORKSPACE_BYTES];        /* spare memory */
} student_workspace;

/* The names of the numbers, then the strings, then the datetimes; and the names of the outputs. A null ends each. */
extern const char *const student_column_names[];
extern const char *const student_output_names[];

/* Call this once for each workspace. */
void student_init(student_workspace *workspace);

/* One row, as STUDENT_N_COLUMNS cells of text in the order of student_column_names. */
int student_predict_text(student_workspace *workspace, const student_string *cells, float *outputs);

/* Packs one cell of a number into `number`, or of a datetime into `ticks`. Strings need no packing. */
int student_read_cell(int column, student_string cell, double *number, int64_t *ticks);

/* One packed row. An input that has no columns may be null. `outputs` gets STUDENT_N_OUTPUTS floats: the probability of each
 * class, or the value, or each quantile. */
int student_predict(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, float *outputs);

/* Many rows. Each array holds one whole row after another. */
int student_predict_batch(student_workspace *workspace, size_t n_rows, const double *numbers,
                          const student_string *strings, const int64_t *datetimes, float *outputs);

/* Shapley values: one for each column, in the order of student_column_names. With `base` they sum to the value, or to
 * the quantile nearest the median, or to the log-odds of the second of two classes or the likeliest of more. */
int student_explain_text(student_workspace *workspace, const student_string *cells, double *base, double *values);
int student_explain(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, double *base, double *values);

/* For regression, the low and the high bound of the interval that has this coverage, from 0.5 to 0.99. */
int student_predict_interval_text(student_workspace *workspace, const student_string *cells, double coverage, double *bounds);
int student_predict_interval(student_workspace *workspace, const double *numbers, const student_string *strings,
                             const int64_t *datetimes, double coverage, double *bounds);

/* For each column, 1 if its value is far outside training's range or is an unseen level, and otherwise 0. */
int student_unusual_text(student_workspace *workspace, const student_string *cells, unsigned char *flags);
int student_unusual(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, unsigned char *flags);

/* Any of the named outputs, in one pass. `into` has STUDENT_N_NAMED_OUTPUTS pointers, at the positions STUDENT_OUTPUT_...
 * Each is null, or has room for every row. student.json gives each output's type and width, under "named_outputs". */
int student_answer_text(student_workspace *workspace, const student_string *cells, void *const *into);
int student_answer(student_workspace *workspace, size_t n_rows, const double *numbers, const student_string *strings,
                   const int64_t *datetimes, void *const *into);

/* The position of the predicted class among one row's outputs, under the decision threshold. Without classes, -1. */
int student_class_index(const float *outputs);

const char *student_error_message(int status);

#ifdef __cplusplus
}
#endif

#endif
