/* oarlock._native: the library's calls, one to one. The interface for people is in ../oarlock. */
#include "calls.h"

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "oarlock._native",
                                     .m_size = -1};
    PyMethodDef *const topics[] = {loading_functions, running_functions, training_functions,
                                   solving_functions, NULL};
    OWNED module = PyModule_Create(&definition);

    if (!module || PyModule_AddStringConstant(module, "VERSION", oar_version()) != 0 ||
        PyModule_AddIntMacro(module, OAR_MAX_RANK) != 0)
        return NULL;
    for (PyMethodDef *const *topic = topics; *topic; topic++)
        if (PyModule_AddFunctions(module, *topic) != 0)
            return NULL;
    return Py_NewRef(module);
}
