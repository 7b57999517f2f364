#include "plan/directions.h"

#include "base/status.h"
#include "graph/op_table.h"

#include <string.h>

static oar_status check_type(const char *type)
{
    const size_t length = strcspn(type, " +");

    for (oar_op op = OAR_OP_CONVERT + 1; op < OAR_OP_COUNT; op++)
        if (strlen(oar__op_entry(op)->name) == length &&
            !strncmp(oar__op_entry(op)->name, type, length))
            return OAR_OK;

    oar__set_message("no op has the type '%s'", type);
    for (oar_op op = OAR_OP_CONVERT + 1; op < OAR_OP_COUNT; op++)
        oar__set_message("%s%s %s", oar__message(), op > OAR_OP_CONVERT + 1 ? "," : "; there are",
                         oar__op_entry(op)->name);
    return OAR_BAD_ARGUMENT;
}

static oar_status resolve_pin(oar_runtime *runtime, oar_arena *arena, oar_places *places,
                              oar_resolved_pin *resolved)
{
    oar_pin *pin = &resolved->pin;

    if (!pin->place)
        return oar__fail(OAR_BAD_ARGUMENT, "a pin has no place");
    OAR_TRY(oar__keep_text(arena, &pin->name));
    OAR_TRY(oar__keep_text(arena, &pin->type));
    OAR_TRY(oar__keep_text(arena, &pin->place));
    if (pin->type)
        OAR_TRY(check_type(pin->type));
    return oar__find_places(runtime, pin->place, arena, places, &resolved->places);
}

oar_status oar__resolve_pins(oar_runtime *runtime, const oar_pin *pins, size_t pin_count,
                             oar_arena *arena, oar_places *places, oar_directions *directions)
{
    if (pin_count && !pins)
        return oar__fail(OAR_BAD_ARGUMENT, "the list of pins is NULL");
    directions->pins = OAR_NEW(arena, oar_resolved_pin, pin_count);
    directions->pin_count = pin_count;
    if (!directions->pins)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < pin_count; i++) {
        directions->pins[i].pin = pins[i];
        OAR_TRY(resolve_pin(runtime, arena, places, &directions->pins[i]));
    }
    return OAR_OK;
}

static oar_status add_range(oar_arena *arena, oar_directed_stage *stage,
                            const oar_given_range *range)
{
    const oar_given_range *earlier =
        oar__map_find(&stage->ranges_by_tensor, oar__name_key(range->tensor));

    if (earlier && (earlier->quantization.scale != range->quantization.scale ||
                    earlier->quantization.zero_point != range->quantization.zero_point))
        return oar__fail(OAR_BAD_ARGUMENT, "it quantizes '%s' in two ways", range->tensor);
    return oar__map_put(arena, &stage->ranges_by_tensor, oar__name_key(range->tensor),
                        (void *)range)
               ? OAR_OK
               : OAR_NO_MEMORY;
}

static oar_status resolve_stage(oar_runtime *runtime, oar_arena *arena, oar_places *places,
                                oar_directed_stage *stage)
{
    stage->places = OAR_NEW(arena, oar_place_set, stage->given->step_count);
    if (!stage->places)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < stage->given->step_count; i++) {
        const oar_given_step *step = &stage->given->steps[i];

        OAR_TRY(oar__find_places(runtime, step->place, arena, places, &stage->places[i]));
        for (size_t j = 0; j < step->range_count; j++)
            OAR_TRY(add_range(arena, stage, &step->ranges[j]));
        for (size_t j = 0; j < step->nodes.count; j++) {
            const oar_key key = oar__name_key(step->nodes.items[j]);
            if (oar__map_find(&stage->steps_by_node, key))
                return oar__fail(OAR_BAD_ARGUMENT, "it has '%s' twice", step->nodes.items[j]);
            if (!oar__map_put(arena, &stage->steps_by_node, key, (void *)step))
                return OAR_NO_MEMORY;
        }
    }
    return OAR_OK;
}

oar_status oar__resolve_plan(oar_runtime *runtime, const oar_given_plan *plan, oar_arena *arena,
                             oar_places *places, oar_directions *directions)
{
    directions->stages = OAR_NEW(arena, oar_directed_stage, plan->stage_count);
    directions->stage_count = plan->stage_count;
    directions->is_of_this_release = !plan->release || strcmp(plan->release, PACKAGE_VERSION) == 0;
    if (!directions->stages)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < plan->stage_count; i++) {
        directions->stages[i].given = &plan->stages[i];
        OAR_TRY(resolve_stage(runtime, arena, places, &directions->stages[i]));
    }
    return OAR_OK;
}
