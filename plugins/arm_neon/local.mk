if HAVE_NEON
plugin_LTLIBRARIES += plugins/arm_neon/arm_neon.la
endif

plugins_arm_neon_arm_neon_la_SOURCES = \
	$(SIMD_FILES) $(SIMD_ENTRY) \
	plugins/arm_neon/cores.c plugins/arm_neon/cores.h \
	plugins/arm_neon/neon.h plugins/arm_neon/terms.h \
	plugins/arm_neon/lanes.c plugins/arm_neon/matrices.c plugins/arm_neon/multipliers.h \
	plugins/arm_neon/plugin.c
plugins_arm_neon_arm_neon_la_CPPFLAGS = $(SIMD_INCLUDES) -DVECTOR_HEADER='"arm_neon/neon.h"'
plugins_arm_neon_arm_neon_la_LDFLAGS = $(PLUGIN_LINKING)
plugins_arm_neon_arm_neon_la_LIBADD = -lm
