# make install, uninstall, dist, dist-source and deb. docs/install.md describes them.
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
INSTALL ?= install

# Not a setting: runa looks here, from its own real path. In BINDIR, the name would be that of a profile's link.
HTTP_DIR = $(BINDIR)/../libexec/runa

# For a runa-http that has its libraries in lib beside it. They need each other, which DT_RUNPATH would not cover.
BUNDLE_LDFLAGS = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/lib'

GENERATOR = $(BUILD)/contrib/reference/generate
REFERENCE = $(BUILD)/runa.1 $(BUILD)/runa.bash $(BUILD)/runa.zsh
DIST = runa-$(VERSION)
BINARY_DIST = $(DIST)-linux-x86_64

$(GENERATOR): %: %.o $(ARCHIVES)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(DEP_LIBS)

$(REFERENCE): $(BUILD)/%: contrib/reference/%.in $(GENERATOR)
	$(EMULATOR) $(GENERATOR) <$< >$@ || { echo 'a cross build needs EMULATOR; see docs/install.md' >&2; exit 1; }

reference: $(REFERENCE)

install: all reference
	$(INSTALL) -D -m 755 $(BUILD)/runa "$(DESTDIR)$(BINDIR)/runa"
	ln -sf runa "$(DESTDIR)$(BINDIR)/runa-strict"
	ln -sf runa "$(DESTDIR)$(BINDIR)/runa-service"
ifneq ($(HTTP_PROGRAM),)
	$(INSTALL) -D -m 755 $(HTTP_PROGRAM) "$(DESTDIR)$(HTTP_DIR)/runa-http"
	sed 's|/usr/local/bin/runa|$(BINDIR)/runa|' contrib/systemd/runa-mcp.service | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/runa-mcp.service"
else
	rm -f "$(DESTDIR)$(HTTP_DIR)/runa-http" "$(DESTDIR)$(UNITDIR)/runa-mcp.service"
	@echo 'runa-http was not built, so runa is installed alone; ./configure --with-http names what it needs' >&2
endif
	$(INSTALL) -D -m 644 $(BUILD)/runa.1 "$(DESTDIR)$(MANDIR)/man1/runa.1"
	$(INSTALL) -D -m 644 $(BUILD)/runa.bash "$(DESTDIR)$(BASHDIR)/runa"
	$(INSTALL) -D -m 644 $(BUILD)/runa.zsh "$(DESTDIR)$(ZSHDIR)/_runa"
	$(INSTALL) -D -m 644 contrib/policy.schema.json "$(DESTDIR)$(DATADIR)/runa/policy.schema.json"
	sed 's|/usr/{,local/}bin/runa|$(BINDIR)/runa|' contrib/apparmor/runa | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(DATADIR)/runa/apparmor/runa"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/runa" "$(DESTDIR)$(BINDIR)/runa-strict" "$(DESTDIR)$(BINDIR)/runa-service" \
		"$(DESTDIR)$(MANDIR)/man1/runa.1" "$(DESTDIR)$(BASHDIR)/runa" "$(DESTDIR)$(ZSHDIR)/_runa" \
		"$(DESTDIR)$(DATADIR)/runa/policy.schema.json" "$(DESTDIR)$(DATADIR)/runa/apparmor/runa" \
		"$(DESTDIR)$(HTTP_DIR)/runa-http" "$(DESTDIR)$(UNITDIR)/runa-mcp.service"
	for dir in "$(DESTDIR)$(DATADIR)/runa/apparmor" "$(DESTDIR)$(DATADIR)/runa" "$(DESTDIR)$(HTTP_DIR)"; do \
		[ ! -d "$$dir" ] || rmdir --ignore-fail-on-non-empty "$$dir"; done

# The files that git tracks, dated by the last commit; in an unpacked archive, all that the build did not make.
ifneq ($(wildcard .git),)
list_sources = git ls-files -z
source_date = @$$(git log -1 --format=%ct)
else
list_sources = find . -path ./build -prune -o ! -type d ! -path ./config.mk -printf '%P\0' | LC_ALL=C sort -z
source_date = $(CURDIR)/Makefile
endif

pack = tar -c -I 'gzip -n' --mtime=$(source_date) --owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX

dist-source:
	@mkdir -p build
	$(list_sources) >build/dist.files
	$(pack) -f build/$(DIST).tar.gz --transform 's|^|$(DIST)/|S' --null -T build/dist.files

# The script runs make again with BUILD=build/dist, where the usual rule makes these files.
ifneq ($(BUILD),build/dist)
build/dist/runa build/dist/runa-http: FORCE
	+@contrib/dist/compile $@
endif

dist: dist-source
	rm -rf build/dist/$(BINARY_DIST)
	+@contrib/dist/compile install DESTDIR=build/dist/$(BINARY_DIST) PREFIX=/usr/local
	$(INSTALL) -D -m 644 -t build/dist/$(BINARY_DIST)/usr/local/libexec/runa/lib build/dist/lib/*
	contrib/dist/notices $(VERSION) build/dist/$(BINARY_DIST)/usr/local/share/doc/runa
	$(pack) -f build/$(BINARY_DIST).tar.gz --transform 's|^|$(BINARY_DIST)/|S' --sort=name \
		-C build/dist/$(BINARY_DIST)/usr/local bin lib libexec share
	cd build && sha256sum $(BINARY_DIST).tar.gz $(DIST).tar.gz >SHA256SUMS

# The package is built from the archive, with Debian's flags and none of this make's.
deb: dist-source
	rm -rf build/deb
	mkdir build/deb
	tar -xf build/$(DIST).tar.gz -C build/deb
	cp -R build/deb/$(DIST)/contrib/debian build/deb/$(DIST)/debian
	cd build/deb/$(DIST) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	mv build/deb/*.deb build/

-include $(GENERATOR).d

.PHONY: reference install uninstall dist dist-source deb FORCE
