/* Leaves, found by asking every split. A value is one byte, so an instruction asks up to 64 rows, or 64 trees. */

#if VECTOR_BYTES > 4
typedef signed char PATH(bytes) __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef unsigned char PATH(counts) __attribute__((vector_size(VECTOR_BYTES), may_alias));
#define BYTES PATH(bytes)
#define COUNTS PATH(counts)
#define N_VECTORS (VECTOR_BYTES == 64 ? 4 : 8)

/* Replaces each key by the number of borders below it. Signed comparisons are the ones that every CPU has. */
TARGET static void PATH(count_borders)(const uint32_t *rising, size_t n_borders, size_t n, uint32_t *keys) {
    typedef int32_t words __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
    for (words *at = (words *)keys; (uint32_t *)at < keys + n; at += 4) {
        words values[4], counts[4] = {{0}};
        UNROLL for (int v = 0; v < 4; v++) values[v] = at[v] ^ INT32_MIN;
        for (size_t border = 0; border < n_borders; border++) {
            const int32_t limit = (int32_t)(rising[border] ^ 0x80000000u);
            UNROLL for (int v = 0; v < 4; v++) counts[v] -= values[v] > limit;
        }
        UNROLL for (int v = 0; v < 4; v++) at[v] = counts[v];
    }
}

/* One tree's leaf for every row of a block. */
TARGET static void PATH(find_leaves)(size_t tree, const unsigned char *bins, unsigned char *leaves) {
    const BYTES zero = {0};
    for (size_t first = 0; first < BLOCK_ROWS; first += N_VECTORS * VECTOR_BYTES) {
        COUNTS leaf[N_VECTORS];
        UNROLL for (int v = 0; v < N_VECTORS; v++) leaf[v] = (COUNTS)zero;
        for (size_t at = split_starts[tree]; at < split_starts[tree + 1]; at++) {
            const uint32_t split = byte_splits[at];
            const BYTES *values = (const BYTES *)(bins + (size_t)(split >> 8) * BLOCK_ROWS + first);
            const BYTES border = zero + (signed char)((int)(split & 0xff) - 128);
#if IS_SYMMETRIC && VECTOR_BYTES == 64
            UNROLL for (int v = 0; v < N_VECTORS; v++) {
                __m512i twice = (__m512i)(leaf[v] + leaf[v]);
                __mmask64 is_above = _mm512_cmpgt_epi8_mask((__m512i)values[v], (__m512i)border);
                leaf[v] = (COUNTS)_mm512_mask_add_epi8(twice, is_above, twice, _mm512_set1_epi8(1));
            }
#elif IS_SYMMETRIC
            UNROLL for (int v = 0; v < N_VECTORS; v++) leaf[v] += leaf[v] - (COUNTS)(values[v] > border);
#else
            /* Leaves count from the left, and a split comes before those under it. So the rows that have reached it
             * are those that now hold its leftmost leaf. */
            const COUNTS leftmost = (COUNTS)zero + split_leaves[2 * at],
                         n_left = (COUNTS)zero + split_leaves[2 * at + 1];
            UNROLL for (int v = 0; v < N_VECTORS; v++) {
#if VECTOR_BYTES == 64
                __mmask64 is_here = _mm512_cmpeq_epi8_mask((__m512i)leaf[v], (__m512i)leftmost);
                __mmask64 goes_right = _mm512_mask_cmpgt_epi8_mask(is_here, (__m512i)values[v], (__m512i)border);
                leaf[v] = (COUNTS)_mm512_mask_add_epi8((__m512i)leaf[v], goes_right, (__m512i)leaf[v], (__m512i)n_left);
#else
                leaf[v] += (COUNTS)(leaf[v] == leftmost) & ((COUNTS)(values[v] > border) & n_left);
#endif
            }
#endif
        }
        UNROLL for (int v = 0; v < N_VECTORS; v++) ((COUNTS *)(leaves + first))[v] = leaf[v];
    }
}

#if (VECTOR_BYTES >= 32 || HAS_NARROW_SHUFFLE) && N_BUNDLES
/* One row's leaf in each of a bundle of trees. A step holds each tree's next split: its column, its border, and unless
 * the trees are symmetric, its leftmost leaf and the number on its left. */
TARGET static void PATH(find_row_leaves)(size_t bundle, const unsigned char *bins, unsigned char *leaves) {
    enum { N_PAGES = (N_BYTE_COLUMNS + 15) / 16, N_PARTS = BUNDLE / VECTOR_BYTES, N_FIELDS = IS_SYMMETRIC ? 2 : 4 };
    typedef signed char page_of_bytes __attribute__((vector_size(16)));
    const COUNTS zero = {0}, *step = (const COUNTS *)bundle_steps + bundle_starts[bundle] * N_FIELDS * N_PARTS;
    COUNTS leaf[N_PARTS];
    UNROLL for (int part = 0; part < N_PARTS; part++) leaf[part] = zero;
    for (size_t at = bundle_starts[bundle]; at < bundle_starts[bundle + 1]; at++, step += N_FIELDS * N_PARTS) {
        UNROLL for (int part = 0; part < N_PARTS; part++) {
            BYTES value = (BYTES)zero;
            /* A shuffle picks among 16 bytes, and gives 0 for any other page's column. On x86 that takes an index above 127. */
            UNROLL for (int page = 0; page < N_PAGES; page++) {
                const COUNTS index = step[part] ^ (unsigned char)(16 * page);
                page_of_bytes sixteen;
                memcpy(&sixteen, bins + 16 * page, sizeof sixteen);
#if VECTOR_BYTES == 16 && HAS_ARM_PATHS
                value |= (BYTES)vqtbl1q_u8((uint8x16_t)sixteen, (uint8x16_t)index);
#elif VECTOR_BYTES == 16
                value |= __builtin_wasm_swizzle_i8x16(sixteen, (page_of_bytes)index);
#elif VECTOR_BYTES == 64
                value |= (BYTES)_mm512_shuffle_epi8(_mm512_broadcast_i32x4((__m128i)sixteen),
                                                    _mm512_adds_epu8((__m512i)index, _mm512_set1_epi8(0x70)));
#else
                value |= (BYTES)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)sixteen),
                                                    _mm256_adds_epu8((__m256i)index, _mm256_set1_epi8(0x70)));
#endif
            }
            const COUNTS is_above = (COUNTS)(value > (BYTES)step[N_PARTS + part]);
#if IS_SYMMETRIC
            leaf[part] += leaf[part] - is_above;
#else
            leaf[part] += (COUNTS)(leaf[part] == step[2 * N_PARTS + part]) & (is_above & step[3 * N_PARTS + part]);
#endif
        }
    }
    UNROLL for (int part = 0; part < N_PARTS; part++) ((COUNTS *)leaves)[part] = leaf[part];
}

static const kernel_set PATH(kernels) = {PATH(count_borders), PATH(find_leaves), PATH(find_row_leaves)};
#else
static const kernel_set PATH(kernels) = {PATH(count_borders), PATH(find_leaves), NULL};
#endif
#undef BYTES
#undef COUNTS
#undef N_VECTORS
#else
static const kernel_set PATH(kernels) = {NULL, NULL, NULL};
#endif

#undef PATH
#undef TARGET
#undef VECTOR_BYTES
