/* The kernels, once for each set of instructions. In them, PATH(name) is that set's own version of a name.
 * USES_NEON says whether this kind of model gains from that set. */

#define IS_NEON 0
#define HAS_DOT_PRODUCT 0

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

#if HAS_ARM_PATHS && USES_NEON
#undef IS_NEON
#define IS_NEON 1
#define PATH(name) name##_neon
#define TARGET
#define VECTOR_BYTES 16
#include "kernels.c"
#endif

#include "dot_path.c"

static const kernel_set *kernels_of(int path) {
#if HAS_DOT_PRODUCT
    if (path == BEST_COMPILED_PATH) return &kernels_dot;
#endif
#if HAS_X86_PATHS
    if (path >= STUDENT_PATH_AVX512) return &kernels_avx512;
    if (path == STUDENT_PATH_AVX2) return &kernels_avx2;
#endif
#if IS_NEON
    if (path >= STUDENT_PATH_NEON) return &kernels_neon;
#endif
#if HAS_VECTORS
    if (path >= STUDENT_PATH_VECTOR128) return &kernels_vector128;
#endif
    (void)path;
    return &kernels_plain;
}
