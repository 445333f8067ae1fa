#!/usr/bin/env bats
# A container's wall-clock timeout, and the supervisor that keeps it.

load lib/helpers
load lib/audit

set_timeout() {
	# shellcheck disable=SC2016
	edit_config --arg time "$1" '.annotations["io.runa.timeout"] = $time'
}

@test "the time runs from start, and ends a paused container" {
	set_timeout "$SHORT_TIMEOUT"
	create_container
	find_supervisor
	runa start "$ID"
	runa pause "$ID"
	assert_ending timeout
	runa delete "$ID"
	process_is_gone "$SUPERVISOR"
	process_is_gone "$GUARD"
	assert_nothing_left

	set_timeout 1ms
	create_container
	assert_status created
	run runa start "$ID" # the time may be up before start has finished
	assert_ending timeout
}

@test "the supervisor stands apart, and the container ends with either of its processes" {
	local victim pid stat
	set_timeout 1h
	for victim in SUPERVISOR GUARD; do
		start_container
		find_supervisor
		for pid in "$SUPERVISOR" "$GUARD"; do
			read -ra stat <"/proc/$pid/stat"
			assert_equal "${stat[5]}" "$pid" # its session
			[[ /proc/$pid/fd/1 -ef /dev/null && /proc/$pid/fd/2 -ef /dev/null ]]
			refute file_contains "/proc/$pid/cgroup" "$ID"
			file_contains "/proc/$pid/status" $'Seccomp:\t2'
		done
		file_contains "/proc/$GUARD/status" $'CapPrm:\t0000000000000020'
		kill -KILL "${!victim}"
		assert_ending supervisor-lost
		runa delete "$ID"
	done
	assert_nothing_left
}

@test "a stopped supervisor does not put off the timeout, or delete" {
	set_timeout "$SHORT_TIMEOUT"
	start_container
	find_supervisor
	kill -STOP "$SUPERVISOR"
	assert_ending timeout
	runa delete "$ID"
	assert_nothing_left
}

@test "run keeps the exit code, and without a timeout there is no supervisor" {
	start_container
	refute file_contains "$STATE_ROOT/$ID/state.json" supervisors
	[[ ! -e $STATE_ROOT/@audit ]]
	runa delete --force "$ID"

	set_timeout 1h
	run_sh 'exit 7'
	assert_failure 7
	file_contains "$STATE_ROOT/@audit/$ID" '"reason":"exited"'
	set_timeout 2s
	run_sh 'sleep 999'
	assert_failure 137
	assert_nothing_left
}
