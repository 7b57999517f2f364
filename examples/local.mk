noinst_PROGRAMS += examples/classify
examples_classify_SOURCES = examples/classify.c
examples_classify_LDADD = core/liboarlock.la

EXTRA_DIST += examples/shapes examples/train_shapes.py
