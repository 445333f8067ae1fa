# make stress [RUNS=10000] [WIDTH=50] [ALIVE=500] [FACTOR=10] [ROUNDS=15] [TENANTS=10] [CALLS=10000]
#   [CASES='churn crowd growth tenants'] needs root.
STRESS_SETTINGS = $(RUNS:%=--runs=%) $(WIDTH:%=--width=%) $(ALIVE:%=--alive=%) $(FACTOR:%=--factor=%) $(ROUNDS:%=--rounds=%) \
	$(TENANTS:%=--tenants=%) $(CALLS:%=--calls=%)

stress: all
	RUNA=$(abspath $(BUILD)/runa) unshare --mount --net --pid --fork --mount-proc \
		python3 -B tests/stress/main.py $(STRESS_SETTINGS) $(CASES)

.PHONY: stress
