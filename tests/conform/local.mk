check_LTLIBRARIES += tests/conform/faulty.la tests/conform/layered.la tests/conform/padded.la
tests_conform_faulty_la_SOURCES = tests/conform/faulty.c tests/conform/planting.h
tests_conform_faulty_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_conform_layered_la_SOURCES = tests/conform/layered.c tests/conform/planting.h
tests_conform_layered_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
tests_conform_padded_la_SOURCES = tests/conform/padded.c tests/conform/planting.h
tests_conform_padded_la_LDFLAGS = $(TEST_PLUGIN_LINKING)
