/* The one op test: each of our plugins goes through the engine of `oarlock conform`, and must also
 * take the ops that it is there for.
 *
 *     OARLOCK_TEST_PLACES   the places, as a list; a plugin's name stands for all of its places
 *     OARLOCK_TEST_OPS      the ops, as a list
 *     OARLOCK_TEST_CASES    how many cases of each op
 *     OARLOCK_TEST_SEED     the first case's seed
 *     OARLOCK_TEST_QUICK    if it is set, the slow checks of conform/trials.h are left out */
#include "conform/engine.h"

#include "base/memory.h"
#include "support/running.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Sanitizers and emulators are slow. */
#define TIMEOUT_SECONDS 600

/* The ops that a plugin is to run itself. The empty name is all but the vector plugin. The low
 * precisions of a CPU plugin are only for some products. */
static const struct {
    const char *plugin, *ops;
} required_ops[] = {
    {"", "conv,conv_transpose,matmul,pool,unary,binary,softmax,concat,resize"},
    {"cpu_onednn", "pad,compare,select,quantize,dequantize,snap,normalize,recurrent"},
    {TEST_VECTOR_PLUGIN, "conv,conv_transpose,matmul,pool,unary,softmax"},
    {TEST_VECTOR_PLUGIN, "concat,resize,transpose,slice,recurrent"},
    {"opencl", "pad,grid_sample,normalize,snap"},
    {"opencl:fp32", "compare,select"},
    {"opencl:fp32:nhwc", "reduce,gather,scatter"},
    {"opencl:fp16:nhwc", "reduce,gather,scatter"},
};

static bool is_listed(const char *op, const char *list)
{
    return strstr(oar__arena_text(test_arena(), ",%s,", list),
                  oar__arena_text(test_arena(), ",%s,", op));
}

static bool is_required(const char *op, const char *place)
{
    if (!strstr(place, "opencl") && !strstr(place, "fp32"))
        return false;
    for (size_t i = strstr(place, TEST_VECTOR_PLUGIN) ? 1 : 0; i < OAR_LENGTH(required_ops); i++)
        if (strstr(place, required_ops[i].plugin) == place && is_listed(op, required_ops[i].ops))
            return true;
    return false;
}

/* Too few cases say nothing about the share. */
static bool is_shirked(const conform_tally *tally)
{
    return is_required(tally->subject, tally->place) && tally->ordinary >= 8 &&
           tally->ordinary_declined * 3 > tally->ordinary;
}

static void print_failures(const conform_tally *tally)
{
    for (size_t i = 0; i < tally->failures.count; i++) {
        const conform_failure *failure = &tally->failures.items[i];

        fprintf(stderr, "\n%s in %s: %s\n%s%s\n", fault_name(failure->kind), failure->kernel,
                failure->message, failure->description, failure->command);
    }
}

TEST_ON_EVERY_PLACE(every_op_agrees_with_host, place)
{
    const char *ops = getenv("OARLOCK_TEST_OPS");
    const conform_settings settings = {
        .plugin = oar__arena_text(test_arena(), "%.*s", (int)strcspn(place, "@:"), place),
        .folder = TEST_BUILD_FOLDER "/core/.libs/oarlock",
        .places = strpbrk(place, "@:") ? place : NULL,
        .subjects = ops && *ops ? ops : NULL,
        .seed = test_first_seed(),
        .case_count = test_case_count(),
        .threads = 2,
        .is_quick = getenv("OARLOCK_TEST_QUICK") != NULL,
        .timeout = TIMEOUT_SECONDS,
    };
    conform_report report = {0};

    ASSERT_OK(conform(&settings, &report));
    for (size_t i = 0; i < report.tallies.count; i++)
        print_failures(&report.tallies.items[i]);
    ck_assert_msg(conforms(&report), "%s does not conform", place);

    for (size_t i = 0; i < report.tallies.count; i++) {
        const conform_tally *tally = &report.tallies.items[i];

        ck_assert_msg(!is_shirked(tally),
                      "%s declines %" PRIu64 " of %" PRIu64 " ordinary cases of %s: %s",
                      tally->place, tally->ordinary_declined, tally->ordinary, tally->subject,
                      usual_reason(tally));
    }
    oar__arena_clear(&report.arena);
}

/* It runs no whole model alone, so it is not among the places of every test. */
TEST_EACH(every_op_agrees_with_host_on_the_vector_plugin, unused,
          test_is_built(TEST_VECTOR_PLUGIN) && !getenv("OARLOCK_TEST_PLACES"))
{
    every_op_agrees_with_host_on(TEST_VECTOR_PLUGIN);
}
