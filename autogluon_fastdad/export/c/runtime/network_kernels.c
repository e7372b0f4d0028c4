/* A network's arithmetic. A wide layer's weights lie in panels of PANEL outputs, one input after another. A narrow
 * layer's lie one output after another. Where a bfloat16 holds every weight of a wide layer, an input's PANEL weights
 * are HALF_PANEL words, and word j has those of the outputs j and j + HALF_PANEL.
 *
 * Sizes and strides are whole numbers of vectors, but for a layer's inputs. */

#define VECTOR PATH(floats)
#define LANES (VECTOR_BYTES / 4)
#define PER_PANEL (PANEL / LANES)
#define PANELS_AT_ONCE (VECTOR_BYTES == 64 ? 4 : VECTOR_BYTES == 32 || IS_NEON ? 2 : 1)
#define BUSY_SUMS 8 /* so many independent sums keep a CPU's multipliers busy */
#define TILE_ROWS (VECTOR_BYTES == 64 || IS_NEON ? 8 : VECTOR_BYTES == 32 ? 6 : 4)
#define AT(pointer) (*(VECTOR *)(pointer))
#define READ(pointer) (*(const VECTOR *)(pointer))

#if VECTOR_BYTES == 4
typedef float VECTOR;
typedef uint32_t PATH(bits);
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#else
typedef float VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef uint32_t PATH(bits) __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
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

/* The weights of input k for the outputs from `part` on, and for those HALF_PANEL further. */
TARGET INLINE void PATH(read_weights)(const dense_layer *layer, int is_half, size_t panel, size_t k, size_t part,
                                      VECTOR pair[2]) {
    const size_t row = panel * layer->n_in + k;
    if (is_half) {
        const PATH(bits) both = *(const PATH(bits) *)(half_weights + layer->weight_at + row * HALF_PANEL + part);
        const PATH(bits) low = both << 16, high = both & 0xffff0000u;
        memcpy(pair, &low, sizeof low), memcpy(pair + 1, &high, sizeof high);
    } else {
        const float *w = weights + layer->weight_at + row * PANEL + part;
        pair[0] = READ(w), pair[1] = READ(w + HALF_PANEL);
    }
}

/* sums (n_panels * PANEL) += value * W[k, those outputs] */
TARGET INLINE void PATH(add_input)(const dense_layer *layer, int is_half, size_t first, size_t n_panels, size_t k,
                                   float value, VECTOR *sums) {
    UNROLL for (size_t at = 0; at < n_panels * PER_PANEL / 2; at++) {
        const size_t panel = at / (PER_PANEL / 2), part = at % (PER_PANEL / 2);
        VECTOR pair[2], *own = sums + panel * PER_PANEL + part;
        PATH(read_weights)(layer, is_half, first + panel, k, part * LANES, pair);
        own[0] = MULTIPLY_ADD(pair[0], SPREAD(value), own[0]);
        own[PER_PANEL / 2] = MULTIPLY_ADD(pair[1], SPREAD(value), own[PER_PANEL / 2]);
    }
}

/* y (n_panels * PANEL) += x (n_in) @ W[from : from + n_in, those outputs]. Few outputs are summed in several turns, but
 * not before a rounded layer: the last bit can decide which way a value is rounded, so the order must be a tile's. */
TARGET INLINE void PATH(panels_of_a_row)(const dense_layer *layer, int is_half, size_t first, size_t n_panels,
                                         size_t from, size_t n_in, const float *x, float *y, int is_leaky) {
    const size_t size = n_panels * PER_PANEL, n_turns = USES_BYTE_PRODUCTS ? 1 : (BUSY_SUMS + size - 1) / size;
    VECTOR sums[PANELS_AT_ONCE * PER_PANEL + BUSY_SUMS];
    size_t k = 0;
    UNROLL for (size_t j = 0; j < n_turns * size; j++) sums[j] = j < size ? READ(y + j * LANES) : (VECTOR){0};
    for (; k + n_turns <= n_in; k += n_turns) {
        UNROLL for (size_t turn = 0; turn < n_turns; turn++)
            PATH(add_input)(layer, is_half, first, n_panels, from + k + turn, x[k + turn], sums + turn * size);
    }
    for (; n_turns > 1 && k < n_in; k++) PATH(add_input)(layer, is_half, first, n_panels, from + k, x[k], sums);
    UNROLL for (size_t j = size; j < n_turns * size; j++) sums[j % size] += sums[j];
    UNROLL for (size_t j = 0; j < size; j++) PATH(store)(y + j * LANES, sums[j], is_leaky);
}

TARGET INLINE void PATH(wide_row)(const dense_layer *layer, int is_half, size_t from, size_t n_in, const float *x,
                                  float *y, int is_leaky) {
    const size_t n_panels = (layer->n_out + PANEL - 1) / PANEL;
    for (size_t first = 0, n; first < n_panels; first += n, y += n * PANEL) {
        const size_t left = n_panels - first;
        n = PANELS_AT_ONCE == 4 && (left == 5 || left == 6) ? 3 : left < PANELS_AT_ONCE ? left : PANELS_AT_ONCE;
        /* Each count is compiled apart, so that its sums stay in registers. */
        if (PANELS_AT_ONCE == 4 && n == 4) PATH(panels_of_a_row)(layer, is_half, first, PANELS_AT_ONCE, from, n_in, x, y, is_leaky);
        else if (PANELS_AT_ONCE == 4 && n == 3) PATH(panels_of_a_row)(layer, is_half, first, 3, from, n_in, x, y, is_leaky);
        else if (PANELS_AT_ONCE > 1 && n == 2) PATH(panels_of_a_row)(layer, is_half, first, 2, from, n_in, x, y, is_leaky);
        else PATH(panels_of_a_row)(layer, is_half, first, 1, from, n_in, x, y, is_leaky);
    }
}

/* TILE_ROWS rows and two vectors of outputs, whose sums stay in registers. */
TARGET INLINE void PATH(tile)(const dense_layer *layer, int is_half, size_t panel, size_t part, const float *x,
                              size_t x_stride, float *y, size_t y_stride, int is_leaky) {
    VECTOR left[TILE_ROWS], right[TILE_ROWS], pair[2];
    UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
        left[row] = READ(y + row * y_stride);
        right[row] = READ(y + row * y_stride + HALF_PANEL);
    }
    for (size_t k = 0; k < layer->n_in; k++) {
        PATH(read_weights)(layer, is_half, panel, k, part, pair);
        UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
            const VECTOR value = SPREAD(x[row * x_stride + k]);
            left[row] = MULTIPLY_ADD(pair[0], value, left[row]);
            right[row] = MULTIPLY_ADD(pair[1], value, right[row]);
        }
    }
    UNROLL for (size_t row = 0; row < TILE_ROWS; row++) {
        PATH(store)(y + row * y_stride, left[row], is_leaky);
        PATH(store)(y + row * y_stride + HALF_PANEL, right[row], is_leaky);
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

/* y (n_out) += x (n_in) @ W[from : from + n_in] */
TARGET static void PATH(dense_row)(const dense_layer *layer, size_t from, size_t n_in, const float *x, float *y,
                                   int is_leaky) {
    const dense_layer own = *layer; /* a copy, which no store to y can change */
    if (own.n_out <= MAX_NARROW) {
        for (size_t k = 0; k < own.n_out; k++) {
            const float sum = y[k] + PATH(dot)(weights + own.weight_at + k * own.n_in + from, x, n_in);
            y[k] = is_leaky && sum < 0 ? sum * LEAKY_SLOPE : sum;
        }
    } else if (IS_HALF(own)) {
        PATH(wide_row)(&own, 1, from, n_in, x, y, is_leaky);
    } else {
        PATH(wide_row)(&own, 0, from, n_in, x, y, is_leaky);
    }
}

/* y (n, n_out) += x (n, n_in) @ W (n_in, n_out) */
TARGET static void PATH(dense)(const dense_layer *layer, size_t n, const float *x, size_t x_stride, float *y,
                               size_t y_stride, int is_leaky) {
    const dense_layer own = *layer;
    const size_t n_tiled = LANES == 1 || own.n_out <= MAX_NARROW ? 0 : n - n % TILE_ROWS;
    for (size_t panel = 0; n_tiled && panel * PANEL < own.n_out; panel++) {
        for (size_t part = 0; part < HALF_PANEL; part += LANES) {
            for (size_t row = 0; row != n_tiled; row += TILE_ROWS) {
                float *out = y + row * y_stride + panel * PANEL + part;
                if (IS_HALF(own)) PATH(tile)(&own, 1, panel, part, x + row * x_stride, x_stride, out, y_stride, is_leaky);
                else PATH(tile)(&own, 0, panel, part, x + row * x_stride, x_stride, out, y_stride, is_leaky);
            }
        }
    }
    for (size_t row = n_tiled; row < n; row++) PATH(dense_row)(layer, 0, own.n_in, x + row * x_stride, y + row * y_stride, is_leaky);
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

TARGET static void PATH(activate)(const float *x, size_t size, float *y) {
    for (size_t k = 0; k < size; k += LANES) PATH(store)(y + k, READ(x + k), 1);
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

static const kernel_set PATH(kernels) = {PATH(dense), PATH(dense_row), DENSE_IN_BYTES,    PATH(gate),
                                         PATH(add),   PATH(activate),  PATH(count_knots), PATH(asinh)};

#undef DENSE_IN_BYTES
#undef VECTOR
#undef LANES
#undef PER_PANEL
#undef PANELS_AT_ONCE
#undef BUSY_SUMS
#undef TILE_ROWS
#undef AT
#undef READ
#undef SPREAD
#undef MULTIPLY_ADD
#undef LARGER
#undef PATH
#undef TARGET
#undef VECTOR_BYTES
