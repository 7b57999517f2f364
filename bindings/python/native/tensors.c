/* The forms of tensors and their sequences. Arrays are reached by the buffer protocol alone, so the
 * module fits every version of NumPy. */
#include "forms.h"

enum { DTYPE, ARRAY, LOD }; /* the parts of a tensor that is to be stored */

/* ---- Tensors ---- */

/* NumPy has no bfloat16, which is the upper half of a float32. */
static void widen(const uint16_t *halves, uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)halves[i] << 16;
}

static PyObject *empty_array(oar_dtype dtype, const oar_shape *shape)
{
    static PyObject *empty;

    if (!empty)
        empty = look_up("numpy", "empty");
    return empty
               ? PyObject_CallFunction(empty, "Ns", load(&shape_form, shape), oar_dtype_name(dtype))
               : NULL;
}

static PyObject *load_tensor(const form *Py_UNUSED(self), const void *from)
{
    const oar_tensor *tensor = from;
    const bool is_widened = tensor->dtype == OAR_BFLOAT16;
    OWNED array = empty_array(is_widened ? OAR_FLOAT32 : tensor->dtype, &tensor->shape);
    Py_buffer view;

    if (!array || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE) != 0)
        return NULL;
    if (is_widened)
        widen(tensor->data, view.buf, (size_t)view.len / sizeof(float));
    else if (view.len)
        memcpy(view.buf, tensor->data, (size_t)view.len);
    PyBuffer_Release(&view);
    return Py_NewRef(array);
}

static bool describe(const Py_buffer *view, oar_tensor *tensor)
{
    if (view->ndim > OAR_MAX_RANK || (size_t)view->itemsize != oar_dtype_size(tensor->dtype)) {
        PyErr_SetString(PyExc_ValueError, "the array is no tensor of its type");
        return false;
    }
    tensor->shape.rank = view->ndim;
    for (int axis = 0; axis < view->ndim; axis++)
        tensor->shape.dims[axis] = view->shape[axis];
    tensor->data = view->buf;
    return true;
}

static bool store_tensor(const form *Py_UNUSED(self), PyObject *value, void *to, PyObject *kept)
{
    oar_tensor *tensor = to;
    PyObject *array = PyTuple_GetItem(value, ARRAY);
    OWNED hold = array ? PyMemoryView_FromObject(array) : NULL; /* its data then stays in place */
    Py_buffer view;

    if (!hold || PyList_Append(kept, hold) != 0 ||
        !store(&dtype_form, PyTuple_GetItem(value, DTYPE), &tensor->dtype, kept) ||
        PyObject_GetBuffer(hold, &view, PyBUF_C_CONTIGUOUS) != 0)
        return false;

    const bool is_described = describe(&view, tensor);
    PyBuffer_Release(&view);
    return is_described;
}

const form tensor_form = {sizeof(oar_tensor), .load = load_tensor, .store = store_tensor};

/* ---- Sequences ---- */

static PyObject *load_lod(const form *Py_UNUSED(self), const void *from)
{
    const oar_lod *lod = from;
    OWNED levels = PyList_New(0);

    for (size_t i = 0; levels && i < lod->level_count; i++) {
        OWNED offsets = load_list(&int64_form, lod->levels[i].offsets, lod->levels[i].count, false);
        if (!offsets || PyList_Append(levels, offsets) != 0)
            return NULL;
    }
    return Py_XNewRef(levels);
}

/* The library refuses too many levels. */
static bool store_lod(const form *Py_UNUSED(self), PyObject *value, void *to, PyObject *kept)
{
    oar_lod *lod = to;
    PyObject *given = PyTuple_GetItem(value, LOD);
    OWNED levels = given ? PySequence_Tuple(given) : NULL;

    if (!levels)
        return false;
    lod->level_count = (size_t)PyTuple_Size(levels);
    for (size_t i = 0; i < lod->level_count && i < OAR_MAX_LOD_LEVELS; i++) {
        lod->levels[i].offsets = store_list(&int64_form, PyTuple_GetItem(levels, (Py_ssize_t)i),
                                            &lod->levels[i].count, kept);
        if (!lod->levels[i].offsets)
            return false;
    }
    return true;
}

const form lod_form = {sizeof(oar_lod), .load = load_lod, .store = store_lod};

/* ---- All of a model's inputs ---- */

static bool store_sample(const form *Py_UNUSED(self), PyObject *value, void *to, PyObject *kept)
{
    oar_tuning_sample *sample = to;
    size_t count;

    sample->inputs = store_list(&tensor_form, value, &count, kept);
    sample->lods = sample->inputs ? store_list(&lod_form, value, &count, kept) : NULL;
    return sample->lods != NULL;
}

const form sample_form = {sizeof(oar_tuning_sample), .store = store_sample};
