plugin_LTLIBRARIES += plugins/host/host.la
plugins_host_host_la_LDFLAGS = $(PLUGIN_LINKING)
plugins_host_host_la_LIBADD = -lm
# None of these changes a result: the plugin reads neither errno nor the floating-point flags.
plugins_host_host_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-math-errno -fno-trapping-math
plugins_host_host_la_SOURCES = \
	plugins/host/binary.c \
	plugins/host/cast.c \
	plugins/host/compare.c \
	plugins/host/conv.c \
	plugins/host/conv_transpose.c \
	plugins/host/convert.c \
	plugins/host/cumsum.c \
	plugins/host/grid_sample.c \
	plugins/host/half.h \
	plugins/host/heap.h \
	plugins/host/host.h \
	plugins/host/index.c \
	plugins/host/lanes.h \
	plugins/host/matmul.c \
	plugins/host/move.c \
	plugins/host/normalize.c \
	plugins/host/plugin.c \
	plugins/host/pool.c \
	plugins/host/product.c plugins/host/product.h \
	plugins/host/quantize.c \
	plugins/host/random.c \
	plugins/host/recurrent.c \
	plugins/host/reduce.c \
	plugins/host/resize.c \
	plugins/host/roi_align.c \
	plugins/host/select.c \
	plugins/host/softmax.c \
	plugins/host/suppress.c \
	plugins/host/top_k.c \
	plugins/host/unary.c \
	plugins/host/walk.c plugins/host/walk.h \
	plugins/host/window.c plugins/host/window.h
