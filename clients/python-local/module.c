/* The Python module logitd_local, which binds service/embedded/embedded.h. logitd_local.pyi has its
 * signatures. That header's rules for threads hold here too. */
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "service/embedded/embedded.h"

/* It has no destructor: in a forked child, freeing it would wait for threads that are not there. */
struct service_object {
    PyObject base;
    struct ld_embedded *embedded; /* NULL once it is closed */
};

static PyObject *error_type;

static PyObject *raise_error(const struct ld_error *error) {
    PyObject *arguments = Py_BuildValue("is", (int)error->code, error->message);
    if (arguments != NULL) {
        PyErr_SetObject(error_type, arguments);
        Py_DECREF(arguments);
    }
    return NULL;
}

/* NULL, with an exception, once it is closed. */
static struct ld_embedded *embedded_of(PyObject *self) {
    struct ld_embedded *embedded = ((struct service_object *)self)->embedded;
    if (embedded == NULL) {
        PyErr_SetString(PyExc_ValueError, "the service is closed");
    }
    return embedded;
}

static PyObject *bytes_of(ld_buffer buffer) {
    return PyBytes_FromStringAndSize((const char *)buffer.items, (Py_ssize_t)buffer.count);
}

static PyObject *service_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"threads", NULL};
    unsigned threads;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "I", names, &threads)) {
        return NULL;
    }
    struct service_object *self = (struct service_object *)PyType_GenericAlloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    struct ld_error error;
    self->embedded = ld_embedded_new(threads, &error);
    if (self->embedded == NULL) {
        Py_DECREF(self);
        return raise_error(&error);
    }
    return &self->base;
}

static PyObject *name_file(PyObject *self, PyObject *arguments,
                           bool (*load)(struct ld_embedded *, const char *, const char *,
                                        struct ld_error *)) {
    struct ld_embedded *embedded = embedded_of(self);
    const char *name;
    const char *path;
    if (embedded == NULL || !PyArg_ParseTuple(arguments, "sy", &name, &path)) {
        return NULL;
    }
    struct ld_error error;
    PyThreadState *state = PyEval_SaveThread();
    bool loaded = load(embedded, name, path, &error);
    PyEval_RestoreThread(state);
    return loaded ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *service_name_vocabulary(PyObject *self, PyObject *arguments) {
    return name_file(self, arguments, ld_embedded_name_vocabulary);
}

static PyObject *service_name_catalog(PyObject *self, PyObject *arguments) {
    return name_file(self, arguments, ld_embedded_name_catalog);
}

static PyObject *service_describe(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ld_embedded *embedded = embedded_of(self);
    if (embedded == NULL) {
        return NULL;
    }
    struct ld_error error;
    ld_buffer info = {0};
    PyObject *result =
        ld_embedded_describe(embedded, &info, &error) ? bytes_of(info) : raise_error(&error);
    free(info.items);
    return result;
}

static PyObject *service_unpin(PyObject *self, PyObject *arguments) {
    struct ld_embedded *embedded = embedded_of(self);
    const char *hash;
    Py_ssize_t size;
    if (embedded == NULL || !PyArg_ParseTuple(arguments, "y#", &hash, &size)) {
        return NULL;
    }
    ld_embedded_unpin(embedded, (struct ld_bytes){(const uint8_t *)hash, (size_t)size});
    return Py_NewRef(Py_None);
}

/* They borrow from the tuple, and the caller frees the array. NULL comes with an exception. */
static struct ld_bytes *view_messages(PyObject *tuple, size_t count) {
    struct ld_bytes *messages = calloc(count + 1, sizeof *messages);
    if (messages == NULL) {
        PyErr_NoMemory();
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        char *data;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, (Py_ssize_t)i), &data, &size) != 0) {
            free(messages);
            return NULL;
        }
        messages[i] = (struct ld_bytes){(const uint8_t *)data, (size_t)size};
    }
    return messages;
}

static PyObject *list_replies(const ld_embedded_replies *replies) {
    PyObject *list = PyList_New((Py_ssize_t)replies->count);
    for (size_t i = 0; list != NULL && i < replies->count; i++) {
        PyObject *reply = bytes_of(replies->items[i]);
        if (reply == NULL) {
            Py_CLEAR(list);
        } else {
            PyList_SetItem(list, (Py_ssize_t)i, reply);
        }
    }
    return list;
}

static PyObject *service_exchange(PyObject *self, PyObject *arguments) {
    struct ld_embedded *embedded = embedded_of(self);
    PyObject *requests;
    double seconds;
    if (embedded == NULL ||
        !PyArg_ParseTuple(arguments, "O!d", &PyTuple_Type, &requests, &seconds)) {
        return NULL;
    }
    size_t count = (size_t)PyTuple_Size(requests);
    struct ld_bytes *messages = view_messages(requests, count);
    if (messages == NULL) {
        return NULL;
    }
    struct ld_error error;
    ld_embedded_replies replies = {0};
    bool exchanged = true;
    PyThreadState *state = PyEval_SaveThread();
    for (size_t i = 0; exchanged && i < count; i++) {
        exchanged = ld_embedded_send(embedded, messages[i], &error);
    }
    exchanged = exchanged && ld_embedded_receive(embedded, seconds, &replies, &error);
    PyEval_RestoreThread(state);
    PyObject *result = exchanged ? list_replies(&replies) : raise_error(&error);
    ld_embedded_replies_free(&replies);
    free(messages);
    return result;
}

/* These three keep the GIL, so that a close cannot free the service meanwhile. After one, they have
 * nothing to do. */

static PyObject *service_wake(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ld_embedded *embedded = ((struct service_object *)self)->embedded;
    if (embedded != NULL) {
        ld_embedded_wake(embedded);
    }
    return Py_NewRef(Py_None);
}

static PyObject *service_lend(PyObject *self, PyObject *arguments) {
    unsigned long long request_id;
    PyObject *address;
    Py_ssize_t words;
    if (!PyArg_ParseTuple(arguments, "KOn", &request_id, &address, &words)) {
        return NULL;
    }
    struct ld_bitmask bitmask = {request_id, PyLong_AsVoidPtr(address), (size_t)words};
    if (PyErr_Occurred()) {
        return NULL;
    }
    struct ld_embedded *embedded = ((struct service_object *)self)->embedded;
    struct ld_error error;
    bool lent = embedded == NULL || ld_embedded_lend(embedded, bitmask, &error);
    return lent ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *service_recall(PyObject *self, PyObject *arguments) {
    unsigned long long request_id;
    if (!PyArg_ParseTuple(arguments, "K", &request_id)) {
        return NULL;
    }
    struct ld_embedded *embedded = ((struct service_object *)self)->embedded;
    if (embedded != NULL) {
        ld_embedded_recall(embedded, request_id);
    }
    return Py_NewRef(Py_None);
}

static PyObject *service_close(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ld_embedded *embedded = ((struct service_object *)self)->embedded;
    ((struct service_object *)self)->embedded = NULL;
    if (embedded != NULL) {
        ld_embedded_recall_all(embedded);
    }
    PyThreadState *state = PyEval_SaveThread();
    ld_embedded_free(embedded);
    PyEval_RestoreThread(state);
    return Py_NewRef(Py_None);
}

static PyObject *new_service_type(void) {
    static PyMethodDef methods[] = {
        {"name_vocabulary", service_name_vocabulary, METH_VARARGS, NULL},
        {"name_catalog", service_name_catalog, METH_VARARGS, NULL},
        {"describe", service_describe, METH_NOARGS, NULL},
        {"unpin", service_unpin, METH_VARARGS, NULL},
        {"exchange", service_exchange, METH_VARARGS, NULL},
        {"wake", service_wake, METH_NOARGS, NULL},
        {"lend", service_lend, METH_VARARGS, NULL},
        {"recall", service_recall, METH_VARARGS, NULL},
        {"close", service_close, METH_NOARGS, NULL},
        {0},
    };
    /* ISO C has no cast from a function to the `void *` of a slot. */
    union {
        newfunc function;
        void *pointer;
    } constructor = {service_new};
    PyType_Slot slots[] = {{Py_tp_new, constructor.pointer}, {Py_tp_methods, methods}, {0}};
    return PyType_FromSpec(&(PyType_Spec){"logitd_local.Service", sizeof(struct service_object), 0,
                                          Py_TPFLAGS_DEFAULT, slots});
}

PyMODINIT_FUNC PyInit_logitd_local(void);

PyMODINIT_FUNC PyInit_logitd_local(void) {
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT, .m_name = "logitd_local", .m_size = -1,
        .m_doc = "The native part of logitd.Local. Programs need not import this."};
    PyObject *module = PyModule_Create(&definition);
    PyObject *service_type = module == NULL ? NULL : new_service_type();
    error_type = service_type == NULL ? NULL : PyErr_NewException("logitd_local.Error", NULL, NULL);
    if (error_type == NULL || PyModule_AddObjectRef(module, "Service", service_type) != 0 ||
        PyModule_AddObjectRef(module, "Error", error_type) != 0 ||
        PyModule_AddStringConstant(module, "__version__", LD_VERSION) != 0) {
        Py_CLEAR(module);
    }
    Py_XDECREF(service_type);
    return module;
}
