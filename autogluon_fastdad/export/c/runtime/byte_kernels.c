/* A rounded layer. Its weights are signed bytes, and each row's inputs are rounded to 128 levels of their own range.
 *
 * Word j of each 8 holds the inputs j, j + 8, j + 16 and j + 24 of a run of 32. A panel has, word after word, the four
 * weights of each of its outputs. Over 4 words, the products of a word's first two bytes fit in 16 bits, and so do those
 * of its last two: `export/int8.py` chooses the scales so. Every path therefore gets the same integers. */

#define WORDS PATH(words)
#define BYTE_TILE_ROWS 8
#define BYTE_TILE_WIDTH (VECTOR_BYTES == 64 || IS_NEON ? 2 : 1) /* in vectors, so that its weights stay in registers */

#if VECTOR_BYTES == 4
typedef int32_t WORDS;
#else
typedef int32_t WORDS __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
#endif

/* Adds the products of 4 words of inputs with the weights of LANES outputs. */
TARGET INLINE WORDS PATH(add_products)(WORDS sums, const uint32_t *w, const uint32_t *x) {
#define WEIGHTS(type, word) (type) * (const WORDS *)(w + (word) * PANEL)
#if VECTOR_BYTES == 64 && HAS_DOT_PRODUCT
    UNROLL for (int at = 0; at < 4; at++)
        sums = (WORDS)_mm512_dpbusd_epi32((__m512i)sums, _mm512_set1_epi32((int)x[at]), WEIGHTS(__m512i, at));
    return sums;
#elif VECTOR_BYTES == 64
    __m512i pairs = _mm512_setzero_si512();
    UNROLL for (int at = 0; at < 4; at++)
        pairs = _mm512_add_epi16(pairs, _mm512_maddubs_epi16(_mm512_set1_epi32((int)x[at]), WEIGHTS(__m512i, at)));
    return sums + (WORDS)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1));
#elif VECTOR_BYTES == 32
    __m256i pairs = _mm256_setzero_si256();
    UNROLL for (int at = 0; at < 4; at++)
        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(_mm256_set1_epi32((int)x[at]), WEIGHTS(__m256i, at)));
    return sums + (WORDS)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#elif IS_NEON && HAS_DOT_PRODUCT
    /* Older compilers hide the intrinsic unless the whole file is compiled for such a CPU. */
    const uint32x4_t inputs = vld1q_u32(x);
#define SDOT(at) \
    __asm__(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.4b[" #at "]" : "+w"(sums) : "w"(WEIGHTS(int8x16_t, at)), "w"(inputs))
    SDOT(0); SDOT(1); SDOT(2); SDOT(3);
#undef SDOT
    return sums;
#elif IS_NEON
    int16x8_t first = vdupq_n_s16(0), second = first;
    UNROLL for (int at = 0; at < 4; at++) {
        const int8x16_t inputs = (int8x16_t)vdupq_n_u32(x[at]), own = WEIGHTS(int8x16_t, at);
        first = vmlal_s8(first, vget_low_s8(own), vget_low_s8(inputs)), second = vmlal_high_s8(second, own, inputs);
    }
    return (WORDS)vpadalq_s16((int32x4_t)sums, vpaddq_s16(first, second));
#elif VECTOR_BYTES == 16
    typedef int16_t halves __attribute__((vector_size(16)));
    typedef uint16_t half_bits __attribute__((vector_size(16)));
    typedef uint32_t word_bits __attribute__((vector_size(16)));
    halves pairs = {0};
    UNROLL for (int at = 0; at < 4; at++) {
        const halves inputs = (halves)((word_bits){0} + x[at]), own = WEIGHTS(halves, at);
        pairs += ((halves)((half_bits)own << 8) >> 8) * (inputs & 0xff) + (own >> 8) * (inputs >> 8);
    }
    return sums + ((WORDS)((word_bits)pairs << 16) >> 16) + ((WORDS)pairs >> 16);
#else
    for (int at = 0; at < 4; at++) {
        for (int bit = 0; bit < 32; bit += 8)
            sums += ((int32_t)((w[at * PANEL] >> bit & 0xff) ^ 0x80) - 0x80) * (int32_t)(x[at] >> bit & 0xff);
    }
    return sums;
#endif
#undef WEIGHTS
}

TARGET INLINE VECTOR PATH(as_floats)(WORDS sums) {
#if VECTOR_BYTES == 4
    return (float)sums;
#elif VECTOR_BYTES == 16
    return (VECTOR){(float)sums[0], (float)sums[1], (float)sums[2], (float)sums[3]};
#elif VECTOR_BYTES == 32
    return _mm256_cvtepi32_ps((__m256i)sums);
#else
    return _mm512_cvtepi32_ps((__m512i)sums);
#endif
}

TARGET INLINE float PATH(largest_lane)(VECTOR values) {
    float lanes[LANES], largest;
    AT(lanes) = values, largest = lanes[0];
    UNROLL for (int j = 1; j < LANES; j++) largest = lanes[j] > largest ? lanes[j] : largest;
    return largest;
}

TARGET INLINE row_range PATH(round_row)(const float *x, size_t size, uint32_t *words) {
#if VECTOR_BYTES == 4
    typedef float some;
    typedef uint32_t their_bits;
#else
    typedef float some __attribute__((vector_size(VECTOR_BYTES == 16 ? 16 : 32)));
    typedef uint32_t their_bits __attribute__((vector_size(sizeof(some))));
#endif
    VECTOR highs[2] = {SPREAD(0.0f), SPREAD(0.0f)}, negated_lows[2] = {SPREAD(0.0f), SPREAD(0.0f)};
    for (size_t k = 0; k < size; k += 2 * LANES) {
        UNROLL for (int v = 0; v < 2; v++) {
            const VECTOR value = READ(x + k + v * LANES), negated = -value;
            highs[v] = LARGER(highs[v], value), negated_lows[v] = LARGER(negated_lows[v], negated);
        }
    }
    const float low = -PATH(largest_lane)(LARGER(negated_lows[0], negated_lows[1]));
    const float span = PATH(largest_lane)(LARGER(highs[0], highs[1])) - low + SMALLEST_SPAN, per_unit = TOP_LEVEL / span;
    for (size_t k = 0; k < size; k += 32, words += 8) {
        UNROLL for (size_t lane = 0; lane < 8; lane += sizeof(some) / 4) {
            their_bits packed = {0}, bits;
            UNROLL for (size_t byte = 0; byte < 4; byte++) {
                some level;
                memcpy(&level, x + k + 8 * byte + lane, sizeof level);
                level = (level - low) * per_unit + 0x1p23f; /* the nearest whole number is now in the lowest bits */
                memcpy(&bits, &level, sizeof bits);
                packed |= (bits & 0x7f) << (8 * byte);
            }
            memcpy(words + lane, &packed, sizeof packed);
        }
    }
    return (row_range){low, span / TOP_LEVEL};
}

TARGET INLINE void PATH(finish)(WORDS sums, row_range range, const float *scales, size_t n_out, float *y) {
    const VECTOR rest = MULTIPLY_ADD(READ(scales + n_out), SPREAD(range.low), READ(y));
    PATH(store)(y, MULTIPLY_ADD(PATH(as_floats)(sums), READ(scales) * range.step, rest), 1);
}

/* y += x * weights, and then the leaky ReLU. `words` has room for a block's rounded inputs. */
TARGET static void PATH(dense_in_bytes)(const dense_layer *layer, size_t n, const float *x, float *y, uint32_t *words) {
    const size_t n_words = (layer->n_in + 31) / 32 * 8, n_out = (layer->n_out + PANEL - 1) / PANEL * PANEL;
    const size_t n_tiled = LANES == 1 ? 0 : n - n % BYTE_TILE_ROWS;
    const uint32_t *w = rounded_weights + layer->rounded_at;
    const float *scales = weights + layer->weight_at;
    row_range ranges[BLOCK_ROWS];
    for (size_t row = 0; row < n; row++) ranges[row] = PATH(round_row)(x + row * HIDDEN_STRIDE, 4 * n_words, words + row * WORDS_STRIDE);
    for (size_t first = 0; first < n_out; first += PANEL, w += n_words * PANEL, scales += PANEL, y += PANEL) {
        for (size_t part = 0; part < PANEL; part += BYTE_TILE_WIDTH * LANES) {
            for (size_t top = 0; top != n_tiled; top += BYTE_TILE_ROWS) {
                enum { N_TILE_SUMS = BYTE_TILE_WIDTH * BYTE_TILE_ROWS };
                WORDS sums[N_TILE_SUMS];
                UNROLL for (int at = 0; at < N_TILE_SUMS; at++) sums[at] = (WORDS){0};
                for (size_t k = 0; k < n_words; k += 4) {
                    UNROLL for (size_t at = 0; at < N_TILE_SUMS; at++) {
                        sums[at] = PATH(add_products)(sums[at], w + k * PANEL + part + at % BYTE_TILE_WIDTH * LANES,
                                                      words + (top + at / BYTE_TILE_WIDTH) * WORDS_STRIDE + k);
                    }
                }
                UNROLL for (size_t at = 0; at < N_TILE_SUMS; at++) {
                    const size_t row = top + at / BYTE_TILE_WIDTH, lane = part + at % BYTE_TILE_WIDTH * LANES;
                    PATH(finish)(sums[at], ranges[row], scales + lane, n_out, y + row * HIDDEN_STRIDE + lane);
                }
            }
        }
        for (size_t row = n_tiled; row < n; row++) {
            WORDS sums[PANEL / LANES];
            UNROLL for (int at = 0; at < PANEL / LANES; at++) sums[at] = (WORDS){0};
            for (size_t k = 0; k < n_words; k += 4) {
                UNROLL for (size_t at = 0; at < PANEL / LANES; at++)
                    sums[at] = PATH(add_products)(sums[at], w + k * PANEL + at * LANES, words + row * WORDS_STRIDE + k);
            }
            UNROLL for (size_t at = 0; at < PANEL / LANES; at++)
                PATH(finish)(sums[at], ranges[row], scales + at * LANES, n_out, y + row * HIDDEN_STRIDE + at * LANES);
        }
    }
}

#undef WORDS
#undef BYTE_TILE_ROWS
#undef BYTE_TILE_WIDTH
