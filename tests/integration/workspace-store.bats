#!/usr/bin/env bats
# What becomes of held-back changes when the store fills up, the machine stops, or the keeper is in trouble.

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store

# First, or a runa that waits for ever would hang the teardown too.
teardown() {
	for name in "${STOPPED[@]}"; do kill -CONT "$(keeper_of "$name")" 2>/dev/null || :; done
	teardown_test
}

# lasting OPTION...: the sandbox "job", over a workspace with one good file.
lasting() {
	echo good >"$WS/data"
	own_files
	before=$(snapshot)
	call sandbox --workspace "$WS" --name job --detach "$@"
}

# write_over_data: and has it written back now, as the kernel would within half a minute.
write_over_data() {
	call exec job sh -c 'seq 1000000 >data; sync -f . 2>/dev/null; true'
}

store_fills_up() {
	be_caller root
	small_disk "$RUNA_STORE" 60M
	lasting --disk "$1"
	fill "$RUNA_STORE"
	write_over_data
	rm "$RUNA_STORE/filler"
	run call delete --force job
	assert_error 'a write to the store failed'
	assert_tree "$before"
	run call commit --force job
	assert_error 'none can be applied'
	run call diff job
	assert_error 'the changes may be incomplete'
	call delete job
	assert_tree "$before"
	assert_nothing_held

	lasting --disk "$1"
	write_over_data
	call delete --force job
	assert_equal "$(cksum <"$WS/data")" "$(seq 1000000 | cksum)"
}

@test "nothing is applied from an image that had a write error" {
	store_fills_up 200M
}

@test "nothing is applied from a large image that had a write error" {
	store_fills_up 1G
}

@test "nor while the sandbox runs, if only inodes could not be written and the command has seen the error" {
	be_caller root
	small_disk "$RUNA_STORE" 60M
	lasting --cow --disk 1G
	call exec job sync -f .
	fill "$RUNA_STORE"
	call exec job sh -c 'touch $(seq 100); sync -f .; sync -f .; true' 2>/dev/null
	rm "$RUNA_STORE/filler"
	run call commit --keep job
	assert_error 'a write to the store failed'
	assert_tree "$before"
	call delete --force job
}

@test "a store that is too small fails the sandbox, and delete needs no free space" {
	be_caller root
	small_disk "$RUNA_STORE" 20M
	before=$(snapshot)
	for flag in --quiet --cow; do
		run sandbox --workspace "$WS" --disk 1G "$flag" --name job -c 'yes | head -c 40M >big; true'
		assert_failure 125
		assert_output --partial 'remove what is left with runa delete job'
		assert_report '"command":{"reason":"exited","exitCode":0}'
		fill "$RUNA_STORE"
		call delete --force job
		rm "$RUNA_STORE/filler"
		assert_tree "$before"
		assert_nothing_held
	done
}

@test "a store with no room for a blank image fails the start, and nothing is left" {
	be_caller root
	small_disk "$RUNA_STORE" 20M
	fill "$RUNA_STORE" 28
	run sandbox --workspace "$WS" --disk 1G -c 'echo ran'
	assert_failure 125
	assert_error 'see whether the store (RUNA_STORE) is full'
	assert_nothing_held
	assert_no_loop_device
}

@test "changes that a full store keeps from being applied are held back, and can be deleted" {
	be_caller root
	small_disk "$RUNA_STORE" 20M
	lasting --disk 8M
	call exec job sh -c 'echo new >data'
	stop_sandbox job
	call diff job
	fill "$RUNA_STORE"
	run call delete job
	assert_error 'no space left on device; the changes are kept'
	call delete job
	assert_tree "$before"
	assert_nothing_held
}

# thin_store: a store whose disk has less room than its filesystem believes.
thin_store() {
	be_caller root
	mkdir thin
	mount -t tmpfs -o size=8M tmpfs thin
	defer umount --lazy "$MINE/thin"
	mke2fs -q -t ext4 -O ^has_journal thin/image 64M >/dev/null
	mount -o loop,errors=continue thin/image "$RUNA_STORE"
	defer umount --lazy "$RUNA_STORE"
}

@test "a write error from before the sandbox is not held against it" {
	thin_store
	seq 3000000 >"$RUNA_STORE/unrelated"
	refute sync "$RUNA_STORE/unrelated"
	mount -o remount,size=100M thin
	held job -c 'echo new >data'
	call commit job
	assert_equal "$(<"$WS/data")" new
}

@test "a write error beneath a plain --cow store is noticed" {
	thin_store
	lasting --cow
	call exec job sh -c 'seq 3000000 >data; sync -f . 2>/dev/null; true'
	stop_sandbox job
	run call commit job
	assert_error 'a write to the store failed'
	assert_tree "$before"
}

# reboot: what runa can see of one. Its state is gone, and the kernel has another boot id.
reboot() {
	mv "$STATE_ROOT" "$TEST_DIR/state-before"
	defer "$RUNA" --root "$TEST_DIR/state-before" delete --force job # its cgroup would not have lasted
	cat /proc/sys/kernel/random/uuid >"$TEST_DIR/boot_id"
	mount --bind "$TEST_DIR/boot_id" /proc/sys/kernel/random/boot_id
	defer umount /proc/sys/kernel/random/boot_id
}

crash() {
	be_caller root
	lasting "$@"
	call exec job sh -c 'echo new >data'
	kill_keeper job
	stop_sandbox job
	reboot
	run call commit job
	assert_error 'the machine stopped before'
	call delete job
	assert_tree "$before"
}

@test "nothing is applied from --cow changes that were not flushed before a crash" {
	crash --cow
}

@test "nothing is applied from an image that was not flushed before a crash" {
	crash --disk 8M
}

shutdown() {
	lasting --cow "$@"
	call exec job sh -c 'echo new >data'
	call pause job
	keeper=$(keeper_of job)
	kill -TERM "$keeper"
	wait_until process_is_gone "$keeper"
	[[ $CALLER == user ]] || reboot
	call commit job
	assert_equal "$(<"$WS/data")" new
}

@test "the SIGTERM of a shutdown ends a lasting sandbox, even a paused one, and its changes last" {
	be_caller root
	shutdown
}

unsaved() {
	RUNA_STORE=$MINE/store
	mkdir "$RUNA_STORE"
	small_disk "$RUNA_STORE" 8M
	lasting --disk 8M
	call exec job sh -c 'seq 100000 >data'
	fill "$RUNA_STORE"
	echo conflict >"$WS/data"
	run call delete --force job
	assert_error 'the changes are kept'
	sleep 1.5 # a keeper looks once a second whether it is still needed
	keeper_of job
	rm "$RUNA_STORE/filler"
	call commit --force job
	assert_equal "$(cksum <"$WS/data")" "$(seq 100000 | cksum)"
	assert_nothing_held
}

@test "a user's --disk changes wait in memory while the store is full" {
	with_disk_as user unsaved
}

@test "the SIGTERM of a shutdown saves a user's --disk changes" {
	with_disk_as user shutdown --disk 8M
}

@test "a keeper that is killed costs an image its changes, but not a plain directory" {
	be_caller root
	lasting --disk 8M
	call exec job sh -c 'echo new >data'
	kill_keeper job
	run call delete --force job
	assert_error 'the keeper was killed'
	assert_tree "$before"
	call delete job

	lasting --cow
	call exec job sh -c 'echo new >data'
	kill_keeper job
	stop_sandbox job
	call commit job
	assert_equal "$(<"$WS/data")" new
}

@test "a store that is out of reach is not taken for one with no changes" {
	be_caller root
	lasting --disk 8M
	call exec job sh -c 'echo new >data'
	mount -t tmpfs tmpfs "$RUNA_STORE"
	run call delete --force job
	umount "$RUNA_STORE"
	assert_error 'none was applied'
	call commit job
	assert_equal "$(<"$WS/data")" new

	status=0
	# shellcheck disable=SC2094
	{ wait_until file_contains out ready && mount -t tmpfs tmpfs "$RUNA_STORE"; } |
		sandbox --workspace "$WS" --disk 8M --name job -c 'echo newer >data; echo ready; cat' >out || status=$?
	umount "$RUNA_STORE"
	assert_equal "$status" 125
	assert_report 'none was applied'
	call commit job
	assert_equal "$(<"$WS/data")" newer
}

@test "a sandbox that still runs is not committed, even if its state is gone" {
	be_caller root
	lasting --cow
	call exec job sh -c 'echo new >data'
	mv "$STATE_ROOT/job" job
	run call commit job
	mv job "$STATE_ROOT"
	assert_error 'still running'
	assert_tree "$before"
}

@test "a keeper that has been stopped hangs no command" {
	be_caller root
	for name in looked-at entered committed deleted; do
		call sandbox --workspace "$WS" --cow --disk 8M --name "$name" --detach
		call exec "$name" touch "$name"
		keeper=$(keeper_of "$name")
		kill -STOP "$keeper"
		STOPPED+=("$name")
	done
	stop_sandbox committed
	background call diff looked-at &>diff.out
	background call exec entered echo ran &>exec.out
	background call commit committed &>commit.out
	call delete --force deleted
	process_is_gone "$keeper"
	export WAIT_SECONDS=50
	wait_until file_contains commit.out 'does not answer'
	wait_until file_contains diff.out "does not answer; if it was stopped, run kill -CONT"
	wait_until file_contains exec.out $'ran\n'
	file_contains exec.out 'a full --disk will not be reported'

	kill -CONT "$(keeper_of committed)"
	call commit committed
	assert_equal "$(ls "$WS")" committed
}
