/* Searching for plans: placement problems, and tuning. */
#include "calls.h"

/* ---- Problems. A placement callback may call these, so they do without CALL. ---- */

FUNCTION(solve_problem)
{
    oar_problem problem = {0};
    OWNED kept = PyList_New(0);
    PyObject *given;

    if (!kept || !PyArg_ParseTuple(arguments, "O", &given) ||
        !store(&problem_form, given, &problem, kept))
        return NULL;

    size_t *choices = keep_memory(kept, problem.op_count * sizeof *choices);
    if (!choices)
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    const oar_status status = oar_problem_solve(&problem, choices, NULL);
    PyEval_RestoreThread(thread);
    return check(status) ? load_list(FORM_OF(*choices), choices, problem.op_count, false) : NULL;
}

FUNCTION(problem_cost)
{
    oar_problem problem = {0};
    OWNED kept = PyList_New(0);
    PyObject *given, *chosen;
    double cost_us;

    if (!kept || !PyArg_ParseTuple(arguments, "OO", &given, &chosen) ||
        !store(&problem_form, given, &problem, kept))
        return NULL;

    const size_t *choices = store_choices(chosen, &problem, kept);
    if (!choices || !check(oar_problem_cost(&problem, choices, &cost_us)))
        return NULL;
    return PyFloat_FromDouble(cost_us);
}

/* ---- Whole searches ---- */

FUNCTION(solve_exported)
{
    const char *problem;
    char *plan = NULL;

    if (!PyArg_ParseTuple(arguments, "s", &problem))
        return NULL;

    PyObject *text = CALL(oar_solve_exported(problem, &plan)) ? load(&text_form, &plan) : NULL;
    oar_free_text(plan);
    return text;
}

/* The progress is always followed, since that is when Python can handle Ctrl-C. */
FUNCTION(tune)
{
    oar_tuning_options options = {.size = sizeof options, .on_progress = call_on_progress};
    oar_runtime *runtime;
    oar_model *model;
    oar_tuning *tuning = NULL;
    OWNED kept = PyList_New(0);
    PyObject *given_samples, *given;
    size_t count;

    if (!kept ||
        !PyArg_ParseTuple(arguments, "O&O&OO!", as_runtime, &runtime, as_model, &model,
                          &given_samples, &PyDict_Type, &given) ||
        !store(&tuning_options_form, given, &options, kept))
        return NULL;

    const oar_tuning_sample *samples = store_list(&sample_form, given_samples, &count, kept);
    const bool is_tuned = samples && begin_call(given) &&
                          end_call(oar_tune(runtime, model, samples, count, &options, &tuning));
    PyObject *report = is_tuned ? load(&tuning_form, tuning) : NULL;

    oar_tuning_destroy(tuning);
    return report;
}

PyMethodDef solving_functions[] = {
    ENTRY(solve_problem), ENTRY(problem_cost), ENTRY(solve_exported), ENTRY(tune), {0},
};
