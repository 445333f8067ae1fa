# make installer-image [INSTALLER_IMAGE=NAME] writes build/installer/image.tar, for the chart and the plain manifests.
INSTALLER_IMAGE ?= registry.example/runa-installer:$(VERSION)

# The portable build is for x86-64. Elsewhere a node needs the build machine's glibc, and libmnl, which Debian 12 has
# only as a shared library.
INSTALLER_RUNA ?= $(if $(filter x86_64,$(shell uname -m)),build/dist/runa,$(BUILD)/installer/runa)
INSTALLER_LIBS = -l:libseccomp.a -l:libyajl_s.a -l:libcap.a -lmnl

$(BUILD)/installer/runa: $(BUILD)/src/cli/main.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(INSTALLER_LIBS)

$(BUILD)/installer/runa-http: $(HTTP_SOURCES:%.c=$(BUILD)/%.o) $(ARCHIVES) FORCE
	contrib/dist/bundle $(@D)/lib >/dev/null
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $(BUNDLE_LDFLAGS) -o $@ $(filter-out FORCE,$^) $(HTTP_LIBS) $(INSTALLER_LIBS)

installer-image: $(INSTALLER_RUNA) $(INSTALLER_RUNA)-http
	contrib/kubernetes/installer/build-image $^ $(VERSION) $(INSTALLER_IMAGE) $(BUILD)/installer

# make manifests renders contrib/kubernetes/*.yaml from the chart.
manifests:
	contrib/helm/render contrib/kubernetes

.PHONY: installer-image manifests
