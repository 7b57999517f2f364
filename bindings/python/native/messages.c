/* The library's log. A message may come from any thread and under a lock, where the GIL cannot be
 * taken. So it waits in a list for the end of a call. */
#include "calls.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct message {
    struct message *next;
    oar_log_level level;
    char text[];
} message;

static _Atomic(message *) latest_message;

void queue_message(void *Py_UNUSED(context), oar_log_level level, const char *text)
{
    const size_t size = strlen(text) + 1;
    message *added = malloc(sizeof *added + size);

    if (!added)
        return;
    *added = (message){latest_message, level};
    memcpy(added->text, text, size);
    while (!atomic_compare_exchange_weak(&latest_message, &added->next, added))
        continue;
}

static void log_message(const message *entry)
{
    const char *method = entry->level == OAR_LOG_WARNING ? "warning" : "info", *text = entry->text;
    OWNED logger = look_up("oarlock.errors", "logger");

    if (logger)
        Py_XDECREF(PyObject_CallMethod(logger, method, "N", load(&text_form, &text)));
}

static message *reversed(message *list)
{
    message *result = NULL;

    for (message *entry; (entry = list); result = entry) {
        list = entry->next;
        entry->next = result;
    }
    return result;
}

static void log_oldest_first(message *latest)
{
    for (message *entry, *rest = reversed(latest); (entry = rest); free(entry)) {
        rest = entry->next;
        if (!PyErr_Occurred())
            log_message(entry);
    }
}

void log_messages(void)
{
    PyObject *type, *value, *traceback;

    if (!latest_message)
        return;
    PyErr_Fetch(&type, &value, &traceback);
    log_oldest_first(atomic_exchange(&latest_message, NULL));
    if (type)
        PyErr_Restore(type, value, traceback);
}
