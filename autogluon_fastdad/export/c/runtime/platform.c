/* What depends on the compiler and the CPU. Define STUDENT_PLAIN_ONLY to keep to standard C99. */

#if defined(STUDENT_PLAIN_ONLY) || !(defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8))
#define HAS_VECTORS 0
#define INLINE static inline
#define UNROLL
#define MODEL_DATA
#define KEEP_IN_REGISTER(value) (void)(value)
#else
#define HAS_VECTORS 1
#define INLINE static inline __attribute__((always_inline, unused))
#define MODEL_DATA __attribute__((aligned(64), unused))
/* Hides how a value was made, so that a compiler cannot turn arithmetic on it into a branch or into slow gathers. */
#define KEEP_IN_REGISTER(value) __asm__("" : "+r"(value))
#ifdef __clang__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif
#endif

/* One step of a binary search. Which way it goes cannot be predicted. */
INLINE size_t step_if(int condition, size_t step) {
    size_t mask = 0 - (size_t)condition;
    KEEP_IN_REGISTER(mask);
    return step & mask;
}

/* MinGW's gcc does not align the stack for wide vectors (GCC bug 54412). */
#if HAS_VECTORS && defined(__x86_64__) && (defined(__clang__) || !defined(_WIN32))
#define HAS_X86_PATHS 1
#define HAS_ARM_PATHS 0
#define BEST_COMPILED_PATH STUDENT_PATH_VNNI
#include <cpuid.h>
#include <immintrin.h>

static int fastest_path(void) {
    const unsigned fma_xsave_avx = 1u << 12 | 1u << 27 | 1u << 28, avx2 = 1u << 5, avx512_f_bw = 1u << 16 | 1u << 30;
    unsigned a, b, c, d, saved_registers;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & fma_xsave_avx) != fma_xsave_avx) return STUDENT_PATH_VECTOR128;
    /* The operating system must also save the wider registers. */
    __asm__("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
    if ((saved_registers & 0x06) != 0x06 || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & avx2)) {
        return STUDENT_PATH_VECTOR128;
    }
    if ((b & avx512_f_bw) != avx512_f_bw || (saved_registers & 0xe0) != 0xe0) return STUDENT_PATH_AVX2;
    return c & 1u << 11 ? STUDENT_PATH_VNNI : STUDENT_PATH_AVX512;
}
#elif HAS_VECTORS && defined(__aarch64__) && defined(__ARM_NEON) && !defined(__AARCH64EB__)
#define HAS_X86_PATHS 0
#define HAS_ARM_PATHS 1
#define BEST_COMPILED_PATH STUDENT_PATH_NEON_DOT
#include <arm_neon.h>

#if defined(__ARM_FEATURE_DOTPROD)
static int fastest_path(void) { return STUDENT_PATH_NEON_DOT; }
#elif defined(__linux__)
#include <sys/auxv.h>
static int fastest_path(void) { return getauxval(AT_HWCAP) & 1ul << 20 ? STUDENT_PATH_NEON_DOT : STUDENT_PATH_NEON; }
#else
static int fastest_path(void) { return STUDENT_PATH_NEON; }
#endif
#else
#define HAS_X86_PATHS 0
#define HAS_ARM_PATHS 0
#define BEST_COMPILED_PATH (HAS_VECTORS ? STUDENT_PATH_VECTOR128 : STUDENT_PATH_PLAIN)

static int fastest_path(void) { return BEST_COMPILED_PATH; }
#endif

/* Whether the 128-bit path can shuffle bytes. On x86 that needs more than the baseline. */
#if HAS_ARM_PATHS || (HAS_VECTORS && defined(__wasm_simd128__))
#define HAS_NARROW_SHUFFLE 1
#else
#define HAS_NARROW_SHUFFLE 0
#endif
