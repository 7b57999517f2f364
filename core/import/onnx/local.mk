core_import_libimport_la_SOURCES += \
	core/import/onnx/attention.c \
	core/import/onnx/detection.c \
	core/import/onnx/layers.h \
	core/import/onnx/losses.c \
	core/import/onnx/normalization.c \
	core/import/onnx/products.c \
	core/import/onnx/quantization.c \
	core/import/onnx/recurrent.c \
	core/import/onnx/resizing.c \
	core/import/onnx/rules.c core/import/onnx/rules.h \
	core/import/onnx/windows.c
