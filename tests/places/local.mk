check_PROGRAMS += tests/places/suite
tests_places_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_places_suite_LDFLAGS = $(CONFORM_LINKING)
tests_places_suite_LDADD = conform/libengine.la $(TEST_LIBS)
tests_places_suite_SOURCES = \
	tests/places/functions.c \
	tests/places/gradients.c \
	tests/places/graphs.c \
	tests/places/inspection.c \
	tests/places/interface.c \
	tests/places/ops.c \
	tests/places/traps.c \
	tests/places/windows.c \
	tests/places/plugins/use.h

# Without -rpath, libtool makes no shared object of a library that is never installed.
TEST_PLUGIN_LINKING = $(PLUGIN_LINKING) -rpath $(plugindir)
TEST_PLUGIN_COMMON = tests/places/plugins/elementwise.c tests/places/plugins/elementwise.h
TEST_PLUGINS = \
	tests/places/plugins/coarse.la \
	tests/places/plugins/compiler.la \
	tests/places/plugins/fuser.la \
	tests/places/plugins/planted.la \
	tests/places/plugins/remote.la
check_LTLIBRARIES += $(TEST_PLUGINS)
EXTRA_tests_places_suite_DEPENDENCIES = $(TEST_PLUGINS)

tests_places_plugins_coarse_la_SOURCES = tests/places/plugins/coarse.c $(TEST_PLUGIN_COMMON)
tests_places_plugins_coarse_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_places_plugins_coarse_la_LIBADD = -lm
tests_places_plugins_compiler_la_SOURCES = tests/places/plugins/compiler.c $(TEST_PLUGIN_COMMON)
tests_places_plugins_compiler_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_places_plugins_fuser_la_SOURCES = tests/places/plugins/fuser.c $(TEST_PLUGIN_COMMON)
tests_places_plugins_fuser_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_places_plugins_planted_la_SOURCES = tests/places/plugins/planted.c $(TEST_PLUGIN_COMMON)
tests_places_plugins_planted_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_places_plugins_remote_la_SOURCES = tests/places/plugins/remote.c $(TEST_PLUGIN_COMMON)
tests_places_plugins_remote_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
