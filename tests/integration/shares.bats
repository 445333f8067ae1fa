#!/usr/bin/env bats
# One sandbox takes all that it can of what no cgroup counts, and others must still get some.
# share-settings.bats has the part that uses nothing up.
# bats file_tags=alone

load lib/helpers
load lib/sandbox

DIVISIBLE=instances,watches,timers,queues,ptys,pipes
ONE_OF_EACH='instances=1 watches=1 timers=1 queues=1 ptys=1 pipes=1'
MORE_THAN_ALL=100000

setup() {
	require guest
	setup_test
	be_caller root
}

# use_keys KEYS: a default profile with these keys.
use_keys() {
	echo '{"version": 1, "default": "p", "profiles": {"p": {'"$1"'}}}' >"$TEST_DIR/policy.json"
	RUNA_FLAGS+=(--policy "$TEST_DIR/policy.json")
}

# hog KINDS OPTION...: starts a sandbox that takes all of them and holds on. Sets TAKEN to what it got.
hog() {
	local taken=$TEST_DIR/taken.$((++HOGS))
	background call sandbox --name hog --ro "$PROBE:/probe" "${@:2}" /probe take $MORE_THAN_ALL "$1" hold &>"$taken"
	wait_until file_contains "$taken" "${1##*,}=" || fail "$(<"$taken")"
	TAKEN=$(<"$taken")
	echo "the hog has $TAKEN"
}

release_hog() {
	call delete --force hog
	wait "$BACKGROUND_PID" || :
}

others_still_get_some() {
	run "$PROBE" take 1 $DIVISIBLE
	assert_output "$ONE_OF_EACH"
	run sandbox /probe take 1 $DIVISIBLE
	assert_output "$ONE_OF_EACH"
	[[ $TAKEN == "instances=$(($(</proc/sys/fs/inotify/max_user_instances) / 4)) watches=$(($(</proc/sys/fs/inotify/max_user_watches) / 4)) "* ]]
	[[ $TAKEN != *=$MORE_THAN_ALL* ]]
}

@test "beside a sandbox that takes all it can, root gets some, and a second one has enough for a file watcher" {
	hog $DIVISIBLE
	others_still_get_some
	run sandbox /probe watch 2000
	assert_output ok
}

@test "the shares hold when limits is waived" {
	hog $DIVISIBLE --waive limits
	others_still_get_some
}

@test "the shares hold under strict" {
	hog $DIVISIBLE --profile strict
	others_still_get_some
}

@test "a user's sandbox leaves some for that user" {
	delegate_cgroup
	be_caller user
	hog instances,watches,timers,queues,ptys
	[[ "$TAKEN " != *'=0 '* ]]
	run outside "$PROBE" take 1 instances,watches,timers,queues,ptys
	assert_output "${ONE_OF_EACH% *}"
}

@test "AIO contexts have no share, and the policy of SECURITY.md denies them" {
	hog aio
	run "$PROBE" take 1 aio
	release_hog
	assert_output aio=0

	# shellcheck disable=SC2016
	sed -n '/^```json/,/^```$/ { /^```/!p }' "$BATS_TEST_DIRNAME/../../SECURITY.md" >policy.json
	hog aio --policy policy.json
	assert_equal "$TAKEN" aio=0
	run "$PROBE" take 1 aio
	assert_output aio=1
}

@test "with shares of 100, root and a second sandbox get none" {
	use_keys '"shares": {"inotifyInstances": 100, "inotifyWatches": 100, "pendingSignals": 100,
		"messageQueueBytes": 100, "ptys": 100}'
	# The kernel holds each process to its own rlimit, so root's processes outside this test lose nothing.
	ulimit -i 1000 -q 400000
	hog instances,timers,queues,ptys
	run "$PROBE" take 1 instances,timers,queues
	local root=$output
	run sandbox /probe take 1 instances,timers,queues,ptys
	release_hog
	assert_equal "$root" 'instances=0 timers=0 queues=0'
	assert_output 'instances=0 timers=0 queues=0 ptys=0'

	hog watches
	run "$PROBE" take 1 instances,watches
	release_hog
	assert_output 'instances=1 watches=0'
}

@test "sandboxes that have one uid, as those of two state roots do, share its pipe buffers" {
	hog pipes
	STATE_ROOT=$TEST_DIR/other run sandbox /probe take 1 pipes
	assert_output pipes=0
}
