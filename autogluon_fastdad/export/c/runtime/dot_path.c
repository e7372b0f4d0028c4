/* The kernels once more, for CPUs that have a dot product of bytes. */

#if HAS_X86_PATHS || HAS_ARM_PATHS
#undef HAS_DOT_PRODUCT
#define HAS_DOT_PRODUCT 1
#define PATH(name) name##_dot
#if HAS_X86_PATHS
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vnni")))
#define VECTOR_BYTES 64
#elif defined(__clang__) || defined(__ARM_FEATURE_DOTPROD)
#define TARGET
#define VECTOR_BYTES 16
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#define VECTOR_BYTES 16
#endif
#include "kernels.c"
#endif
