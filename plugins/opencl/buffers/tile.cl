/* A tile in local memory. The macros in capitals that are not defined here are those of tiles.h.
 *
 * A stage holds CHUNKS chunks of each of the tile's ROWS rows of x, and then as many of each of its
 * COLUMNS rows of the filter. */
#include "buffers/products.h"
#include "kernels/ptx.cl"
#include "kernels/tensor.cl"

#if !USES_PTX
INLINE void start_copy(local uint4 *to, const global void *from, bool is_wanted)
{
    *to = is_wanted ? *(const global uint4 *)from : (uint4)0;
}

INLINE void end_batch_of_copies(void)
{
}

#define WAIT_FOR_COPIES(few)
#endif

#define HAS_HALVES (ELEMENT_BYTES == 2)
#define ELEMENT_TYPE (HAS_HALVES ? TYPE_FLOAT16 : TYPE_FLOAT32)
#define CHUNK_LENGTH (CHUNK_BYTES / ELEMENT_BYTES)
#define CHUNK_QUADS (CHUNK_LENGTH / 4)
#define STAGE_CHUNKS ((ROWS + COLUMNS) * CHUNKS)
#define SLAB_PITCH (COLUMNS + SLAB_PADDING)

/* The tile is a grid of shares, and each share is summed by SPLITS workers. */
#define SHARES_DOWN (ROWS / SHARE_ROWS)
#define SHARES_ACROSS (COLUMNS / SHARE_COLUMNS)
#define SHARES (SHARES_DOWN * SHARES_ACROSS)

/* Chunks change places within their row, so that those of eight rows lie in different banks. */
INLINE uint place_of(uint row, uint chunk)
{
    return row * CHUNKS + (chunk ^ (CHUNKS < 8 ? row * CHUNKS / 8 % CHUNKS : row % 8));
}

/* The same for a constant number of rows further down, in a way that costs no register. */
INLINE uint place_below(uint row, uint rows, uint chunk)
{
    return place_of(row + rows % 8, chunk) + rows / 8 * 8 * CHUNKS;
}

INLINE float4 quad_of(uint4 chunk, int part)
{
    return HAS_HALVES ? from_halves(part ? chunk.hi : chunk.lo) : as_float4(chunk);
}

INLINE uint4 make_chunk(const float4 *quads)
{
    return HAS_HALVES ? (uint4)(to_halves(quads[0]), to_halves(quads[CHUNK_QUADS - 1]))
                      : as_uint4(quads[0]);
}
