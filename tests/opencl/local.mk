if HAVE_OPENCL
check_PROGRAMS += tests/opencl/suite
tests_opencl_suite_CPPFLAGS = $(TEST_INCLUDES) $(OPENCL_CFLAGS)
tests_opencl_suite_LDADD = $(TEST_LIBS) $(OPENCL_LIBS)
tests_opencl_suite_SOURCES = \
	tests/opencl/binaries.c tests/opencl/cache.c tests/opencl/devices.c tests/opencl/kernels.c \
	tests/opencl/limits.c tests/opencl/precision.c tests/opencl/sharing.c \
	tests/opencl/interop.c tests/opencl/products.c \
	tests/opencl/clones.c tests/opencl/failures.c tests/opencl/small_devices.c \
	tests/opencl/mock.c tests/opencl/mock.h tests/opencl/staging.c \
	tests/opencl/chains.c tests/opencl/moves.c \
	tests/opencl/attention.c tests/opencl/gather.c tests/opencl/reductions.c \
	tests/opencl/driver.c tests/opencl/driver.h
endif
