check_PROGRAMS += tests/core/suite
tests_core_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_core_suite_LDADD = $(TEST_LIBS)
tests_core_suite_LDFLAGS = -Wl,--wrap=sched_getaffinity,--wrap=sched_setaffinity,--wrap=sched_getcpu
tests_core_suite_SOURCES = \
	tests/core/budget.c \
	tests/core/cache.c \
	tests/core/cores.c \
	tests/core/drafts.c \
	tests/core/map.c \
	tests/core/packing.c \
	tests/core/queue.c \
	tests/core/rules.c \
	tests/core/solver.c \
	tests/core/store.c \
	tests/core/team.c
