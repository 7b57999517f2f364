check_PROGRAMS += tests/simd/suite
tests_simd_suite_SOURCES = \
	tests/simd/blocks.c \
	tests/simd/bounds.c tests/simd/bounds.h \
	tests/simd/forms.c tests/simd/forms.h \
	tests/simd/layers.c \
	tests/simd/moves.c \
	tests/simd/narrow.c \
	tests/simd/products.c \
	tests/simd/recurrence.c \
	tests/simd/rig.c tests/simd/rig.h \
	tests/simd/sketch.c tests/simd/sketch.h \
	tests/simd/stand_in.c tests/simd/stand_in.h
tests_simd_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_simd_suite_LDADD = $(TEST_LIBS)
EXTRA_tests_simd_suite_DEPENDENCIES = tests/simd/portable.la

# The vector kernels with the shapes of AVX-512, for any processor. It is too slow to be of use.
check_LTLIBRARIES += tests/simd/portable.la
tests_simd_portable_la_SOURCES = tests/simd/portable.c $(SIMD_FILES) $(SIMD_ENTRY)
tests_simd_portable_la_CFLAGS = $(AM_CFLAGS) -Wno-psabi
tests_simd_portable_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_simd_portable_la_LIBADD = -lm
