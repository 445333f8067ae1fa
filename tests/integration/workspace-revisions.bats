#!/usr/bin/env bats
# What must survive when a rollback, a fork or a partial commit writes the held-back changes anew.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo
load lib/project

renamed_then_removed() {
	start_job
	change 'mv dir moved'
	call snapshot job
	call commit --keep job dir
	[[ ! -e $WS/dir ]]
	call rollback job s1
	assert_view
	call commit --keep job
	assert_host
}

@test "a snapshot keeps a renamed directory's files when a commit removes the original" {
	every_way renamed_then_removed
}

index_conflict() {
	make_project
	project --cow --name job -c 'echo 1 >a; echo s >s; git add s'
	host 'echo h >h; git add h'
	call commit --force job a
	run call commit job
	assert_failure
	assert_output --partial .git/index
	assert_equal "$(host 'git diff --cached --name-only')" h
	call delete job
}

@test "a forced commit of one path leaves the conflict on git's index" {
	be_caller root
	index_conflict
}

dropped_is_not_removed() {
	finished_job 'echo g >g'
	fork_of job fork --detach
	call commit job
	inside 'echo 1 >o' fork
	call snapshot fork
	call commit --keep fork o
	call rollback fork s1
	on_host "mv g '$MINE/g'"
	inside 'echo 2 >o' fork
	call commit --keep fork o
	on_host "mv '$MINE/g' g"
	call commit --keep fork
	assert_equal "$(<"$WS/g")" g
}

@test "an inherited file that the host had at a rollback does not count as removed by the fork" {
	each_caller_way dropped_is_not_removed
}

removal_in_snapshot() {
	finished_job 'echo g >g'
	fork_of job fork --detach
	inside 'rm g; echo 1 >o' fork
	call snapshot fork
	call commit --keep fork o
	call commit job
	call rollback fork s1
	assert_held fork 'deleted g'
}

@test "a fork's snapshot remembers that it has removed an inherited file" {
	each_caller_way removal_in_snapshot
}

removal_after_part() {
	finished_job 'echo 1 >dir/added; echo 2 >added'
	fork_of job fork -c 'rm dir/added'
	call commit fork added
	call commit job dir/added
	call commit fork
	[[ -e $WS/added && ! -e $WS/dir/added ]]
}

@test "a fork's partial commit remembers that it has removed an inherited file" {
	each_caller_way removal_after_part
}

# own_commit BEFORE AFTER: the scripts around the snapshot.
own_commit() {
	local saved
	start_job
	inside "$1"
	call snapshot job
	inside "$2"
	call commit --keep job
	call rollback job s1
	saved=$(inside "$LISTING")
	call commit --keep job
	assert_host "$saved"
}

@test "after a rollback, directories that the sandbox's own commit removed, renamed or made are no conflict" {
	local remove='rm dir/one dir/sub/two; rmdir dir/sub dir'
	each_caller_way own_commit 'echo 1 >dir/sub/two' "$remove"
	each_caller_way own_commit 'echo 1 >dir/sub/two' 'mv dir moved'
	one_way root '' own_commit 'echo 1 >dir/sub/new' "rm dir/sub/new; $remove"
	one_way root '' own_commit 'echo 1 >dir/sub/two' "$remove; mkdir dir"
	one_way root '' own_commit "$remove" 'mkdir -p dir/deep; echo 2 >dir/deep/new'
	one_way root '' own_commit 'echo 1 >edited' 'rm edited; mkdir edited; echo 2 >edited/new'
}

host_file_in_own_directory() {
	start_job
	inside 'rm other/three; rmdir other'
	call snapshot job
	inside 'mkdir -p other/deep; echo 2 >other/deep/new'
	call commit --keep job
	on_host 'echo host >other/deep/hosts'
	call rollback job s1
	run call commit --keep job
	assert_error 'added on the host     other/deep/hosts'
	refute_output --partial other/deep/new
}

@test "what the host adds to such a directory still conflicts" {
	one_way root '' host_file_in_own_directory
}

implied_parents() {
	finished_job 'rm edited; mkdir -m 777 edited; echo 1 >edited/a; echo 2 >edited/b; touch "$(printf "x\342\200\256y")"'
	assert_equal "$(call diff job edited/a | xargs)" 'deleted edited added edited/ added edited/a'
	run call diff --stat job edited/a
	assert_output --partial 'edited/: its mode, 0777'
	run call diff job
	assert_line 'added    x\xe2\x80\xaey'
}

@test "diff of a path shows the parents that its commit would make, and no name reorders a line" {
	one_way root '' implied_parents
}

private_in_patch() {
	install -m 600 -o 1600 /dev/null "$WS/dir/private"
	echo secret >>"$WS/dir/private"
	held job -c 'mv dir moved; echo new >new'
	call diff --patch job new | grep -qx +new
	run call diff --patch job moved
	assert_error 'moved/private: it is private to another user'
	refute_output --partial secret
	assert_line +dir/one
}

@test "another user's private file in a renamed directory is left out of a patch, and the rest is printed" {
	one_way root '' private_in_patch
}

refused_part() {
	call sandbox --workspace "$WS" "${DISK[@]}" --name job --detach
	inside 'echo mine >edited; echo mine >new'
	on_host 'echo host >edited'
	run call commit --keep job edited
	assert_failure
	call commit --keep --force job
	inside 'echo later >later'
	call delete --force job
	assert_equal "$(<"$WS/later")" later

	call sandbox --workspace "$WS" "${DISK[@]}" --name job --detach
	inside 'echo a >a; echo b >b'
	run call commit --keep job a
	assert_success
	assert_output --partial 'delete discards them'
}

@test "with --disk alone, only a partial commit that succeeds holds the rest back, and it says so" {
	each_disk_way refused_part
}

no_inode_left() {
	local count
	start_job
	inside 'i=0; while touch "f$i" 2>/dev/null && [ $i -lt 2000 ]; do i=$((i + 1)); done; [ $i -lt 2000 ]'
	count=$(inside 'ls | wc -l')
	call snapshot job
	inside 'rm f1 f2'
	call rollback job s1
	assert_equal "$(inside 'ls | wc -l')" "$count"
}

@test "a snapshot that was taken with no inode left can be rolled back to" {
	each_disk_way no_inode_left
}

moved_share() {
	start_job --ro "$MODEL/other:/workspace/dir/sub"
	call snapshot job
	inside 'mv dir moved'
	run call rollback job s1
	assert_failure
	assert_output --partial 'move that back'
	inside 'mv moved dir'
	call rollback job s1
	assert_equal "$(inside 'ls dir/sub')" three
}

@test "a rollback is refused, and the sandbox goes on, while a share is not in its place" {
	one_way root '' moved_share
}

large_rename() {
	on_host 'head -c 10M /dev/zero >dir/large'
	start_job
	inside 'mv dir moved; echo 1 >o'
	run call commit --keep job o
	assert_failure
	assert_output --partial 'past the 8M of --disk'
	call commit --keep job
	[[ -s $WS/moved/large && -s $WS/o ]]
}

@test "a partial commit is refused if its copy of a renamed directory would not fit --disk" {
	one_way root 8M large_rename
}

holes() {
	start_job
	inside 'truncate -s 1T holes; printf a | dd of=holes bs=1M seek=500000 conv=notrunc status=none'
	call commit --keep job
	inside 'touch holes'
	fork_of job same -c true
	assert_held same
	inside 'printf b | dd of=holes bs=1M seek=900000 conv=notrunc status=none'
	fork_of job other -c true
	assert_held other 'changed holes'
}

@test "a fork compares a terabyte of holes by its data" {
	each_caller_way holes
}

spared() {
	finished_job 'rm dir/one dir/sub/two; rmdir dir/sub dir'
	on_host 'mkdir dir/new; echo a >dir/a.log; echo b >dir/new/b.log; echo c >dir/new/c'
	call commit --force --exclude '*.log' job
	assert_equal "$(cd "$WS" && find dir -type f | sort | xargs)" 'dir/a.log dir/new/b.log'
}

@test "--exclude spares what the host has added to a deleted directory, also with --force" {
	each_caller_way spared
}

protected_in_parent() {
	held job --protect guarded -c 'echo x >guarded; echo y >open'
	run fork_of job fewer -c 'test ! -e guarded'
	assert_success
	assert_output --partial 'were not copied: guarded'
	fork_of job same --protect guarded -c 'test -e guarded'
	call commit fewer
	[[ -e $WS/open && ! -e $WS/guarded ]]
}

@test "a fork that protects less does not get its parent's protected paths" {
	each_caller_way protected_in_parent
}

left_out_while_running() {
	start_job --protect guarded
	inside 'echo x >guarded; echo y >open'
	run call commit --keep job
	assert_success
	assert_output --partial 'protected paths were left out: guarded'
	[[ -e $WS/open ]]
	assert_moved guarded
	mv "$RUNA_STORE/moved" "$MINE"
}

@test "commit --keep names the protected paths that it leaves out" {
	each_caller_way left_out_while_running
}

@test "delete --force does not wait for an exec that it has ended, in a project under --cow" {
	local exec_pid
	be_caller root
	make_project
	for _ in {1..10}; do
		call sandbox --project "$WS" --cow --name job --detach
		call exec job sleep "$MARK" 2>/dev/null 3>&- &
		exec_pid=$!
		wait_until marked_count_is 1
		call delete --force job
		wait "$exec_pid" || :
	done
	assert_no_sandbox_left
}
