#include "plan/costs/verdict.h"

#include "base/memory.h"
#include "base/status.h"

/* Timing is noisier than this, so within it the solver's plan stays. */
#define WINNING_LEAD 1.01f

int32_t oar__winner(const oar_verdict *verdict)
{
    float least = verdict->times_us[0] / WINNING_LEAD;
    int32_t winner = OAR_NO_FAVOURITE;

    for (int32_t rank = 0; rank < OAR_MAX_PLACES; rank++) {
        if (verdict->times_us[1 + rank] > 0 && verdict->times_us[1 + rank] < least) {
            least = verdict->times_us[1 + rank];
            winner = rank;
        }
    }
    return winner;
}

/* The table of the first place that can be used. */
static oar_cost_table *home_table(oar_costs *costs, const oar_places *places)
{
    const oar_listed_place *place = places->list.items;

    while (!place->device)
        place++;
    return oar__cost_table(costs, place->device);
}

oar_status oar__record_verdict(oar_costs *costs, const oar_places *places,
                               const oar_verdict *verdict)
{
    oar_cost_table *table = home_table(costs, places);

    if (!table)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < OAR_LENGTH(verdict->times_us); i++)
        if (verdict->times_us[i] > 0)
            OAR_TRY(oar__note(table, verdict->topic, i, verdict->times_us[i]));
    return oar__save_costs(costs);
}

oar_status oar__recall_verdict(oar_costs *costs, const oar_places *places, oar_verdict *verdict)
{
    const oar_cost_table *table = home_table(costs, places);

    if (!table)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i <= places->list.count; i++)
        verdict->times_us[i] = (float)oar__noted(table, verdict->topic, i);
    return OAR_OK;
}
