noinst_PROGRAMS += bench/memory
bench_memory_SOURCES = bench/memory.c
bench_memory_LDADD = core/liboarlock.la
