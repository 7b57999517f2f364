check_PROGRAMS += tests/api/suite
tests_api_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_api_suite_LDADD = $(TEST_LIBS)
tests_api_suite_LDFLAGS = $(TEST_SCARCITY)
tests_api_suite_SOURCES = \
	tests/api/buffers.c \
	tests/api/cancels.c \
	tests/api/clones.c \
	tests/api/crowds.c \
	tests/api/exhaustion.c \
	tests/api/exports.c \
	tests/api/forks.c \
	tests/api/locales.c \
	tests/api/memory.c \
	tests/api/objects.c \
	tests/api/passes.c \
	tests/api/patterns.c \
	tests/api/placement.c \
	tests/api/quantized.c \
	tests/api/runtime.c \
	tests/api/sequences.c \
	tests/api/shapes.c \
	tests/api/stages.c \
	tests/api/training.c
