/* A host program whose locale, or whose thread's, has another decimal point. */
#include "base/memory.h"
#include "support/running.h"

#include <oarlock/inspection.h>
#include <oarlock/placement.h>

#include <locale.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCALES TEST_SOURCE_FOLDER "/tests/locales"

/* y = 1.5 * x + 0.25, with ' for ". */
static const char pir[] =
    "{'base_code':{'magic':'pir','version':1},'program':{'regions':[{'blocks':[{'ops':["
    "{'#':'1.data','I':[],'A':[{'N':'name','AT':{'#':'0.a_str','D':'x'}}],"
    " 'O':[{'%':1,'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[1],'NCHW',[],0]}}]},"
    "{'#':'1.hardsigmoid','I':[{'%':1}],'A':[{'N':'slope','AT':{'#':'0.a_f32','D':1.5}},"
    " {'N':'offset','AT':{'#':'0.a_f32','D':0.25}}],"
    " 'O':[{'%':2,'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[1],'NCHW',[],0]}}]},"
    "{'#':'1.fetch','I':[{'%':2}],'A':[{'N':'name','AT':{'#':'0.a_str','D':'y'}},"
    " {'N':'col','AT':{'#':'0.a_i32','D':0}}],"
    " 'O':[{'%':3,'TT':{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[1],'NCHW',[],0]}}]}]}]}]}}";

static const struct {
    const char *name, *half;
} locales[] = {{"comma", "0,5"}, {"arabic", "0\u066b5"}};

/* localedef exits with 1, since these locales leave out the other categories. */
static void compile_locale(const char *name)
{
    const char *folder = test_new_folder(), *charmap = "--charmap=" LOCALES "/numbers.charmap";
    const char *line[] = {"localedef",
                          "--quiet",
                          "--force",
                          charmap,
                          oar__arena_text(test_arena(), "--inputfile=" LOCALES "/%s.locale", name),
                          oar__arena_text(test_arena(), "%s/%s", folder, name),
                          NULL};
    pid_t child;

    ck_assert(posix_spawnp(&child, line[0], NULL, NULL, (char **)line, environ) == 0);
    ck_assert(waitpid(child, NULL, 0) == child);
    setenv("LOCPATH", folder, 1);
}

static oar_predictor *run_pir(const oar_predictor_options *options)
{
    static const float x = 0.25F;
    char json[sizeof pir];
    oar_model *model;

    for (size_t i = 0; i < sizeof pir; i++)
        json[i] = (char)(pir[i] == '\'' ? '"' : pir[i]);
    ASSERT_OK(oar_model_open_memory(json, strlen(json), NULL, 0, NULL, &model));

    oar_predictor *predictor =
        test_predict(model, options, &(oar_tensor){OAR_FLOAT32, TEST_SHAPE(1), &x});
    oar_model_destroy(model);
    ck_assert(*(const float *)test_result(predictor, 0).data == 0.625F);
    return predictor;
}

/* The problem and its solution, after a run by that plan. */
static const char *exported_files(void)
{
    oar_predictor *predictor = run_pir(
        TEST_OPTIONS(.places = "host", .policy = OAR_POLICY_COST, .measuring = OAR_MEASURE_NEVER));
    const oar_check_report *report;
    const char *problem;
    char *plan;

    ASSERT_OK(oar_predictor_export_problem(predictor, &problem));
    ASSERT_OK(oar_solve_exported(problem, &plan));
    oar_predictor_destroy(run_pir(TEST_OPTIONS(.plan = plan)));

    const char *both = oar__arena_text(test_arena(), "%s%s", problem, plan);
    ASSERT_FAILS(oar_predictor_check(predictor, -0.5, &report), OAR_BAD_ARGUMENT, "-0.5");
    oar_free_text(plan);
    oar_predictor_destroy(predictor);
    return both;
}

TEST_EACH(files_and_messages_have_a_point_in_any_locale, index, 2 * OAR_LENGTH(locales))
{
    const char *expected = exported_files(), *name = locales[index / 2].name;
    const bool is_for_thread = index % 2;

    compile_locale(name);
    ck_assert(setlocale(LC_NUMERIC, name));
    if (is_for_thread) {
        uselocale(duplocale(LC_GLOBAL_LOCALE));
        setlocale(LC_NUMERIC, "C");
    }
    ck_assert_str_eq(exported_files(), expected);
    ck_assert_str_eq(oar__arena_text(test_arena(), "%g", 0.5), locales[index / 2].half);
    if (is_for_thread)
        freelocale(uselocale(LC_GLOBAL_LOCALE));
}

TEST(a_device_is_found_by_its_name_in_either_case_in_any_locale)
{
    compile_locale("comma");
    ck_assert(setlocale(LC_CTYPE, "comma"));
    ck_assert_ptr_null(strcasestr("plain", "PLAIN"));
    oar_predictor_destroy(run_pir(TEST_OPTIONS(.places = "host@PLAIN")));
}
