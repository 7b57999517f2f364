EXTRA_DIST += $(srcdir)/bench/*.py bench/clones.sh bench/cpu_peak.c bench/size.sh \
	bench/neon_counter.c bench/neon_counts.h bench/neon_guest.c \
	bench/requirements.txt bench/requirements-peers.txt

noinst_PROGRAMS += bench/memory
bench_memory_SOURCES = bench/memory.c bench/measuring.c bench/measuring.h
bench_memory_LDADD = core/liboarlock.la

noinst_PROGRAMS += bench/python_floor
bench_python_floor_SOURCES = bench/python_floor.c bench/measuring.c bench/measuring.h
bench_python_floor_LDADD = core/liboarlock.la

noinst_PROGRAMS += bench/clones
bench_clones_SOURCES = bench/clones.c bench/clones.h bench/clones_network.c \
	bench/clones_onnxruntime.c bench/measuring.c bench/measuring.h
bench_clones_LDADD = core/liboarlock.la -lm

noinst_PROGRAMS += bench/soak
bench_soak_SOURCES = bench/soak.c bench/soak.h bench/soak_visits.c bench/measuring.c \
	bench/measuring.h
bench_soak_LDADD = core/liboarlock.la -lm
