# make fuzz [FUZZ_SECONDS=600] [FUZZ_TARGETS=config] runs each target for that long, and keeps its corpus and
# any input that fails under build/fuzz. make test-fuzz is a short pass with a fixed seed.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 2000
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD = build/fuzz
FUZZ_FLAGS = -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES = $(OCISPEC_SOURCES) $(wildcard src/base/*.c src/config/*.c src/policy/*.c src/cgroup/*.c) src/container/record.c \
	src/proxy/dns.c src/proxy/tls_sni.c src/mcp/message.c src/mcp/allowed_commands.c src/mcp/redactor.c \
	$(addprefix src/mcp/,shell_syntax.c shell_word.c shell_heredoc.c secret_labels.c secret_shapes.c)
FUZZ_PROGRAMS = $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/tests/fuzz/%)
FUZZ_SEEDS_config = tests/fixtures/engine-configs tests/fixtures/ocispec

# The first directory is the only one that libFuzzer writes to.
fuzz_run = mkdir -p $(1) && $(FUZZ_BUILD)/tests/fuzz/$* -timeout=10 -artifact_prefix=$(FUZZ_BUILD)/$*- $(2) \
	$(1) $(FUZZ_SEEDS_$*) $(wildcard tests/fuzz/seeds/$*) 2>$(1).log || { tail -n 60 $(1).log; exit 1; }; \
	echo "fuzz $*: $$(tail -n 1 $(1).log)"

$(FUZZ_BUILD)/libfuzzed.a: $(FUZZ_SOURCES:%.c=$(FUZZ_BUILD)/%.o)
	rm -f $@
	$(AR) qcs $@ $^

$(FUZZ_PROGRAMS): %: %.o $(FUZZ_BUILD)/libfuzzed.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(DEP_LIBS)

fuzz-build:
	@$(MAKE) -s BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) CFLAGS=-g1 MODE_FLAGS='$(FUZZ_FLAGS)' $(FUZZ_PROGRAMS)

fuzz: $(FUZZ_TARGETS:%=fuzz-long/%)
test-fuzz: $(FUZZ_TARGETS:%=fuzz-short/%)

fuzz-long/%: fuzz-build
	@$(call fuzz_run,$(FUZZ_BUILD)/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

fuzz-short/%: fuzz-build
	@rm -f $(FUZZ_BUILD)/short/$*/*
	@$(call fuzz_run,$(FUZZ_BUILD)/short/$*,-seed=1 -runs=$(FUZZ_RUNS))

-include $(wildcard $(FUZZ_BUILD)/tests/fuzz/*.d)

.PHONY: fuzz fuzz-build test-fuzz
