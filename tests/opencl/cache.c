/* When the program is compiled, and when it comes from the disk. */
#include "opencl/driver.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void count_compiles(void *count, oar_log_level level, const char *message)
{
    *(int *)count += level == OAR_LOG_INFO && strstr(message, "compiling OpenCL program 'image");
}

/* Wide inputs bring in kernels that narrow ones do not need. */
static void build_by_size(test_network *net)
{
    const oar_value *y = test_conv(net, net->inputs[0], 6, 3);
    if (y->shape.dims[3] > 8) {
        y = oar__transpose(net->graph, y, (const int64_t[]){0, 2, 3, 1}, 4);
        y = oar__binary(net->graph, OAR_BINARY_MUL, y, y);
    }
    test_output(net, y);
}

/* Runs inputs of these widths on both places in a new runtime, and counts the compiles. */
static int compiles_in_runs(const char *folder, int first_width, int last_width)
{
    int compiles = 0;
    const oar_runtime_options options = {.size = sizeof options,
                                         .cache_folder = folder,
                                         .log = count_compiles,
                                         .log_context = &compiles};
    oar_runtime *runtime;
    ASSERT_OK(oar_runtime_create(&options, &runtime));
    oar_model *model = test_model(&(test_recipe){.build = build_by_size});

    for (int i = 0; i < 2; i++) {
        const char *place = EITHER_PLACE(i);
        oar_predictor *predictor;
        ASSERT_OK(oar_predictor_create(runtime, model, TEST_OPTIONS(.places = place, .strict = 1),
                                       &predictor));
        for (int width = first_width; width <= last_width; width *= 3) {
            const oar_tensor x = test_random_tensor(width, TEST_SHAPE(1, 3, width + 1, width));
            test_run(predictor, &x, 1);
            ck_assert_double_le(test_error_from_host(predictor, model, &x), test_tolerance(place));
        }
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
    return compiles;
}

TEST(new_shapes_and_precisions_compile_nothing_again)
{
    ck_assert_int_eq(compiles_in_runs("", 1, 81), 1);
}

/* The largest entry, which holds the kernels on images. */
static struct {
    char path[PATH_MAX];
    off_t size;
    int count;
} entry;

static int note_entry(const char *path, const struct stat *status, int type)
{
    if (type == FTW_F && status->st_size > entry.size) {
        snprintf(entry.path, sizeof entry.path, "%s", path);
        entry.size = status->st_size;
    }
    entry.count += type == FTW_F;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type)
{
    (void)status;
    return type == FTW_F ? unlink(path) : 0;
}

static void cut_in_half(void)
{
    ck_assert_int_eq(truncate(entry.path, entry.size / 2), 0);
}

static void make_empty(void)
{
    ck_assert_int_eq(truncate(entry.path, 0), 0);
}

static void flip_a_bit(void)
{
    FILE *file = fopen(entry.path, "r+b");
    ck_assert_ptr_nonnull(file);
    fseek(file, -entry.size / 8, SEEK_END);
    const int byte = fgetc(file);
    fseek(file, -1, SEEK_CUR);
    fputc(byte ^ 1, file);
    ck_assert_int_eq(fclose(file), 0);
}

static void (*const damages[])(void) = {cut_in_half, make_empty, flip_a_bit};

TEST_EACH(the_cached_program_is_used_unless_it_is_damaged, index, sizeof damages / sizeof *damages)
{
    char folder[] = TEST_BUILD_FOLDER "/tests/opencl/cache-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(compiles_in_runs(folder, 3, 3), 1);
    ck_assert_int_eq(compiles_in_runs(folder, 9, 9), 0);

    ck_assert_int_eq(ftw(folder, note_entry, 4), 0);
    ck_assert_int_ge(entry.count, 2);
    damages[index]();
    ck_assert_int_eq(compiles_in_runs(folder, 3, 3), 1);
    ck_assert_int_eq(compiles_in_runs(folder, 3, 3), 0);

    ck_assert_int_eq(ftw(folder, remove_entry, 4), 0);
    ck_assert_int_eq(rmdir(folder), 0);
}
