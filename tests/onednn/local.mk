if HAVE_ONEDNN
check_PROGRAMS += tests/onednn/suite
endif

tests_onednn_suite_SOURCES = tests/onednn/layers.c tests/onednn/library.c tests/onednn/products.c
tests_onednn_suite_CPPFLAGS = $(TEST_INCLUDES)
tests_onednn_suite_LDADD = $(TEST_LIBS)
tests_onednn_suite_LDFLAGS = $(OPENMP_CFLAGS) -Wl,--export-dynamic-symbol=dnnl_version
