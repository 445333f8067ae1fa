# make test-integration [TESTS='exec hooks'] [FILTER=REGEX] [SANITIZE=1 [HEAVY=1]] [RUNA=/path/to/runc]
PROBE_SOURCES = $(wildcard tests/integration/probe/*.c)
RUNA ?= $(BUILD)/runa

# Static, since it runs in a root that has no libraries, and so never sanitized.
build/probe: $(PROBE_SOURCES) $(wildcard tests/integration/probe/*.h) config.mk
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(DEP_CFLAGS) -O1 -static -s -o $@ $(PROBE_SOURCES) -lseccomp

ifdef SANITIZE
$(BUILD)/runa $(BUILD)/runa-http $(BUILD)/api-client: $(BUILD)/tests/integration/sanitizer_options.o
endif

$(BUILD)/api-client: $(BUILD)/tests/integration/api/client.o $(ARCHIVES)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(DEP_LIBS)

-include $(BUILD)/tests/integration/api/client.d

test-integration: $(RUNA) $(HTTP_PROGRAM) build/probe $(BUILD)/api-client
	RUNA=$(abspath $(RUNA)) RUNA_TEST_API_CLIENT=$(abspath $(BUILD)/api-client) $(if $(HEAVY),RUNA_TEST_HEAVY=1) \
		tests/integration/run $(if $(FILTER),--filter '$(FILTER)') $(TESTS)

# make test-busy [TESTS=...] [FILTER=REGEX] [LOOPS=N] [ROUNDS=1] runs them beside busy loops, by default one for each CPU.
test-busy: $(RUNA) build/probe
	RUNA_TEST_JOBS=$$(nproc) RUNA_TEST_FAULT_STRIDE=7 tests/integration/beside-load $(or $(LOOPS),$$(nproc)) $(or $(ROUNDS),1) \
		$(MAKE) -s test-integration

# make test-kills [FILTER=REGEX] kills snapshot, rollback and partial commits at every step, and not at a few.
test-kills: $(RUNA) build/probe
	RUNA_TEST_KILLS=all RUNA_TEST_FILE_TIMEOUT=14400 $(MAKE) -s test-integration TESTS=workspace-interrupted

# make test-runners tests tests/run and tests/guest/run. The image is built first, since a test has no network.
test-runners: $(RUNA) build/probe
	tests/guest/build-image >/dev/null
	RUNA=$(abspath $(RUNA)) tests/integration/run tests/integration/runners/*.bats

.PHONY: test-integration test-busy test-kills test-runners
