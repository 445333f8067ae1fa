# make test-guest [TESTS='exec hooks'] [FILTER=REGEX] [DRIVER=systemd] [HEAVY=1] [SANITIZE=1]
RUNA ?= $(BUILD)/runa

test-guest: $(RUNA) $(HTTP_PROGRAM) build/probe
	RUNA=$(abspath $(RUNA)) $(if $(HEAVY),RUNA_TEST_HEAVY=1) tests/guest/run \
		$(if $(FILTER),--filter '$(FILTER)') $(DRIVER:%=--driver %) $(TESTS)

.PHONY: test-guest
