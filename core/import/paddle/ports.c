#include "import/paddle/ports.h"

#include "base/status.h"

#include <stdlib.h>

static int compare_columns(const void *left, const void *right)
{
    const oar_paddle_port *a = left, *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

static oar_status sort_ports(oar_paddle_port_list *ports, const char *role)
{
    if (ports->count)
        qsort(ports->items, ports->count, sizeof *ports->items, compare_columns);
    for (size_t i = 1; i < ports->count; i++)
        if (ports->items[i - 1].column == ports->items[i].column)
            return oar__fail(OAR_BAD_MODEL, "the %s '%s' and '%s' have the same position", role,
                             ports->items[i - 1].variable->declared.name,
                             ports->items[i].variable->declared.name);
    return OAR_OK;
}

static oar_status check_fed_once(const oar_program *program, oar_arena *scratch,
                                 const oar_paddle_ports *ports)
{
    bool *is_fed = OAR_NEW(scratch, bool, program->variables.count);
    if (!is_fed)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < ports->feeds.count; i++) {
        const oar_variable *input = ports->feeds.items[i].variable;
        if (is_fed[input->index])
            return oar__fail(OAR_BAD_MODEL, "the input '%s' is fed twice", input->declared.name);
        is_fed[input->index] = true;
    }
    return OAR_OK;
}

oar_status oar__paddle_list_ports(oar_program *program, oar_arena *scratch, oar_paddle_ports *ports)
{
    if (!ports->fetches.count)
        return oar__fail(OAR_BAD_MODEL, "it has no outputs, so it was not exported for inference");
    OAR_TRY(check_fed_once(program, scratch, ports));
    OAR_TRY(sort_ports(&ports->feeds, "inputs"));
    OAR_TRY(sort_ports(&ports->fetches, "outputs"));

    for (size_t i = 0; i < ports->feeds.count; i++)
        if (!OAR_APPEND(&program->arena, program->inputs, ports->feeds.items[i].variable))
            return OAR_NO_MEMORY;
    for (size_t i = 0; i < ports->fetches.count; i++)
        if (!OAR_APPEND(&program->arena, program->outputs, ports->fetches.items[i].variable))
            return OAR_NO_MEMORY;
    return OAR_OK;
}
