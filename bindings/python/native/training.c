/* A predictor's variables, switches and progress. */
#include "calls.h"

static PyObject *none_if(bool has_succeeded)
{
    return has_succeeded ? Py_NewRef(Py_None) : NULL;
}

FUNCTION(set_training)
{
    oar_predictor *predictor;
    int is_on;

    return none_if(PyArg_ParseTuple(arguments, "O&p", as_predictor, &predictor, &is_on) &&
                   CALL(oar_predictor_set_training(predictor, is_on)));
}

FUNCTION(variable)
{
    oar_predictor *predictor;
    Py_ssize_t index;
    oar_tensor tensor;

    if (!PyArg_ParseTuple(arguments, "O&n", as_predictor, &predictor, &index) ||
        !CALL(oar_predictor_variable(predictor, (size_t)index, &tensor)))
        return NULL;
    return load(&tensor_form, &tensor);
}

FUNCTION(set_variable)
{
    oar_predictor *predictor;
    OWNED kept = PyList_New(0);
    PyObject *given;
    Py_ssize_t index;
    oar_tensor tensor;

    return none_if(kept &&
                   PyArg_ParseTuple(arguments, "O&nO", as_predictor, &predictor, &index, &given) &&
                   store(&tensor_form, given, &tensor, kept) &&
                   CALL(oar_predictor_set_variable(predictor, (size_t)index, &tensor)));
}

FUNCTION(freeze)
{
    oar_predictor *predictor;
    Py_ssize_t index;
    int is_frozen;

    return none_if(
        PyArg_ParseTuple(arguments, "O&np", as_predictor, &predictor, &index, &is_frozen) &&
        CALL(oar_predictor_freeze(predictor, (size_t)index, is_frozen)));
}

FUNCTION(draw_variables)
{
    oar_predictor *predictor;
    PyObject *given;
    uint64_t seed;

    return none_if(PyArg_ParseTuple(arguments, "O&O", as_predictor, &predictor, &given) &&
                   store(&uint64_form, given, &seed, NULL) &&
                   CALL(oar_predictor_draw_variables(predictor, seed)));
}

FUNCTION(progress)
{
    oar_predictor *predictor;
    oar_progress progress;

    if (!PyArg_ParseTuple(arguments, "O&", as_predictor, &predictor) ||
        !CALL(oar_predictor_progress(predictor, &progress)))
        return NULL;
    return load(&progress_form, &progress);
}

FUNCTION(set_progress)
{
    oar_predictor *predictor;
    PyObject *given;
    oar_progress progress = {0};

    return none_if(PyArg_ParseTuple(arguments, "O&O", as_predictor, &predictor, &given) &&
                   store(&progress_form, given, &progress, NULL) &&
                   CALL(oar_predictor_set_progress(predictor, progress)));
}

FUNCTION(save)
{
    oar_predictor *predictor;
    const char *folder;

    return none_if(PyArg_ParseTuple(arguments, "O&y", as_predictor, &predictor, &folder) &&
                   CALL(oar_predictor_save(predictor, folder)));
}

FUNCTION(prepare_save)
{
    oar_predictor *predictor;
    const char *folder;

    return none_if(PyArg_ParseTuple(arguments, "O&y", as_predictor, &predictor, &folder) &&
                   CALL(oar_predictor_prepare_save(predictor, folder)));
}

PyMethodDef training_functions[] = {
    ENTRY(set_training),   ENTRY(variable),
    ENTRY(set_variable),   ENTRY(freeze),
    ENTRY(draw_variables), ENTRY(progress),
    ENTRY(set_progress),   ENTRY(save),
    ENTRY(prepare_save),   {0},
};
