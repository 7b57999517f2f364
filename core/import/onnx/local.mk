noinst_LTLIBRARIES += core/import/onnx/libonnx.la
core_import_libimport_la_LIBADD = core/import/onnx/libonnx.la
core_import_onnx_libonnx_la_CPPFLAGS = $(core_import_libimport_la_CPPFLAGS)

# The rules
core_import_onnx_libonnx_la_SOURCES = \
	core/import/onnx/activations.c \
	core/import/onnx/arithmetic.c \
	core/import/onnx/attention.c \
	core/import/onnx/convolution.c \
	core/import/onnx/creation.c \
	core/import/onnx/detection.c \
	core/import/onnx/indexing.c \
	core/import/onnx/layers.h \
	core/import/onnx/losses.c \
	core/import/onnx/normalization.c \
	core/import/onnx/pixels.c \
	core/import/onnx/pooling.c \
	core/import/onnx/products.c \
	core/import/onnx/quantization.c \
	core/import/onnx/recurrent.c \
	core/import/onnx/reductions.c \
	core/import/onnx/resizing.c \
	core/import/onnx/rules.c core/import/onnx/rules.h \
	core/import/onnx/shapes.c \
	core/import/onnx/slicing.c \
	core/import/onnx/unique.c \
	core/import/onnx/windows.c core/import/onnx/windows.h

# The reader
core_import_onnx_libonnx_la_SOURCES += \
	core/import/onnx/external_data.c \
	core/import/onnx/functions.c \
	core/import/onnx/model_proto.c core/import/onnx/model_proto.h \
	core/import/onnx/nodes.c \
	core/import/onnx/order.c \
	core/import/onnx/reader.h \
	core/import/onnx/tensors.c

ONNX_SCHEMA = core/import/onnx/schema.pb-c.c core/import/onnx/schema.pb-c.h
nodist_core_import_onnx_libonnx_la_SOURCES = $(ONNX_SCHEMA)
BUILT_SOURCES += $(ONNX_SCHEMA)
CLEANFILES += $(ONNX_SCHEMA)
EXTRA_DIST += core/import/onnx/schema.proto
