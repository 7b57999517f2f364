/* Weights are read once in a run, so at batch 1 every step of a sum would wait for the card's
 * memory. Instead, the work items of a launch begin by asking for a share of the filter each. */
#include "kernels/ptx.cl"
#include "kernels/tensor.cl"

INLINE void prefetch_filter(tensor filter, int lines)
{
#if USES_PTX
    const ulong items = get_global_size(0) * get_num_groups(1);

    ROLLED
    for (ulong line = group_number() * get_local_size(0) + get_local_id(0); line < lines;
         line += items)
        prefetch_line(filter.data + line * LINE_BYTES);
#endif
}
