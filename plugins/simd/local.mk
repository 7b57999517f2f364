# A plugin compiles these once for each of its instruction sets, with -DVECTOR_HEADER.
SIMD_FILES = \
	plugins/common/geometry.h \
	plugins/simd/attention.c \
	plugins/simd/collage.c \
	plugins/simd/conv_depthwise.c \
	plugins/simd/conv_direct.c \
	plugins/simd/conv_gated.c \
	plugins/simd/conv_narrow.c \
	plugins/simd/conv_transpose.c \
	plugins/simd/conv_winograd.c plugins/simd/winograd.h \
	plugins/simd/depthwise.c plugins/simd/depthwise.h \
	plugins/simd/elementwise.c \
	plugins/simd/functions.c plugins/simd/functions.h \
	plugins/simd/kernel.c plugins/simd/kernel.h \
	plugins/simd/matmul.c \
	plugins/simd/multiply.c plugins/simd/multiply.h \
	plugins/simd/neighbours.c plugins/simd/neighbours.h \
	plugins/simd/packing.c \
	plugins/simd/pool.c plugins/simd/channel_sums.h \
	plugins/simd/product.c plugins/simd/product.h \
	plugins/simd/rows.c plugins/simd/rows.h \
	plugins/simd/set.c plugins/simd/set.h \
	plugins/simd/shuffle.c \
	plugins/simd/vector.h plugins/simd/portable.h

SIMD_INCLUDES = $(AM_CPPFLAGS) -I$(srcdir)/plugins
