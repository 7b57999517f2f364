paddleincludedir = $(includedir)/paddle
paddleinclude_HEADERS = \
	bindings/paddle_capi/include/paddle/arguments.h \
	bindings/paddle_capi/include/paddle/capi.h \
	bindings/paddle_capi/include/paddle/config.h \
	bindings/paddle_capi/include/paddle/error.h \
	bindings/paddle_capi/include/paddle/gradient_machine.h \
	bindings/paddle_capi/include/paddle/main.h \
	bindings/paddle_capi/include/paddle/matrix.h \
	bindings/paddle_capi/include/paddle/vector.h
pkgconfig_DATA += bindings/paddle_capi/paddle-capi.pc

# It has the name of Paddle's own library, which build files name, and finds liboarlock beside it.
lib_LTLIBRARIES += bindings/paddle_capi/libpaddle_capi_shared.la
bindings_paddle_capi_libpaddle_capi_shared_la_CPPFLAGS = \
	$(AM_CPPFLAGS) -I$(srcdir)/bindings/paddle_capi/include
# Given liboarlock.la, libtool would put an absolute path before $ORIGIN, link again to install, and
# fail in a folder with a space.
bindings_paddle_capi_libpaddle_capi_shared_la_DEPENDENCIES = core/liboarlock.la
bindings_paddle_capi_libpaddle_capi_shared_la_LDFLAGS = \
	$(LIBRARY_LINKING) -Wl,core/.libs/liboarlock.so -Wl,-rpath,'$$ORIGIN'
bindings_paddle_capi_libpaddle_capi_shared_la_SOURCES = \
	bindings/paddle_capi/arguments.c bindings/paddle_capi/arguments.h \
	bindings/paddle_capi/errors.c bindings/paddle_capi/errors.h \
	bindings/paddle_capi/machine.c \
	bindings/paddle_capi/matrix.c \
	bindings/paddle_capi/networks.c bindings/paddle_capi/networks.h \
	bindings/paddle_capi/settings.c bindings/paddle_capi/settings.h \
	bindings/paddle_capi/storage.c bindings/paddle_capi/storage.h \
	bindings/paddle_capi/tensors.c bindings/paddle_capi/tensors.h \
	bindings/paddle_capi/vector.c
