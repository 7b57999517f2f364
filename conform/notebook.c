#include "notebook.h"

#include "base/clock.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static notebook *book;
job_notes *notes;

void open_notebook(notebook *shared)
{
    book = shared;
    notes = &shared->notes;
}

void note_activity(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vsnprintf(notes->activity, sizeof notes->activity, format, values);
    va_end(values);
    book->step_start_us = oar__now_us();
}

void note_name(const char *name)
{
    for (size_t i = 0; i < notes->name_count; i++)
        if (strncmp(notes->names[i], name, NAME_SIZE - 1) == 0)
            return;
    if (notes->name_count < MAX_NAMES)
        snprintf(notes->names[notes->name_count++], NAME_SIZE, "%s", name);
}

void found(fault_kind kind, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vsnprintf(notes->message, sizeof notes->message, format, values);
    va_end(values);
    notes->fault = kind;
    _exit(EXIT_FAILURE);
}

void must(oar_status status)
{
    if (status != OAR_OK)
        found(FAULT_FAILED_CALL, "%s: %s", notes->activity, oar__message());
}

void *must_have(const void *memory)
{
    if (!memory)
        found(FAULT_FAILED_CALL, "%s: out of memory", notes->activity);
    return (void *)memory;
}
