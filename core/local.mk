# The tests link libcore.la, where the internal functions are still visible.
noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_CPPFLAGS = $(CORE_INCLUDES) $(CORE_CFLAGS) -DOAR_BUILT_PLUGINS='"$(BUILT_PLUGINS)"'
core_libcore_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
core_libcore_la_LIBADD = core/import/libimport.la $(CORE_LIBS) -lltdl -ldl -lm
core_libcore_la_SOURCES = \
	core/base/arena.c core/base/arena.h \
	core/base/file.c core/base/file.h \
	core/base/hash.c core/base/hash.h \
	core/base/map.c core/base/map.h \
	core/base/memory.c core/base/memory.h \
	core/base/shape.c core/base/shape.h \
	core/base/status.c core/base/status.h

# OpenMP's workers outlive their last job, so the library must never be unloaded.
lib_LTLIBRARIES += core/liboarlock.la
core_liboarlock_la_SOURCES =
core_liboarlock_la_LIBADD = core/libcore.la
core_liboarlock_la_LDFLAGS = -version-info 0:0:0 -no-undefined $(OPENMP_CFLAGS) -Wl,-z,nodelete
