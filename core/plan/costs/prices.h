/* What a kernel or a transfer costs: as it was measured, or else by an estimate. */
#ifndef OAR_PLAN_COSTS_PRICES_H
#define OAR_PLAN_COSTS_PRICES_H

#include "backend/offer.h"
#include "plan/costs/table.h"

#include <oarlock/placement.h>

/* Something that a device can be asked to do. */
typedef struct oar_work {
    const oar_listed_place *place;
    const oar_option *option; /* NULL for a transfer, which the rest describes */
    uint64_t bytes;
    bool is_upload;
} oar_work;

typedef struct oar_price {
    double cost_us;
    bool is_measured;
} oar_price;

static inline bool oar__is_free(const oar_work *work)
{
    return work->option && work->option->candidate.is_view;
}

static inline const char *oar__work_name(const oar_work *work)
{
    return work->option ? work->option->candidate.name : work->is_upload ? "upload" : "download";
}

/* The work's entry for a table, but for its time. */
oar_timing oar__describe_work(const oar_work *work);

oar_status oar__find_price(oar_costs *costs, const oar_work *work, oar_price *price);

/* How many times longer than its arithmetic and bytes suggest the plugin expects the work to take.
 */
double oar__difficulty(const oar_work *work);

/* The rates of a place at a difficulty of 1, as far as they are known. False if never measured. */
bool oar__noted_rates(const oar_cost_table *table, const oar_listed_place *place, oar_rates *rates);
oar_status oar__note_rates(oar_cost_table *table, const oar_listed_place *place,
                           const oar_rates *rates);

#endif
