# make test-tools [TESTS='build data'] [FILTER=REGEX] runs real programs plainly and in a sandbox, and compares.
# It needs root, and first installs what contrib/packages/tools.* list.
TOOLS_FILES = $(if $(TESTS),$(TESTS:%=tests/tools/%.bats),$(wildcard tests/tools/*.bats))

test-tools: $(BUILD)/runa $(HTTP_PROGRAM) build/probe
	contrib/bootstrap tools
	RUNA=$(abspath $(BUILD)/runa) tests/integration/run $(if $(FILTER),--filter '$(FILTER)') $(abspath $(TOOLS_FILES))

.PHONY: test-tools
