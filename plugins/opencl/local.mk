# The programs: each NAME.cl here becomes NAME.inc, with the parts that it includes.
OPENCL_KERNELS = \
	plugins/opencl/buffers/attention.cl \
	plugins/opencl/buffers/chains.cl \
	plugins/opencl/buffers/depthwise.cl \
	plugins/opencl/buffers/gather.cl \
	plugins/opencl/buffers/integers.cl \
	plugins/opencl/buffers/moves.cl \
	plugins/opencl/buffers/pool.cl \
	plugins/opencl/buffers/products.cl \
	plugins/opencl/buffers/reductions.cl \
	plugins/opencl/buffers/rows.cl \
	plugins/opencl/buffers/sampling.cl \
	plugins/opencl/images/common.cl \
	plugins/opencl/images/matmul.cl \
	plugins/opencl/images/moves.cl \
	plugins/opencl/images/rows.cl \
	plugins/opencl/images/sampling.cl \
	plugins/opencl/kernels/pack.cl \
	plugins/opencl/kernels/probe.cl
OPENCL_PARTS = \
	plugins/opencl/buffers/attention.h \
	plugins/opencl/buffers/broadcast.cl \
	plugins/opencl/buffers/chains.h \
	plugins/opencl/buffers/depthwise.h \
	plugins/opencl/buffers/fetching.cl \
	plugins/opencl/buffers/gather.h \
	plugins/opencl/buffers/moves.h \
	plugins/opencl/buffers/pictures.cl \
	plugins/opencl/buffers/plain_sums.cl \
	plugins/opencl/buffers/products.h \
	plugins/opencl/buffers/reductions.h \
	plugins/opencl/buffers/runs.cl \
	plugins/opencl/buffers/runs.h \
	plugins/opencl/buffers/sampling.h \
	plugins/opencl/buffers/teams.cl \
	plugins/opencl/buffers/tensor_sums.cl \
	plugins/opencl/buffers/tile.cl \
	plugins/opencl/buffers/units.cl \
	plugins/opencl/images/arguments.h \
	plugins/opencl/images/convert.cl \
	plugins/opencl/images/convolution.cl \
	plugins/opencl/images/elementwise.cl \
	plugins/opencl/images/gates.cl \
	plugins/opencl/images/gather.cl \
	plugins/opencl/images/image.cl \
	plugins/opencl/images/reductions.cl \
	plugins/opencl/images/teams.cl \
	plugins/opencl/kernels/activation.cl \
	plugins/opencl/kernels/common.h \
	plugins/opencl/kernels/functions.cl \
	plugins/opencl/kernels/launch.cl \
	plugins/opencl/kernels/prefetch.cl \
	plugins/opencl/kernels/ptx.cl \
	plugins/opencl/kernels/taps.cl \
	plugins/opencl/kernels/taps.h \
	plugins/opencl/kernels/tensor.cl
EXTRA_DIST += $(OPENCL_KERNELS) $(OPENCL_PARTS) plugins/opencl/embed.awk

if HAVE_OPENCL
plugin_LTLIBRARIES += plugins/opencl/opencl.la
plugins_opencl_opencl_la_CPPFLAGS = \
	$(AM_CPPFLAGS) -I$(srcdir)/plugins/opencl -Iplugins/opencl $(OPENCL_CFLAGS)
plugins_opencl_opencl_la_LDFLAGS = $(PLUGIN_LINKING)
plugins_opencl_opencl_la_LIBADD = $(OPENCL_LIBS) -lm
plugins_opencl_opencl_la_SOURCES = \
	plugins/opencl/buffers/attention.c \
	plugins/opencl/buffers/chains.c \
	plugins/opencl/buffers/depthwise.c \
	plugins/opencl/buffers/endings.c plugins/opencl/buffers/endings.h \
	plugins/opencl/buffers/gather.c \
	plugins/opencl/buffers/moves.c \
	plugins/opencl/buffers/products.c \
	plugins/opencl/buffers/recipes.h \
	plugins/opencl/buffers/reductions.c \
	plugins/opencl/buffers/sampling.c \
	plugins/opencl/buffers/tensor.c plugins/opencl/buffers/tensor.h \
	plugins/opencl/buffers/tiles.c plugins/opencl/buffers/tiles.h \
	plugins/opencl/buffers/walk.c plugins/opencl/buffers/walk.h \
	plugins/opencl/device/abilities.c plugins/opencl/device/abilities.h \
	plugins/opencl/device/arithmetic.h \
	plugins/opencl/device/device.c plugins/opencl/device/device.h \
	plugins/opencl/device/errors.c plugins/opencl/device/errors.h \
	plugins/opencl/device/faults.c plugins/opencl/device/faults.h \
	plugins/opencl/device/groups.c plugins/opencl/device/groups.h \
	plugins/opencl/device/launch.c plugins/opencl/device/launch.h \
	plugins/opencl/device/memory.c plugins/opencl/device/memory.h \
	plugins/opencl/device/probe.c plugins/opencl/device/probe.h \
	plugins/opencl/device/program.c plugins/opencl/device/program.h \
	plugins/opencl/device/queue.c plugins/opencl/device/queue.h \
	plugins/opencl/device/staging.c plugins/opencl/device/staging.h \
	plugins/opencl/images/convert.c \
	plugins/opencl/images/convolution.c \
	plugins/opencl/images/elementwise.c \
	plugins/opencl/images/gates.c \
	plugins/opencl/images/matmul.c \
	plugins/opencl/images/moves.c \
	plugins/opencl/images/recipes.c plugins/opencl/images/recipes.h \
	plugins/opencl/images/reductions.c \
	plugins/opencl/images/sampling.c \
	plugins/opencl/instance.c plugins/opencl/instance.h \
	plugins/opencl/interop.c plugins/opencl/interop.h \
	plugins/opencl/kernels/fault.h \
	plugins/opencl/methods.c plugins/opencl/methods.h \
	plugins/opencl/plugin.c \
	plugins/opencl/recipe/convolution.c plugins/opencl/recipe/convolution.h \
	plugins/opencl/recipe/digits.c plugins/opencl/recipe/digits.h \
	plugins/opencl/recipe/estimates.c plugins/opencl/recipe/estimates.h \
	plugins/opencl/recipe/filter.c plugins/opencl/recipe/filter.h \
	plugins/opencl/recipe/functions.c plugins/opencl/recipe/functions.h \
	plugins/opencl/recipe/image.c plugins/opencl/recipe/image.h \
	plugins/opencl/recipe/recipe.c plugins/opencl/recipe/recipe.h \
	plugins/opencl/recipe/taps.c plugins/opencl/recipe/taps.h \
	plugins/opencl/recipe/windows.c plugins/opencl/recipe/windows.h

BUILT_SOURCES += $(OPENCL_KERNELS:.cl=.inc)
CLEANFILES += $(OPENCL_KERNELS:.cl=.inc)

# FOLDER/NAME.inc defines the program_source FOLDER_NAME_cl.
$(OPENCL_KERNELS:.cl=.inc): $(OPENCL_KERNELS) $(OPENCL_PARTS) plugins/opencl/embed.awk \
		plugins/opencl/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && name=$@ && name=$${name#plugins/opencl/} && name=$${name%.inc} && \
	$(AWK) -f $(srcdir)/plugins/opencl/embed.awk -v root=$(srcdir)/plugins/opencl \
		-v start=$$name.cl >$@.text && \
	{ echo '#include "device/program.h"' && echo "static const program_source" \
		"$${name%/*}_$${name#*/}_cl = {\"$$name\", (const char[]){" && \
		od -An -v -tu1 $@.text | $(SED) 's/[0-9][0-9]*/&,/g' && echo '0}};'; } >$@.tmp && \
	rm $@.text && mv $@.tmp $@
endif
