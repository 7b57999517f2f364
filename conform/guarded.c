#include "guarded.h"

#include "base/memory.h"
#include "base/shape.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

test_guarded test_guard(oar_tensor tensor, test_guard_side side)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = oar__tensor_bytes(tensor.dtype, &tensor.shape);
    const size_t inner_bytes = oar__round_up(bytes, page), mapping_bytes = inner_bytes + 2 * page;
    char *mapping = mmap(NULL, mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapping == MAP_FAILED)
        return (test_guarded){0};

    char *inner = mapping + page;
    char *data = side == TEST_GUARD_AFTER ? inner + inner_bytes - bytes : inner;
    const test_guarded guarded = {data, bytes, mapping, mapping_bytes};

    test_allow_writing(guarded, true);
    memset(inner, TEST_POISON, inner_bytes);
    if (tensor.data) {
        memcpy(data, tensor.data, bytes);
        test_allow_writing(guarded, false);
    }
    return guarded;
}

void test_allow_writing(test_guarded guarded, bool is_allowed)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);

    if (guarded.bytes) /* QEMU refuses to protect nothing */
        mprotect((char *)guarded.mapping + page, guarded.mapping_bytes - 2 * page,
                 is_allowed ? PROT_READ | PROT_WRITE : PROT_READ);
}

void test_unguard(test_guarded guarded)
{
    if (guarded.mapping)
        munmap(guarded.mapping, guarded.mapping_bytes);
}
