/* How C values become Python's, and back. As everywhere in this module, a result of NULL or false
 * has set an exception. */
#ifndef NATIVE_FORMS_H
#define NATIVE_FORMS_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <oarlock/inspection.h>
#include <oarlock/placement.h>
#include <oarlock/tuning.h>

#include <stdbool.h>
#include <string.h>

/* A reference that is dropped at the end of its block. */
#define OWNED __attribute__((cleanup(drop))) PyObject *

static inline void drop(PyObject **object)
{
    Py_XDECREF(*object);
}

/* Imports `module`, and gives one of its attributes. */
PyObject *look_up(const char *module, const char *name);

typedef struct form form;

typedef struct field {
    const char *name;
    const form *form;
    size_t offset;
    bool is_pointer; /* the member, or each item of a list, is a pointer to the value */
    bool is_list;
    size_t count_offset;
} field;

/* One C type. `kept` is a list that takes all that a stored value points into. */
struct form {
    size_t size;
    PyObject *(*load)(const form *form, const void *from);
    bool (*store)(const form *form, PyObject *value, void *to, PyObject *kept);

    const char *const *names;        /* of an enum's values or bits, up to a NULL */
    const field *fields;             /* of a struct, up to one with no name */
    const char *module, *class_name; /* what a struct becomes */
};

static inline PyObject *load(const form *type, const void *from)
{
    return type->load(type, from);
}

static inline bool store(const form *type, PyObject *value, void *to, PyObject *kept)
{
    return type->store(type, value, to, kept);
}

/* Zeroed memory that lasts as long as `kept`. */
void *keep_memory(PyObject *kept, size_t size);

/* ---- scalars.c ---- */

extern const form int32_form, int64_form, uint32_form, uint64_form, float_form, double_form;
extern const form flag_form, text_form, dtype_form, shape_form;
extern const form position_form; /* a size_t that is None at SIZE_MAX */

#define FORM_OF(value)                                                                             \
    _Generic(value, int32_t: &int32_form, int64_t: &int64_form, uint32_t: &uint32_form, \
        uint64_t: &uint64_form, float: &float_form, double: &double_form, const char *: &text_form, \
        oar_shape: &shape_form)

/* For forms of an int32_t with `names`. */
PyObject *load_choice(const form *type, const void *from);
bool store_choice(const form *type, PyObject *value, void *to, PyObject *kept);
bool store_bits(const form *type, PyObject *value, void *to, PyObject *kept);

/* ---- records.c ---- */

PyObject *load_list(const form *item, const void *items, size_t count, bool are_pointers);
void *store_list(const form *item, PyObject *sequence, size_t *count, PyObject *kept);

/* For forms with `fields`. A struct is stored from an object's attributes or else from a dict,
 * where None leaves a member zero. Its list of pointers is only loaded. */
PyObject *load_record(const form *type, const void *from);
bool store_record(const form *type, PyObject *value, void *to, PyObject *kept);

/* ---- tensors.c ---- */

/* Loaded as a new NumPy array. Stored, with no copy, from (dtype's name, contiguous array, LoD). */
extern const form tensor_form;
extern const form lod_form;    /* stored from the same three */
extern const form sample_form; /* stored from a list of those, one for each input */

/* ---- structs.c ---- */

/* An oar_profile, with the length of its list. */
typedef struct counted_profile {
    const oar_plan_report *plan;
    const oar_step_time *const *times;
    size_t time_count;
    double total_us;
} counted_profile;

extern const form runtime_options_form, model_options_form, predictor_options_form;
extern const form tuning_options_form, plugin_form, model_info_form, progress_form, counters_form;
extern const form plan_form, profile_form, check_form, rates_form, forecast_form, problem_form;
extern const form tuning_form;

#endif
