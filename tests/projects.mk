# make test-projects [TESTS='python go'] [FILTER=REGEX] [SANITIZE=1] needs root, and installs what it lacks.
test-projects: $(BUILD)/runa $(HTTP_PROGRAM) build/probe
	contrib/bootstrap projects
	RUNA=$(abspath $(BUILD)/runa) BATS_TEST_TIMEOUT=600 tests/integration/run $(if $(FILTER),--filter '$(FILTER)') \
		$(or $(TESTS:%=tests/projects/%.bats),tests/projects/*.bats)

.PHONY: test-projects
