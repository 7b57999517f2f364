/* A time that is not in the table starts as a guess: the plugin's own estimate, or the arithmetic
 * and the bytes, at the device's rates. The nearest timing then corrects it, by how far off the
 * guess is there: fully for the same layer at another size, and for another layer on the same
 * kernel the less the more they differ. */
#include "plan/costs/prices.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/op_table.h"

#include <math.h>
#include <string.h>

/* The distance at which another layer's timing counts half. */
#define HALF_TRUST_DISTANCE 6

/* ---- Describing work ---- */

typedef struct description {
    oar_key kernel, layer, signature;
    double flops, bytes;
} description;

static oar_key hash_shape(oar_key key, const oar_shape *shape)
{
    return oar__hash_more(key, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
}

static void describe_operands(description *d, const oar_operand *operands, uint32_t count)
{
    for (const oar_operand *operand = operands; count--; operand++) {
        if (!operand->value || operand->value->is_constant)
            continue;
        d->layer = oar__hash_more(d->layer, &operand->form, sizeof operand->form);
        d->bytes += (double)oar__tensor_bytes(operand->form.dtype, &operand->value->shape);
    }
}

static void describe_node(description *d, const oar_node *node)
{
    const int32_t type[] = {node->op, oar__op_entry(node->op)->kinds ? node->attrs.unary.kind : 0};

    d->kernel = oar__hash_more(d->kernel, type, sizeof type);
    d->layer = oar__hash_more(d->layer, &node->attrs, sizeof node->attrs);
    d->signature = hash_shape(d->signature, &node->outputs[0]->shape);
    d->flops += 2 * (double)oar__multiply_adds(node);

    for (uint32_t i = 0; i < node->input_count; i++) {
        const oar_value *value = node->inputs[i];
        oar_key *key = value && !value->is_constant ? &d->signature : &d->layer;

        *key = hash_shape(*key, value ? &value->shape : &(oar_shape){0});
        if (value && value->is_constant && node->op != OAR_OP_GATHER)
            d->bytes += (double)oar__tensor_bytes(value->dtype, &value->shape);
    }
}

/* A gather reads only as much as it writes, so its table does not count. */
static void describe_option(description *d, const oar_option *option)
{
    const oar_candidate *candidate = &option->candidate;
    const bool converts = candidate->nodes[0]->op == OAR_OP_CONVERT;

    d->kernel = oar__hash_more(d->kernel, &candidate->outputs[0].form, sizeof(oar_form));
    if (!converts) /* any place of the device may be asked for a conversion */
        d->kernel = oar__hash_more(d->kernel, &option->place->place, sizeof(oar_place));
    for (uint32_t i = 0; i < candidate->node_count; i++)
        describe_node(d, candidate->nodes[i]);
    describe_operands(d, candidate->inputs, candidate->input_count);
    describe_operands(d, candidate->outputs, candidate->output_count);
}

oar_timing oar__describe_work(const oar_work *work)
{
    description d = {.kernel = oar__hash_text((oar_key){0}, oar__work_name(work))};
    const float estimate_us = work->option ? work->option->candidate.cost_us : 0;

    if (work->option) {
        describe_option(&d, work->option);
    } else {
        d.signature.low = work->bytes;
        d.bytes = (double)work->bytes;
    }
    return (oar_timing){.kernel = d.kernel.low | 1, /* 0 is for notes */
                        .layer = d.layer.low,
                        .signature = d.signature.low,
                        .flops = (float)d.flops,
                        .bytes = (float)d.bytes,
                        .estimate_us = estimate_us > 0 && isfinite(estimate_us) ? estimate_us : 0};
}

/* ---- Rates ---- */

#define RATE_COUNT (sizeof(oar_rates) / sizeof(double))

static oar_key rates_topic(const oar_listed_place *place)
{
    return oar__hash(&place->place, sizeof place->place);
}

/* A rate that could not be measured leaves the one in `rates` as it is. */
bool oar__noted_rates(const oar_cost_table *table, const oar_listed_place *place, oar_rates *rates)
{
    const oar_key topic = rates_topic(place);
    double numbers[RATE_COUNT];

    if (!oar__noted(table, topic, RATE_COUNT))
        return false;
    memcpy(numbers, rates, sizeof numbers);
    for (size_t i = 0; i < RATE_COUNT; i++)
        if (oar__noted(table, topic, i))
            numbers[i] = oar__noted(table, topic, i);
    memcpy(rates, numbers, sizeof numbers);
    return true;
}

oar_status oar__note_rates(oar_cost_table *table, const oar_listed_place *place,
                           const oar_rates *rates)
{
    double numbers[RATE_COUNT + 1] = {[RATE_COUNT] = 1};
    oar_status status = OAR_OK;

    memcpy(numbers, rates, sizeof *rates);
    for (size_t i = 0; status == OAR_OK && i < OAR_LENGTH(numbers); i++)
        status = oar__note(table, rates_topic(place), i, numbers[i]);
    return status;
}

/* What a plugin's own estimates are for, by its role. */
static const oar_rates nominal_rates[] = {
    [OAR_ROLE_ACCELERATOR] = {4000, 200, 6, 10, 12},
    [OAR_ROLE_CPU] = {80, 16, 0.2, 10, 0},
    [OAR_ROLE_REFERENCE] = {5, 4, 0.2, 10, 0},
};

static const oar_rates *nominal_for(const oar_device *device)
{
    const size_t role = (size_t)device->plugin->role;
    return &nominal_rates[role < OAR_LENGTH(nominal_rates) ? role : OAR_ROLE_ACCELERATOR];
}

/* Arithmetic scales with the cores, and memory less so. */
static oar_rates assumed_rates(const oar_device *device, int32_t threads)
{
    static const oar_rates emulated = {5, 5, 20, 10, 30};
    oar_rates rates = *nominal_for(device);

    if (!device->info->is_cpu)
        return rates;
    if (device->plugin->role == OAR_ROLE_ACCELERATOR)
        rates = emulated;
    rates.gflops *= pow(threads, 0.85);
    rates.gigabytes *= sqrt(threads);
    return rates;
}

static double busy_time(const oar_rates *rates, const oar_timing *size)
{
    return size->flops / (1e3 * rates->gflops) + size->bytes / (1e3 * rates->gigabytes);
}

double oar__difficulty(const oar_work *work)
{
    const oar_timing size = oar__describe_work(work);
    return size.estimate_us ? size.estimate_us / busy_time(nominal_for(work->place->device), &size)
                            : 1;
}

static double guess(const oar_rates *rates, const oar_work *work, const oar_timing *size)
{
    if (!work->option)
        return (work->is_upload ? rates->launch_us : rates->wait_us) +
               size->bytes / (1e3 * rates->transfer_gigabytes);
    if (!size->estimate_us || !size->bytes)
        return rates->launch_us + busy_time(rates, size);
    return rates->launch_us + size->estimate_us * busy_time(rates, size) /
                                  busy_time(nominal_for(work->place->device), size);
}

/* ---- Estimates ---- */

static double ratio_between(float a, float b)
{
    return a > b ? (a + 1.0) / (b + 1.0) : (b + 1.0) / (a + 1.0);
}

/* In doublings. */
static double distance_between(const oar_timing *a, const oar_timing *b)
{
    return log2(ratio_between(a->flops, b->flops) * ratio_between(a->bytes, b->bytes));
}

static const oar_timing *nearest(const oar_cost_table *table, const oar_timing *wanted,
                                 bool of_layer)
{
    const oar_timing first = {.kernel = wanted->kernel, .layer = of_layer ? wanted->layer : 0};
    const oar_timing *best = NULL;
    double least = INFINITY;

    for (size_t i = oar__timings_from(table, &first); i < table->timings.count; i++) {
        const oar_timing *other = &table->timings.items[i];
        if (other->kernel != wanted->kernel || (of_layer && other->layer != wanted->layer))
            break;

        const double distance = distance_between(other, wanted);
        if (distance < least) {
            least = distance;
            best = other;
        }
    }
    return best;
}

static double estimate(const oar_costs *costs, const oar_cost_table *table, const oar_work *work,
                       const oar_timing *wanted)
{
    const oar_timing *known = nearest(table, wanted, true);
    oar_rates rates = assumed_rates(work->place->device, costs->threads);
    double trust = 1;

    oar__noted_rates(table, work->place, &rates);
    if (!known) {
        known = nearest(table, wanted, false);
        if (!known)
            return guess(&rates, work, wanted);
        trust = 1 / (1 + pow(distance_between(known, wanted) / HALF_TRUST_DISTANCE, 4));
    }
    return guess(&rates, work, wanted) * pow(known->time_us / guess(&rates, work, known), trust);
}

oar_status oar__find_price(oar_costs *costs, const oar_work *work, oar_price *price)
{
    *price = (oar_price){0, true};
    if (oar__is_free(work))
        return OAR_OK;

    const oar_cost_table *table = oar__cost_table(costs, work->place->device);
    if (!table)
        return OAR_NO_MEMORY;

    const oar_timing wanted = oar__describe_work(work);
    const oar_timing *known = oar__find_timing(table, &wanted);
    *price = known ? (oar_price){known->time_us, true}
                   : (oar_price){estimate(costs, table, work, &wanted), false};
    return OAR_OK;
}
