EXTRA_DIST += bench
include bench/memory.mk
