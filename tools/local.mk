bin_PROGRAMS += oarlock
oarlock_CPPFLAGS = $(AM_CPPFLAGS) $(TOOL_CFLAGS)
oarlock_LDADD = core/liboarlock.la $(TOOL_LIBS) -ldl -lm
oarlock_LDFLAGS = -Wl,-rpath,'$$ORIGIN/$(call path_from_to,$(bindir),$(libdir))'
oarlock_SOURCES = \
	common/draft.c \
	tools/batches.c tools/batches.h \
	tools/bench.c \
	tools/cells.c tools/cells.h \
	tools/check.c \
	tools/clock.h \
	tools/columns.c tools/columns.h \
	tools/command_table.h tools/commands.h \
	tools/compress.c \
	tools/conform.c \
	tools/devices.c \
	tools/drawings.h \
	tools/exif.c tools/exif.h \
	tools/files.c tools/files.h \
	tools/forecasts.c tools/forecasts.h \
	tools/headings.c tools/headings.h \
	tools/info.c \
	tools/inputs.c tools/inputs.h \
	tools/interruption.c tools/interruption.h \
	tools/json.c tools/json.h \
	tools/lod.c tools/lod.h \
	tools/main.c \
	tools/matching.c tools/matching.h \
	tools/npy.c tools/npy.h \
	tools/numbers.c tools/numbers.h \
	tools/options.c tools/options.h tools/option_table.h \
	tools/picture.c tools/picture.h \
	tools/plan.c \
	tools/plan_dot.c \
	tools/plan_json.c tools/plan_json.h \
	tools/plan_page.c \
	tools/profile.c tools/profile.h \
	tools/run.c \
	tools/samples.c tools/samples.h \
	tools/session.c tools/session.h \
	tools/shaping.c tools/shaping.h \
	tools/solve.c \
	tools/summary.c tools/summary.h \
	tools/tensor.c tools/tensor.h \
	tools/terminal.c tools/terminal.h \
	tools/train.c \
	tools/tune.c \
	tools/values.c tools/values.h \
	tools/variables.c tools/variables.h

PAGE_PARTS = tools/page/elements.js tools/page/graph.js tools/page/layout.js tools/page/page.css \
	tools/page/page.js tools/page/panels.js
EXTRA_DIST += tools/page/page.html $(PAGE_PARTS)
BUILT_SOURCES += tools/page.inc
CLEANFILES += tools/page.inc
$(oarlock_OBJECTS): tools/page.inc

# The page as a list of bytes, with each line @PART@ replaced by that file. All of them are ASCII.
tools/page.inc: tools/page/page.html $(PAGE_PARTS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && while IFS= read -r line; do case $$line in \
		@*@) part=$${line%@}; cat $(srcdir)/tools/page/$${part#@};; \
		*) printf '%s\n' "$$line";; \
	esac; done <$(srcdir)/tools/page/page.html | \
	od -An -v -tu1 | $(SED) 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@

man_MANS = tools/manual/oarlock.1
EXTRA_DIST += tools/manual/oarlock.1.in tools/manual/writer.c
CLEANFILES += tools/manual/oarlock.1 tools/manual/writer

tools/manual/writer: tools/manual/writer.c tools/command_table.h tools/option_table.h tools/options.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC_FOR_BUILD) -std=c11 -I$(srcdir)/include -o $@ $<

tools/manual/oarlock.1: tools/manual/oarlock.1.in tools/manual/writer Makefile
	$(AM_V_GEN)$(FILL_IN) -e 's|[@]PLUGIN_FOLDER@|$(subst -,\\-,$(plugindir))|' \
		-e 's|[@]MANUAL_FOLDER@|$(subst -,\\-,$(docdir))|' $< | tools/manual/writer >$@.tmp && mv $@.tmp $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = tools/completion/oarlock
