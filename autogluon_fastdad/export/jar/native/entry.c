/* What the Java calls. Java owns all the memory, as direct buffers, and hands over their addresses. */

#include <jni.h>

#include "student.c"

#include "class_name.c"

#define ADDRESS(type, value) ((type *)(uintptr_t)(value))

enum { IS_MISSING = -1, IS_NUMBER = -2 };
typedef struct {
    double number; /* where `size` is IS_NUMBER */
    int32_t start; /* in the text, where it is not negative */
    int32_t size;  /* in bytes, or one of those two */
} java_cell;

typedef struct {
    student_workspace workspace;
    double numbers[BLOCK_ROWS * STUDENT_N_NUMBERS + 1];
    student_string strings[BLOCK_ROWS * STUDENT_N_STRINGS + 1];
    int64_t datetimes[BLOCK_ROWS * STUDENT_N_DATETIMES + 1];
    size_t refused_cell; /* among those of the latest call */
} call_memory;

static jint block_rows(JNIEnv *env, jclass class) { return BLOCK_ROWS; }

static jint memory_bytes(JNIEnv *env, jclass class) { return sizeof(call_memory); }

static jint most_output_bytes(JNIEnv *env, jclass class) { return MOST_OUTPUT_BYTES; }

static jlong address_of(JNIEnv *env, jclass class, jobject buffer) { return (jlong)(uintptr_t)(*env)->GetDirectBufferAddress(env, buffer); }

static void start(JNIEnv *env, jclass class, jlong memory) { student_init(&ADDRESS(call_memory, memory)->workspace); }

static int pack(call_memory *memory, const java_cell *cells, const char *text, size_t n_rows) {
    double *number = memory->numbers;
    student_string *string = memory->strings;
    int64_t *ticks = memory->datetimes;
    for (size_t row = 0; row < n_rows; row++) {
        for (int column = 0; column < STUDENT_N_COLUMNS; column++, cells++) {
            const student_string own = {cells->size < 0 ? NULL : text + cells->start, cells->size < 0 ? 0 : (size_t)cells->size};
            int status = 0;
            if (cells->size == IS_NUMBER) *number++ = cells->number;
            else if (column < STUDENT_N_NUMBERS) status = student_read_cell(column, own, number++, NULL);
            else if (column < FIRST_DATETIME) *string++ = own;
            else status = student_read_cell(column, own, NULL, ticks++);
            if (status) return memory->refused_cell = row * STUDENT_N_COLUMNS + (size_t)column, status;
        }
    }
    return 0;
}

/* Puts one named output of a block's rows into `answers`. Returns a status, or -1 if all went well but for new notes. */
static jint answer_rows(JNIEnv *env, jclass class, jlong address, jlong cells, jlong text, jint n_rows, jint output,
                        jdouble coverage, jlong answers) {
    call_memory *memory = ADDRESS(call_memory, address);
    student_workspace *workspace = &memory->workspace;
    void *into[STUDENT_N_NAMED_OUTPUTS] = {NULL};
    into[output] = ADDRESS(void, answers), workspace->coverage = coverage, memory->refused_cell = (size_t)-1;
    int status = pack(memory, ADDRESS(java_cell, cells), ADDRESS(char, text), (size_t)n_rows);
    if (!status) status = student_answer(workspace, (size_t)n_rows, memory->numbers, memory->strings, memory->datetimes, into);
    if (status || !workspace->has_new_notes) return status;
    return workspace->has_new_notes = 0, -1;
}

static jint refused_cell(JNIEnv *env, jclass class, jlong memory) { return (jint)ADDRESS(call_memory, memory)->refused_cell; }

static jint notes(JNIEnv *env, jclass class, jlong memory, jint column) { return ADDRESS(call_memory, memory)->workspace.notes[column]; }

static jstring message(JNIEnv *env, jclass class, jint status) { return (*env)->NewStringUTF(env, student_error_message(status)); }

/* The methods are bound to the class that loads this copy, so no other model's names can clash with them. */
JNIEXPORT jint JNI_OnLoad(JavaVM *machine, void *reserved) {
    static const JNINativeMethod methods[] = {
        {"blockRows", "()I", block_rows},
        {"memoryBytes", "()I", memory_bytes},
        {"mostOutputBytes", "()I", most_output_bytes},
        {"addressOf", "(Ljava/nio/ByteBuffer;)J", address_of},
        {"start", "(J)V", start},
        {"answerRows", "(JJJIIDJ)I", answer_rows},
        {"refusedCell", "(J)I", refused_cell},
        {"notes", "(JI)I", notes},
        {"message", "(I)Ljava/lang/String;", message},
    };
    JNIEnv *env;
    if ((*machine)->GetEnv(machine, (void **)&env, JNI_VERSION_1_8) != JNI_OK) return JNI_ERR;
    const jclass class = (*env)->FindClass(env, class_name[0]);
    if (!class || (*env)->RegisterNatives(env, class, methods, sizeof methods / sizeof *methods)) return JNI_ERR;
    return JNI_VERSION_1_8;
}
