/* The calls that need a predictor's inputs. Each borrows all of them, and gives them back before it
 * returns, so nothing of one call is left for the next. */
#include "calls.h"

typedef struct request {
    oar_predictor *predictor;
    size_t input_count;
    PyObject *kept;
} request;

static oar_status lend_inputs(const request *asked, const oar_tuning_sample *inputs)
{
    oar_status status = OAR_OK;

    for (size_t i = 0; status == OAR_OK && i < asked->input_count; i++) {
        status = oar_predictor_borrow_input(asked->predictor, i, &inputs->inputs[i]);
        if (status == OAR_OK)
            status = oar_predictor_set_lod(asked->predictor, i, &inputs->lods[i]);
    }
    return status;
}

static bool end(request *asked, oar_status status)
{
    const bool has_succeeded = end_call(status);

    for (size_t i = 0; i < asked->input_count; i++) /* this unsets an input of any kind */
        oar_predictor_borrow_device_input(asked->predictor, i, NULL);
    Py_DECREF(asked->kept);
    return has_succeeded;
}

/* The arguments start with a predictor, its listeners and a list of inputs. */
static bool begin(request *asked, PyObject *arguments, const char *format, void *extra)
{
    OWNED kept = PyList_New(0);
    PyObject *listeners, *given;
    oar_tuning_sample inputs;

    if (!kept ||
        !PyArg_ParseTuple(arguments, format, as_predictor, &asked->predictor, &PyDict_Type,
                          &listeners, &PyList_Type, &given, extra) ||
        !store(&sample_form, given, &inputs, kept))
        return false;
    asked->input_count = (size_t)PyList_Size(given);
    asked->kept = Py_NewRef(kept);
    if (!begin_call(listeners)) {
        Py_DECREF(asked->kept);
        return false;
    }

    const oar_status status = lend_inputs(asked, &inputs);
    return status == OAR_OK || end(asked, status);
}

/* Evaluates `call` on `asked.predictor`. `format` describes one more argument, which goes to
 * `extra`. */
#define WITH_INPUTS(format, extra, call)                                                           \
    (begin(&asked, arguments, "O&O!O!" format, extra) && end(&asked, call))

/* ---- Running ---- */

static PyObject *take_output(const oar_predictor *predictor, size_t index)
{
    oar_tensor tensor;
    oar_lod lod;

    if (!check(oar_predictor_output(predictor, index, &tensor)) ||
        !check(oar_predictor_output_lod(predictor, index, &lod)))
        return NULL;
    if (!lod.level_count)
        return load(&tensor_form, &tensor);

    OWNED class = look_up("oarlock.arrays", "LoDArray");
    OWNED array = class ? load(&tensor_form, &tensor) : NULL;
    return array ? PyObject_CallFunction(class, "ON", array, load(&lod_form, &lod)) : NULL;
}

FUNCTION(run)
{
    request asked;
    Py_ssize_t count;

    if (!WITH_INPUTS("n", &count, oar_predictor_run(asked.predictor)))
        return NULL;

    OWNED outputs = PyList_New(count);
    for (Py_ssize_t i = 0; outputs && i < count; i++) {
        PyObject *output = take_output(asked.predictor, (size_t)i);
        if (!output || PyList_SetItem(outputs, i, output) != 0)
            return NULL;
    }
    return Py_XNewRef(outputs);
}

/* It takes no lock, so it keeps the GIL, and works in a callback too. */
FUNCTION(cancel)
{
    oar_predictor *predictor;

    if (!PyArg_ParseTuple(arguments, "O&", as_predictor, &predictor))
        return NULL;
    return PyBool_FromLong(oar_predictor_cancel(predictor));
}

/* ---- Reports ---- */

FUNCTION(plan)
{
    request asked;
    const oar_plan_report *plan;

    if (!WITH_INPUTS("", NULL, oar_predictor_plan(asked.predictor, &plan)))
        return NULL;
    return load(&plan_form, plan);
}

FUNCTION(export_plan)
{
    request asked;
    const char *json;

    if (!WITH_INPUTS("", NULL, oar_predictor_export_plan(asked.predictor, &json)))
        return NULL;
    return load(&text_form, &json);
}

FUNCTION(export_problem)
{
    request asked;
    const char *json;

    if (!WITH_INPUTS("", NULL, oar_predictor_export_problem(asked.predictor, &json)))
        return NULL;
    return load(&text_form, &json);
}

FUNCTION(compare)
{
    request asked;
    const oar_forecast *const *forecasts;
    size_t count;

    if (!WITH_INPUTS("", NULL, oar_predictor_compare(asked.predictor, &forecasts, &count)))
        return NULL;
    return load_list(&forecast_form, forecasts, count, true);
}

FUNCTION(profile)
{
    request asked;
    const oar_profile *found;
    int runs;

    if (!WITH_INPUTS("i", &runs, oar_predictor_profile(asked.predictor, runs, &found)))
        return NULL;
    return load(&profile_form, &(counted_profile){found->plan, found->times,
                                                  found->plan->step_count, found->total_us});
}

FUNCTION(check)
{
    request asked;
    const oar_check_report *report;
    double max_error;

    if (!WITH_INPUTS("d", &max_error, oar_predictor_check(asked.predictor, max_error, &report)))
        return NULL;
    return load(&check_form, report);
}

PyMethodDef running_functions[] = {
    ENTRY(run),         ENTRY(cancel),         ENTRY(plan),
    ENTRY(export_plan), ENTRY(export_problem), ENTRY(compare),
    ENTRY(profile),     ENTRY(check),          {0},
};
