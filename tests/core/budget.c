/* The memory limit, and the cgroups that give its default. */
#include "base/cgroups.h"
#include "base/file.h"
#include "base/memory.h"
#include "support/running.h"
#include "support/sample.h"

#include <string.h>

#define MIB ((size_t)1 << 20)

static const char *root;

static void put(const char *folder, const char *name, const char *text)
{
    const char *path = oar__arena_text(test_arena(), "%s/%s", root, folder);

    ASSERT_OK(oar__make_folders(path, 0700));
    ASSERT_OK(oar__write_file(oar__arena_text(test_arena(), "%s/%s", path, name),
                              &(oar_bytes){text, strlen(text)}, 1));
}

static void join_groups(const char *lines)
{
    root = test_new_folder();
    put("proc/self", "cgroup", lines);
    oar__read_cgroups_from(root);
}

TEST(the_tightest_group_of_version_2_sets_the_default)
{
    join_groups("0::/pod/box\n");
    put("sys/fs/cgroup/pod/box", "memory.max", "max\n");
    put("sys/fs/cgroup/pod/box", "cpu.max", "150000 100000\n");
    put("sys/fs/cgroup/pod", "memory.max", "100000000\n");
    put("sys/fs/cgroup/pod", "cpu.max", "max 100000\n");
    put("sys/fs/cgroup", "memory.max", "200000000\n");

    oar_set_memory_limit(0);
    ck_assert_uint_eq(oar_memory_limit(), 90000000);
    ck_assert_uint_eq(oar__cgroup_processors(), 2);

    put("sys/fs/cgroup/pod/box", "memory.high", "80000000\n");
    ck_assert_uint_eq(oar__cgroup_bytes(), 80000000);
}

TEST(each_controller_of_version_1_has_its_own_group)
{
    join_groups("6:name=systemd:/a\n5:cpuset:/b\n4:cpuacct,cpu:/a\n3:memory:/b\n0::/\n");
    put("sys/fs/cgroup/memory", "memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/a", "memory.limit_in_bytes", "1000\n");
    put("sys/fs/cgroup/memory/b", "memory.limit_in_bytes", "50000000\n");
    ck_assert_uint_eq(oar__cgroup_bytes(), 50000000);
    ck_assert_uint_eq(oar__cgroup_processors(), UINT64_MAX);

    put("sys/fs/cgroup/cpu/a", "cpu.cfs_quota_us", "300000\n");
    put("sys/fs/cgroup/cpu/a", "cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(oar__cgroup_processors(), 3);
}

TEST(blocks_count_together_until_they_are_freed)
{
    const uint64_t before = oar_memory_in_use();

    oar_set_memory_limit(before + 50 * MIB);
    void *first = oar__allocate_dirty(30 * MIB);
    ck_assert_ptr_nonnull(first);
    ck_assert_ptr_null(oar__allocate_dirty(30 * MIB));
    ck_assert_ptr_nonnull(strstr(oar_last_error(), "30 MiB more, with 3"));

    oar__free(first);
    ck_assert_uint_eq(oar_memory_in_use(), before);
}

TEST(a_predictor_at_the_limit_keeps_running_and_grows_once_that_is_raised)
{
    const oar_tensor small = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2));
    const oar_tensor large = test_random_tensor(2, TEST_SHAPE(1, 3, 64, 64));
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = "host"), &small);

    oar_set_memory_limit(1);
    test_run(predictor, &small, 1);
    ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &large));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_NO_MEMORY, "oar_set_memory_limit");

    oar_set_memory_limit(0);
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_double_le(test_error_from_host(predictor, model, &large), 1e-4);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(a_refused_shape_leaves_the_working_memory_of_the_earlier_ones)
{
    const oar_tensor small = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2));
    const oar_tensor large = test_filled_tensor(TEST_SHAPE(1, 3, 256, 256), 0);
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = "host"), &small);

    oar_set_memory_limit(oar_memory_in_use() + 2 * MIB);
    ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &large));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_NO_MEMORY, "the working memory");

    oar_set_memory_limit(1);
    test_run(predictor, &small, 1);
    oar_set_memory_limit(0);
    ck_assert_double_le(test_error_from_host(predictor, model, &small), 1e-4);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST_EACH(wherever_planning_meets_the_limit_the_message_names_it, unused,
          test_is_built(TEST_VECTOR_PLUGIN))
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 8, 8));
    oar_model *model;

    ASSERT_OK(oar_model_open(TEST_SOURCE_FOLDER "/examples/shapes", NULL, &model));

    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = TEST_VECTOR_PLUGIN));
    const uint64_t before = oar_memory_in_use();
    oar_status status = OAR_NO_MEMORY;

    ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &input));
    for (uint64_t more = 0; status != OAR_OK; more += 4096) {
        oar_set_memory_limit(before + more);
        status = oar_predictor_run(predictor);
        if (status != OAR_OK)
            ASSERT_FAILS(status, OAR_NO_MEMORY, "would pass the limit");
    }
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
