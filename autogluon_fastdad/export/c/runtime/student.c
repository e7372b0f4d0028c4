/* A model that autogluon-fastdad exported: its data, and then fixed code. It is C99, and needs only libm.
 *
 * Rows are taken in blocks. A block's packed inputs become features, then raw outputs, then answers. */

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
#include "answers.c"

#define READY 0x52454459u

void student_init(student_workspace *workspace) {
    if (workspace) {
        memset(workspace, 0, sizeof *workspace);
        workspace->ready = READY;
        workspace->refused_column = -1;
        workspace->path = fastest_path();
    }
}

static int run(student_workspace *workspace, packed_rows rows, size_t n_rows, float *outputs) {
    if (workspace->ready != READY || workspace->path < STUDENT_PATH_PLAIN || workspace->path > BEST_COMPILED_PATH) {
        return STUDENT_WORKSPACE_NOT_READY;
    }
    scratch free_space = scratch_of(workspace);
    rows.workspace = workspace;
    double *numbers = free_space.doubles;
    uint32_t *codes = free_space.integers;
    float *raw = free_space.floats;
    free_space.doubles += N_NUMBER_FEATURES * BLOCK_ROWS;
    free_space.integers += N_CODE_FEATURES * BLOCK_ROWS;
    free_space.floats += RAW_STRIDE * BLOCK_ROWS;

    for (rows.first = 0; rows.first < n_rows; rows.first += BLOCK_ROWS) {
        size_t n = n_rows - rows.first < BLOCK_ROWS ? n_rows - rows.first : BLOCK_ROWS;
        int status = make_features(&rows, n, numbers, codes, free_space);
        if (status) return status;
        run_model(workspace->path, n, numbers, codes, raw, free_space);
        for (size_t row = 0; row < n; row++) {
            make_answers(raw + row * RAW_STRIDE, outputs + (rows.first + row) * STUDENT_N_OUTPUTS, free_space.doubles);
        }
    }
    return 0;
}

int student_predict_batch(student_workspace *workspace, size_t n_rows, const double *numbers,
                          const student_string *strings, const int64_t *datetimes, float *outputs) {
    packed_rows rows = {.numbers = numbers, .strings = strings, .datetimes = datetimes, .column_step = 1,
                        .row_step = {STUDENT_N_NUMBERS, STUDENT_N_STRINGS, STUDENT_N_DATETIMES}};
    int lacks_input = (!numbers && rows.row_step[NUMBERS]) || (!strings && rows.row_step[STRINGS]) ||
                      (!datetimes && rows.row_step[DATETIMES]);
    if (!workspace || (n_rows && (lacks_input || !outputs))) return STUDENT_NULL_ARGUMENT;
    return run(workspace, rows, n_rows, outputs);
}

int student_predict(student_workspace *workspace, const double *numbers, const student_string *strings,
                    const int64_t *datetimes, float *outputs) {
    return student_predict_batch(workspace, 1, numbers, strings, datetimes, outputs);
}

int student_predict_text(student_workspace *workspace, const student_string *cells, float *outputs) {
    if (!workspace || !cells) return STUDENT_NULL_ARGUMENT;
    for (int column = 0; column < STUDENT_N_COLUMNS; column++) {
        int is_number = column < STUDENT_N_NUMBERS, is_time = column >= FIRST_DATETIME;
        int status = student_read_cell(column, cells[column], workspace->row_numbers + (is_number ? column : 0),
                                       workspace->row_datetimes + (is_time ? column - FIRST_DATETIME : 0));
        if (cells[column].data && cells[column].size > STUDENT_MAX_TEXT_BYTES) status = STUDENT_TEXT_TOO_LONG;
        if (status) return workspace->refused_column = column, status;
    }
    workspace->refused_column = -1;
    return student_predict(workspace, workspace->row_numbers, cells + STUDENT_N_NUMBERS, workspace->row_datetimes, outputs);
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
    default: return "Unknown error";
    }
}
