noinst_PROGRAMS += examples/classify
examples_classify_SOURCES = examples/classify.c
examples_classify_LDADD = core/liboarlock.la

if HAVE_OPENCL
noinst_PROGRAMS += examples/device_memory
examples_device_memory_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
examples_device_memory_LDADD = core/liboarlock.la $(OPENCL_LIBS)
examples_device_memory_SOURCES = examples/device_memory.c
endif

noinst_PROGRAMS += examples/ocr/ocr
examples_ocr_ocr_CPPFLAGS = $(AM_CPPFLAGS) $(TOOL_CFLAGS)
examples_ocr_ocr_LDADD = core/liboarlock.la $(TOOL_LIBS) -lm
examples_ocr_ocr_SOURCES = \
	examples/ocr/detect.c \
	examples/ocr/files.c \
	examples/ocr/main.c \
	examples/ocr/network.c \
	examples/ocr/ocr.h \
	examples/ocr/recognize.c
