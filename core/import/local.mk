noinst_LTLIBRARIES += core/import/libimport.la
core_import_libimport_la_CPPFLAGS = $(CORE_INCLUDES) $(CORE_CFLAGS)
core_import_libimport_la_SOURCES = \
	core/import/bundle.c core/import/bundle.h \
	core/import/compose.c core/import/compose.h \
	core/import/config_signature.c core/import/config_signature.h \
	core/import/drawing.c core/import/drawing.h \
	core/import/einsum.c core/import/einsum.h \
	core/import/foreign.c core/import/foreign.h \
	core/import/format.h \
	core/import/gradients.c core/import/gradients.h \
	core/import/images.c core/import/images.h \
	core/import/locate.c core/import/locate.h \
	core/import/lowering.c core/import/lowering.h \
	core/import/normalizing.c core/import/normalizing.h \
	core/import/picking.c core/import/picking.h \
	core/import/offsets.c core/import/offsets.h \
	core/import/program.c core/import/program.h \
	core/import/recurrence.c core/import/recurrence.h \
	core/import/protobuf.c core/import/protobuf.h \
	core/import/sequencing.c core/import/sequencing.h \
	core/import/supply.c core/import/supply.h \
	core/import/trace.c core/import/trace.h \
	core/import/window_gradients.c core/import/window_gradients.h \
	core/import/paddle/activation_gradients.c \
	core/import/paddle/activations.c \
	core/import/paddle/arithmetic.c \
	core/import/paddle/attributes.c core/import/paddle/attributes.h \
	core/import/paddle/boxes.c \
	core/import/paddle/creation.c \
	core/import/paddle/folds.c core/import/paddle/folds.h \
	core/import/paddle/formulas.h \
	core/import/paddle/indexing.c \
	core/import/paddle/initializers.c core/import/paddle/initializers.h \
	core/import/paddle/lod.c core/import/paddle/lod.h \
	core/import/paddle/logic.c \
	core/import/paddle/losses.c \
	core/import/paddle/messages.c core/import/paddle/messages.h \
	core/import/paddle/normalization.c \
	core/import/paddle/optimizers.c \
	core/import/paddle/pir.c core/import/paddle/pir.h \
	core/import/paddle/pir_literals.c core/import/paddle/pir_literals.h \
	core/import/paddle/pir_names.c core/import/paddle/pir_names.h \
	core/import/paddle/pixels.c \
	core/import/paddle/ports.c core/import/paddle/ports.h \
	core/import/paddle/program_desc.c core/import/paddle/program_desc.h \
	core/import/paddle/quantization.c \
	core/import/paddle/records.c core/import/paddle/records.h \
	core/import/paddle/recurrent.c \
	core/import/paddle/reductions.c \
	core/import/paddle/resizing.c \
	core/import/paddle/rules.c core/import/paddle/rules.h \
	core/import/paddle/save.c core/import/paddle/save.h \
	core/import/paddle/sequences.c \
	core/import/paddle/shapes.c \
	core/import/paddle/slicing.c \
	core/import/paddle/source_ops.c core/import/paddle/source_ops.h \
	core/import/paddle/spans.c \
	core/import/paddle/suppression.c \
	core/import/paddle/training.c core/import/paddle/training.h \
	core/import/paddle/weights.c core/import/paddle/weights.h \
	core/import/paddle/windows.c \
	core/import/paddle/yolo.c

PADDLE_SCHEMA = core/import/paddle/schema.pb-c.c core/import/paddle/schema.pb-c.h
nodist_core_import_libimport_la_SOURCES = $(PADDLE_SCHEMA)
BUILT_SOURCES += $(PADDLE_SCHEMA)
CLEANFILES += $(PADDLE_SCHEMA)
EXTRA_DIST += core/import/paddle/schema.proto

# A pattern rule, because one run makes both files.
core/%.pb-c.c core/%.pb-c.h: $(srcdir)/core/%.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) --proto_path=$(srcdir)/core --c_out=core $<
