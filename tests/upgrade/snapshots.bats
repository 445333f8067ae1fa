#!/usr/bin/env bats
# Changes that the release held back, under the commands that it did not have.

BATS_TEST_TIMEOUT=180
load lib
load ../integration/lib/undo

CHANGES='echo new >edited; rm gone other/three; rmdir other; mkdir other; echo new >other/new; mv dir moved; chmod 600 same'

# held_by_release running|stopped: and then upgrades. Sets BEFORE, the workspace, and HELD, what diff printed.
held_by_release() {
	install_release
	BEFORE=$(listing "$WS")
	if [[ $1 == running ]]; then
		start_job
		change "$CHANGES"
		inside 'echo scratch >/tmp/file'
		start_marked
		if ((${#DISK[@]})); then note_helpers runa; fi
	else
		finished_job "$CHANGES"
	fi
	HELD=$(call diff job)
	upgrade
}

# The patch makes the same files as the commands did, and reading changes nothing.
assert_readable() {
	assert_equal "$(call diff job)" "$HELD"
	call diff --patch job >"$WS.patch"
	cp -a "$WS" "$WS.patched"
	(cd "$WS.patched" && git apply "$WS.patch" && chmod 600 same) # a patch has only the executable bit
	assert_equal "$(listing "$WS.patched")" "$(listing "$MODEL")"
	run call diff --stat job edited
	assert_output --partial edited
	refute_output --partial gone
	assert_snapshots job
	assert_host "$BEFORE"
}

assert_forks() {
	fork_of "$1" fork --detach
	assert_view "$(listing "$MODEL")" fork
	call delete --force fork
}

stopped() {
	held_by_release stopped
	assert_readable
	assert_forks job
	assert_equal "$(call snapshot job)" s1
	call rollback job s1
	assert_equal "$(call diff job)" "$HELD"
	assert_forks job:s1

	call commit job edited moved/one
	assert_equal "$(cd "$WS" && cat edited moved/one gone dir/one | xargs)" 'new dir/one gone dir/one'
	call commit job
	assert_host
	assert_all_gone
}

@test "a stopped sandbox is patched, snapshotted, rolled back, forked, and committed in parts" {
	require program:git
	every_way stopped
}

running() {
	held_by_release running
	assert_readable
	assert_forks job
	run call snapshot job
	assert_output s1
	marked_count_is 2
	if ((${#DISK[@]})); then assert_old_helpers; fi
	inside 'echo later >edited; rm moved/one'
	call rollback job s1
	no_marked_process
	assert_view
	assert_equal "$(inside 'cat /tmp/file')" scratch
	assert_host "$BEFORE"
	call verify job

	call commit --keep job edited
	assert_equal "$(cd "$WS" && cat edited gone | xargs)" 'new gone'
	change 'echo again >>edited'
	assert_view
	if ((${#DISK[@]})); then
		run call exec --report "$REPORT" job sh -c 'head -c 9M /dev/zero >large'
		assert_report '"layer":"disk","what":"8M"'
		inside 'rm large'
	fi
	stop_sandbox job
	call commit job
	assert_host
	assert_all_gone
}

@test "so is one that still runs, with the release's keeper" {
	require program:git
	every_way running
}

# With nothing before it that could have brought the changeset up to date.
in_part_at_once() {
	held_by_release "$1"
	on_host 'echo host >gone'
	call commit --keep job --exclude gone
	assert_held job 'deleted gone'
	run call commit --keep job
	assert_error 'changed on the host   gone'
	call commit --keep --force job
	assert_host
	call delete --force job
	assert_all_gone
}

@test "a partial commit can be the first command, and the release's baseline still shows a conflict" {
	every_way in_part_at_once stopped
	every_way in_part_at_once running
}
