/* libFuzzer's entry point. The input is read as a cell of every column. */

#include <math.h>
#include <stdlib.h>

#include "student.c"

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    static student_workspace workspace;
    student_string cells[STUDENT_N_COLUMNS];
    float outputs[STUDENT_N_OUTPUTS];
    if (!workspace.ready) student_init(&workspace);
    for (int column = 0; column < STUDENT_N_COLUMNS; column++) {
        double number;
        int64_t ticks;
        cells[column] = (student_string){(const char *)data, size};
        if (student_read_cell(column, cells[column], &number, &ticks)) cells[column].data = NULL;
    }
    int status = student_predict_text(&workspace, cells, outputs);
    if (status ? status != STUDENT_TEXT_NOT_UTF8 : isnan(outputs[0])) abort();
    return 0;
}
