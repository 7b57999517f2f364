/* The OpenCL plugin's table. */
#include "device/memory.h"
#include "device/queue.h"
#include "instance.h"
#include "interop.h"
#include "methods.h"
#include "recipe/image.h"

const oar_core *core;

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const char *const layout_names[] = {"image"};
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .role = OAR_ROLE_ACCELERATOR,
        .layout_names = layout_names,
        .layout_count = 1,
        .list = list_device,
        .open = open_device,
        .close = close_device,
        .offer = offer_recipes,
        .prepare = prepare_recipe,
        .release = release_recipe,
        .bind = bind_instance,
        .run = run_instance,
        .unbind = unbind_instance,
        .measure = measure_image,
        .allocate = allocate_block,
        .free = free_block,
        .upload = upload,
        .download = download,
        .create_queue = create_queue,
        .finish = finish_with_faults,
        .destroy_queue = destroy_queue,
        .start_timer = start_timer,
        .stop_timer = stop_timer,
        .find_handle = find_handle,
        .borrow = borrow_buffer,
        .give_back = give_back_buffer,
        .copy = copy_buffer,
    };

    core = services;
    return &plugin;
}
