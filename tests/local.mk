# Each folder of C tests is one Check program. A file that is listed under a condition would be
# missing from some tarballs.
EXTRA_DIST += tests/abi tests/arm tests/capi tests/cli tests/install tests/manual tests/onnx \
	tests/paddle $(srcdir)/tests/conform/*.py tests/leaks.supp tests/opencl/oclgrind \
	tests/fuzz/findings tests/fuzz/seeds.py \
	tests/locales tests/python tests/ray $(srcdir)/tests/requirements*.txt

if HAVE_CHECK
TEST_INCLUDES = $(CORE_INCLUDES) -I$(srcdir) -I$(srcdir)/tests $(CHECK_CFLAGS) \
	-DTEST_BUILD_FOLDER='"$(abs_builddir)"' -DTEST_SOURCE_FOLDER='"$(abs_srcdir)"'
TEST_LIBS = tests/support/libsupport.la core/libcore.la $(CHECK_LIBS)
TEST_SCARCITY = -Wl,--wrap=posix_memalign

include tests/support/local.mk
include tests/api/local.mk
include tests/conform/local.mk
include tests/core/local.mk
include tests/costs/local.mk
include tests/famine/local.mk
include tests/fuzz/local.mk
include tests/host/local.mk
include tests/import/local.mk
include tests/onednn/local.mk
include tests/opencl/local.mk
include tests/places/local.mk
include tests/simd/local.mk

TESTS += $(check_PROGRAMS)
endif

# `make check-all-but LEFT_OUT=tests/simd` neither builds nor runs the suites of those folders.
.PHONY: check-all-but
check-all-but:
	$(MAKE) $(AM_MAKEFLAGS) check check_PROGRAMS='$(filter-out $(LEFT_OUT:=/%),$(check_PROGRAMS))' \
		check_LTLIBRARIES='$(filter-out $(LEFT_OUT:=/%),$(check_LTLIBRARIES))'
