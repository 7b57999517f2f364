# In the order in which they are joined into one program.
OPENCL_KERNELS = \
	plugins/opencl/kernels/arguments.h plugins/opencl/kernels/image.cl \
	plugins/opencl/kernels/convert.cl plugins/opencl/kernels/elementwise.cl \
	plugins/opencl/kernels/products.cl plugins/opencl/kernels/reductions.cl \
	plugins/opencl/kernels/moves.cl plugins/opencl/kernels/sampling.cl
EXTRA_DIST += $(OPENCL_KERNELS)

if HAVE_OPENCL
plugin_LTLIBRARIES += plugins/opencl/opencl.la
plugins_opencl_opencl_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
plugins_opencl_opencl_la_LDFLAGS = $(PLUGIN_LINKING)
plugins_opencl_opencl_la_LIBADD = $(OPENCL_LIBS)
plugins_opencl_opencl_la_SOURCES = \
	plugins/opencl/convert.c \
	plugins/opencl/device.c plugins/opencl/device.h \
	plugins/opencl/elementwise.c \
	plugins/opencl/errors.c plugins/opencl/errors.h \
	plugins/opencl/filter.c plugins/opencl/filter.h \
	plugins/opencl/image.c plugins/opencl/image.h \
	plugins/opencl/instance.c plugins/opencl/instance.h \
	plugins/opencl/memory.c plugins/opencl/memory.h \
	plugins/opencl/moves.c \
	plugins/opencl/plugin.c \
	plugins/opencl/products.c \
	plugins/opencl/program.c plugins/opencl/program.h \
	plugins/opencl/queue.c plugins/opencl/queue.h \
	plugins/opencl/recipe.c plugins/opencl/recipe.h \
	plugins/opencl/reductions.c \
	plugins/opencl/sampling.c

BUILT_SOURCES += plugins/opencl/kernels.inc
CLEANFILES += plugins/opencl/kernels.inc

# The kernels' text as a list of bytes. #line lets a driver's messages name the right file.
plugins/opencl/kernels.inc: $(OPENCL_KERNELS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for file in $(OPENCL_KERNELS); do \
		printf '\043line 1 "%s"\n' $$file; cat $(srcdir)/$$file; \
	done | od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@
endif
