FUZZ_READERS = \
	tests/fuzz/readers.c tests/fuzz/readers.h \
	tests/fuzz/running.c tests/fuzz/running.h \
	tools/cells.c tools/columns.c tools/files.c tools/headings.c tools/npy.c tools/numbers.c \
	tools/tensor.c tools/terminal.c
FUZZ_CACHE = -Wl,--wrap=oar__cache_load,--wrap=oar__cache_store

# Only scripts/fuzz builds this, with Clang.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_CPPFLAGS = $(TEST_INCLUDES)
tests_fuzz_fuzzer_LDADD = core/libcore.la
tests_fuzz_fuzzer_LDFLAGS = $(FUZZ_CACHE) -fsanitize=fuzzer
tests_fuzz_fuzzer_SOURCES = $(FUZZ_READERS) \
	tests/fuzz/fuzzer.c \
	tests/fuzz/mutations.c tests/fuzz/mutations.h

check_PROGRAMS += tests/fuzz/suite
tests_fuzz_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_fuzz_suite_LDADD = $(TEST_LIBS)
tests_fuzz_suite_LDFLAGS = $(FUZZ_CACHE)
tests_fuzz_suite_SOURCES = $(FUZZ_READERS) tests/fuzz/replay.c
