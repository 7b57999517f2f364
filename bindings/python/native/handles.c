/* The library's objects, as capsules that destroy them. Destroying takes locks, so it is done
 * without the GIL, and never within a callback. */
#include "calls.h"

#include <stdlib.h>

typedef struct handle {
    void *object;
    void (*destroy)(void *object);
    struct handle *next_doomed;
} handle;

static _Thread_local handle *first_doomed;

void destroy_doomed(void)
{
    if (!first_doomed)
        return;

    PyThreadState *thread = PyEval_SaveThread();
    for (handle *doomed; (doomed = first_doomed); free(doomed)) {
        first_doomed = doomed->next_doomed;
        doomed->destroy(doomed->object);
    }
    PyEval_RestoreThread(thread);
}

static void let_go(PyObject *capsule)
{
    handle *doomed = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));

    doomed->next_doomed = first_doomed;
    first_doomed = doomed;
    if (!is_in_call())
        destroy_doomed();
}

static PyObject *wrap(const char *kind, handle contents)
{
    if (!contents.object)
        return NULL;

    handle *made = malloc(sizeof *made);
    OWNED capsule = made ? PyCapsule_New(made, kind, let_go) : NULL;
    if (!capsule) {
        contents.destroy(contents.object);
        free(made);
        return PyErr_NoMemory();
    }
    *made = contents;
    return PyErr_Occurred() ? NULL : Py_NewRef(capsule);
}

#define HANDLE(kind)                                                                               \
    static void destroy_##kind(void *object)                                                       \
    {                                                                                              \
        oar_##kind##_destroy(object);                                                              \
    }                                                                                              \
    PyObject *wrap_##kind(oar_##kind *object)                                                      \
    {                                                                                              \
        return wrap("oarlock." #kind, (handle){object, destroy_##kind, NULL});                     \
    }                                                                                              \
    int as_##kind(PyObject *capsule, void *object)                                                 \
    {                                                                                              \
        const handle *found = PyCapsule_GetPointer(capsule, "oarlock." #kind);                     \
        *(oar_##kind **)object = found ? found->object : NULL;                                     \
        return found != NULL;                                                                      \
    }

HANDLE(runtime)
HANDLE(model)
HANDLE(predictor)
