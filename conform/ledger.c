/* The linker gives the core's loader this table of services in place of the core's own. */
#include "ledger.h"

#include "base/shape.h"
#include "base/status.h"

#include <oarlock/plugin.h>

#include <stdatomic.h>
#include <string.h>

extern const oar_core real __asm__("__real_oar__services");
extern oar_core watched __asm__("__wrap_oar__services");
oar_core watched;

static _Atomic int64_t made, freed;
static _Atomic int64_t countdown; /* the allocation that brings this down to 0 fails */

static oar_status take_turn(void)
{
    if (countdown > 0 && atomic_fetch_sub(&countdown, 1) == 1)
        return oar__fail(OAR_NO_MEMORY, "out of memory, for a test");
    return OAR_OK;
}

static void *counted(void *memory)
{
    made += memory != NULL;
    return memory;
}

static void *allocate(uint64_t bytes)
{
    return take_turn() == OAR_OK ? counted(real.allocate(bytes)) : NULL;
}

static void release(void *memory)
{
    freed += memory != NULL;
    real.free(memory);
}

static oar_status propose(const oar_request *request, const oar_candidate *candidate)
{
    OAR_TRY(take_turn());
    return real.propose(request, candidate);
}

typedef struct packer {
    oar_pack_fn *make;
    void *context;
    size_t bytes;
} packer;

/* The data is valid during the call alone, so a plugin that keeps it must find it gone. */
static oar_status make_from_copy(void *context, const void *data, oar_packed *packed)
{
    const packer *own = context;
    void *copy = real.allocate(own->bytes);

    if (!copy)
        return OAR_NO_MEMORY;
    if (own->bytes)
        memcpy(copy, data, own->bytes);

    const oar_status status = own->make(own->context, copy, packed);
    memset(copy, 0, own->bytes);
    real.free(copy);
    return status;
}

static oar_status pack(const oar_preparation *preparation, const oar_value *constant,
                       const void *packing, uint64_t packing_size, oar_pack_fn *make, void *context,
                       void **object)
{
    packer own = {make, context, oar__tensor_bytes(constant->dtype, &constant->shape)};

    OAR_TRY(take_turn());
    return real.pack(preparation, constant, packing, packing_size, make_from_copy, &own, object);
}

static void *cache_load(const oar_runtime *runtime, const void *key, uint64_t key_size,
                        uint64_t *size)
{
    return counted(real.cache_load(runtime, key, key_size, size));
}

/* The other tests of a program that links the engine load plugins too. */
__attribute__((constructor)) static void watch_services(void)
{
    watched = real;
    watched.allocate = allocate;
    watched.free = release;
    watched.propose = propose;
    watched.pack = pack;
    watched.cache_load = cache_load;
}

int64_t blocks_made(void)
{
    return made;
}

int64_t blocks_held(void)
{
    return made - freed;
}

void fail_allocation(int64_t n)
{
    countdown = n;
}

bool allocation_has_failed(void)
{
    return atomic_exchange(&countdown, 0) <= 0;
}
