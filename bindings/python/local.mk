# `make python` lays out the Python package in python/, for PYTHONPATH. It is mostly links into the
# source and build trees; a wheel is the same with the links followed.
PYTHON = python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

NATIVE_PARTS = \
	bindings/python/native/calls.c bindings/python/native/calls.h \
	bindings/python/native/forms.h \
	bindings/python/native/handles.c \
	bindings/python/native/loading.c \
	bindings/python/native/messages.c \
	bindings/python/native/module.c \
	bindings/python/native/records.c \
	bindings/python/native/running.c \
	bindings/python/native/scalars.c \
	bindings/python/native/solving.c \
	bindings/python/native/structs.c \
	bindings/python/native/tensors.c \
	bindings/python/native/training.c
EXTRA_DIST += $(NATIVE_PARTS) pyproject.toml bindings/python/oarlock \
	bindings/python/_oarlock_launcher.py bindings/python/wheel_hook.py
CLEANFILES += $(wildcard python/*.py python/oarlock/*.* python/oarlock/bin/* python/oarlock/lib/*)

# Not through libtool, which would add the prefix to the search. With an RPATH in place of a RUNPATH,
# not even LD_LIBRARY_PATH brings in a library of another version.
link_in_package = $(MKDIR_P) $(@D) && $(CC) $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $2 \
	core/.libs/liboarlock.so -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/$1'

python/oarlock/_native.abi3.so: $(NATIVE_PARTS) core/liboarlock.la
	$(AM_V_CCLD)$(call link_in_package,lib,-shared -fPIC -I$(srcdir)/include $(CPPFLAGS) \
		-isystem '$(PYTHON_INCLUDE)' $(filter %.c,$^))

python/oarlock/bin/oarlock: $(oarlock_OBJECTS) core/liboarlock.la
	$(AM_V_CCLD)$(call link_in_package,../lib,$(oarlock_OBJECTS)) $(filter-out %.la,$(oarlock_LDADD))

# With `make -j all python`, it waits, or two makes would build the same files.
.PHONY: python python-parts
python: $(BUILT_SOURCES) $(filter all check,$(MAKECMDGOALS))
	@$(MAKE) $(AM_MAKEFLAGS) python-parts

python-parts: python/oarlock/_native.abi3.so python/oarlock/bin/oarlock all-local $(plugin_PROGRAMS)
	@$(MKDIR_P) python/oarlock/lib
	@find python -type l -delete
	@ln -sr core/.libs/liboarlock.so.? core/.libs/oarlock python/oarlock/lib
	@ln -sr $(srcdir)/bindings/python/oarlock/*.* python/oarlock
	@ln -sr $(srcdir)/bindings/python/_oarlock_launcher.py python
