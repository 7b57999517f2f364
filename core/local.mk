# The tests link libcore.la, where the internal functions are still visible.
noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_CPPFLAGS = $(CORE_INCLUDES) $(CORE_CFLAGS) $(PLUGIN_PACKAGES) \
	-DOAR_BUILT_PLUGINS='"$(BUILT_PLUGINS)"' -DOAR_UNBUILT_PLUGINS='"$(UNBUILT_PLUGINS)"'
core_libcore_la_LIBADD = core/import/libimport.la $(CORE_LIBS) -lltdl -ldl -lm
core_libcore_la_SOURCES = \
	common/direction.h common/draft.c common/draft.h \
	core/base/arena.c core/base/arena.h \
	core/base/budget.c core/base/budget.h \
	core/base/cache.c core/base/cache.h \
	core/base/cancel.c core/base/cancel.h \
	core/base/cgroups.c core/base/cgroups.h \
	core/base/clock.c core/base/clock.h \
	core/base/cores.c core/base/cores.h \
	core/base/elements.h \
	core/base/file.c core/base/file.h \
	core/base/forks.c core/base/forks.h \
	core/base/hash.c core/base/hash.h \
	core/base/json.c core/base/json.h \
	core/base/locale.h \
	core/base/map.c core/base/map.h \
	core/base/memory.c core/base/memory.h \
	core/base/shape.c core/base/shape.h \
	core/base/status.c core/base/status.h \
	core/base/team.c core/base/team.h \
	core/base/threads.c core/base/threads.h \
	core/base/words.h \
	core/graph/build.c core/graph/build.h \
	core/graph/build_moves.c \
	core/graph/constants.c core/graph/constants.h \
	core/graph/graph.c core/graph/graph.h \
	core/graph/layer_rules.c \
	core/graph/moving_rules.c \
	core/graph/op_table.c core/graph/op_table.h \
	core/graph/shape_rules.c core/graph/shape_rules.h \
	core/graph/weighing.c core/graph/weighing.h \
	core/graph/window.h core/graph/window_rules.c \
	core/backend/candidate.c core/backend/candidate.h \
	core/backend/devices.c \
	core/backend/discovery.c \
	core/backend/evaluate.c \
	core/backend/kernel.c core/backend/kernel.h \
	core/backend/loader.c core/backend/loader.h \
	core/backend/offer.c core/backend/offer.h \
	core/backend/options.c \
	core/backend/places.c core/backend/places.h \
	core/backend/queue.c core/backend/queue.h \
	core/backend/registry.h \
	core/backend/services.c core/backend/services.h \
	core/backend/storage.c core/backend/storage.h \
	core/backend/store.c core/backend/store.h \
	core/models/compress.c core/models/compress.h \
	core/models/import.c core/models/import.h \
	core/passes/epilogues.c \
	core/passes/functions.c \
	core/passes/grids.c core/passes/grids.h \
	core/passes/marks.c \
	core/passes/moves.c \
	core/passes/norms.c \
	core/passes/passes.c core/passes/passes.h \
	core/passes/patterns.c core/passes/patterns.h \
	core/passes/product.c core/passes/product.h \
	core/passes/scales.c \
	core/passes/snaps.c \
	core/plan/areas.c \
	core/plan/blocks.c \
	core/plan/charts.c core/plan/charts.h \
	core/plan/directions.c core/plan/directions.h \
	core/plan/ferry.c core/plan/ferry.h \
	core/plan/following.c \
	core/plan/measuring.c \
	core/plan/naming.c \
	core/plan/offers.c \
	core/plan/packing.c core/plan/packing.h \
	core/plan/plan.c core/plan/plan.h \
	core/plan/planner.h \
	core/plan/posing.c \
	core/plan/prepare.c \
	core/plan/rates.c core/plan/rates.h \
	core/plan/records.c \
	core/plan/regions.c \
	core/plan/routes.c core/plan/routes.h \
	core/plan/steps.c \
	core/plan/trial.c core/plan/trial.h \
	core/plan/costs/caches.c core/plan/costs/caches.h \
	core/plan/costs/prices.c core/plan/costs/prices.h \
	core/plan/costs/table.c core/plan/costs/table.h \
	core/plan/costs/turns.c core/plan/costs/turns.h \
	core/plan/costs/verdict.c core/plan/costs/verdict.h \
	core/plan/problem/document.c core/plan/problem/document.h \
	core/plan/problem/files.h \
	core/plan/problem/placing.c \
	core/plan/problem/plan_file.c \
	core/plan/problem/problem.c core/plan/problem/problem.h \
	core/plan/problem/problem_file.c \
	core/plan/problem/roles.c core/plan/problem/roles.h \
	core/plan/problem/solver.c core/plan/problem/solver.h \
	core/plan/problem/trees.c core/plan/problem/trees.h \
	core/runtime/check.c \
	core/runtime/entry.h \
	core/runtime/executor.c core/runtime/executor.h \
	core/runtime/family.c core/runtime/family.h \
	core/runtime/hardware.c \
	core/runtime/instance.c core/runtime/instance.h \
	core/runtime/loans.c \
	core/runtime/model.c core/runtime/model.h \
	core/runtime/placement.c \
	core/runtime/predictor.c core/runtime/predictor.h \
	core/runtime/profile.c \
	core/runtime/race.c \
	core/runtime/rehearsal.c core/runtime/rehearsal.h \
	core/runtime/replay.c core/runtime/replay.h \
	core/runtime/report.c \
	core/runtime/run.c \
	core/runtime/runtime.c \
	core/runtime/save.c \
	core/runtime/sequences.c \
	core/runtime/stage.c core/runtime/stage.h \
	core/runtime/state.c core/runtime/state.h \
	core/runtime/tolerance.c core/runtime/tolerance.h \
	core/runtime/workspace.c core/runtime/workspace.h \
	core/tuning/calibration.c \
	core/tuning/ledgers.c \
	core/tuning/probes.c \
	core/tuning/report.c \
	core/tuning/search.c \
	core/tuning/trials.c \
	core/tuning/tune.c core/tuning/tuner.h

# The team's workers outlive their last job, so the library must never be unloaded.
lib_LTLIBRARIES += core/liboarlock.la
core_liboarlock_la_SOURCES =
core_liboarlock_la_LIBADD = core/libcore.la
core_liboarlock_la_LDFLAGS = $(LIBRARY_LINKING) -Wl,-z,nodelete
