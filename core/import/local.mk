noinst_LTLIBRARIES += core/import/libimport.la
core_import_libimport_la_CPPFLAGS = $(CORE_INCLUDES) $(CORE_CFLAGS)
core_import_libimport_la_SOURCES = \
	core/import/import.h \
	core/import/lowering.c core/import/lowering.h \
	core/import/program.c core/import/program.h \
	core/import/trace.c
