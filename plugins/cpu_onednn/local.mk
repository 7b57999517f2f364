if HAVE_ONEDNN
plugin_LTLIBRARIES += plugins/cpu_onednn/cpu_onednn.la
endif

plugins_cpu_onednn_cpu_onednn_la_SOURCES = \
	plugins/common/counting.h plugins/common/geometry.h plugins/common/sequences.h \
	plugins/cpu_onednn/blocks.c plugins/cpu_onednn/blocks.h \
	plugins/cpu_onednn/concat.c \
	plugins/cpu_onednn/conv_bands.c \
	plugins/cpu_onednn/conv_dots.c \
	plugins/cpu_onednn/elementwise.c \
	plugins/cpu_onednn/functions.c \
	plugins/cpu_onednn/kernel.c plugins/cpu_onednn/kernel.h \
	plugins/cpu_onednn/matmul.c \
	plugins/cpu_onednn/mixed.c \
	plugins/cpu_onednn/movement.c \
	plugins/cpu_onednn/normalize.c \
	plugins/cpu_onednn/plugin.c \
	plugins/cpu_onednn/pool.c \
	plugins/cpu_onednn/primitive.c plugins/cpu_onednn/primitive.h \
	plugins/cpu_onednn/product.c plugins/cpu_onednn/product.h \
	plugins/cpu_onednn/product_tiles.c \
	plugins/cpu_onednn/recurrent.c \
	plugins/cpu_onednn/reduce.c \
	plugins/cpu_onednn/resize.c \
	plugins/cpu_onednn/softmax.c \
	plugins/cpu_onednn/walk.c plugins/cpu_onednn/walk.h

# Loops with comparisons or roots vectorise only if they need not raise flags or set errno.
plugins_cpu_onednn_cpu_onednn_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS) -fno-trapping-math \
	-fno-math-errno -ffp-contract=fast
plugins_cpu_onednn_cpu_onednn_la_LDFLAGS = $(PLUGIN_LINKING) $(OPENMP_CFLAGS)
plugins_cpu_onednn_cpu_onednn_la_LIBADD = -ldnnl -lm
