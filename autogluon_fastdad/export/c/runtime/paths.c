/* The kernels, once for each set of instructions. In them, PATH(name) is that set's own version of a name. */

#define PATH(name) name##_plain
#define TARGET
#define VECTOR_BYTES 4
#include "kernels.c"

#if HAS_VECTORS
#define PATH(name) name##_vector128
#define TARGET
#define VECTOR_BYTES 16
#include "kernels.c"
#endif

#if HAS_X86_PATHS
#define PATH(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_BYTES 32
#include "kernels.c"

#define PATH(name) name##_avx512
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw")))
#define VECTOR_BYTES 64
#include "kernels.c"
#endif

static const kernel_set *kernels_of(int path) {
#if HAS_X86_PATHS
    if (path == STUDENT_PATH_AVX512) return &kernels_avx512;
    if (path == STUDENT_PATH_AVX2) return &kernels_avx2;
#endif
#if HAS_VECTORS
    if (path == STUDENT_PATH_VECTOR128) return &kernels_vector128;
#endif
    (void)path;
    return &kernels_plain;
}
