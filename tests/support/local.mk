check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_CPPFLAGS = $(TEST_INCLUDES)
tests_support_libsupport_la_SOURCES = \
	tests/support/main.c tests/support/test.h

clean-local:
	rm -rf tests/cache
