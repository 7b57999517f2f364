/* Making runtimes, models and predictors. */
#include "calls.h"

/* ---- Memory ---- */

FUNCTION(set_memory_limit)
{
    unsigned long long bytes;

    if (!PyArg_ParseTuple(arguments, "K", &bytes))
        return NULL;
    oar_set_memory_limit(bytes);
    return Py_NewRef(Py_None);
}

FUNCTION(memory)
{
    (void)arguments;
    return Py_BuildValue("KK", (unsigned long long)oar_memory_in_use(),
                         (unsigned long long)oar_memory_limit());
}

/* ---- Runtimes ---- */

FUNCTION(create_runtime)
{
    oar_runtime_options options = {.size = sizeof options, .log = queue_message};
    oar_runtime *runtime = NULL;
    OWNED kept = PyList_New(0);
    PyObject *given;

    if (!kept || !PyArg_ParseTuple(arguments, "O", &given) ||
        !store(&runtime_options_form, given, &options, kept))
        return NULL;
    (void)CALL(oar_runtime_create(&options, &runtime));
    return wrap_runtime(runtime);
}

FUNCTION(plugins)
{
    oar_runtime *runtime;
    OWNED kept = PyList_New(0);

    if (!kept || !PyArg_ParseTuple(arguments, "O&", as_runtime, &runtime))
        return NULL;

    const size_t count = oar_runtime_plugin_count(runtime);
    const oar_plugin_report **reports = keep_memory(kept, count * sizeof(void *));
    for (size_t i = 0; reports && i < count; i++)
        if (!CALL(oar_runtime_plugin(runtime, i, &reports[i])))
            return NULL;
    return reports ? load_list(&plugin_form, reports, count, true) : NULL;
}

FUNCTION(measure)
{
    oar_runtime *runtime;
    const char *place;
    int threads;
    oar_rates rates;

    if (!PyArg_ParseTuple(arguments, "O&si", as_runtime, &runtime, &place, &threads) ||
        !CALL(oar_runtime_measure(runtime, place, threads, &rates)))
        return NULL;
    return load(&rates_form, &rates);
}

/* ---- Models ---- */

static bool store_model_options(PyObject *given, oar_model_options *options, PyObject *kept)
{
    PyObject *donor = PyDict_GetItemString(given, "weight_donor");

    *options = (oar_model_options){.size = sizeof *options, .is_exportable = true};
    return (!donor || as_model(donor, &options->weight_donor)) &&
           store(&model_options_form, given, options, kept);
}

FUNCTION(open_model)
{
    oar_model_options options;
    oar_model *model = NULL;
    OWNED kept = PyList_New(0);
    PyObject *given;
    const char *path;

    if (!kept || !PyArg_ParseTuple(arguments, "yO!", &path, &PyDict_Type, &given) ||
        !store_model_options(given, &options, kept))
        return NULL;
    (void)CALL(oar_model_open(path, &options, &model));
    return wrap_model(model);
}

FUNCTION(open_model_memory)
{
    oar_model_options options;
    oar_model *model = NULL;
    OWNED kept = PyList_New(0);
    PyObject *given;
    Py_buffer program, weights;

    if (!kept || !PyArg_ParseTuple(arguments, "y*z*O!", &program, &weights, &PyDict_Type, &given))
        return NULL;

    if (store_model_options(given, &options, kept))
        (void)CALL(oar_model_open_memory(program.buf, (size_t)program.len, weights.buf,
                                         (size_t)weights.len, &options, &model));
    PyBuffer_Release(&program);
    PyBuffer_Release(&weights);
    return wrap_model(model);
}

FUNCTION(describe_model)
{
    oar_model *model;

    if (!PyArg_ParseTuple(arguments, "O&", as_model, &model))
        return NULL;
    return load(&model_info_form, oar_model_describe(model));
}

FUNCTION(export_model)
{
    oar_model *model;
    size_t size = 0;

    if (!PyArg_ParseTuple(arguments, "O&", as_model, &model) ||
        !check(oar_model_export(model, NULL, &size)))
        return NULL;

    OWNED bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    char *data = bytes ? PyBytes_AsString(bytes) : NULL;
    return data && CALL(oar_model_export(model, data, &size)) ? Py_NewRef(bytes) : NULL;
}

/* ---- Predictors ---- */

static bool is_given(PyObject *options, const char *name)
{
    PyObject *value = PyDict_GetItemString(options, name);
    return value && value != Py_None;
}

/* The callbacks themselves come with each call, so that no capsule refers to a Python object. */
FUNCTION(create_predictor)
{
    oar_predictor_options options = {.size = sizeof options};
    oar_runtime *runtime;
    oar_model *model;
    oar_predictor *predictor = NULL;
    OWNED kept = PyList_New(0);
    PyObject *given;

    if (!kept ||
        !PyArg_ParseTuple(arguments, "O&O&O!", as_runtime, &runtime, as_model, &model, &PyDict_Type,
                          &given) ||
        !store(&predictor_options_form, given, &options, kept))
        return NULL;
    options.place = is_given(given, "place") ? call_place : NULL;
    options.on_measuring = is_given(given, "on_measuring") ? call_on_measuring : NULL;

    (void)CALL(oar_predictor_create(runtime, model, &options, &predictor));
    return wrap_predictor(predictor);
}

FUNCTION(clone)
{
    oar_predictor *source, *predictor = NULL;

    if (!PyArg_ParseTuple(arguments, "O&", as_predictor, &source))
        return NULL;
    (void)CALL(oar_predictor_clone(source, &predictor));
    return wrap_predictor(predictor);
}

FUNCTION(counters)
{
    oar_predictor *predictor;
    oar_counters counters = {.size = sizeof counters};

    if (!PyArg_ParseTuple(arguments, "O&", as_predictor, &predictor) ||
        !CALL(oar_predictor_counters(predictor, &counters)))
        return NULL;
    return load(&counters_form, &counters);
}

PyMethodDef loading_functions[] = {
    ENTRY(set_memory_limit),
    ENTRY(memory),
    ENTRY(create_runtime),
    ENTRY(plugins),
    ENTRY(measure),
    ENTRY(open_model),
    ENTRY(open_model_memory),
    ENTRY(describe_model),
    ENTRY(export_model),
    ENTRY(create_predictor),
    ENTRY(clone),
    ENTRY(counters),
    {0},
};
