/* The forms of numbers, texts, enums and shapes. */
#include "forms.h"

PyObject *look_up(const char *module, const char *name)
{
    OWNED imported = PyImport_ImportModule(module);
    return imported ? PyObject_GetAttrString(imported, name) : NULL;
}

void *keep_memory(PyObject *kept, size_t size)
{
    OWNED memory = PyByteArray_FromStringAndSize(NULL, size ? (Py_ssize_t)size : 1);

    if (!memory || PyList_Append(kept, memory) != 0)
        return NULL;
    return memset(PyByteArray_AsString(memory), 0, size);
}

/* ---- Numbers ---- */

static unsigned long long as_unsigned(PyObject *value)
{
    OWNED integer = PyNumber_Index(value);
    return integer ? PyLong_AsUnsignedLongLong(integer) : 0;
}

static bool require_fit(bool fits, PyObject *value)
{
    if (!fits && !PyErr_Occurred())
        PyErr_Format(PyExc_OverflowError, "%R is out of range", value);
    return !PyErr_Occurred();
}

/* `wide` is the type in which Python gives the number. */
#define NUMBER_FORM(name, type, wide, from_c, to_c, is_rounded)                                    \
    static PyObject *load_##name(const form *Py_UNUSED(self), const void *from)                    \
    {                                                                                              \
        return from_c(*(const type *)from);                                                        \
    }                                                                                              \
    static bool store_##name(const form *Py_UNUSED(self), PyObject *value, void *to,               \
                             PyObject *Py_UNUSED(kept))                                            \
    {                                                                                              \
        const wide number = to_c(value);                                                           \
        *(type *)to = (type)number;                                                                \
        return require_fit((is_rounded) || *(type *)to == number, value);                          \
    }                                                                                              \
    const form name##_form = {sizeof(type), .load = load_##name, .store = store_##name}

NUMBER_FORM(int32, int32_t, long long, PyLong_FromLongLong, PyLong_AsLongLong, false);
NUMBER_FORM(int64, int64_t, long long, PyLong_FromLongLong, PyLong_AsLongLong, false);
NUMBER_FORM(uint32, uint32_t, unsigned long long, PyLong_FromUnsignedLongLong, as_unsigned, false);
NUMBER_FORM(uint64, uint64_t, unsigned long long, PyLong_FromUnsignedLongLong, as_unsigned, false);
NUMBER_FORM(float, float, double, PyFloat_FromDouble, PyFloat_AsDouble, true);
NUMBER_FORM(double, double, double, PyFloat_FromDouble, PyFloat_AsDouble, true);
NUMBER_FORM(flag, int, int, PyBool_FromLong, PyObject_IsTrue, false);

static PyObject *size_or_none(size_t position)
{
    return position == SIZE_MAX ? Py_NewRef(Py_None) : PyLong_FromSize_t(position);
}

static unsigned long long as_position(PyObject *value)
{
    return value == Py_None ? SIZE_MAX : as_unsigned(value);
}

NUMBER_FORM(position, size_t, unsigned long long, size_or_none, as_position, false);

/* ---- Texts. A model's names may be any bytes, and must come back to it as the same. ---- */

static PyObject *load_text(const form *Py_UNUSED(self), const void *from)
{
    const char *text = *(const char *const *)from;

    if (!text)
        return Py_NewRef(Py_None);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

static bool store_text(const form *Py_UNUSED(self), PyObject *value, void *to, PyObject *kept)
{
    if (!PyUnicode_Check(value) && !PyBytes_Check(value)) {
        PyErr_Format(PyExc_TypeError, "%R is not a str", value);
        return false;
    }

    OWNED bytes = PyBytes_Check(value)
                      ? Py_NewRef(value)
                      : PyUnicode_AsEncodedString(value, "utf-8", "surrogateescape");
    return bytes && PyList_Append(kept, bytes) == 0 &&
           PyBytes_AsStringAndSize(bytes, to, NULL) == 0;
}

const form text_form = {sizeof(char *), .load = load_text, .store = store_text};

/* ---- Enums ---- */

PyObject *load_choice(const form *type, const void *from)
{
    return PyUnicode_FromString(type->names[*(const int32_t *)from]);
}

bool store_choice(const form *type, PyObject *value, void *to, PyObject *Py_UNUSED(kept))
{
    int32_t *choice = to;

    for (*choice = 0; type->names[*choice]; ++*choice)
        if (PyUnicode_Check(value) &&
            PyUnicode_CompareWithASCIIString(value, type->names[*choice]) == 0)
            return true;

    OWNED names = load_list(&text_form, type->names, (size_t)*choice, false);
    if (names)
        PyErr_Format(PyExc_ValueError, "%R is none of %R", value, names);
    return false;
}

bool store_bits(const form *type, PyObject *value, void *to, PyObject *kept)
{
    const form bit = {sizeof(int32_t), .store = store_choice, .names = type->names};
    size_t count;
    const int32_t *positions = store_list(&bit, value, &count, kept);

    for (size_t i = 0; positions && i < count; i++)
        *(uint32_t *)to |= UINT32_C(1) << positions[i];
    return positions != NULL;
}

#define DTYPE_NAME(id, name, size) name,
const form dtype_form = {sizeof(oar_dtype), .load = load_choice, .store = store_choice,
                         .names = (const char *const[]){OAR_DTYPES(DTYPE_NAME) NULL}};

/* ---- Shapes. What a model leaves open, a dimension or the rank, is None. ---- */

static PyObject *load_dimension(const form *Py_UNUSED(self), const void *from)
{
    return *(const int64_t *)from < 0 ? Py_NewRef(Py_None) : load(&int64_form, from);
}

static PyObject *load_shape(const form *Py_UNUSED(self), const void *from)
{
    static const form dimension = {sizeof(int64_t), .load = load_dimension};
    const oar_shape *shape = from;

    if (shape->rank < 0)
        return Py_NewRef(Py_None);

    OWNED dims = load_list(&dimension, shape->dims, (size_t)shape->rank, false);
    return dims ? PyList_AsTuple(dims) : NULL;
}

static bool store_shape(const form *Py_UNUSED(self), PyObject *value, void *to, PyObject *kept)
{
    oar_shape *shape = to;
    size_t rank;
    const int64_t *dims = store_list(&int64_form, value, &rank, kept);

    if (!dims || !require_fit(rank <= OAR_MAX_RANK, value))
        return false;
    shape->rank = (int32_t)rank;
    memcpy(shape->dims, dims, rank * sizeof *dims);
    return true;
}

const form shape_form = {sizeof(oar_shape), .load = load_shape, .store = store_shape};
