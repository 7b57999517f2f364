check_PROGRAMS += tests/costs/suite
tests_costs_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_costs_suite_LDADD = $(TEST_LIBS)
tests_costs_suite_LDFLAGS = $(TEST_SCARCITY) -Wl,--wrap=oar__now_us
tests_costs_suite_SOURCES = \
	tests/costs/choices.c \
	tests/costs/directions.c \
	tests/costs/measuring.c \
	tests/costs/problems.c \
	tests/costs/rig.c tests/costs/rig.h \
	tests/costs/tuning.c \
	tests/costs/turns.c
EXTRA_tests_costs_suite_DEPENDENCIES = $(TEST_PLUGINS)
