#include "slot.h"

#include "base/shape.h"

#include <string.h>
#include <unistd.h>

#define GUARD_BYTES 256 /* an offset must be a multiple of this */
#define WIDEST_PADDING 64

static slot *open_slots;

static size_t bytes_of(const slot *held)
{
    return oar__storage_bytes(&held->storage);
}

static size_t block_bytes(const slot *held)
{
    return bytes_of(held) + 2 * held->buffer.offset;
}

/* ---- Conversions ---- */

typedef struct inquiry {
    oar_planner *planner;
    const oar_value *value;
    oar_full_form from, to;
    const oar_hop *hop;
} inquiry;

static void inquire(oar_graph *graph, void *context)
{
    inquiry *way = context;

    (void)graph;
    way->hop = oar__route_between(way->planner, way->value, way->from, way->to);
}

const oar_hop *find_way(scene *s, const oar_value *value, oar_full_form from, oar_full_form to)
{
    inquiry way = {&s->ferry.planner, value, from, to, NULL};

    note_activity("in offer, for a conversion");
    must(oar__build(s->graph, inquire, &way));
    return way.hop;
}

static void transfer(scene *s, oar_device *device, bool is_upload, oar_buffer from, oar_buffer to,
                     uint64_t bytes)
{
    oar_queue *queue;

    if (!bytes)
        return;
    note_activity("in %s", is_upload ? "upload" : "download");
    must(oar__find_queue(&s->workshop->queues, device, &queue));
    must(oar__enter_queue(s->workshop->queues, queue, true));
    must(oar__finish_queues(s->workshop->queues,
                            oar__transfer(queue, is_upload, from, to, bytes, s->threads)));
}

/* Unlike the planner's, this can end at an offset. */
static void follow(scene *s, const oar_value *value, const oar_hop *hop, oar_buffer from,
                   oar_buffer to)
{
    slot *halfway = NULL;

    if (hop->previous->previous) {
        halfway = open_slot(s, value, hop->previous->form, (oar_storage){0},
                            (slot_style){.start = START_UNSET, .is_tight = true});
        follow(s, value, hop->previous, from, halfway->buffer);
        from = halfway->buffer;
    }
    if (hop->work.option) {
        note_activity("in the conversion %s", oar__work_name(&hop->work));
        must(oar__run_once(s->workshop, hop->work.option, &from, &to));
    } else {
        transfer(s, hop->work.place->device, hop->work.is_upload, from, to, hop->work.bytes);
    }
    close_slot(halfway);
}

static void convert(scene *s, const oar_value *value, oar_full_form from, oar_buffer source,
                    oar_full_form to, oar_buffer target)
{
    if (!oar_shape_count(&value->shape))
        return;
    if (oar__same_form(from, to)) {
        memcpy(target.base, source.base, oar__tensor_bytes(value->dtype, &value->shape));
        return;
    }

    const oar_hop *hop = find_way(s, value, from, to);
    const oar_full_form own = oar__same_form(from, oar__plain_form(value)) ? to : from;
    if (!hop)
        found(FAULT_FAILED_CALL,
              "no conversions lead both ways between plain data and '%s' as %s %s", value->name,
              oar_dtype_name(own.dtype), oar__layout_name(s->place->device->plugin, own.layout));
    follow(s, value, hop, source, target);
}

void write_slot(scene *s, slot *held, const oar_value *value, const void *plain)
{
    convert(s, value, oar__plain_form(value), (oar_buffer){(void *)plain, 0}, held->form,
            held->buffer);
}

void *read_slot(scene *s, const slot *held, const oar_value *value, oar_full_form form)
{
    const size_t bytes = oar__tensor_bytes(value->dtype, &value->shape);
    void *plain = memset(SCENE_NEW(s, char, bytes), TEST_POISON, bytes);

    convert(s, value, form, held->buffer, oar__plain_form(value), (oar_buffer){plain, 0});
    return plain;
}

/* ---- Opening ---- */

static test_guarded map_pages(const slot *held, test_guard_side side)
{
    const size_t alignment = held->form.dtype ? 1 : OAR_ALIGNMENT; /* scratch has no type */
    const oar_tensor room = {OAR_UINT8, TEST_SHAPE(oar__round_up(bytes_of(held), alignment)), NULL};
    const test_guarded pages = test_guard(room, side);

    must_have(pages.mapping);
    return pages;
}

/* The shape with as many more channels as the same storage holds. */
static oar_shape with_padding(const slot *held, oar_shape shape)
{
    const int32_t axis = shape.rank > 1;

    for (int64_t multiple = 2; shape.rank && multiple <= WIDEST_PADDING; multiple *= 2) {
        oar_shape wider = shape;
        oar_storage storage;

        wider.dims[axis] = (int64_t)oar__round_up(shape.dims[axis], multiple);
        if (oar__measure(held->form, &wider, &storage) == OAR_OK &&
            storage.kind == held->storage.kind && storage.width == held->storage.width &&
            storage.height == held->storage.height)
            shape = wider;
    }
    return shape;
}

/* Nothing but a conversion can write to a block that is not linear. */
static void fill_by_conversion(scene *s, slot *held, const oar_value *value, int byte)
{
    oar_value *filler = &SCENE_NEW(s, oar_value_record, 1)->view;

    if (value->dtype != OAR_FLOAT32 || !oar_shape_count(&value->shape))
        return;
    *filler = *value;
    filler->shape = with_padding(held, value->shape);

    const size_t bytes = oar__tensor_bytes(filler->dtype, &filler->shape);
    if (find_way(s, filler, oar__plain_form(filler), held->form))
        write_slot(s, held, filler, memset(SCENE_NEW(s, char, bytes), byte, bytes));
}

static void open_block(scene *s, slot *held, const oar_value *value, slot_style style)
{
    const bool is_linear = held->storage.kind == OAR_STORAGE_LINEAR;
    const int byte = style.start == START_ZERO ? 0 : TEST_POISON;

    held->buffer.offset = is_linear && !style.is_tight ? GUARD_BYTES : 0;

    const oar_storage whole = is_linear ? oar__linear_storage(block_bytes(held)) : held->storage;
    note_activity("in allocate");
    must(oar__allocate_block(held->form.device, &whole, &held->buffer.base));
    if (style.start == START_UNSET)
        return;
    if (!is_linear) {
        fill_by_conversion(s, held, value, byte);
        return;
    }

    char *contents = memset(SCENE_NEW(s, char, whole.width), TEST_POISON, whole.width);
    memset(contents + held->buffer.offset, byte, bytes_of(held));
    transfer(s, held->form.device, true, (oar_buffer){contents, 0},
             (oar_buffer){held->buffer.base, 0}, whole.width);
}

slot *open_slot(scene *s, const oar_value *value, oar_full_form form, oar_storage storage,
                slot_style style)
{
    slot *held = SCENE_NEW(s, slot, 1);

    *held = (slot){.next = open_slots, .name = "a tensor", .form = form, .storage = storage};
    open_slots = held;
    note_activity("in measure");
    if (value)
        must(oar__measure(form, &value->shape, &held->storage));
    if (form.device) {
        open_block(s, held, value, style);
        return held;
    }

    held->pages = map_pages(held, style.side);
    held->buffer.base = held->pages.data;
    if (style.start == START_ZERO)
        memset(held->buffer.base, 0, bytes_of(held));
    return held;
}

void close_slot(slot *held)
{
    slot **link = &open_slots;

    if (!held)
        return;
    while (*link != held)
        link = &(*link)->next;
    *link = held->next;
    note_activity("in free");
    if (held->form.device)
        oar__free_block(held->form.device, held->buffer.base);
    test_unguard(held->pages);
}

void move_slot(slot *held, test_guard_side side)
{
    if (held->form.device)
        return;

    const test_guarded old = held->pages;
    held->pages = map_pages(held, side);
    held->buffer.base = held->pages.data;
    if (held->is_sealed) {
        memcpy(held->pages.data, old.data, old.bytes);
        test_allow_writing(held->pages, false);
    }
    test_unguard(old);
}

/* ---- Guards ---- */

/* `position` counts bytes from the slot's start. */
static _Noreturn void report_stray(const slot *held, ptrdiff_t position, fault_kind kind)
{
    const ptrdiff_t bytes = (ptrdiff_t)bytes_of(held);
    const char *where = position < 0       ? "before the start of"
                        : position < bytes ? "into"
                                           : "past the end of";

    found(kind, "a %s %s %s, at byte %td of its %td", kind == FAULT_STRAY_READ ? "read" : "write",
          where, held->name, position, bytes);
}

void blame_slot(const void *address)
{
    for (const slot *held = open_slots; held; held = held->next) {
        const uintptr_t at = (uintptr_t)address, start = (uintptr_t)held->pages.data;
        const uintptr_t page = (uintptr_t)getpagesize(),
                        inset = at - (uintptr_t)held->pages.mapping;
        const bool is_on_guard = inset < page || inset >= held->pages.mapping_bytes - page;

        if (inset < held->pages.mapping_bytes)
            report_stray(held, (ptrdiff_t)(at - start),
                         held->is_sealed && is_on_guard ? FAULT_STRAY_READ : FAULT_STRAY_WRITE);
    }
}

static uint8_t *download_block(scene *s, const slot *held)
{
    uint8_t *contents = SCENE_NEW(s, uint8_t, block_bytes(held));

    transfer(s, held->form.device, false, (oar_buffer){held->buffer.base, 0},
             (oar_buffer){contents, 0}, block_bytes(held));
    return contents + held->buffer.offset;
}

void seal_slot(scene *s, slot *held)
{
    held->is_sealed = true;
    if (!held->form.device)
        test_allow_writing(held->pages, false);
    else if (held->buffer.offset)
        held->sealed = download_block(s, held);
}

void rewrite_slot(scene *s, slot *held, const oar_value *value, const void *plain)
{
    if (!held->form.device)
        test_allow_writing(held->pages, true);
    write_slot(s, held, value, plain);
    if (held->is_sealed)
        seal_slot(s, held);
}

static void check_poison(const slot *held, const uint8_t *start, ptrdiff_t first, ptrdiff_t end)
{
    for (ptrdiff_t i = first; i < end; i++)
        if (start[i] != TEST_POISON)
            report_stray(held, i, FAULT_STRAY_WRITE);
}

void check_guards(scene *s, const slot *held)
{
    const ptrdiff_t bytes = (ptrdiff_t)bytes_of(held);

    if (!held->form.device) {
        const uint8_t *start = held->pages.data, *mapping = held->pages.mapping;

        check_poison(held, start, mapping + getpagesize() - start, 0);
        check_poison(held, start, bytes,
                     mapping + held->pages.mapping_bytes - getpagesize() - start);
    } else if (held->buffer.offset) {
        const uint8_t *start = download_block(s, held);

        check_poison(held, start, -GUARD_BYTES, 0);
        check_poison(held, start, bytes, bytes + GUARD_BYTES);
        for (ptrdiff_t i = 0; held->sealed && i < bytes; i++)
            if (start[i] != held->sealed[i])
                report_stray(held, i, FAULT_STRAY_WRITE);
    }
}
