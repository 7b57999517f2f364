/* The library's structs, member by member. Python has them under the same names.
 *
 * Each table describes the struct that THIS stands for, and does not compile if a member has
 * another type than its row says. */
#include "forms.h"

// clang-format off
#define MEMBER(name) (((THIS *)0)->name)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in parentheses
#define IF_IT_IS(type, name, result) _Generic(MEMBER(name), type: (result))
#define ROW(name, ...) {#name, .offset = offsetof(THIS, name), .form = __VA_ARGS__}
#define COUNTED_BY(count) \
    .is_list = true, .count_offset = IF_IT_IS(size_t, count, offsetof(THIS, count))

/* The rows. A `kind` is the name of a form and, for a struct, also of its type. */
#define PLAIN(name)             ROW(name, FORM_OF(MEMBER(name)))
#define RENAMED(label, name)    {#label, FORM_OF(MEMBER(name)), .offset = offsetof(THIS, name)}
#define FLAG(name)              ROW(name, IF_IT_IS(int, name, &flag_form))
#define POSITION(name)          ROW(name, IF_IT_IS(size_t, name, &position_form))
#define CHOICE(name, kind)      ROW(name, IF_IT_IS(int32_t, name, &kind##_form))
#define BITS(name, kind)        ROW(name, IF_IT_IS(uint32_t, name, &kind##_form))
#define INNER(name, kind)       ROW(name, IF_IT_IS(kind##_type, name, &kind##_form))
#define PLAIN_LIST(name, count) ROW(name, FORM_OF(*MEMBER(name)), COUNTED_BY(count))
#define POINTER(name, kind) \
    ROW(name, IF_IT_IS(const kind##_type *, name, &kind##_form), .is_pointer = true)
#define LIST(name, count, kind) \
    ROW(name, &kind##_form, COUNTED_BY(count), .is_pointer = \
        _Generic(MEMBER(name), const kind##_type *: false, const kind##_type *const *: true))

#define NAMES(...) .names = (const char *const[]){__VA_ARGS__, NULL}
// clang-format on

#define RECORD(kind, python_module, python_class, ...)                                             \
    typedef THIS kind##_type;                                                                      \
    const form kind##_form = {sizeof(THIS),                                                        \
                              .load = load_record,                                                 \
                              .store = store_record,                                               \
                              .fields = (const field[]){__VA_ARGS__, {0}},                         \
                              .module = (python_module),                                           \
                              .class_name = (python_class)}
#define OPTIONS(kind, ...) RECORD(kind, NULL, NULL, __VA_ARGS__)
#define REPORT(kind, class, ...) RECORD(kind, "oarlock.reports", #class, __VA_ARGS__)
#define PLAN(kind, class, ...) RECORD(kind, "oarlock.plans", #class, __VA_ARGS__)
#define PROBLEM(kind, class, ...) RECORD(kind, "oarlock.placement", #class, __VA_ARGS__)
#define TUNING(kind, class, ...) RECORD(kind, "oarlock.tuning", #class, __VA_ARGS__)

#define CHOICES(kind, ...)                                                                         \
    static const form kind##_form = {sizeof(int32_t), .load = load_choice, .store = store_choice,  \
                                     NAMES(__VA_ARGS__)}

CHOICES(policy, [OAR_POLICY_DEFAULT] = "default", [OAR_POLICY_PRIORITY] = "priority",
        [OAR_POLICY_COST] = "cost");
CHOICES(measuring, [OAR_MEASURE_DEFAULT] = "default", [OAR_MEASURE_NEVER] = "never",
        [OAR_MEASURE_ONCE] = "once", [OAR_MEASURE_EACH_SHAPE] = "each_shape");
CHOICES(reuse, [OAR_REUSE_KEEP_INPUTS] = "keep_inputs", [OAR_REUSE_NONE] = "none",
        [OAR_REUSE_ALL] = "all");
CHOICES(finding, [OAR_FINDING_AGREES] = "agrees", [OAR_FINDING_SPOILED_INPUT] = "spoiled_input",
        [OAR_FINDING_OVERFLOWS] = "overflows", [OAR_FINDING_BAD_CONVERSION] = "bad_conversion",
        [OAR_FINDING_DEPARTS] = "departs");
CHOICES(outcome, [OAR_TUNED] = "tuned", [OAR_TUNING_NO_PLACE] = "no_place",
        [OAR_TUNING_NOTHING_FITS] = "nothing_fits", [OAR_TUNING_NOT_FASTER] = "not_faster");

#define BIT(pass) [__builtin_ctz(OAR_PASS_##pass)]
static const form passes_form = {sizeof(uint32_t), .store = store_bits,
                                 NAMES(BIT(CONSTANTS) = "constants", BIT(SCALES) = "scales",
                                       BIT(EPILOGUES) = "epilogues", BIT(DEAD_CODE) = "dead_code",
                                       BIT(PIECES) = "pieces", BIT(MOVES) = "moves",
                                       BIT(SNAPS) = "snaps")};

/* ---- Options ---- */

#define THIS oar_runtime_options
OPTIONS(runtime_options, PLAIN(plugin_path), PLAIN(cache_folder),
        PLAIN_LIST(plugin_options, plugin_option_count));
#undef THIS

#define THIS oar_model_options
OPTIONS(model_options, FLAG(weights_optional), PLAIN(weight_fold), PLAIN(weights_path),
        FLAG(draws_weights), PLAIN(seed));
#undef THIS

#define THIS oar_pin
OPTIONS(pin, PLAIN(name), PLAIN(type), PLAIN(place));
#undef THIS

#define THIS oar_predictor_options
OPTIONS(predictor_options, PLAIN(places), FLAG(strict), PLAIN(threads),
        BITS(disabled_passes, passes), CHOICE(reuse, reuse), PLAIN_LIST(fetches, fetch_count),
        CHOICE(policy, policy), CHOICE(measuring, measuring), PLAIN(measuring_seconds),
        LIST(pins, pin_count, pin), PLAIN(plan));
#undef THIS

#define THIS oar_tuning_options
OPTIONS(tuning_options, PLAIN(max_error), PLAIN(places), PLAIN(threads), PLAIN(held_out),
        FLAG(is_untimed), PLAIN(measuring_seconds));
#undef THIS

/* ---- Hardware, models and predictors ---- */

#define THIS oar_device_report
REPORT(device, Device, PLAIN(name), FLAG(is_cpu), PLAIN_LIST(places, place_count));
#undef THIS

#define THIS oar_plugin_report
REPORT(plugin, Plugin, PLAIN(name), PLAIN(path), PLAIN(problem),
       LIST(devices, device_count, device));
#undef THIS

#define THIS oar_rates
REPORT(rates, Rates, PLAIN(gflops), PLAIN(gigabytes), PLAIN(launch_us), PLAIN(transfer_gigabytes),
       PLAIN(wait_us));
#undef THIS

#define THIS oar_forecast
REPORT(forecast, Forecast, PLAIN(place), PLAIN(device), PLAIN(problem), PLAIN(predicted_ms),
       PLAIN(measured_share), PLAIN(host_share));
#undef THIS

#define THIS oar_tensor_info
REPORT(tensor_info, TensorInfo, PLAIN(name), CHOICE(dtype, dtype), PLAIN(shape), PLAIN(lod_levels));
#undef THIS

#define THIS oar_op_usage
REPORT(op_usage, OpUsage, PLAIN(type), PLAIN(count), FLAG(is_supported));
#undef THIS

#define THIS oar_model_info
REPORT(model_info, ModelInfo, PLAIN(format), LIST(inputs, input_count, tensor_info),
       LIST(outputs, output_count, tensor_info), LIST(ops, op_count, op_usage), PLAIN(weight_bytes),
       FLAG(has_weights), FLAG(trains), LIST(variables, variable_count, tensor_info));
#undef THIS

#define THIS oar_progress
REPORT(progress, Progress, PLAIN(seed), PLAIN(steps));
#undef THIS

#define THIS oar_counters
REPORT(counters, Counters, PLAIN(threads), PLAIN(plans_made), PLAIN(constants_packed));
#undef THIS

/* ---- Plans, and looking into their runs ---- */

#define THIS oar_alternative
PLAN(alternative, Alternative, PLAIN(place), PLAIN(kernel), PLAIN(reason), PLAIN(cost_us),
     FLAG(is_measured));
#undef THIS

#define THIS oar_step_report
PLAN(step, Step, PLAIN(kind), PLAIN(op), PLAIN(detail), PLAIN(name), PLAIN(place), PLAIN(kernel),
     PLAIN(reason), PLAIN(node_count), PLAIN(multiply_adds), CHOICE(dtype, dtype), PLAIN(shape),
     PLAIN(device), PLAIN(stage), PLAIN(cost_us), FLAG(is_measured),
     PLAIN_LIST(sources, source_count), LIST(alternatives, alternative_count, alternative));
#undef THIS

#define THIS oar_contender
PLAN(contender, Contender, PLAIN(name), PLAIN(stage), PLAIN(measured_ms), FLAG(is_kept));
#undef THIS

#define THIS oar_memory_report
PLAN(memory, Memory, PLAIN(bytes), PLAIN(largest_live_set));
#undef THIS

#define THIS oar_plan_report
PLAN(plan, Plan, LIST(steps, step_count, step), LIST(outputs, output_count, tensor_info),
     INNER(buffers, memory), INNER(images, memory), CHOICE(policy, policy), PLAIN(predicted_ms),
     FLAG(is_optimal), PLAIN(solve_ms), LIST(contenders, contender_count, contender));
#undef THIS

#define THIS oar_step_time
PLAN(step_time, StepTime, PLAIN(median_us), PLAIN(least_us), FLAG(is_device_time));
#undef THIS

#define THIS oar_range
PLAN(range, Range, PLAIN(least), PLAIN(greatest));
#undef THIS

#define THIS oar_checked_tensor
PLAN(checked_tensor, CheckedTensor, POSITION(step), PLAIN(id), PLAIN(name), CHOICE(dtype, dtype),
     PLAIN(shape), INNER(range, range), INNER(reference_range, range), PLAIN(accumulated_error),
     PLAIN(own_error), PLAIN(tolerance), CHOICE(finding, finding), PLAIN(conversions));
#undef THIS

#define THIS oar_check_report
PLAN(check, Check, POINTER(plan, plan), LIST(tensors, tensor_count, checked_tensor),
     POINTER(first_fault, checked_tensor), PLAIN(restart_count));
#undef THIS

#define THIS counted_profile
PLAN(profile, Profile, POINTER(plan, plan), LIST(times, time_count, step_time), PLAIN(total_us));
#undef THIS

/* ---- The placement problem ---- */

#define THIS oar_chart_form
PROBLEM(chart_form, Form, PLAIN(name), CHOICE(dtype, dtype));
#undef THIS

#define THIS oar_conversion
PROBLEM(conversion, Conversion, RENAMED(source, from), RENAMED(target, to), PLAIN(place),
        PLAIN(kernel), PLAIN(cost_us), FLAG(is_measured));
#undef THIS

#define THIS oar_chart
PROBLEM(chart, Chart, PLAIN(shape), LIST(forms, form_count, chart_form),
        LIST(conversions, conversion_count, conversion));
#undef THIS

#define THIS oar_quantization
PROBLEM(quantization, Quantization, PLAIN(scale), PLAIN(zero_point));
#undef THIS

#define THIS oar_problem_tensor
PROBLEM(problem_tensor, Tensor, PLAIN(id), PLAIN(chart), POSITION(producer), FLAG(is_output),
        INNER(quantization, quantization), PLAIN(input_form), PLAIN(output_form));
#undef THIS

#define THIS oar_decline
PROBLEM(decline, Decline, PLAIN(place), PLAIN(reason));
#undef THIS

#define THIS oar_problem_op
PROBLEM(op, Op, PLAIN(id), PLAIN(detail), PLAIN(multiply_adds),
        LIST(declines, decline_count, decline));
#undef THIS

#define THIS oar_use
PROBLEM(use, Use, PLAIN(tensor), PLAIN(form));
#undef THIS

#define THIS oar_problem_candidate
PROBLEM(candidate, Candidate, PLAIN(place), PLAIN(kernel), PLAIN_LIST(ops, op_count),
        LIST(inputs, input_count, use), LIST(outputs, output_count, use), PLAIN(cost_us),
        FLAG(is_measured));
#undef THIS

#define THIS oar_problem
PROBLEM(problem, Problem, PLAIN(graph), LIST(ops, op_count, op),
        LIST(candidates, candidate_count, candidate), LIST(tensors, tensor_count, problem_tensor),
        LIST(charts, chart_count, chart));
#undef THIS

/* ---- Tuning ---- */

#define THIS oar_tuning_error
TUNING(worst_error, WorstError, PLAIN(sample_count), PLAIN(error), PLAIN(sample), PLAIN(output));
#undef THIS

#define THIS oar_precision_use
TUNING(precision_use, PrecisionUse, PLAIN(precision), PLAIN(op_count), PLAIN(multiply_adds),
       PLAIN(tensor_count));
#undef THIS

#define THIS oar_probe
TUNING(probe, Probe, PLAIN(id), PLAIN(precision), FLAG(is_storage), PLAIN(error), FLAG(is_in_plan));
#undef THIS

#define THIS oar_tuning
TUNING(tuning, Tuning, CHOICE(outcome, outcome), PLAIN(plan), INNER(tuning, worst_error),
       INNER(held_out, worst_error), PLAIN(refuting_count), PLAIN(timed_sample), PLAIN(fp32_ms),
       PLAIN(tuned_ms), LIST(precisions, precision_count, precision_use),
       LIST(probes, probe_count, probe), PLAIN(fastest_error), PLAIN(fastest_predicted_speedup),
       PLAIN(plans_tried));
#undef THIS
