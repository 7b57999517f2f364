check_PROGRAMS += tests/import/suite
tests_import_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_import_suite_LDADD = $(TEST_LIBS)
tests_import_suite_SOURCES = \
	tests/import/files.c \
	tests/import/model_config.c \
	tests/import/onnx.c \
	tests/import/pir.c \
	tests/import/programs.c \
	tests/import/rules.c \
	tests/import/wire.c tests/import/wire.h
