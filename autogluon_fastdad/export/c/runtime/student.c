/* A model that autogluon-fastdad exported: its data, and then fixed code. It is C99, and needs only libm.
 *
 * Rows are taken in blocks. A block's packed inputs become features, then raw outputs, then named outputs. */

#include "student.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Missing values are NaN, so compile this without -ffast-math."
#endif

#include "platform.c"
#include "types.c"
#include "data.c"
#include "lookup.c"
#include "cells.c"
#include "levels.c"
#include "text.c"
#include "features.c"
#include "model.c"
#include "derived.c"
#include "answers.c"
#include "intervals.c"

#define READY 0x52454459u

void student_init(student_workspace *workspace) {
    if (workspace) {
        memset(workspace, 0, sizeof *workspace);
        workspace->ready = READY;
        workspace->refused_column = -1;
        workspace->coverage = USUAL_COVERAGE;
        workspace->path = fastest_path();
    }
}

static int is_ready(const student_workspace *workspace) {
    return workspace->ready == READY && workspace->path >= STUDENT_PATH_PLAIN && workspace->path <= BEST_COMPILED_PATH;
}

static row_block block_of(student_workspace *workspace) {
    scratch space = scratch_of(workspace);
    row_block block = {space.doubles, space.integers, space.floats, space};
    block.spare.doubles += N_NUMBER_FEATURES * BLOCK_ROWS;
    block.spare.integers += N_CODE_FEATURES * BLOCK_ROWS;
    block.spare.floats += RAW_STRIDE * BLOCK_ROWS;
    return block;
}

#include "explain.c"
#include "outputs.c"

static packed_rows row_by_row(const double *numbers, const student_string *strings, const int64_t *datetimes) {
    packed_rows rows = {.numbers = numbers, .strings = strings, .datetimes = datetimes, .column_step = 1,
                        .row_step = {STUDENT_N_NUMBERS, STUDENT_N_STRINGS, STUDENT_N_DATETIMES}};
    return rows;
}

static int lacks_input(const packed_rows *rows) {
    return (!rows->numbers && rows->row_step[NUMBERS]) || (!rows->strings && rows->row_step[STRINGS]) ||
           (!rows->datetimes && rows->row_step[DATETIMES]);
}

int student_answer(student_workspace *workspace, size_t n_rows, const double *numbers, const student_string *strings,
                   const int64_t *datetimes, void *const *into) {
    const packed_rows rows = row_by_row(numbers, strings, datetimes);
    if (!workspace || !into || (n_rows && lacks_input(&rows))) return STUDENT_NULL_ARGUMENT;
    return answer(workspace, rows, n_rows, into);
}

int student_predict_batch(student_workspace *workspace, size_t n_rows, const double *numbers,
                          const student_string *strings, const int64_t *datetimes, float *outputs) {
    void *into[STUDENT_N_NAMED_OUTPUTS] = {NULL};
    if (n_rows && !outputs) return STUDENT_NULL_ARGUMENT;
    into[STUDENT_OUTPUT_VALUES] = outputs;
    return student_answer(workspace, n_rows, numbers, strings, datetimes, into);
}

int student_predict(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, float *outputs) {
    return student_predict_batch(workspace, 1, numbers, strings, datetimes, outputs);
}

int student_explain(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, double *base, double *values) {
    const packed_rows row = row_by_row(numbers, strings, datetimes);
    if (!workspace || lacks_input(&row) || !base || !values) return STUDENT_NULL_ARGUMENT;
    return explain(workspace, row, base, values);
}

int student_predict_interval(student_workspace *workspace, const double *numbers, const student_string *strings,
                             const int64_t *datetimes, double coverage, double *bounds) {
    void *into[STUDENT_N_NAMED_OUTPUTS] = {NULL};
    if (!workspace || !bounds) return STUDENT_NULL_ARGUMENT;
    into[STUDENT_OUTPUT_INTERVAL] = bounds, workspace->coverage = coverage;
    return student_answer(workspace, 1, numbers, strings, datetimes, into);
}

int student_unusual(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, unsigned char *flags) {
    void *into[STUDENT_N_NAMED_OUTPUTS] = {NULL};
    into[STUDENT_OUTPUT_UNUSUAL] = flags;
    return flags ? student_answer(workspace, 1, numbers, strings, datetimes, into) : STUDENT_NULL_ARGUMENT;
}

static int pack_text(student_workspace *workspace, const student_string *cells) {
    if (!workspace || !cells) return STUDENT_NULL_ARGUMENT;
    for (int column = 0; column < STUDENT_N_COLUMNS; column++) {
        int is_number = column < STUDENT_N_NUMBERS, is_time = column >= FIRST_DATETIME;
        int status = student_read_cell(column, cells[column], workspace->row_numbers + (is_number ? column : 0),
                                       workspace->row_datetimes + (is_time ? column - FIRST_DATETIME : 0));
        if (cells[column].data && cells[column].size > STUDENT_MAX_TEXT_BYTES) status = STUDENT_TEXT_TOO_LONG;
        if (status) return workspace->refused_column = column, status;
    }
    workspace->refused_column = -1;
    return 0;
}

int student_answer_text(student_workspace *workspace, const student_string *cells, void *const *into) {
    int status = pack_text(workspace, cells);
    if (status) return status;
    return student_answer(workspace, 1, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, into);
}

int student_predict_text(student_workspace *workspace, const student_string *cells, float *outputs) {
    int status = pack_text(workspace, cells);
    if (status) return status;
    return student_predict(workspace, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, outputs);
}

int student_explain_text(student_workspace *workspace, const student_string *cells, double *base, double *values) {
    int status = pack_text(workspace, cells);
    if (status) return status;
    return student_explain(workspace, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, base, values);
}

int student_predict_interval_text(student_workspace *workspace, const student_string *cells, double coverage, double *bounds) {
    int status = pack_text(workspace, cells);
    if (status) return status;
    return student_predict_interval(workspace, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, coverage, bounds);
}

int student_unusual_text(student_workspace *workspace, const student_string *cells, unsigned char *flags) {
    int status = pack_text(workspace, cells);
    if (status) return status;
    return student_unusual(workspace, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, flags);
}

const char *student_error_message(int status) {
    switch (status) {
    case 0: return "No error";
    case STUDENT_NULL_ARGUMENT: return "An argument that the model needs is null";
    case STUDENT_WORKSPACE_NOT_READY: return "The workspace has not been through student_init";
    case STUDENT_TEXT_TOO_LONG: return "text may have at most 1,048,576 bytes";
    case STUDENT_TEXT_NOT_UTF8: return "Free text is not valid UTF-8";
    case STUDENT_NOT_A_NUMBER: return "it is not a number";
    case STUDENT_NOT_A_DATE: return "it is not a date in a spelling that every machine reads alike. Write it in ISO 8601";
    case STUDENT_AMBIGUOUS_DATE: return "its day, month or century could be another. Write it in ISO 8601";
    case STUDENT_TIME_OUT_OF_RANGE: return "it is outside the range of the column's timestamps";
    case STUDENT_UNEXPECTED_ZONE: return "it has a time zone, and training had none";
    case STUDENT_NOT_A_LOCAL_TIME:
        return "the zone's clocks skip or repeat that time, or it is outside 1900 to 2100. Give its offset";
    case STUDENT_NO_INTERVALS: return why_no_intervals[0];
    case STUDENT_COVERAGE_OUT_OF_RANGE: return "coverage must be from 0.5 to 0.99";
    default: return "Unknown error";
    }
}
