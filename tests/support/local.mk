check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_CPPFLAGS = $(TEST_INCLUDES) -DOAR_BUILT_PLUGINS='"$(BUILT_PLUGINS)"'
tests_support_libsupport_la_LIBADD = conform/libdata.la
tests_support_libsupport_la_SOURCES = \
	tests/support/main.c tests/support/test.h \
	tests/support/guarded.c tests/support/guarded.h \
	tests/support/network.c tests/support/network.h \
	tests/support/running.c tests/support/running.h \
	tests/support/sample.c tests/support/sample.h \
	tests/support/scarcity.c tests/support/scarcity.h \
	tests/support/tensors.c tests/support/tensors.h \
	tests/support/threads.c tests/support/threads.h

clean-local:
	rm -rf tests/cache
