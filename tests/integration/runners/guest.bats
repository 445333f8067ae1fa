#!/usr/bin/env bats
# tests/guest/run, when things go wrong.

BATS_TEST_TIMEOUT=600
load ../lib/helpers

guest_run() {
	run env -u RUNA_TEST_RESULTS "$BATS_TEST_DIRNAME/../../guest/run" "$@"
}

@test "a job that halts the guest fails the run" {
	echo '[[ $RUNA_TEST_GUEST ]] && echo halting && sleep 1 && busybox halt -f -n' >job
	guest_run --job job
	assert_failure 1
	assert_line halting
	assert_line 'not ok guest: it has stopped sending its heartbeat'
}

@test "an unknown accelerator is refused" {
	echo true >job
	RUNA_TEST_ACCEL=fast guest_run --job job
	assert_error 'RUNA_TEST_ACCEL is fast; set it to kvm or tcg'
}
