/* A network's arithmetic. A wide layer's weights lie in panels of PANEL outputs, one input after another. A narrow
 * layer's lie one output after another. Sizes and strides are whole numbers of vectors, but for a layer's inputs. */

#define VECTOR PATH(floats)
#define LANES (VECTOR_BYTES / 4)
#define N_SUMS (PANEL / LANES > 8 ? PANEL / LANES : 8)
#define TILE_ROWS (VECTOR_BYTES == 64 || IS_NEON ? 8 : VECTOR_BYTES == 32 ? 6 : 4)
#define AT(pointer) (*(VECTOR *)(pointer))
#define READ(pointer) (*(const VECTOR *)(pointer))

#if VECTOR_BYTES == 4
typedef float VECTOR;
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#else
typedef float VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
#endif

#if VECTOR_BYTES == 64
#define SPREAD(value) _mm512_set1_ps(value)
#define MULTIPLY_ADD(a, b, c) _mm512_fmadd_ps(a, b, c)
#define LARGER(a, b) _mm512_max_ps(a, b)
#elif VECTOR_BYTES == 32
#define SPREAD(value) _mm256_set1_ps(value)
#define MULTIPLY_ADD(a, b, c) _mm256_fmadd_ps(a, b, c)
#define LARGER(a, b) _mm256_max_ps(a, b)
#elif IS_NEON
#define SPREAD(value) vdupq_n_f32(value)
#define MULTIPLY_ADD(a, b, c) vfmaq_f32(c, a, b)
#define LARGER(a, b) vmaxq_f32(a, b)
#else
#define SPREAD(value) ((value) - (VECTOR){0})
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

#if VECTOR_BYTES == 16 && !IS_NEON
typedef int32_t PATH(mask) __attribute__((vector_size(16)));
#define LARGER(a, b) (VECTOR)(((PATH(mask))(a) & ((a) > (b))) | ((PATH(mask))(b) & ~((a) > (b))))
#endif

TARGET INLINE void PATH(store)(float *y, VECTOR sum, int is_leaky) {
    VECTOR leaked = sum * LEAKY_SLOPE;
    if (is_leaky) sum = LARGER(sum, leaked);
    AT(y) = sum;
}

/* One row. It waits on the weights, so it reads them straight through, into many independent sums. Before a
 * rounded layer it adds in the order of a tile, since the last bit can decide which way a value is rounded. */
TARGET INLINE void PATH(panel_row)(const float *w, size_t n_in, const float *x, float *y, int is_leaky) {
    enum { PER_INPUT = PANEL / LANES, INPUTS_AT_ONCE = N_SUMS / PER_INPUT };
    VECTOR sums[N_SUMS];
    size_t k = 0;
    UNROLL for (int j = 0; j < N_SUMS; j++) sums[j] = j < PER_INPUT ? READ(y + j * LANES) : (VECTOR){0};
    for (; !USES_BYTE_PRODUCTS && k + INPUTS_AT_ONCE <= n_in; k += INPUTS_AT_ONCE, w += N_SUMS * LANES) {
        UNROLL for (int j = 0; j < N_SUMS; j++) {
            sums[j] = MULTIPLY_ADD(READ(w + j * LANES), SPREAD(x[k + (size_t)(j / PER_INPUT)]), sums[j]);
        }
    }
    for (; k < n_in; k++, w += PANEL) {
        UNROLL for (int j = 0; j < PER_INPUT; j++) sums[j] = MULTIPLY_ADD(READ(w + j * LANES), SPREAD(x[k]), sums[j]);
    }
    UNROLL for (int j = PER_INPUT; j < N_SUMS; j++) sums[j % PER_INPUT] += sums[j];
    UNROLL for (int j = 0; j < PER_INPUT; j++) PATH(store)(y + j * LANES, sums[j], is_leaky);
}

/* TILE_ROWS rows and two vectors of outputs, whose sums stay in registers. */
TARGET INLINE void PATH(tile)(const float *w, size_t n_in, const float *x, size_t x_stride, float *y, size_t y_stride,
                              int is_leaky) {
    VECTOR left[TILE_ROWS], right[TILE_ROWS];
    UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
        left[row] = READ(y + row * y_stride);
        right[row] = READ(y + row * y_stride + LANES);
    }
    for (size_t k = 0; k < n_in; k++, w += PANEL) {
        const VECTOR w_left = READ(w), w_right = READ(w + LANES);
        UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
            const VECTOR value = SPREAD(x[row * x_stride + k]);
            left[row] = MULTIPLY_ADD(w_left, value, left[row]);
            right[row] = MULTIPLY_ADD(w_right, value, right[row]);
        }
    }
    UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
        PATH(store)(y + row * y_stride, left[row], is_leaky);
        PATH(store)(y + row * y_stride + LANES, right[row], is_leaky);
    }
}

TARGET INLINE float PATH(dot)(const float *w, const float *x, size_t size) {
    VECTOR sums = {0};
    float lanes[LANES];
    size_t k = 0;
    for (; k + LANES <= size; k += LANES) sums = MULTIPLY_ADD(READ(w + k), READ(x + k), sums);
    AT(lanes) = sums;
    UNROLL for (int half = LANES / 2; half; half /= 2) {
        UNROLL for (int j = 0; j < LANES / 2; j++) lanes[j] += j < half ? lanes[j + half] : 0;
    }
    for (; k < size; k++) lanes[0] += w[k] * x[k];
    return lanes[0];
}

/* y += x * weights */
TARGET static void PATH(dense)(const dense_layer *layer, size_t n, const float *x, size_t x_stride, float *y,
                               size_t y_stride, int is_leaky) {
    const size_t n_in = layer->n_in, n_tiled = LANES == 1 ? 0 : n - n % TILE_ROWS;
    const float *w = weights + layer->weight_at;
    if (layer->n_out <= MAX_NARROW) {
        for (size_t row = 0; row < n; row++, x += x_stride, y += y_stride) {
            for (size_t k = 0; k < layer->n_out; k++) {
                float sum = y[k] + PATH(dot)(w + k * n_in, x, n_in);
                y[k] = is_leaky && sum < 0 ? sum * LEAKY_SLOPE : sum;
            }
        }
        return;
    }
    for (size_t first = 0; first < layer->n_out; first += PANEL, w += n_in * PANEL, y += PANEL) {
        for (size_t part = 0; part < PANEL; part += 2 * LANES) {
            for (size_t row = 0; row != n_tiled; row += TILE_ROWS) {
                PATH(tile)(w + part, n_in, x + row * x_stride, x_stride, y + row * y_stride + part, y_stride, is_leaky);
            }
        }
        for (size_t row = n_tiled; row < n; row++)
            PATH(panel_row)(w, n_in, x + row * x_stride, y + row * y_stride, is_leaky);
    }
}

/* The same for a wide first layer, where each row differs little from the one before it. `sums` has room for a row. */
TARGET static void PATH(dense_by_changes)(const dense_layer *layer, size_t n, const float *x, float *y, float *sums) {
    const size_t n_in = layer->n_in, size = (layer->n_out + PANEL - 1) / PANEL * PANEL;
    const float *w = weights + layer->weight_at;
    memset(sums, 0, size * sizeof *sums);
    for (size_t row = 0; row < n; row++, x += FIELDS_STRIDE, y += HIDDEN_STRIDE) {
        for (size_t start = 0; start < n_in; start += COMPARED_INPUTS) {
            float changes[COMPARED_INPUTS] = {0};
            const size_t n_here = n_in - start < COMPARED_INPUTS ? n_in - start : COMPARED_INPUTS;
            if (row && !memcmp(x + start, x + start - FIELDS_STRIDE, sizeof changes)) continue;
            for (size_t k = 0; k < n_here; k++) changes[k] = x[start + k] - (row ? (x - FIELDS_STRIDE)[start + k] : 0);
            for (size_t first = 0; first < size; first += PANEL) {
                PATH(panel_row)(w + first * n_in + start * PANEL, n_here, changes, sums + first, 0);
            }
        }
        for (size_t k = 0; k < size; k += LANES) PATH(store)(y + k, READ(y + k) + READ(sums + k), 1);
    }
}

#if USES_BYTE_PRODUCTS
#include "byte_kernels.c"
#define DENSE_IN_BYTES PATH(dense_in_bytes)
#else
#define DENSE_IN_BYTES NULL
#endif

TARGET static void PATH(gate)(const gate_layer *gate, size_t n, const float *x, float *y) {
    const float *w = weights + gate->weight_at, *bias = weights + gate->bias_at;
    for (size_t row = 0; row < n; row++, x += FIELDS_STRIDE, y += FIELDS_STRIDE) {
        for (size_t k = 0; k < gate->size; k += LANES) {
            PATH(store)(y + k, MULTIPLY_ADD(READ(x + k), READ(w + k), READ(bias + k)), 1);
        }
    }
}

TARGET static void PATH(add)(const float *x, size_t size, float *y) {
    for (size_t k = 0; k < size; k += LANES) AT(y + k) += READ(x + k);
}

/* Each value's count of the knots at or below it. */
TARGET static void PATH(count_knots)(const float *knots, size_t n_knots, const float *values, int32_t *counts) {
#if VECTOR_BYTES == 4
    for (size_t row = 0; row < BLOCK_ROWS; row++) counts[row] = 0;
    for (size_t knot = 0; knot < n_knots; knot++) {
        for (size_t row = 0; row < BLOCK_ROWS; row++) counts[row] += values[row] >= knots[knot];
    }
#else
    typedef int32_t words __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
    words found[BLOCK_ROWS / LANES] = {{0}};
    for (size_t knot = 0; knot < n_knots; knot++) {
        UNROLL for (int v = 0; v < BLOCK_ROWS / LANES; v++) found[v] -= READ(values + v * LANES) >= knots[knot];
    }
    UNROLL for (int v = 0; v < BLOCK_ROWS / LANES; v++) ((words *)counts)[v] = found[v];
#endif
}

/* In place, and exact to float32. Under SMALLEST_ASINH a value is its own asinh. */
TARGET static void PATH(asinh)(double *values, size_t size) {
#if VECTOR_BYTES < 32 && !IS_NEON
    for (size_t at = 0; at < size; at++) {
        double x = fabs(values[at]);
        if (x > SMALLEST_ASINH) values[at] = copysign(log(x + sqrt(x * x + 1)), values[at]);
    }
#else
    typedef double doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
    typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
    const uint64_t sign_bit = UINT64_C(1) << 63, root_of_half = 0x3fe6a09e667f3bcd, two_to_52 = 0x4330000000000000;
    for (doubles *at = (doubles *)values; (double *)at < values + size; at++) {
        const bits sign = (bits)*at & sign_bit;
        const doubles x = (doubles)((bits)*at ^ sign);
#if VECTOR_BYTES == 64
        const bits y = (bits)(x + (doubles)_mm512_sqrt_pd(x * x + 1));
#elif IS_NEON
        const bits y = (bits)(x + (doubles)vsqrtq_f64(x * x + 1));
#else
        const bits y = (bits)(x + (doubles)_mm256_sqrt_pd(x * x + 1));
#endif
        /* y is 2 ** exponent * m, with m near 1, and log(m) is 2 * (s + s ** 3 / 3 + s ** 5 / 5 + ...). */
        const bits exponent = (y - root_of_half) >> 52;
        const doubles m = (doubles)(y - (exponent << 52)), s = (m - 1) / (m + 1);
        doubles series = {0};
        UNROLL for (int power = 15; power > 0; power -= 2) series = series * (s * s) + 2.0 / power;
        const doubles found = ((doubles)(exponent | two_to_52) - 0x1p52) * 0.6931471805599453 + s * series;
        const bits is_large = (bits)(x > SMALLEST_ASINH);
        *at = (doubles)(((bits)found & is_large) | ((bits)x & ~is_large) | sign);
    }
#endif
}

static const kernel_set PATH(kernels) = {PATH(dense), PATH(dense_by_changes), DENSE_IN_BYTES, PATH(gate),
                                         PATH(add),   PATH(count_knots),      PATH(asinh)};

#undef DENSE_IN_BYTES
#undef VECTOR
#undef LANES
#undef N_SUMS
#undef TILE_ROWS
#undef AT
#undef READ
#undef SPREAD
#undef MULTIPLY_ADD
#undef LARGER
#undef PATH
#undef TARGET
#undef VECTOR_BYTES
