# Needs an installed Oarlock. If pkg-config does not find it, set PKG_CONFIG_PATH.
CFLAGS ?= -O2 -Wall -Wextra
sources := compiler.c machine.c plugin.c queue.c
includes := $(shell pkg-config --cflags oarlock)
bindir := $(shell pkg-config --variable=bindir oarlock)
plugindir := $(shell pkg-config --variable=plugindir oarlock)

sim.so: $(sources) sim.h
	$(CC) $(CFLAGS) $(includes) -shared -fPIC -fvisibility=hidden -pthread $(LDFLAGS) \
		-o $@ $(sources) -lm

check: sim.so
	$(bindir)/oarlock conform ./sim.so

install: sim.so
	install -D sim.so $(DESTDIR)$(plugindir)/sim.so

clean:
	rm -f sim.so

.PHONY: check install clean
