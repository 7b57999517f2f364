core_import_libimport_la_SOURCES += \
	core/import/model_config/activations.c \
	core/import/model_config/files.c core/import/model_config/files.h \
	core/import/model_config/inputs.c \
	core/import/model_config/layers.c \
	core/import/model_config/network.c core/import/model_config/network.h \
	core/import/model_config/parameters.c core/import/model_config/parameters.h \
	core/import/model_config/projections.c \
	core/import/model_config/rules.c core/import/model_config/rules.h \
	core/import/model_config/windows.c

CONFIG_SCHEMA = core/import/model_config/schema.pb-c.c core/import/model_config/schema.pb-c.h
nodist_core_import_libimport_la_SOURCES += $(CONFIG_SCHEMA)
BUILT_SOURCES += $(CONFIG_SCHEMA)
CLEANFILES += $(CONFIG_SCHEMA)
EXTRA_DIST += core/import/model_config/schema.proto
