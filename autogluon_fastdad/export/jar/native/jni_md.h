/* What jni.h needs to know of a machine. A JDK has this only for its own, and these hold on every target. */

#include <stdint.h>

#define JNIEXPORT __attribute__((visibility("default")))
#define JNIIMPORT
#define JNICALL

typedef int32_t jint;
typedef int64_t jlong;
typedef signed char jbyte;
