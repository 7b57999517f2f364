# One make for the whole tree; each folder's local.mk adds its part.

ACLOCAL_AMFLAGS = -I build-aux/m4
# Configure prefers bash, under which libtool takes twice as long as under dash.
SHELL = /bin/sh

# Only the core, conform/ and the tests may see the core's headers.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include
CORE_INCLUDES = $(AM_CPPFLAGS) -I$(srcdir)/core -Icore
# A compiler that fused multiplications with additions would change results from one CPU to another.
AM_CFLAGS = -std=c11 -ffp-contract=off -fvisibility=hidden -pthread $(WARNING_CFLAGS)
PLUGIN_LINKING = -module -avoid-version -shared -no-undefined
# The number in the libraries' sonames.
ABI_VERSION = 0
LIBRARY_LINKING = -version-info $(ABI_VERSION):0:0 -no-undefined

# The library finds its plugins in the folder "oarlock" beside itself.
plugindir = $(libdir)/oarlock
pkginclude_HEADERS = include/oarlock/inspection.h \
	include/oarlock/oarlock.h include/oarlock/ops.h include/oarlock/placement.h \
	include/oarlock/plugin.h include/oarlock/plugin_helpers.h \
	include/oarlock/tuning.h include/oarlock/types.h

# Installed files find each other by relative paths, so that their tree may move.
path_from_to = $(shell realpath -ms --relative-to='$1' '$2')
FILL_IN = $(SED) -e 's|[@]VERSION@|$(VERSION)|' \
	-e 's|[@]LIB_TO_BIN@|$(call path_from_to,$(libdir),$(bindir))|' \
	-e 's|[@]LIB_TO_INCLUDE@|$(call path_from_to,$(libdir),$(includedir))|'

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
plugin_LTLIBRARIES =
check_LTLIBRARIES =
pkgconfig_DATA =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy .gitignore CONTRIBUTING.md pyproject.toml scripts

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
include packaging/local.mk
include packaging/manual.mk
include examples/local.mk
include bench/local.mk
include tests/local.mk

# These hold the installed folders or the list of plugins, which configuring again may change.
# The libraries and the command follow from the first.
$(filter %discovery.lo,$(core_libcore_la_OBJECTS)) $(plugin_LTLIBRARIES): Makefile

# Only `all` and `check` make these first by themselves.
.PHONY: generated
generated: $(BUILT_SOURCES)

# The same arrangement in the build tree, so that nothing needs installing to run.
all-local: $(plugin_LTLIBRARIES)
	@$(MKDIR_P) core/.libs/oarlock
	@for name in $(BUILT_PLUGINS); do \
		ln -sf ../../../plugins/$$name/.libs/$$name.so core/.libs/oarlock/; \
	done
	@ln -sf ../../../conform/conform core/.libs/oarlock/

# Libtool's descriptions of shared libraries are clutter. Without them it cannot uninstall.
LIBRARY_NAMES = $(notdir $(lib_LTLIBRARIES:.la=))
OWN_FOLDERS = $(plugindir) $(pkgincludedir) $(paddleincludedir) $(cmakedir) $(MANUAL_FOLDERS)

install-exec-hook:
	cd "$(DESTDIR)$(libdir)" && rm -f $(LIBRARY_NAMES:=.la)

install-data-hook:
	cd "$(DESTDIR)$(plugindir)" && rm -f $(BUILT_PLUGINS:=.la)

uninstall-hook:
	for name in $(LIBRARY_NAMES); do \
		file="$(DESTDIR)$(libdir)/$$name.so"; \
		rm -f "$$file" "$$file.$(ABI_VERSION)" "$$file.$(ABI_VERSION)".*; \
	done
	for name in $(BUILT_PLUGINS); do rm -f "$(DESTDIR)$(plugindir)/$$name.so"; done
	for folder in $(OWN_FOLDERS); do \
		test ! -d "$(DESTDIR)$$folder" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder"; \
	done

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
