/* Calling the library without the GIL, and being called back by it. */
#ifndef NATIVE_CALLS_H
#define NATIVE_CALLS_H

#include "forms.h"

/* Raises the exception for a status other than OAR_OK. */
bool check(oar_status status);

/* Between these two, the thread has no GIL. `listeners` is NULL, or a dict with the Python
 * functions that this call may reach. What one of those raises is what end_call fails with. */
bool begin_call(PyObject *listeners);
bool end_call(oar_status status);
bool is_in_call(void);

#define CALL(expression) (begin_call(NULL) && end_call(expression))

/* What the library calls. */
oar_measuring_fn call_on_measuring;
oar_placement_fn call_place;
oar_tuning_fn call_on_progress;

/* A candidate's position for each op of `problem`. */
const size_t *store_choices(PyObject *choices, const oar_problem *problem, PyObject *kept);

/* ---- messages.c ---- */

oar_log_fn queue_message;

/* Hands them to `logging`. An exception that is already set goes before one that this raises. */
void log_messages(void);

/* ---- handles.c ---- */

/* Destroys the objects that this thread let go of during a call. */
void destroy_doomed(void);

/* They take over what a call has made. If that has set an exception, they fail with it. */
PyObject *wrap_runtime(oar_runtime *object);
PyObject *wrap_model(oar_model *object);
PyObject *wrap_predictor(oar_predictor *object);

/* Converters for PyArg_ParseTuple's "O&". */
int as_runtime(PyObject *capsule, void *object);
int as_model(PyObject *capsule, void *object);
int as_predictor(PyObject *capsule, void *object);

/* ---- The module's functions, which _native.pyi declares ---- */

#define FUNCTION(name)                                                                             \
    static PyObject *name##_function(PyObject *Py_UNUSED(module), PyObject *arguments)
#define ENTRY(name)                                                                                \
    {                                                                                              \
#name, name##_function, METH_VARARGS, NULL                                                 \
    }

extern PyMethodDef loading_functions[], running_functions[], training_functions[],
    solving_functions[];

#endif
