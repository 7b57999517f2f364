/* Finding a model's files, and refusing bad ones. */
#include "import/bundle.h"
#include "import/wire.h"
#include "models/import.h"
#include "support/tensors.h"
#include "support/test.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/oarlock-import-XXXXXX";
static oar_program program;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static void clean_up(void)
{
    oar__program_clear(&program);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Works in a fresh folder, which holds the empty folder "net". */
static void start(void)
{
    ck_assert(mkdtemp(folder) && chdir(folder) == 0 && mkdir("net", 0700) == 0);
    ck_assert(atexit(clean_up) == 0);
}

static void put(const char *path, oar_bytes contents)
{
    ASSERT_OK(oar__write_file(path, &contents, 1));
}

static oar_status open_path(const char *path, bool weights_optional)
{
    const oar_model_options options = {.size = sizeof options,
                                       .weights_optional = weights_optional};

    oar__program_clear(&program);
    return oar__import_path(path, &options, &program);
}

/* In the order of bytes, "w10" comes before "w1_", although it is declared after it. */
static oar_bytes affine(void)
{
    return wire_affine_program("w1_", "w10");
}

static oar_bytes combined(void)
{
    return JOIN(wire_pair(3, 4), wire_pair(1, 2));
}

static void assert_pair(const char *name, float first, float second)
{
    const float *data = oar__find_variable(&program, name)->data;
    ck_assert(data && data[0] == first && data[1] == second);
}

static const struct {
    const char *program, *weights, *given;
} conventions[] = {
    {"net/a.b.pdmodel", "net/a.b.pdiparams", "net"},
    {"net/a.b.pdmodel", "net/a.b.pdiparams", "net/"},
    {"net/a.b.pdmodel", "net/a.b.pdiparams", "net/a.b"},
    {"net/a.b.pdmodel", "net/a.b.pdiparams", "net/a.b.pdmodel"},
    {"a.pdmodel", "a.pdiparams", "a"},
    {"net/__model__", "net/__params__", "net"},
    {"net/__model__", "net/params", "net"},
    {"net/model", "net/params", "net"},
    {"net/model", "net/params", "net/model"},
    {"net/other", "net/params", "net/other"},
    {"net/__model__", NULL, "net"},
    {"net/__model__", NULL, "net/__model__"},
};

TEST_EACH(every_convention_opens, index, sizeof conventions / sizeof *conventions)
{
    start();
    put("net/config.json", (oar_bytes){"{}", 2});
    put(conventions[index].program, affine());

    ASSERT_FAILS(open_path(conventions[index].given, false), OAR_BAD_FILE, "params");
    ASSERT_OK(open_path(conventions[index].given, true));
    ck_assert(!program.info.has_weights && program.info.weight_bytes == 16);
    ASSERT_FAILS(oar__program_check_runnable(&program), OAR_BAD_MODEL, "without its weights");

    if (conventions[index].weights) {
        put(conventions[index].weights, combined());
    } else {
        put("net/w1_", wire_pair(1, 2));
        put("net/w10", wire_pair(3, 4));
    }
    ASSERT_OK(open_path(conventions[index].given, false));
    ASSERT_OK(oar__program_check_runnable(&program));
    assert_pair("w1_", 1, 2);
    assert_pair("w10", 3, 4);
}

TEST(a_folder_must_hold_one_model)
{
    start();
    ASSERT_FAILS(open_path("absent", false), OAR_BAD_FILE, "'absent'");
    ck_assert(mkdir("net/model", 0700) == 0);
    ASSERT_FAILS(open_path("net", false), OAR_BAD_FILE, "'net' holds no model");
    put("net/b.pdmodel", affine());
    put("net/a.pdmodel", affine());
    ASSERT_FAILS(open_path("net", false), OAR_BAD_ARGUMENT, "a.pdmodel, b.pdmodel");
}

TEST(other_files_are_called_what_they_are)
{
    start();
    put("file", (oar_bytes){"\x80\x02}", 3});
    ASSERT_FAILS(open_path("file", false), OAR_UNSUPPORTED, "pickle");
    put("file", combined());
    ASSERT_FAILS(open_path("file", false), OAR_UNSUPPORTED, "weights file");
    put("file", (oar_bytes){"hello", 5});
    ASSERT_FAILS(open_path("file", false), OAR_BAD_MODEL, "'file' is not a model");
    put("file", NOTHING);
    ASSERT_FAILS(open_path("file", false), OAR_BAD_MODEL, "'file' is empty");
    put("file", affine());
    ck_assert(truncate("file", (off_t)1 << 31) == 0);
    ASSERT_FAILS(open_path("file", false), OAR_TOO_LARGE, "2147483648 bytes");
}

/* Each weight is one chunk: its range, and then a byte for each value. */
static oar_bytes folded_pair(float low, float high, const char *codes)
{
    const float range[] = {low, high};
    return wire_record(WIRE_FLOAT32, TEST_SHAPE(2), JOIN({range, sizeof range}, {codes, 2}));
}

static oar_status open_memory(oar_bytes contents, oar_bytes weights, int32_t fold)
{
    const oar_model_options options = {.size = sizeof options, .weight_fold = fold};

    oar__program_clear(&program);
    return oar__import_memory(contents, weights, &options, &program);
}

TEST(eight_bit_weights_open_from_memory)
{
    const oar_bytes weights = JOIN(folded_pair(3, 4, "\xff\0"), folded_pair(-255, 255, "\1\x80"));

    start();
    ASSERT_OK(open_memory(affine(), weights, 1));
    assert_pair("w10", 4, 3);
    assert_pair("w1_", -253, 1);
    ASSERT_FAILS(open_memory(affine(), weights, 0), OAR_BAD_MODEL, "a fold of 1 or more");
    ASSERT_FAILS(open_memory(affine(), combined(), 1), OAR_BAD_MODEL, "leave out --weight-fold");
    ASSERT_FAILS(open_memory(affine(), weights, -1), OAR_BAD_ARGUMENT, "weight_fold is -1");
    for (size_t size = 1; size < weights.size; size++)
        ASSERT_FAILS(open_memory(affine(), (oar_bytes){weights.data, size}, 1), OAR_BAD_MODEL,
                     "cut short");
}

TEST(other_files_are_recognised_in_memory)
{
    static const char text[] = "version https://git-lfs.github.com/spec/v1\n";
    const oar_bytes pointer = {text, sizeof text - 1}, pickle = {"\x80\4}.", 4};

    start();
    ASSERT_FAILS(open_memory(pointer, combined(), 0), OAR_UNSUPPORTED,
                 "program in memory is a Git");
    ASSERT_FAILS(open_memory(affine(), pointer, 0), OAR_UNSUPPORTED, "file in memory is a Git");
    ASSERT_FAILS(open_memory(affine(), pickle, 0), OAR_UNSUPPORTED, "file in memory is a Python");
}

TEST(compressing_checks_its_arguments_and_reports_sizes)
{
    const oar_model_options optional = {.size = sizeof optional, .weights_optional = true};
    oar_compression_report sizes = {0};

    start();
    put("a.pdmodel", affine());
    ASSERT_FAILS(oar_model_compress("a", &optional, 1, "net", NULL), OAR_BAD_FILE, "a.pdiparams");
    put("a.pdiparams", combined());
    ASSERT_FAILS(oar_model_compress("a", NULL, 0, "net", NULL), OAR_BAD_ARGUMENT, "at least 1");
    ASSERT_FAILS(oar_model_compress("a", NULL, 1, NULL, NULL), OAR_BAD_ARGUMENT, "`folder`");
    ASSERT_FAILS(oar_model_compress("a", NULL, 1, "", NULL), OAR_BAD_ARGUMENT, "empty");
    ASSERT_FAILS(oar_model_compress("a", NULL, 1, "net", &sizes), OAR_BAD_ARGUMENT, "`size`");

    sizes.size = sizeof sizes;
    ASSERT_OK(oar_model_compress("a", NULL, 1, "net", &sizes));
    ck_assert(sizes.bytes_before == combined().size);
    ck_assert(sizes.bytes_after == 2 * folded_pair(0, 1, "\0\xff").size);
}

TEST(every_cut_is_noticed_and_names_its_file)
{
    const oar_bytes whole = affine(), weights = combined();

    start();
    for (size_t size = 1; size < whole.size; size++) {
        put("a.pdmodel", (oar_bytes){whole.data, size});
        ASSERT_FAILS(open_path("a", true), OAR_BAD_MODEL, "'a.pdmodel': it is cut short");
    }
    put("a.pdmodel", whole);
    for (size_t size = 0; size < weights.size; size++) {
        put("a.pdiparams", (oar_bytes){weights.data, size});
        ASSERT_FAILS(open_path("a", true), OAR_BAD_MODEL,
                     size < weights.size / 2
                         ? "'a.pdiparams': the weight 'w10': the data is cut short"
                         : "'a.pdiparams': the weight 'w1_': the data is cut short");
    }
}

TEST(weights_of_another_model_are_refused)
{
    const oar_bytes two_bytes = {"\1\1", 2};

    start();
    put("a.pdmodel", affine());
    put("a.pdiparams", JOIN(combined(), two_bytes));
    ASSERT_FAILS(open_path("a", false), OAR_BAD_MODEL, "'a.pdiparams': 2 bytes are left");
    put("a.pdiparams", wire_record(WIRE_FLOAT32, TEST_SHAPE(2, 1), combined()));
    ASSERT_FAILS(open_path("a", false), OAR_BAD_MODEL,
                 "float32 2x1, but the program declares float32 2");
    put("a.pdiparams", wire_record(WIRE_BOOL, TEST_SHAPE(2), two_bytes));
    ASSERT_FAILS(open_path("a", false), OAR_BAD_MODEL, "stored as bool 2");
    put("a.pdiparams", affine());
    ASSERT_FAILS(open_path("a", false), OAR_BAD_MODEL, "not a Paddle tensor record");
}

TEST(one_missing_weight_is_an_error_even_where_weights_are_optional)
{
    start();
    put("net/__model__", affine());
    put("net/w10", wire_pair(3, 4));
    ASSERT_FAILS(open_path("net", true), OAR_BAD_FILE, "'net/w1_'");
}

TEST(a_name_cannot_lead_out_of_the_folder)
{
    start();
    const char *const names[] = {"../outside", "inner/../../outside",
                                 oar__arena_text(test_arena(), "%s/outside", folder)};
    ck_assert(mkdir("net/inner", 0700) == 0);
    put("outside", wire_pair(1, 2));
    put("net/params", wire_pair(3, 4));

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        put("net/__model__", wire_affine_program(names[i], "params"));
        ASSERT_FAILS(open_path("net", false), OAR_BAD_MODEL, "leads outside the model's folder");
    }

    put("net/inner/..w..", wire_pair(5, 6));
    put("net/__model__", wire_affine_program("inner/..w..", "params"));
    ASSERT_OK(open_path("net", false));
    assert_pair("inner/..w..", 5, 6);
    assert_pair("params", 3, 4);
}

TEST(a_link_cannot_lead_a_name_out_of_the_folder)
{
    const char *const names[] = {"link", "door/outside"};

    start();
    put("outside", wire_pair(1, 2));
    put("net/params", wire_pair(3, 4));
    ck_assert(symlink("../outside", "net/link") == 0 && symlink("..", "net/door") == 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        put("net/__model__", wire_affine_program(names[i], "params"));
        ASSERT_FAILS(open_path("net", false), OAR_BAD_MODEL, "leads outside the model's folder");
    }

    /* As in a cache of downloads, the program is a link into the same folder. */
    ck_assert(rename("net/__model__", "program") == 0 &&
              symlink("../program", "net/__model__") == 0);
    ASSERT_OK(open_path("net", false));
    assert_pair("door/outside", 1, 2);
}

TEST(sequence_offsets_in_a_record_are_passed_over)
{
    const uint64_t level_count_size_and_offsets[] = {1, 16, 0, 2};
    const oar_bytes plain = wire_pair(3, 4);
    const oar_bytes rest = {(const char *)plain.data + 12, plain.size - 12};

    start();
    put("a.pdmodel", affine());
    put("a.pdiparams",
        JOIN({plain.data, 4}, {level_count_size_and_offsets, 32}, rest, wire_pair(1, 2)));
    ASSERT_OK(open_path("a", false));
    assert_pair("w10", 3, 4);
}

TEST(an_exported_bool_is_zero_or_one)
{
    const oar_model_options options = {.size = sizeof options, .is_exportable = true};
    const oar_shape pair = {1, {2}};
    char bundle[1024];

    start();
    put("a.pdmodel",
        wire_block(JOIN(wire_variable("w", WIRE_BOOL, pair, true), wire_fetch("w", 0))));
    put("a.pdiparams", wire_record(WIRE_BOOL, pair, (oar_bytes){"\0\1", 2}));
    ASSERT_OK(oar__import_path("a", &options, &program));
    oar__declare(&program, "w")->data = "\0\2";

    const oar_bytes written = {bundle, oar__write_bundle(&program, bundle)};
    oar__program_clear(&program);
    ASSERT_FAILS(oar__import_memory(written, (oar_bytes){0}, NULL, &program), OAR_BAD_MODEL,
                 "the weight 'w' holds the bool 2");
}
