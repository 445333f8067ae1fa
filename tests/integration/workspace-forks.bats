#!/usr/bin/env bats
# sandbox --from.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo

BASE='echo parent >edited; rm gone; echo parent >added; mv dir moved'

independent() {
	local before saved
	before=$(listing "$WS")
	start_job --env PARENT=yes
	change "$BASE"
	saved=$(listing "$MODEL")
	call snapshot job
	change 'echo later >>added'
	start_marked
	fork_of job now --detach --env OWN=yes
	fork_of job:s1 earlier --detach
	marked_count_is 2
	assert_view "$saved" earlier
	assert_view "$(listing "$MODEL")" now
	assert_equal "$(inside 'echo ${PARENT-no} $OWN' now)" 'no yes'
	assert_snapshots now
	call verify now

	inside 'echo fork >>added; rm same' earlier
	assert_view
	inside 'echo parent >>edited'
	call delete --force job
	call delete --force earlier
	assert_view "$(listing "$MODEL")" now
	assert_host "$before"
	stop_sandbox now
	call commit now
	assert_host
}

@test "a fork starts from a running parent or its snapshot, has its own flags and files, and outlives it" {
	every_way independent
}

different_files() {
	finished_job "$BASE"
	fork_of job a -c 'echo a >a; echo a >>same; echo a >>added'
	fork_of job b -c 'echo b >b; rm other/three'
	in_model 'echo a >a; echo a >>same; echo a >>added; echo b >b; rm other/three'
	call commit "$1"
	call commit "$2"
	assert_host
}

@test "two forks that changed different files both commit, in either order" {
	every_way different_files a b
	each_caller_way different_files b a
}

same_file() {
	local name
	finished_job "$BASE"
	for name in a b; do fork_of job "$name" -c "echo $name | tee -a same added new >$name"; done
	in_model 'echo a | tee -a same added new >a'
	call commit a
	run call commit b
	assert_error 'the host has changed 3 of the same files'
	assert_line 'changed on the host   same'
	assert_line --regexp ' on the host +added$'
	assert_line 'added on the host     new'
	assert_host
	call commit --force b
	assert_equal "$(cd "$WS" && cat same added new a b | xargs)" 'same b parent b b a b'
}

@test "of two forks that changed the same file, the second reports the conflict" {
	every_way same_file
}

parent_first() {
	finished_job "$BASE"
	fork_of job child -c 'echo child >>edited; rm added'
	fork_of child grandchild -c 'echo grandchild >>edited; echo back >gone'
	call commit job
	assert_host
	call commit child
	in_model 'echo child >>edited; rm added'
	assert_host
	call commit grandchild
	in_model 'echo grandchild >>edited; echo back >gone'
	assert_host
}

@test "what the parent has committed is no conflict, though the fork changed or deleted it" {
	every_way parent_first
}

emptied_directory() {
	finished_job 'echo parent >other/added'
	fork_of job fork --detach
	inside 'rm other/added' fork
	call commit --keep fork
	call snapshot fork
	on_host 'rm other/three; rmdir other'
	call rollback fork s1
	inside 'test ! -e other' fork
}

@test "once a fork is committed, it holds on to no directory from which it removed an inherited file" {
	each_caller_way emptied_directory
}

host_edit() {
	finished_job "$BASE"
	on_host 'echo host >edited'
	fork_of job fork -c true
	on_host 'echo host >added'
	run call commit fork
	assert_error 'the host has changed 2 of the same files'
	assert_equal "$(cd "$WS" && cat edited added gone | xargs)" 'host host gone'
}

@test "the host's own edit of an inherited file is a conflict, whether before or after the fork" {
	each_caller_way host_edit
}

other_cap() {
	start_job
	change "$BASE; yes | head -c 2M >large"
	if ((${#DISK[@]})); then DISK=(); else DISK=(--disk 8M); fi
	fork_of job fork --detach
	assert_view "$(listing "$MODEL")" fork
	run inside 'head -c 9M /dev/zero >more' fork
	if ((${#DISK[@]})); then assert_error 'No space left on device'; else assert_success; fi

	DISK=()
	run fork_of job small --disk 1M -c 'echo ran'
	assert_error --disk
	refute_line ran
	refute call state small
	assert_view
}

@test "a fork has its own --disk or none, and one that is too small is refused" {
	require kernel:6.6
	every_way other_cap
}

refusals() {
	finished_job "$BASE"
	run fork_of job:missing fork -c true
	assert_error missing
	run fork_of job: fork -c true
	assert_failure 125
	run fork_of ../job fork -c true
	assert_failure 125
	run fork_of job fork --workspace "$MODEL" -c true
	assert_error --workspace
	run fork_of job job -c true
	assert_error job
	mv "$WS" "$WS.away"
	cp -a "$WS.away" "$WS"
	run fork_of job fork -c true
	assert_error "$WS"
	mv "$WS" "$WS.copy"
	mv "$WS.away" "$WS"

	run call diff
	assert_output job
	call commit job
	assert_host
}

@test "a missing snapshot, another workspace and the parent's own name are refused, and cost the parent nothing" {
	each_caller_way refusals
}
