/* A model in one piece of memory. tests/python has each format. */
#include "support/network.h"
#include "support/running.h"
#include "support/scarcity.h"

#define SHAPES TEST_SOURCE_FOLDER "/examples/shapes"

static const oar_model_options exportable = {.size = sizeof exportable, .is_exportable = true};

static uint8_t *export_shapes(size_t *size)
{
    oar_model *model;

    ASSERT_OK(oar_model_open(SHAPES, &exportable, &model));
    ASSERT_OK(oar_model_export(model, NULL, size));

    uint8_t *data = OAR_NEW(test_arena(), uint8_t, *size);
    ck_assert_int_eq(oar_model_export(model, data, &(size_t){*size - 1}), OAR_BAD_ARGUMENT);
    ASSERT_OK(oar_model_export(model, data, size));
    oar_model_destroy(model);
    return data;
}

TEST(an_exported_model_opens_whole_or_not_at_all)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 32, 32));
    size_t size;
    const uint8_t *data = export_shapes(&size);
    oar_model *original, *copy = NULL;

    for (uint64_t failures = 0; !copy; failures++) {
        test_fail_allocation(failures + 1);
        const oar_status status = oar_model_open_memory(data, size, NULL, 0, &exportable, &copy);
        ck_assert_int_eq(status, test_allocation_has_failed() ? OAR_NO_MEMORY : OAR_OK);
    }
    ASSERT_OK(oar_model_open(SHAPES, NULL, &original));
    ck_assert_int_eq(oar_model_export(original, NULL, &size), OAR_BAD_ARGUMENT);

    oar_predictor *predictor = test_reference(copy, NULL, &input);
    ck_assert_double_eq(test_error_from_host(predictor, original, &input), 0);
    oar_predictor_destroy(predictor);
    oar_model_destroy(copy);
    oar_model_destroy(original);
}

TEST(a_damaged_export_is_refused)
{
    size_t size;
    uint8_t *data = export_shapes(&size);
    oar_model *model;

    for (size_t at = 8; at < size; at += 1 + at / 4) {
        ck_assert_int_eq(oar_model_open_memory(data, at, NULL, 0, NULL, &model), OAR_BAD_MODEL);
        data[at] ^= 1;
        ck_assert_int_eq(oar_model_open_memory(data, size, NULL, 0, NULL, &model), OAR_BAD_MODEL);
        data[at] ^= 1;
    }
}
