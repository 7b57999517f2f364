check_PROGRAMS += tests/famine/suite
tests_famine_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_famine_suite_LDADD = $(TEST_LIBS)
tests_famine_suite_LDFLAGS = -Wl,--wrap=posix_memalign,--wrap=oar__arena_array \
	-Wl,--wrap=oar__arena_dirty,--wrap=oar__arena_copy,--wrap=oar__arena_text \
	-Wl,--wrap=oar__arena_make_room,--wrap=oar__arena_aligned,--wrap=oar__keep_text,--wrap=fsync
tests_famine_suite_SOURCES = \
	tests/famine/allocators.c tests/famine/allocators.h \
	tests/famine/formats.c \
	tests/famine/json.c \
	tests/famine/plans.c \
	tests/famine/story.c tests/famine/story.h \
	tests/famine/training.c \
	tests/import/wire.c
