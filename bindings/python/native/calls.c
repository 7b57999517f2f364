/* The library calls back under its own locks. So no thread may wait for one of those while it holds
 * the GIL, and none may enter the library again from a callback. */
#include "calls.h"

/* This thread's call into the library. */
static _Thread_local struct {
    PyThreadState *thread; /* NULL if there is none */
    PyObject *listeners;
} call;

/* ---- Errors ---- */

static bool fail(const char *class_name, const char *message)
{
    OWNED text = load(&text_form, &message);
    OWNED class = text ? look_up("oarlock.errors", class_name) : NULL;

    if (class)
        PyErr_SetObject(class, text);
    return false;
}

bool check(oar_status status)
{
    static const char *const classes[] = {
        [OAR_NO_MEMORY] = "OutOfMemoryError",   [OAR_BAD_ARGUMENT] = "ArgumentError",
        [OAR_BAD_FILE] = "FileError",           [OAR_BAD_MODEL] = "ModelError",
        [OAR_BAD_SHAPE] = "ShapeError",         [OAR_BAD_PLACE] = "PlaceError",
        [OAR_UNSUPPORTED] = "UnsupportedError", [OAR_TOO_LARGE] = "UnsupportedError",
        [OAR_DEVICE_FAILED] = "DeviceError",    [OAR_BAD_PLUGIN] = "DeviceError",
        [OAR_CANCELLED] = "CancelledError",
    };
    const bool is_known = (size_t)status < sizeof classes / sizeof *classes;

    return status == OAR_OK || fail(is_known ? classes[status] : "Error", oar_last_error());
}

/* ---- Calls ---- */

bool is_in_call(void)
{
    return call.thread != NULL;
}

bool begin_call(PyObject *listeners)
{
    if (is_in_call())
        return fail("UnsupportedError",
                    "a callback cannot use Oarlock, but for a Problem's methods");
    call.listeners = listeners;
    call.thread = PyEval_SaveThread();
    return true;
}

bool end_call(oar_status status)
{
    PyEval_RestoreThread(call.thread);
    call.thread = NULL;
    if (!PyErr_Occurred())
        check(status);
    destroy_doomed();
    log_messages();
    return !PyErr_Occurred();
}

/* ---- Callbacks. An exception stays set until the call ends, and silences the later ones. ---- */

/* Takes the GIL, and gives the listener of that name if it is to be called. */
static PyObject *begin_callback(const char *name)
{
    PyEval_RestoreThread(call.thread);
    if (PyErr_Occurred() || PyErr_CheckSignals() != 0)
        return NULL;

    PyObject *listener = PyDict_GetItemString(call.listeners, name);
    return listener == Py_None ? NULL : listener;
}

static oar_status end_callback(void)
{
    const oar_status status = PyErr_Occurred() ? OAR_BAD_ARGUMENT : OAR_OK;

    PyEval_SaveThread();
    return status;
}

void call_on_measuring(void *Py_UNUSED(context), size_t done, size_t total)
{
    PyObject *listener = begin_callback("on_measuring");

    if (listener)
        Py_XDECREF(PyObject_CallFunction(listener, "nn", (Py_ssize_t)done, (Py_ssize_t)total));
    end_callback();
}

oar_status call_on_progress(void *Py_UNUSED(context), const char *activity, size_t done,
                            size_t total)
{
    PyObject *listener = begin_callback("on_progress");

    if (listener)
        Py_XDECREF(
            PyObject_CallFunction(listener, "snn", activity, (Py_ssize_t)done, (Py_ssize_t)total));
    return end_callback();
}

static void ask_for_choices(PyObject *place, const oar_problem *problem, size_t *choices)
{
    OWNED posed = load(&problem_form, problem);
    OWNED offered = posed ? load_list(FORM_OF(*choices), choices, problem->op_count, false) : NULL;
    OWNED answer = offered ? PyObject_CallFunctionObjArgs(place, posed, offered, NULL) : NULL;
    OWNED kept = answer ? PyList_New(0) : NULL;
    const size_t *chosen =
        kept ? store_choices(answer == Py_None ? offered : answer, problem, kept) : NULL;

    if (chosen && problem->op_count)
        memcpy(choices, chosen, problem->op_count * sizeof *choices);
}

oar_status call_place(void *Py_UNUSED(context), const oar_problem *problem, size_t *choices)
{
    PyObject *listener = begin_callback("place");

    if (listener)
        ask_for_choices(listener, problem, choices);
    return end_callback();
}

const size_t *store_choices(PyObject *choices, const oar_problem *problem, PyObject *kept)
{
    size_t count;
    const size_t *stored = store_list(FORM_OF(count), choices, &count, kept);

    if (stored && count != problem->op_count) {
        fail("ArgumentError", "there must be one choice for each of the problem's ops");
        return NULL;
    }
    return stored;
}
