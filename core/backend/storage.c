#include "backend/storage.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"

/* Whether moving the channels to the end leaves every element where it was. */
static bool has_one_order(const oar_shape *shape)
{
    return shape->rank < 3 || shape->dims[1] <= 1 || shape->dims[0] == 0 ||
           oar_shape_product(shape, 2, shape->rank) <= 1;
}

oar_full_form oar__full_form(oar_device *device, const oar_operand *operand)
{
    const oar_form *form = &operand->form;
    const bool is_row_major =
        form->layout == OAR_LAYOUT_NHWC && has_one_order(&operand->value->shape);

    return (oar_full_form){form->memory == OAR_MEMORY_DEVICE ? device : NULL, form->dtype,
                           is_row_major ? OAR_LAYOUT_NCHW : form->layout};
}

static bool may_be_held_as(const oar_value *value, oar_dtype dtype)
{
    return dtype == value->dtype ||
           (value->dtype == OAR_FLOAT32 && (dtype == OAR_FLOAT16 || dtype == OAR_BFLOAT16 ||
                                            (dtype == OAR_UINT8 && value->quantization.scale > 0)));
}

oar_status oar__check_form(oar_device *device, const oar_operand *operand)
{
    const oar_form *form = &operand->form;
    const bool on_device = form->memory == OAR_MEMORY_DEVICE && oar__has_own_memory(device);
    const uint32_t layouts = OAR_LAYOUT_PRIVATE + (on_device ? device->plugin->layout_count : 0);
    oar_storage storage;

    if ((form->memory != OAR_MEMORY_HOST && !on_device) || (uint32_t)form->layout >= layouts)
        return oar__fail(OAR_BAD_PLUGIN, "it has '%s' in a memory or a layout that does not exist",
                         operand->value->name);
    if (!may_be_held_as(operand->value, form->dtype))
        return oar__fail(OAR_BAD_PLUGIN, "'%s' (%s) cannot be held as %s", operand->value->name,
                         oar_dtype_name(operand->value->dtype), oar_dtype_name(form->dtype));
    return oar__measure(oar__full_form(device, operand), &operand->value->shape, &storage);
}

oar_status oar__measure(oar_full_form form, const oar_shape *shape, oar_storage *storage)
{
    *storage = oar__linear_storage(oar__tensor_bytes(form.dtype, shape));
    if (!form.device || form.layout < OAR_LAYOUT_PRIVATE)
        return OAR_OK;
    OAR_TRY(
        form.device->plugin->measure(form.device->handle, oar__local_form(form), shape, storage));

    const double bytes =
        (double)storage->cell_bytes * (double)storage->width * (double)storage->height;
    if (bytes > OAR_MAX_STORAGE_BYTES || (!bytes && oar_shape_count(shape)))
        return oar__fail(OAR_BAD_PLUGIN, "`measure` gives a tensor %g bytes", bytes);
    return OAR_OK;
}

oar_status oar__allocate_block(oar_device *device, const oar_storage *storage, void **block)
{
    *block = NULL;
    if (!device) {
        *block = oar__allocate_dirty(oar__storage_bytes(storage));
        return *block ? OAR_OK : OAR_NO_MEMORY;
    }

    /* Drivers refuse a block of no size. */
    oar_storage least = *storage;
    least.width = OAR_MAX(least.width, 1);
    least.height = OAR_MAX(least.height, 1);

    const oar_status status = device->plugin->allocate(device->handle, &least, block);
    if (status != OAR_OK)
        return oar__fail_within(status, "%s", device->info->name);
    return *block ? OAR_OK
                  : oar__fail(OAR_BAD_PLUGIN, "%s: `allocate` gives no block",
                              device->backend->report.name);
}

void oar__free_block(oar_device *device, void *block)
{
    if (!device)
        oar__free(block);
    else if (block)
        device->plugin->free(device->handle, block);
}
