#!/usr/bin/env bats
# bats file_tags=host-only
# Calls that meet each other, and state that is not as runa left it.

load lib/helpers

ROUNDS=15

# together 'ARGS' 'ARGS': runs runa twice at once. Sets first and second to the exit codes, and output.
together() {
	first=0 second=0
	: >race
	# shellcheck disable=SC2086
	runa $1 >>race 2>&1 </dev/null &
	local pid=$!
	# shellcheck disable=SC2086
	runa $2 >>race 2>&1 </dev/null || second=$?
	wait "$pid" || first=$?
	output=$(<race)
}

@test "of two creates of one id, one wins" {
	for _ in $(seq $ROUNDS); do
		together "create $ID" "create $ID"
		assert_equal $((first + second)) 1
		assert_output --partial 'already exists'
		assert_status created
		runa delete "$ID"
	done
	assert_nothing_left
}

@test "of two creates with one cgroup, one wins and is not harmed" {
	local wins=0 # a round may have no winner, but not every round
	for _ in $(seq $ROUNDS); do
		together "create a" "create b"
		((first + second >= 1))
		wins=$((wins + (first == 0 || second == 0)))
		assert_output --partial cgroup
		if ((first == 0)); then assert_status created a; fi
		if ((second == 0)); then assert_status created b; fi
		runa delete --force a
		runa delete --force b
	done
	((wins > 0))
	assert_nothing_left
}

@test "delete during create, start or run leaves nothing" {
	for _ in $(seq $ROUNDS); do
		together "create $ID" "delete --force $ID"
		assert_equal $second 0
		((first == 0)) || assert_output --partial 'was deleted while it was being created'
		runa delete --force "$ID"

		create_container
		together "start $ID" "delete --force $ID"
		assert_equal $second 0
		((first == 0)) || assert_output --partial 'does not exist'
		process_is_gone "$PID"
	done
	background runa run "$ID"
	wait_for_status running 2>/dev/null
	runa delete --force "$ID"
	wait "$BACKGROUND_PID" || status=$?
	assert_equal "$status" 137
	assert_nothing_left
}

@test "of two starts, one wins" {
	set_script 'echo ran; exec sleep 1000'
	create_container
	together "start $ID" "start $ID"
	assert_equal $((first + second)) 1
	assert_output --partial 'already running'
}

@test "an exec during delete fails clearly, or ends with the container" {
	for _ in $(seq $ROUNDS); do
		start_container
		together "exec $ID sleep 1000" "delete --force $ID"
		assert_equal $second 0
		((first == 137)) || assert_output --regexp '^runa: .*(does not exist|stopped container|it was killed|cgroup)'
	done
	assert_nothing_left
}

@test "a process that has the pid of a dead container is left alone" {
	start_container
	runa kill "$ID" KILL
	wait_for_status stopped
	sleep 0.02 # start times count in hundredths of a second
	background sleep 1000
	sed -i "s/\"pid\":$PID,/\"pid\":$BACKGROUND_PID,/" "$STATE_ROOT/$ID/state.json"
	file_contains "$STATE_ROOT/$ID/state.json" "\"pid\":$BACKGROUND_PID,"
	assert_status stopped
	run runa kill "$ID" KILL
	assert_error 'container not running'
	exec_sh true
	assert_error 'stopped container'
	runa delete --force "$ID"
	refute process_is_gone "$BACKGROUND_PID"
}

@test "a full state directory fails create cleanly, wherever it runs out" {
	mkdir "$STATE_ROOT"
	mount -t tmpfs -o mode=700 tmpfs "$STATE_ROOT"
	defer umount "$STATE_ROOT"
	local option failures=0
	for option in nr_inodes={1..5} nr_inodes=99,size={4,8}k size=1m; do
		rm -f "$STATE_ROOT"/@seccomp/*
		mount -o "remount,$option" "$STATE_ROOT"
		capture runa create "$ID"
		((status != 0)) || break
		assert_error 'no space left on device'
		assert_nothing_left
		failures=$((failures + 1))
	done
	((failures >= 6))
	assert_status created
}

@test "damaged state is reported, and delete --force still removes everything" {
	local file
	for file in state.json claim.json config.json; do
		start_container
		truncate -s 40 "$STATE_ROOT/$ID/$file"
		exec_sh true
		if [[ $file == claim.json ]]; then assert_success; else assert_error "cannot read the state of container $ID: $file"; fi
		run runa list
		assert_success
		runa delete --force "$ID"
		wait_until process_is_gone "$PID"
		assert_nothing_left
	done
}

@test "state of a later format is refused, even by delete --force" {
	create_container
	sed -i 's/"version":1,/"version":2,/' "$STATE_ROOT/$ID/"{state,claim}.json
	run runa delete --force "$ID"
	assert_error 'has format 2'
	sed -i 's/"version":2,/"version":1,/' "$STATE_ROOT/$ID/"{state,claim}.json
	assert_status created
}
