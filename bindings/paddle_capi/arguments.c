/* The functions of paddle/arguments.h. */
#include "arguments.h"

#include <inttypes.h>
#include <stdlib.h>

/* Far more than any network has inputs and layers. */
#define MAX_ARGUMENTS (1 << 24)

/* ---- The list ---- */

paddle_arguments paddle_arguments_create_none(void)
{
    capi_arguments *list = capi_allocate(1, sizeof *list);

    if (list)
        list->kind = CAPI_ARGUMENTS;
    return list;
}

paddle_error paddle_arguments_destroy(paddle_arguments arguments)
{
    CAPI_TRY(paddle_arguments_resize(arguments, 0));
    free(((capi_arguments *)arguments)->items);
    free(arguments);
    return kPD_NO_ERROR;
}

paddle_error paddle_arguments_get_size(paddle_arguments arguments, uint64_t *count)
{
    CAPI_TRY(capi_check_handle(arguments, CAPI_ARGUMENTS));
    CAPI_REQUIRE(count);
    *count = ((capi_arguments *)arguments)->count;
    return kPD_NO_ERROR;
}

paddle_error paddle_arguments_resize(paddle_arguments arguments, uint64_t count)
{
    capi_arguments *list = arguments;

    CAPI_TRY(capi_check_handle(arguments, CAPI_ARGUMENTS));
    if (count > MAX_ARGUMENTS)
        return capi_fail(kPD_OUT_OF_RANGE, "there can be at most %d arguments", MAX_ARGUMENTS);
    if (count > list->capacity) {
        capi_argument *items = realloc(list->items, (count + list->capacity) * sizeof *items);
        if (!items)
            return capi_out_of_memory();
        list->items = items;
        list->capacity += count;
    }

    for (; list->count < count; list->count++)
        list->items[list->count] = (capi_argument){0};
    for (; list->count > count; list->count--)
        for (int part = 0; part < CAPI_PART_COUNT; part++)
            capi_share(&list->items[list->count - 1].parts[part], NULL);
    return kPD_NO_ERROR;
}

/* ---- One argument ---- */

static paddle_error find_argument(paddle_arguments arguments, uint64_t index, capi_argument **found)
{
    const capi_arguments *list = arguments;

    CAPI_TRY(capi_check_handle(arguments, CAPI_ARGUMENTS));
    if (index >= list->count)
        return capi_fail(kPD_OUT_OF_RANGE, "there is no argument %" PRIu64 " among %zu", index,
                         list->count);
    *found = &list->items[index];
    return kPD_NO_ERROR;
}

/* Past the last part for a level that does not exist. */
static uint64_t starts_of(uint32_t level)
{
    return (uint64_t)CAPI_STARTS + level;
}

static paddle_error find_part(paddle_arguments arguments, uint64_t index, uint64_t part,
                              capi_storage ***holder)
{
    capi_argument *argument;

    CAPI_TRY(find_argument(arguments, index, &argument));
    if (part >= CAPI_PART_COUNT)
        return capi_fail(kPD_OUT_OF_RANGE, "the level of sequences must be 0 or 1");
    *holder = &argument->parts[part];
    return kPD_NO_ERROR;
}

static capi_kind kind_of(uint64_t part)
{
    return part == CAPI_VALUE ? CAPI_MATRIX : CAPI_VECTOR;
}

static paddle_error set_part(paddle_arguments arguments, uint64_t index, uint64_t part,
                             void *handle)
{
    capi_storage *storage, **holder;

    CAPI_TRY(capi_open_handle(handle, kind_of(part), &storage));
    CAPI_TRY(find_part(arguments, index, part, &holder));
    capi_share(holder, storage);
    return kPD_NO_ERROR;
}

static paddle_error get_part(paddle_arguments arguments, uint64_t index, uint64_t part,
                             void *handle)
{
    capi_storage **holder;

    CAPI_TRY(capi_check_handle(handle, kind_of(part)));
    CAPI_TRY(find_part(arguments, index, part, &holder));
    capi_share(&((capi_handle *)handle)->storage, *holder);
    return kPD_NO_ERROR;
}

paddle_error paddle_arguments_set_value(paddle_arguments arguments, uint64_t index,
                                        paddle_matrix matrix)
{
    return set_part(arguments, index, CAPI_VALUE, matrix);
}

paddle_error paddle_arguments_get_value(paddle_arguments arguments, uint64_t index,
                                        paddle_matrix matrix)
{
    return get_part(arguments, index, CAPI_VALUE, matrix);
}

paddle_error paddle_arguments_value(paddle_arguments arguments, uint64_t index,
                                    paddle_matrix matrix)
{
    return paddle_arguments_get_value(arguments, index, matrix);
}

paddle_error paddle_arguments_set_ids(paddle_arguments arguments, uint64_t index,
                                      paddle_ivector ids)
{
    return set_part(arguments, index, CAPI_IDS, ids);
}

paddle_error paddle_arguments_get_ids(paddle_arguments arguments, uint64_t index,
                                      paddle_ivector ids)
{
    return get_part(arguments, index, CAPI_IDS, ids);
}

paddle_error paddle_arguments_set_sequence_start_pos(paddle_arguments arguments, uint64_t index,
                                                     uint32_t level, paddle_ivector starts)
{
    return set_part(arguments, index, starts_of(level), starts);
}

paddle_error paddle_arguments_get_sequence_start_pos(paddle_arguments arguments, uint64_t index,
                                                     uint32_t level, paddle_ivector starts)
{
    return get_part(arguments, index, starts_of(level), starts);
}

paddle_error paddle_arguments_set_frame_shape(paddle_arguments arguments, uint64_t index,
                                              uint64_t height, uint64_t width)
{
    capi_argument *argument;

    CAPI_TRY(find_argument(arguments, index, &argument));
    if (height > INT32_MAX || width > INT32_MAX)
        return capi_fail(kPD_OUT_OF_RANGE, "a side of a frame is at most %d", INT32_MAX);
    argument->frame_height = height;
    argument->frame_width = width;
    return kPD_NO_ERROR;
}
