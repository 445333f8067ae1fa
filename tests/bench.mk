# make bench [CASES='run exec'] [ROUNDS=N] times runa beside its peers. It needs root, an idle machine and contrib/bootstrap bench.
BENCH_CRUN = $(or $(RUNA_TEST_CACHE),/var/cache/runa-test)/crun

# Static, since it stands for the least that a start can cost.
build/bench/bare: tests/bench/bare.c config.mk
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -static -o $@ $<

bench: all build/bench/bare
	RUNA=$(abspath $(BUILD)/runa) BARE=$(abspath build/bench/bare) \
		unshare --mount --net python3 -B tests/bench/main.py $(ROUNDS:%=--rounds %) $(CASES)

# The first rows on cgroup v2. Without KVM only the ratios mean anything.
bench-guest: all build/probe build/bench/bare
	@test -x $(BENCH_CRUN)/crun || { echo '$(BENCH_CRUN)/crun is missing; contrib/bootstrap bench installs it' >&2; exit 1; }
	echo 'set -- --rounds $(or $(ROUNDS),10) $(or $(CASES),start-up)' >build/bench/options
	RUNA=$(abspath $(BUILD)/runa) tests/guest/run --host-tools --job tests/bench/guest-job \
		--share $(abspath build/bench):/mnt/bench --share $(BENCH_CRUN):/var/cache/runa-test/crun

.PHONY: bench bench-guest
