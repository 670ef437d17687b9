# make install     into PREFIX (/usr/local), staged under DESTDIR if that is set
# make uninstall   removes what was installed there, but for a settings file that was edited
# make dist        the sources, as BUILD/rdcwrap-VERSION.tar.gz
# make deb         a package, as BUILD/rdcwrap_VERSION_ARCH.deb

.PHONY: install uninstall dist deb

PREFIX ?= /usr/local

# Through the environment, so that any character may stand in them.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

install: all
	@packaging/install $(BUILD)

uninstall:
	@packaging/install --remove

dist:
	@packaging/dist $(BUILD) $(VERSION)

deb: all
	@packaging/deb $(BUILD) $(VERSION)
