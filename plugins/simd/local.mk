# A plugin compiles these once for each of its instruction sets, with -DVECTOR_HEADER.
SIMD_FILES = \
	plugins/common/attention.h plugins/common/neighbours.h \
	plugins/common/counting.h plugins/common/geometry.h plugins/common/sequences.h \
	plugins/simd/attention.c \
	plugins/simd/conv_direct.c \
	plugins/simd/conv_gated.c \
	plugins/simd/conv_narrow.c \
	plugins/simd/conv_transpose.c plugins/simd/conv_transpose.h \
	plugins/simd/conv_winograd.c plugins/simd/winograd.h \
	plugins/simd/copy.c \
	plugins/simd/depthwise.c plugins/simd/depthwise.h \
	plugins/simd/elementwise.c \
	plugins/simd/ending.c plugins/simd/ending.h plugins/simd/finishing.c \
	plugins/simd/functions.c plugins/simd/functions.h \
	plugins/simd/held.c plugins/simd/held.h \
	plugins/simd/kernel.c plugins/simd/kernel.h \
	plugins/simd/low/conv.c \
	plugins/simd/low/dense.c plugins/simd/low/dense.h \
	plugins/simd/low/levels.c plugins/simd/low/levels.h \
	plugins/simd/low/matmul.c \
	plugins/simd/low/offers.c plugins/simd/low/offers.h \
	plugins/simd/low/transpose.c \
	plugins/simd/low/weights.c plugins/simd/low/weights.h \
	plugins/simd/low/winograd.c \
	plugins/simd/matmul.c \
	plugins/simd/mixed/average.c plugins/simd/mixed/channel_sums.h \
	plugins/simd/mixed/chain.h plugins/simd/mixed/chain_plan.c plugins/simd/mixed/chain_run.c \
	plugins/simd/mixed/collage.c \
	plugins/simd/mixed/conv_depthwise.c \
	plugins/simd/mixed/light.c plugins/simd/mixed/light.h \
	plugins/simd/mixed/pointwise.c plugins/simd/mixed/pointwise.h \
	plugins/simd/mixed/pool.c \
	plugins/simd/mixed/precision.c \
	plugins/simd/multiplier.h \
	plugins/simd/multiply.c plugins/simd/multiply.h \
	plugins/simd/neighbours.c plugins/simd/neighbours.h \
	plugins/simd/packing.c \
	plugins/simd/patches.c plugins/simd/patches.h \
	plugins/simd/product.c plugins/simd/product.h \
	plugins/simd/recurrent.c \
	plugins/simd/resize_linear.c \
	plugins/simd/rows.c plugins/simd/rows.h \
	plugins/simd/set.c plugins/simd/set.h \
	plugins/simd/shuffle.c \
	plugins/simd/vector.h plugins/simd/portable.h

# And these once.
SIMD_ENTRY = plugins/simd/entry.c plugins/simd/entry.h

SIMD_INCLUDES = $(AM_CPPFLAGS) -I$(srcdir)/plugins
