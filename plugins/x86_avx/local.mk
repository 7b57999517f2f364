if HAVE_AVX
plugin_LTLIBRARIES += plugins/x86_avx/x86_avx.la
noinst_LTLIBRARIES += plugins/x86_avx/libavx2.la plugins/x86_avx/libavx512.la
endif

plugins_x86_avx_x86_avx_la_SOURCES = \
	$(SIMD_ENTRY) plugins/x86_avx/plugin.c plugins/x86_avx/both.h \
	plugins/x86_avx/amx.c plugins/x86_avx/multipliers.h
plugins_x86_avx_x86_avx_la_LDFLAGS = $(PLUGIN_LINKING)
plugins_x86_avx_x86_avx_la_LIBADD = plugins/x86_avx/libavx2.la plugins/x86_avx/libavx512.la -lm

X86_SET_FILES = $(SIMD_FILES) plugins/x86_avx/pairs.c plugins/x86_avx/words.c

plugins_x86_avx_libavx2_la_SOURCES = $(X86_SET_FILES) plugins/x86_avx/avx2.h
plugins_x86_avx_libavx2_la_CPPFLAGS = $(SIMD_INCLUDES) -DVECTOR_HEADER='"x86_avx/avx2.h"'
plugins_x86_avx_libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma

plugins_x86_avx_libavx512_la_SOURCES = $(X86_SET_FILES) plugins/x86_avx/avx512.h
plugins_x86_avx_libavx512_la_CPPFLAGS = $(SIMD_INCLUDES) -DVECTOR_HEADER='"x86_avx/avx512.h"'
plugins_x86_avx_libavx512_la_CFLAGS = $(AM_CFLAGS) -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl
