# Seeded tensors and guard pages, which all the tests use too.
noinst_LTLIBRARIES += conform/libdata.la
conform_libdata_la_CPPFLAGS = $(CORE_INCLUDES)
conform_libdata_la_SOURCES = \
	conform/guarded.c conform/guarded.h \
	conform/random.c conform/random.h \
	conform/tensors.c conform/tensors.h

# Whatever links the engine needs CONFORM_LINKING; see ledger.c.
CONFORM_LINKING = -Wl,--wrap=oar__services
noinst_LTLIBRARIES += conform/libengine.la
conform_libengine_la_CPPFLAGS = $(CORE_INCLUDES)
conform_libengine_la_SOURCES = \
	conform/cases.h \
	conform/child.c conform/child.h \
	conform/clones.c \
	conform/drawing.c conform/drawing.h \
	conform/engine.c conform/engine.h \
	conform/extensions.c \
	conform/generators.c \
	conform/graphs.c \
	conform/indices.c \
	conform/layers.c \
	conform/ledger.c conform/ledger.h \
	conform/lifetimes.c \
	conform/notebook.c conform/notebook.h \
	conform/oddities.c \
	conform/packing.c \
	conform/products.c \
	conform/results.c \
	conform/rig.c conform/rig.h \
	conform/scene.c conform/scene.h \
	conform/shrinking.c \
	conform/slot.c conform/slot.h \
	conform/subjects.c conform/subjects.h \
	conform/trials.c conform/trials.h \
	conform/wording.c conform/wording.h \
	conform/worker.c

# `oarlock conform` executes this program, which lies among the plugins.
plugin_PROGRAMS = conform/conform
conform_conform_CPPFLAGS = $(CORE_INCLUDES) -I$(srcdir) $(TOOL_CFLAGS)
conform_conform_LDFLAGS = $(CONFORM_LINKING)
conform_conform_LDADD = conform/libengine.la conform/libdata.la core/libcore.la
conform_conform_SOURCES = \
	conform/junit.c \
	conform/main.c \
	conform/report.c conform/report.h \
	tools/files.c tools/json.c tools/lod.c tools/options.c tools/terminal.c tools/values.c
