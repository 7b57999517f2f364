# One make for the whole tree; each folder's local.mk adds its part.

ACLOCAL_AMFLAGS = -I build-aux/m4

# Only the core, conform/ and the tests may see the core's headers.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include
CORE_INCLUDES = $(AM_CPPFLAGS) -I$(srcdir)/core -Icore
# A compiler that fused multiplications with additions would change results from one CPU to another.
AM_CFLAGS = -std=c11 -ffp-contract=off -fvisibility=hidden -pthread $(WARNING_CFLAGS)
PLUGIN_LINKING = -module -avoid-version -shared -no-undefined

# The library finds its plugins in the folder "oarlock" beside itself.
plugindir = $(libdir)/oarlock
pkginclude_HEADERS = include/oarlock/inspection.h \
	include/oarlock/oarlock.h include/oarlock/ops.h include/oarlock/placement.h \
	include/oarlock/plugin.h include/oarlock/plugin_helpers.h \
	include/oarlock/tuning.h include/oarlock/types.h
pkgconfig_DATA = oarlock.pc
dist_doc_DATA = $(srcdir)/docs/*

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
plugin_LTLIBRARIES =
check_LTLIBRARIES =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md scripts

include core/local.mk
include core/import/local.mk
include core/import/model_config/local.mk
include core/import/onnx/local.mk
include plugins/host/local.mk
include plugins/cpu_onednn/local.mk
include plugins/simd/local.mk
include plugins/x86_avx/local.mk
include plugins/arm_neon/local.mk
include plugins/opencl/local.mk
include bindings/paddle_capi/local.mk
include tools/local.mk
include bindings/python/local.mk
include conform/local.mk
include examples/local.mk
include bench/local.mk
include tests/local.mk

# The same arrangement in the build tree, so that nothing needs installing to run.
all-local: $(plugin_LTLIBRARIES)
	@$(MKDIR_P) core/.libs/oarlock
	@for name in $(BUILT_PLUGINS); do \
		ln -sf ../../../plugins/$$name/.libs/$$name.so core/.libs/oarlock/; \
	done
	@ln -sf ../../../conform/conform core/.libs/oarlock/

# Plugins are loaded by their .so, so libtool's descriptions of them are clutter.
install-data-hook:
	rm -f $(DESTDIR)$(plugindir)/*.la

uninstall-local:
	for name in $(BUILT_PLUGINS); do rm -f $(DESTDIR)$(plugindir)/$$name.so; done

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
