#include "import/paddle/messages.h"

#include "base/memory.h"

typedef struct unpacking {
    oar_arena *arena;
    bool out_of_memory;
} unpacking;

static void *allocate(void *context, size_t bytes)
{
    unpacking *state = context;
    void *memory = oar__arena_dirty(state->arena, bytes);

    state->out_of_memory |= !memory;
    return memory;
}

static void leave_to_arena(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

oar_status oar__paddle_unpack(oar_arena *arena, const ProtobufCMessageDescriptor *type,
                              oar_bytes bytes, ProtobufCMessage **message)
{
    unpacking state = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};

    *message = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    if (*message)
        return OAR_OK;
    return state.out_of_memory ? OAR_NO_MEMORY : OAR_BAD_MODEL;
}

oar_dtype oar__paddle_dtype(int64_t element_type)
{
    static const oar_dtype dtypes[] = {
        [0] = OAR_BOOL,    [2] = OAR_INT32,   [3] = OAR_INT64,
        [4] = OAR_FLOAT16, [5] = OAR_FLOAT32, [6] = OAR_FLOAT64,
        [20] = OAR_UINT8,  [21] = OAR_INT8,   [22] = OAR_BFLOAT16,
    };
    return (uint64_t)element_type < OAR_LENGTH(dtypes) ? dtypes[element_type] : OAR_NO_DTYPE;
}

void oar__paddle_describe(const Oar__Paddle__Tensor *tensor, oar_tensor_info *info)
{
    info->dtype = oar__paddle_dtype(tensor->element_type);
    info->shape = (oar_shape){.rank = tensor->n_dims > OAR_MAX_RANK ? -1 : (int32_t)tensor->n_dims};
    for (int32_t axis = 0; axis < info->shape.rank; axis++)
        info->shape.dims[axis] = OAR_MAX(tensor->dims[axis], -1);
}
