check_PROGRAMS += tests/host/suite
tests_host_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_host_suite_LDADD = $(TEST_LIBS) -lm
tests_host_suite_SOURCES = \
	tests/host/broadcast.c \
	tests/host/cases.c tests/host/cases.h \
	tests/host/cast.c \
	tests/host/elementwise.c \
	tests/host/index.c \
	tests/host/lanes.c \
	tests/host/layers.c \
	tests/host/move.c \
	tests/host/offers.c \
	tests/host/products.c \
	tests/host/random.c \
	tests/host/reduce.c \
	tests/host/sampling.c \
	tests/host/suppress.c \
	tests/host/windows.c
