#!/usr/bin/env bats
# The lists of expected skips, through a copy of tests/run whose stages only print what they are given.

load ../lib/helpers

setup() {
	local tests=$BATS_TEST_DIRNAME/../..
	setup_test
	install -D "$tests/run" tests/run
	install -D "$tests/skips/check" tests/skips/check
	printf '%s\n' 'all build/runa-http build/probe:' 'test-integration: ; cat tap >>$(RUNA_TEST_RESULTS)' 'test-unit: ; cat cmocka' >Makefile
	printf '%s\n' 'ok file: runs in 5ms' 'ok file: a [odd] \title.* in 7ms # skip needs landlock' >tap
	printf '%s\n' '[ RUN      ] runs' '[       OK ] runs' '[ RUN      ] opens' 'needs openat2' '[  SKIPPED ] opens' \
		'[  PASSED  ] 1 test(s).' '[  SKIPPED ] 1 test(s), listed below:' '[  SKIPPED ] opens' >cmocka
	export CI=true
}

# mend_list STAGE LINE: the stage fails and asks for that line, and passes once its list has it.
mend_list() {
	run tests/run "$1"
	assert_error "add this line to tests/skips/$1.txt: $2"$'\n'
	assert_line '1 passed, 1 failed, 1 skipped'
	printf '%s\n' "$2" >>"tests/skips/$1.txt"
	run tests/run "$1"
	assert_success
	assert_line '1 passed, 0 failed, 1 skipped'
}

@test "a skip of bats fails until it is listed" {
	mend_list host 'file: a [odd] \title.* # needs landlock'
}

@test "a skip of cmocka fails until it is listed" {
	mend_list unit 'opens # needs openat2'
}

@test "another reason, another test and another stage's list excuse nothing" {
	printf '%s\n' 'file: a [odd] \title.* # needs guest' 'file: runs # needs landlock' >tests/skips/host.txt
	printf '%s\n' 'file: a [odd] \title.* # needs landlock' >tests/skips/sanitized.txt
	mend_list host 'file: a [odd] \title.* # needs landlock'
}

@test "a listed skip need not occur" {
	echo 'file: runs # needs guest' >tests/skips/host.txt
	echo 'ok file: runs in 5ms' >tap
	run tests/run host
	assert_success
	assert_line '1 passed, 0 failed, 0 skipped'
}

@test "only CI=true makes a skip a failure" {
	for CI in '' 1 false; do
		run tests/run host
		assert_success
		assert_line '1 passed, 0 failed, 1 skipped'
	done
}
