EXTRA_DIST += $(srcdir)/bench/*.py bench/cpu_peak.c bench/requirements.txt
include bench/memory.mk
