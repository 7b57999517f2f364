EXTRA_DIST += $(srcdir)/bench/*.py bench/cpu_peak.c bench/requirements.txt

noinst_PROGRAMS += bench/memory
bench_memory_SOURCES = bench/memory.c
bench_memory_LDADD = core/liboarlock.la
