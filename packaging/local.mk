pkgconfig_DATA += packaging/oarlock.pc

cmakedir = $(libdir)/cmake/Oarlock
cmake_DATA = packaging/cmake/OarlockConfig.cmake packaging/cmake/OarlockConfigVersion.cmake
CLEANFILES += $(cmake_DATA)
EXTRA_DIST += $(cmake_DATA:=.in) packaging/debian

packaging/cmake/%.cmake: packaging/cmake/%.cmake.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(FILL_IN) $< >$@.tmp && mv $@.tmp $@
