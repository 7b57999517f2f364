# The manual is installed with all that it links to or runs, laid out as in the source.
manualdir = $(docdir)
nobase_manual_DATA = $(pkginclude_HEADERS)
nobase_dist_manual_DATA = LICENSE README.md $(srcdir)/docs/* \
	$(srcdir)/examples/*.c examples/train_shapes.py \
	examples/accelerator/Makefile $(srcdir)/examples/accelerator/*.[ch] \
	examples/housing/make_model.py $(srcdir)/examples/housing/*.pd* \
	examples/ocr/README.md $(srcdir)/examples/ocr/*.[ch] \
	examples/plugin/Makefile examples/plugin/dense.c \
	$(srcdir)/examples/ray/*.py $(srcdir)/examples/shapes/*
nobase_dist_manual_SCRIPTS = examples/housing/fit examples/placement/solve.py

# Each stands before its parent, for uninstalling.
MANUAL_FOLDERS = $(addprefix $(docdir)/,docs include/oarlock include \
	$(addprefix examples/,accelerator housing ocr placement plugin ray shapes) examples) $(docdir)
