# make test-upgrade [UPGRADE=quick] [TESTS='sandbox release/cli'] [FILTER=REGEX] [SANITIZE=1] needs root and git's history.
# For each commit in tests/upgrade/releases, it takes over what that release made (tests/upgrade/*.bats), and runs that
# release's integration files (release/NAME) on this build. UPGRADE=quick runs only some of the latter.
RUNA ?= $(BUILD)/runa

test-upgrade: $(RUNA) $(HTTP_PROGRAM) $(BUILD)/libocispec.a build/probe
	RUNA=$(abspath $(RUNA)) \
	RUNA_TEST_OCISPEC_CC='$(CC) $(MODE_FLAGS) $(DEP_CFLAGS) -I$(abspath libocispec/include)' \
	RUNA_TEST_OCISPEC_LIBS='$(abspath $(BUILD)/libocispec.a) $(LDFLAGS) $(DEP_LIBS)' \
		tests/upgrade/run $(UPGRADE:%=--%) $(if $(FILTER),--filter '$(FILTER)') $(TESTS)

.PHONY: test-upgrade
