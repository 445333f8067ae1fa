#!/usr/bin/env bats
# --cow and --disk: what can depend on the kernel. workspace-commit.bats and workspace-disk.bats have the rest.

load lib/helpers
load lib/sandbox
load lib/workspace

HELD='runa: changes are held back for runa diff, commit or delete:'

diff_and_commit() {
	mkdir -p "$WS"/{moved/sub,remade,uploads}
	for file in kept changed gone moved/sub/file remade/old uploads/given; do echo old >"$WS/$file"; done
	own_files
	before=$(snapshot)

	capture held job -c 'echo new >>changed; rm gone remade/old; rmdir remade; mkdir remade; echo new >remade/new
		mv moved arrived; ! touch uploads/x 2>/dev/null && cat uploads/given changed'
	assert_success
	assert_output $'old\nold\nnew\n'"$HELD job"
	assert_report '"heldBack":"job"'
	assert_tree "$before"
	refute file_contains /proc/self/mountinfo "$RUNA_STORE"

	run call diff job
	assert_line 'changed  changed'
	assert_line 'deleted  gone'
	assert_line 'deleted  remade/old'
	assert_line 'added    remade/new'
	if [[ $CALLER == root ]]; then assert_line 'renamed  arrived/ (from moved/)'; else assert_line 'added    arrived/'; fi
	refute_output --regexp 'kept|uploads'

	call commit job
	cd "$WS" || return
	assert_equal "$(echo .[!.]* * remade/* arrived/*/*)" '.[!.]* arrived changed kept remade uploads remade/new arrived/sub/file'
	assert_equal "$(<changed) $(stat -c %u:%g remade/new)" $'old\nnew'" $OWNER:$OWNER"
	assert_nothing_held
}

@test "--cow holds changes back, diff lists them and commit applies them" {
	as_each_caller diff_and_commit
}

empty_and_discard() {
	mkdir -p "$WS/a/b"
	for file in one a/two a/b/three; do echo "$file" >"$WS/$file"; done
	own_files
	before=$(snapshot)
	script='rm one a/two a/b/three && rmdir a/b a && ls -A'
	if _has guest; then script='rm -rf /workspace/* && ls -A'; fi

	capture held job -c "$script"
	assert_success
	assert_output "$HELD job"
	call delete job
	assert_tree "$before"
	assert_nothing_held

	sandbox --workspace "$WS" -c "$script"
	[[ ! -e $WS/one ]]
}

@test "after a --cow command empties its workspace, delete leaves every byte as it was" {
	as_each_caller empty_and_discard
}

one_large_file() {
	run sandbox --workspace "$WS" --disk 4M -c 'head -c 8M /dev/zero >large'
	assert_error 'No space left on device'
	assert_report '"layer":"disk","what":"4M"'
	size=$(stat -c %s "$WS/large")
	((size > 3 << 20 && size <= 4 << 20)) || fail "it wrote $size bytes"
	assert_nothing_held

	sandbox --workspace "$WS" -c 'head -c 8M /dev/zero >large'
}

@test "one large file stops at --disk, and what fitted is applied, as root" {
	with_disk_as root one_large_file
}

@test "one large file stops at --disk, and what fitted is applied, as a user" {
	with_disk_as user one_large_file
}

@test "before Linux 6.6, a user's --disk is refused" {
	delegate_cgroup
	be_caller user
	if can_cap; then skip 'needs a kernel before 6.6'; fi
	run sandbox --workspace "$WS" --disk 4M -c true
	assert_error 'without root, --disk needs Linux 6.6'
	assert_nothing_held
}
