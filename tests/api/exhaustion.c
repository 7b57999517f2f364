/* Running out of memory at each allocation in turn. */
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"
#include "support/scarcity.h"

#include <oarlock/inspection.h>

static oar_status run_on(oar_predictor *predictor, const oar_tensor *input)
{
    const oar_status status = oar_predictor_set_input(predictor, 0, input);
    return status == OAR_OK ? oar_predictor_run(predictor) : status;
}

/* The second shape is larger, so that the working memory grows under the first plan. */
TEST_ON_EVERY_PLACE(a_predictor_is_usable_after_any_allocation_fails, place)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2)),
                                 test_random_tensor(2, TEST_SHAPE(1, 3, 4, 4))};
    oar_model *model = test_sample_model();
    oar_predictor *references[] = {test_reference(model, NULL, &inputs[0]),
                                   test_reference(model, NULL, &inputs[1])};
    uint64_t failures = 0;

    for (oar_status status = OAR_NO_MEMORY; status != OAR_OK;) {
        oar_predictor *predictor =
            test_predictor(model, TEST_OPTIONS(.places = place, .threads = 1));

        test_fail_allocation(failures + 1);
        status = run_on(predictor, &inputs[0]);
        if (status == OAR_OK)
            status = run_on(predictor, &inputs[1]);

        const bool has_failed = test_allocation_has_failed();
        ck_assert_msg(status == (has_failed ? OAR_NO_MEMORY : OAR_OK), "allocation %d: %s: %s",
                      (int)failures, oar_status_name(status), oar_last_error());
        failures += has_failed;

        for (size_t i = 0; i < 2; i++) {
            test_run(predictor, &inputs[i], 1);
            ck_assert_double_le(test_worst_error(predictor, references[i]), test_tolerance(place));
        }
        oar_predictor_destroy(predictor);
    }
    ck_assert_uint_gt(failures, 0);
    oar_predictor_destroy(references[0]);
    oar_predictor_destroy(references[1]);
    oar_model_destroy(model);
}

TEST(an_inspection_can_be_repeated_after_any_allocation_fails)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2));
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.threads = 1), &input);
    const oar_profile *profile;
    const oar_check_report *report = NULL;

    for (uint64_t failures = 0; !report; failures++) {
        test_fail_allocation(failures + 1);

        oar_status status = oar_predictor_profile(predictor, 1, &profile);
        if (status == OAR_OK)
            status = oar_predictor_check(predictor, 0, &report);
        ck_assert_int_eq(status, test_allocation_has_failed() ? OAR_NO_MEMORY : OAR_OK);
    }
    ck_assert_ptr_null(report->first_fault);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
