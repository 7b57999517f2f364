#include "famine/allocators.h"

#include "base/arena.h"
#include "base/status.h"

#include <errno.h>
#include <stdlib.h>

/* The linker sends calls of `name` to the function whose body follows. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                     \
    type wrapped_##name(__VA_ARGS__)

_Thread_local famine this_famine;

static bool fails(void)
{
    famine *now = &this_famine;

    if (!now->is_on || ++now->count < now->first || now->count > now->last)
        return false;
    errno = ENOMEM;
    return true;
}

/* ---- The C library ---- */

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
WRAP(int, posix_memalign, void **memory, size_t alignment, size_t bytes)
{
    return fails() ? ENOMEM : real_posix_memalign(memory, alignment, bytes);
}
#else
void *real_malloc(size_t bytes) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t bytes) __asm__("__libc_realloc");
void real_free(void *memory) __asm__("__libc_free");

static void *hold(void *memory)
{
    this_famine.held += memory != NULL;
    return memory;
}

WRAP(int, posix_memalign, void **memory, size_t alignment, size_t bytes)
{
    const int error = fails() ? ENOMEM : real_posix_memalign(memory, alignment, bytes);

    this_famine.held += !error;
    return error;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
OAR_API void *malloc(size_t bytes)
{
    return fails() ? NULL : hold(real_malloc(bytes));
}

OAR_API void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : hold(real_calloc(count, size));
}

OAR_API void *realloc(void *memory, size_t bytes)
{
    if (!memory)
        return malloc(bytes);
    return fails() ? NULL : real_realloc(memory, bytes);
}

OAR_API void free(void *memory)
{
    this_famine.held -= memory != NULL;
    real_free(memory);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif

/* ---- Arenas. With other names or shapes, any piece could be the one that needs a new block. */

static bool piece_fails(void)
{
    return fails() && oar__fail(true, "out of memory");
}

WRAP(void *, oar__arena_array, oar_arena *arena, size_t count, size_t size)
{
    return piece_fails() ? NULL : real_oar__arena_array(arena, count, size);
}

WRAP(void *, oar__arena_dirty, oar_arena *arena, size_t bytes)
{
    return piece_fails() ? NULL : real_oar__arena_dirty(arena, bytes);
}

WRAP(void *, oar__arena_aligned, oar_arena *arena, size_t bytes)
{
    return piece_fails() ? NULL : real_oar__arena_aligned(arena, bytes);
}

WRAP(void *, oar__arena_copy, oar_arena *arena, const void *data, size_t bytes)
{
    return piece_fails() ? NULL : real_oar__arena_copy(arena, data, bytes);
}

WRAP(char *, oar__arena_text, oar_arena *arena, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *text = piece_fails() ? NULL : oar__arena_text_v(arena, format, values);
    va_end(values);
    return text;
}

WRAP(bool, oar__arena_make_room, oar_arena *arena, void *items, size_t count, size_t *capacity,
     size_t size)
{
    return (count < *capacity || !piece_fails()) &&
           real_oar__arena_make_room(arena, items, count, capacity, size);
}

WRAP(oar_status, oar__keep_text, oar_arena *arena, const char **text)
{
    return *text && piece_fails() ? OAR_NO_MEMORY : real_oar__keep_text(arena, text);
}
