/* One tree's leaf for every row of a block. A row's value is one byte, so an instruction asks up to 64 rows at once. */

#if VECTOR_BYTES > 4
typedef signed char PATH(bytes) __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef unsigned char PATH(counts) __attribute__((vector_size(VECTOR_BYTES), may_alias));
#define BYTES PATH(bytes)
#define COUNTS PATH(counts)
#define N_VECTORS (VECTOR_BYTES == 64 ? 4 : 8)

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
            const COUNTS leftmost = (COUNTS)zero + split_leaves[2 * at], n_left = (COUNTS)zero + split_leaves[2 * at + 1];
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

static const kernel_set PATH(kernels) = {PATH(find_leaves)};
#undef BYTES
#undef COUNTS
#undef N_VECTORS
#else
static const kernel_set PATH(kernels) = {NULL};
#endif

#undef PATH
#undef TARGET
#undef VECTOR_BYTES
