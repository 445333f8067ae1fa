#!/usr/bin/env bats
# Changes that the release held back, in the store.

BATS_TEST_TIMEOUT=180
load lib

CHANGES='echo new >dir/edited; rm gone replaced/old; rmdir replaced; mkdir replaced; echo new >replaced/new
	mv moved renamed; chmod 600 mode; mkdir -p a/b; echo new >a/b/file; ln a/b/file a/link
	ln -s dir/edited symlink; mkfifo fifo; truncate -s 1M sparse; echo end >>sparse'

state_root() {
	if [[ $CALLER == user ]]; then echo "$USER_STATE_ROOT"; else echo "$STATE_ROOT"; fi
}

# hold_changes OPTION...: in a fresh WS. Sets BEFORE and EXPECTED, the tree that the same commands leave when run directly.
hold_changes() {
	local file
	WS=$(mktemp -d "$MINE/ws.XXXXXX")
	mkdir "$WS"/{dir,replaced,moved}
	for file in dir/edited dir/same gone replaced/old moved/file mode; do echo "$file" >"$WS/$file"; done
	cp -a "$WS" "$WS.direct"
	(cd "$WS.direct" && sh -ec "$CHANGES")
	own_files
	BEFORE=$(snapshot) EXPECTED=$(snapshot "$WS.direct")
	held job "$@" -- sh -ec "$CHANGES"
}

applied() {
	hold_changes "$@"
	remember values call diff --format json job
	remember values call state job

	upgrade
	assert_same_answers
	run call diff
	assert_output --partial job
	assert_tree "$BEFORE"
	call commit job
	assert_tree "$EXPECTED"
	assert_all_gone
}

# A reboot empties the state root, and leaves the store.
after_reboot() {
	hold_changes "$@"
	remember values call diff --format json job
	mv "$(state_root)" "$MINE/before-reboot"

	upgrade
	assert_same_answers
	call commit job
	assert_tree "$EXPECTED"
	assert_all_gone
}

in_conflict() {
	hold_changes "$@"
	outside sh -c "echo host >'$WS/dir/edited'"
	BEFORE=$(snapshot)

	upgrade
	run call commit job
	assert_failure
	assert_line 'changed on the host   dir/edited'
	assert_tree "$BEFORE"
	call delete job
	assert_tree "$BEFORE"
	assert_all_gone
}

each_way() {
	local way
	for way in applied after_reboot in_conflict; do
		echo "-- $way"
		install_release
		"$way" "$@"
	done
}

@test "--cow changes are listed and applied, also after a reboot, or refused and discarded" {
	for_each_caller each_way
}

@test "so are those of --cow with --disk, as root" {
	with_disk_as root each_way --disk 8M
}

@test "so are those of --cow with --disk, as a user" {
	with_disk_as user each_way --disk 8M
}

# killed_commit CALL N: the caller's commit is killed at its Nth such system call.
killed_commit() {
	run outside strace -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" \
		"$RUNA" --root "$(state_root)" commit job
	assert_failure 137
}

# While it copies, at its first and at a later rename, and while it clears up.
interrupted() {
	local point
	require program:strace
	for point in 'sendfile 2' 'renameat2 1' 'renameat2 4' 'unlinkat 1'; do
		echo "-- killed at $point"
		install_release
		hold_changes "$@"
		killed_commit "${point% *}" "${point#* }"
		[[ $(snapshot) != "$BEFORE" && $(snapshot) != "$EXPECTED" ]]

		upgrade
		call commit job
		assert_tree "$EXPECTED"
		assert_all_gone
	done
}

@test "a commit that the release began is finished" {
	for_each_caller interrupted
}

@test "so is one with --disk, as root" {
	with_disk_as root interrupted --disk 8M
}

@test "so is one with --disk, as a user" {
	with_disk_as user interrupted --disk 8M
}

@test "in a large workspace the release's changes keep their conflicts, and the release refuses this build's" {
	be_caller root
	pad
	mkdir "$WS/dir"
	touch "$WS/dir/file"
	held old -c 'echo old >dir/file'
	upgrade
	held new -c 'echo new >dir/file'

	run "$OLD_RUNA" --root "$STATE_ROOT" commit new
	assert_error 'has format 3'
	sed -i 's/"version":3/"version":1/' "$RUNA_STORE"/*/new/stash.json
	run "$OLD_RUNA" --root "$STATE_ROOT" commit --force new
	assert_error 'the list of files is damaged'

	call commit new
	run call commit old
	assert_line 'changed on the host   dir/file'
	assert_equal "$(<"$WS/dir/file")" new
}
