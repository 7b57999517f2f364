/* The forms of lists and structs. */
#include "forms.h"

/* ---- Loading ---- */

static PyObject *load_value(const form *type, const void *from, bool is_pointer)
{
    const void *value = is_pointer ? *(const void *const *)from : from;
    return value ? load(type, value) : Py_NewRef(Py_None);
}

PyObject *load_list(const form *item, const void *items, size_t count, bool are_pointers)
{
    const size_t stride = are_pointers ? sizeof(void *) : item->size;
    OWNED list = PyList_New((Py_ssize_t)count);

    for (size_t i = 0; list && i < count; i++) {
        PyObject *value = load_value(item, (const char *)items + i * stride, are_pointers);
        if (!value || PyList_SetItem(list, (Py_ssize_t)i, value) != 0)
            return NULL;
    }
    return Py_XNewRef(list);
}

static PyObject *load_field(const field *member, const char *record)
{
    const void *from = record + member->offset;

    if (!member->is_list)
        return load_value(member->form, from, member->is_pointer);
    return load_list(member->form, *(const void *const *)from,
                     *(const size_t *)(record + member->count_offset), member->is_pointer);
}

PyObject *load_record(const form *type, const void *from)
{
    OWNED class = look_up(type->module, type->class_name);
    OWNED positional = class ? PyTuple_New(0) : NULL;
    OWNED members = positional ? PyDict_New() : NULL;

    for (const field *member = type->fields; members && member->name; member++) {
        OWNED value = load_field(member, from);
        if (!value || PyDict_SetItemString(members, member->name, value) != 0)
            return NULL;
    }
    return members ? PyObject_Call(class, positional, members) : NULL;
}

/* ---- Storing ---- */

void *store_list(const form *item, PyObject *sequence, size_t *count, PyObject *kept)
{
    OWNED values = PySequence_Tuple(sequence);
    if (!values)
        return NULL;
    *count = (size_t)PyTuple_Size(values);

    char *items = keep_memory(kept, *count * item->size);
    for (size_t i = 0; items && i < *count; i++)
        if (!store(item, PyTuple_GetItem(values, (Py_ssize_t)i), items + i * item->size, kept))
            return NULL;
    return items;
}

static bool store_field(const field *member, PyObject *value, char *record, PyObject *kept)
{
    void *to = record + member->offset;

    if (!member->is_list)
        return store(member->form, value, to, kept);
    *(void **)to = store_list(member->form, value, (size_t *)(record + member->count_offset), kept);
    return *(void **)to != NULL;
}

/* Makes Python's complaint about a value an ArgumentError that says whose value it is. */
static void blame(const field *member)
{
    if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError) &&
        !PyErr_ExceptionMatches(PyExc_OverflowError))
        return;

    OWNED type = NULL;
    OWNED complaint = NULL;
    OWNED traceback = NULL;
    PyErr_Fetch(&type, &complaint, &traceback);
    PyErr_NormalizeException(&type, &complaint, &traceback);

    OWNED class = look_up("oarlock.errors", "ArgumentError");
    if (class)
        PyErr_Format(class, "%s: %S", member->name, complaint);
}

bool store_record(const form *type, PyObject *value, void *to, PyObject *kept)
{
    const bool is_dict = PyDict_Check(value);

    for (const field *member = type->fields; member->name; member++) {
        OWNED given = is_dict ? Py_XNewRef(PyDict_GetItemString(value, member->name))
                              : PyObject_GetAttrString(value, member->name);
        if (is_dict && (!given || given == Py_None))
            continue;
        if (!given || !store_field(member, given, to, kept)) {
            blame(member);
            return false;
        }
    }
    return true;
}
