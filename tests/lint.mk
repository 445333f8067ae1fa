# make lint [FILES='src/base/fd.c tests/guest/run']. Each check of each file is a target, so -j spreads them.
LINT_TREE = $(shell find $(wildcard src libocispec tests contrib .ci configure) -type f ! -path 'tests/fixtures/*')
LINT_FILES := $(if $(filter lint lint-%,$(MAKECMDGOALS)),$(or $(FILES),$(LINT_TREE)))
LINT_C = $(filter %.c,$(LINT_FILES))
LINT_FORMAT = $(filter %.c %.h,$(LINT_FILES))
LINT_PYTHON := $(sort $(filter %.py,$(LINT_FILES)) $(shell grep -slE '^.!.*\bpython3$$' $(LINT_FILES) /dev/null))
LINT_TYPED = $(filter-out tests/%,$(LINT_PYTHON))
LINT_JAVASCRIPT = $(filter %.js %.cjs %.mjs,$(LINT_FILES))
LINT_SHELL := $(sort $(filter %.bats %.bash %.sh,$(LINT_FILES)) \
	$(shell grep -slE '^.(!.*\b(ba)?sh\b| shellcheck shell=)' $(filter-out %.c %.h %.md,$(LINT_FILES)) /dev/null))
# How many states the analyser explores in a function. Its own default, 225000, takes ten times as long.
LINT_NODES ?= 15000
LINT_ANALYSER = -Xclang -analyzer-config -Xclang max-nodes=$(LINT_NODES)
LINT_JOBS ?= $(shell nproc)
BIOME ?= $(or $(RUNA_TEST_CACHE),/var/cache/runa-test)/biome/node_modules/.bin/biome

lint:
	@$(MAKE) --no-print-directory --keep-going --output-sync -j$(LINT_JOBS) lint-all

lint-all: lint-layout lint-format lint-python lint-javascript $(LINT_SHELL:%=lint-shell/%) $(LINT_C:%=lint-c/%)

lint-layout:
	@tests/layout

lint-format:
	@$(if $(LINT_FORMAT),clang-format --dry-run --Werror $(LINT_FORMAT))

lint-python:
	@$(if $(LINT_PYTHON),pyflakes3 $(LINT_PYTHON))
	@$(if $(LINT_TYPED),mypy --strict --no-error-summary --cache-dir=build/mypy $(LINT_TYPED))

lint-javascript:
	@$(if $(LINT_JAVASCRIPT),report=$$($(BIOME) check --error-on-warnings --indent-style=space --line-width=120 $(LINT_JAVASCRIPT) 2>&1) || \
		{ printf '%s\n' "$$report"; exit 1; })

lint-shell/%:
	@shellcheck $*

# Some warnings come only from the optimizer, so this is a full compile. tests/run leaves those to the build of make
# dist, which has -O2 -Werror too.
LINT_COMPILE ?= -S -o /dev/null
lint-c/%:
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -g0 -Werror $(LINT_COMPILE) $*
	@report=$$(clang-tidy --quiet $* -- -std=c11 $(ALL_CPPFLAGS) $(LINT_ANALYSER) 2>&1) || \
		{ printf '%s\n' "$$report"; exit 1; }

.PHONY: lint lint-all lint-layout lint-format lint-python lint-javascript
