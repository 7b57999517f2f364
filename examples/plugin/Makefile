# Needs an installed Oarlock. If pkg-config does not find it, set PKG_CONFIG_PATH.
# For a plugin that runs on other machines, name the oldest of them in -march.
CFLAGS ?= -O2 -march=native -Wall -Wextra
includes := $(shell pkg-config --cflags oarlock)
bindir := $(shell pkg-config --variable=bindir oarlock)
plugindir := $(shell pkg-config --variable=plugindir oarlock)

dense.so: dense.c
	$(CC) $(CFLAGS) $(includes) -shared -fPIC -fvisibility=hidden $(LDFLAGS) -o $@ $<

check: dense.so
	$(bindir)/oarlock conform ./dense.so

install: dense.so
	install -D dense.so $(DESTDIR)$(plugindir)/dense.so

clean:
	rm -f dense.so

.PHONY: check install clean
