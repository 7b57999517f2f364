/* snap, and the conversions between float32 and the types of the low places. */
#include "../low/offers.h"
#include "../neighbours.h"

/* ---- Conversions ---- */

static oar_status propose_conversion(const oar_request *request, const char *name, oar_dtype to)
{
    const oar_form from = request->nodes[0]->attrs.convert.from;
    const oar_operand input = {request->inputs[0], from};
    const oar_operand output = {request->outputs[0], {from.memory, to, from.layout}};

    return core->propose(
        request,
        &(oar_candidate){.size = sizeof(oar_candidate),
                         .name = name,
                         .variant = VARIANT_precision,
                         .inputs = &input,
                         .input_count = 1,
                         .outputs = &output,
                         .output_count = 1,
                         .cost_us = 0.05f + (operand_cost(&input) + operand_cost(&output)) / 2});
}

static oar_status offer_precision(const oar_request *request)
{
    const oar_form from = request->nodes[0]->attrs.convert.from;
    const bool has_grid = isnormal(1 / request->inputs[0]->quantization.scale);
    const bool has_halves = has_precision(HALF_DTYPE);

    if (from.memory != OAR_MEMORY_HOST || request->inputs[0]->dtype != OAR_FLOAT32)
        return OAR_UNSUPPORTED;
    if (from.dtype == OAR_UINT8 ? has_grid : from.dtype == HALF_DTYPE && has_halves)
        return propose_conversion(request, "widen", OAR_FLOAT32);
    if (from.dtype == OAR_FLOAT32 && has_grid)
        TRY(propose_conversion(request, "round_to_bytes", OAR_UINT8));
    if (from.dtype == OAR_FLOAT32 && has_halves)
        TRY(propose_conversion(request, "round_to_halves", HALF_DTYPE));
    return OAR_OK;
}

static void convert_chunks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const range part = numbers_in(work, begin, end);
    const held to = held_at(held_output(work, 1), part.begin, 0);
    const held from = held_at(held_input(work, 0, 1), part.begin, 0);
    (void)thread;

    transfer(&to, &from, length_of(part), 1);
}

static void run_precision(job *work)
{
    run_chunks(work, convert_chunks);
}

const kernel_type precision_kernel = {OP_BIT(OAR_OP_CONVERT), offer_precision, 0, NULL,
                                      run_precision};

/* ---- snap ---- */

static oar_status offer_snap(const oar_request *request)
{
    const oar_value *x = request->inputs[0];
    const bool is_low = request->place.precision == OAR_INT8;

    if (!is_low && request->place.precision != OAR_FLOAT32)
        return core->fail(OAR_UNSUPPORTED, "it has no kernel for this op");
    for (int32_t layout = last_layout(&x->shape); layout >= 0; layout--)
        for (int is_bytes = 0; is_bytes <= is_low; is_bytes++) {
            const oar_operand input = {x, {.layout = layout}};
            const oar_operand output = low_operand(request, request->outputs[0], layout, is_bytes);

            TRY(core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                        .name = "snap",
                                                        .variant = VARIANT_snap,
                                                        .inputs = &input,
                                                        .input_count = 1,
                                                        .outputs = &output,
                                                        .output_count = 1,
                                                        .in_place = !is_bytes,
                                                        .cost_us = 0.02f + operand_cost(&input) +
                                                                   operand_cost(&output) / 2}));
        }
    return OAR_OK;
}

/* It divides as the formats do, so that it rounds every half as they do. */
static void snap_chunks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_snap_attrs snap = work->kernel->node->attrs.snap;
    const range part = numbers_in(work, begin, end);
    const float *from = job_input(work, 0);
    const held to = held_output(work, 1);
    const grid levels = {1, snap.scale, snap.least, snap.most, to.grid.zero};
    (void)thread;

    for (int64_t at = part.begin; at < part.end; at += LANES) {
        vec x = vec_load_up_to(from + at, part.end - at) / snap.step;

        x = vec_select(vec_abs(x) >= 0, x, vec_zero());
        if (snap.rounds_away)
            x = vec_select(vec_abs(x - (raised_level(x, &levels) - ROUNDER)) == 0.5f, 1.001f * x,
                           x);
        if (to.format == BYTES)
            store_numbers(BYTES, &levels, to.data + at, x, part.end - at);
        else
            vec_store_up_to((float *)to.data + at, vec_snap(x, &levels), part.end - at);
    }
}

static void run_snap(job *work)
{
    run_chunks(work, snap_chunks);
}

const kernel_type snap_kernel = {OP_BIT(OAR_OP_SNAP), offer_snap, 0, NULL, run_snap};
