#!/usr/bin/env bats
# bats file_tags=host-tools

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store

export BATS_TEST_TIMEOUT=180

conflicts() {
	mkdir "$WS/dir"
	for file in edited removed deleted unrelated dir/file; do echo old >"$WS/$file"; done
	own_files
	held job -c 'for f in edited removed added; do echo sandbox >$f; done; rm deleted dir/file; rmdir dir'
	outside sh -c 'cd ws; touch -r edited ../time; for f in edited added deleted unrelated dir/more; do echo new >$f; done
		touch -r ../time edited; rm removed; chmod 700 .'
	before=$(snapshot)

	run call commit job
	assert_error 'the host has changed 5 of the same files'
	assert_line 'changed on the host   edited'
	assert_line 'changed on the host   deleted'
	assert_line 'removed on the host   removed'
	assert_line 'added on the host     added'
	assert_line 'added on the host     dir/more'
	assert_tree "$before"

	call commit --force job
	assert_equal "$(cd "$WS" && grep -r . | sort | xargs)" 'added:sandbox edited:sandbox removed:sandbox unrelated:new'
	assert_equal "$(stat -c %a "$WS")" 700
}

# bats test_tags=host-only
@test "commit refuses, and lists the files, if the host changed them" {
	as_each_caller conflicts
}

symlinks() {
	mkdir -p canary "$WS"/{to-link,swapped}
	echo canary >canary/file
	echo old >"$WS/to-link/file"
	ln -s "$MINE/canary" "$WS/to-dir"
	ln -s "$MINE/canary/file" "$WS/to-file"
	own_files
	canary=$(snapshot canary)

	held job -c "rm to-dir to-file to-link/file; rmdir to-link; ln -s $MINE/canary to-link
		mkdir to-dir; echo new | tee to-dir/file to-file swapped/file; chmod 700 swapped"
	rmdir "$WS/swapped"
	ln -s "$MINE/canary" "$WS/swapped"
	run call commit job
	assert_line 'replaced on the host  swapped/'
	call commit --force job
	[[ -L $WS/to-link && ! -L $WS/to-dir && ! -L $WS/to-file && ! -L $WS/swapped && -s $WS/swapped/file ]]
	assert_equal "$(snapshot canary)" "$canary"
}

@test "commit follows no symlink, the command's or the host's" {
	as_each_caller symlinks
}

awkward() {
	held job --waive seccomp -- python3 -ISc 'import os, socket
open("setuid", "w").close(); os.setxattr("setuid", "user.note", b"kept"); os.chmod("setuid", 0o6755)
os.mkdir("setgid"); os.chmod("setgid", 0o2755)
socket.socket(socket.AF_UNIX).bind("socket")
open("red\033[31m\nline", "w").close()
os.makedirs("closed/in"); open("closed/in/file", "w").write("secret")
for path in "closed/in/file", "closed/in", "closed": os.chmod(path, 0)
for _ in range(300): os.mkdir("deep" * 5); os.chdir("deep" * 5)
open("bottom", "w").close()'
	call diff job >listing
	grep -qxF 'added    red\x1b[31m\x0aline' listing
	call diff --format json job >listing
	jq -e '.changes | any(. == {change: "added", path: "red\u001b[31m\nline", type: "file"})' listing

	(ulimit -n 64 && call commit job)
	cd "$WS" || return
	assert_equal "$(stat -c %a setuid setgid closed closed/in/file | xargs) $(<closed/in/file)" '755 755 0 0 secret'
	assert_equal "$(/usr/bin/python3 -ISc 'import os; print(os.listxattr("setuid"), os.listxattr("setgid"))')" "['user.note'] []"
	assert_equal "$(find . -name bottom -printf %d)" 301
	[[ ! -e socket ]]
	assert_nothing_held
}

@test "set-id bits and sockets are dropped; closed modes, odd names and deep trees are handled" {
	as_each_caller awkward
}

host_socket() {
	/usr/bin/python3 -ISc 'import socket
for name in "kept", "gone": socket.socket(socket.AF_UNIX).bind("ws/" + name)'
	own_files
	held job "$@" -c 'chmod 700 kept; rm gone'
	call commit job
	[[ -S $WS/kept && ! -e $WS/gone ]]
}

@test "a socket of the host's is not removed by a chmod" {
	as_each_caller host_socket
}

@test "a socket of the host's is not removed by a chmod with --disk, as root" {
	with_disk_as root host_socket --disk 8M
}

@test "a socket of the host's is not removed by a chmod with --disk, as a user" {
	with_disk_as user host_socket --disk 8M
}

@test "what is planted in the store reaches neither uploads nor the workspace as a device or a capability" {
	be_caller root
	mkdir given
	held job --uploads given -c 'cp /probe program'
	upper=$(echo "$RUNA_STORE"/*/job/layer/upper)
	echo planted >"$upper/uploads/file"
	mknod "$upper/null" c 1 3
	setcap cap_net_raw+p "$upper/program"
	call commit job
	assert_equal "$(ls -A "$WS")$(getcap "$WS/program")" program
}

@test "commit does not cross a mount, even with --force" {
	be_caller root
	mkdir "$WS/dir"
	held job -c 'echo new >dir/file'
	mount -t tmpfs tmpfs "$WS/dir"
	defer umount "$WS/dir"
	run call commit job
	assert_line 'a mount point         dir/'
	run call commit --force job
	assert_error 'the changes reach a mount point'
	[[ ! -e $WS/dir/file ]]
	umount "$WS/dir"
	call commit job
	[[ -e $WS/dir/file ]]
}

# killed_commit CALL N: runs commit, and kills it at its Nth such system call. Fails if it made fewer.
killed_commit() {
	local status=0
	strace -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" "$RUNA" --root "$STATE_ROOT" commit job || status=$?
	((status == 137))
}

@test "a commit that is killed at any step can be run again" {
	heavy
	be_caller root
	small_disk "$RUNA_STORE" 16M # in memory, where the many syncs of these commits cost nothing
	small_disk "$WS" 16M
	script='echo new >a/file; mv a/sub spare; mv b a/sub; mv spare b; rm c/file c/link; rmdir c; echo new >c; mkdir -p d/e'
	kills=0
	for call in renameat renameat2 unlinkat mkdirat sendfile fchmod; do
		for ((n = 1; ; n += 1 + n / 12)); do
			WS=$MINE/ws/$call$n
			mkdir -p "$WS"/{a/sub,b,c}
			for file in a/file a/sub/one b/two c/file; do echo "$file" >"$WS/$file"; done
			ln "$WS/c/file" "$WS/c/link"
			if ((kills == 0)); then
				cp -a "$WS" direct
				(cd direct && sh -c "$script")
				expected=$(snapshot direct)
			fi
			held job -c "$script" 2>/dev/null
			killed_commit "$call" "$n" || break
			echo "killed at $call $n"
			kills=$((kills + 1))
			call commit job
			assert_tree "$expected"
			assert_nothing_held
		done
		assert_tree "$expected"
	done
	((kills >= 30))
}

# bats test_tags=host-only
@test "after an interruption the host's edits still conflict, and delete does not drop half a commit" {
	be_caller root
	for file in one two; do echo old >"$WS/$file"; done
	held job -c 'mkdir pause; echo new | tee one two'
	killed_commit renameat2 1
	echo host >"$WS/two"
	run call delete job
	assert_error 'a commit of job was interrupted'
	run call commit job
	assert_line --index 0 'changed on the host   two'
	assert_line --index 1 --partial 'the changes are partly applied and none is lost'
	call commit --force job
	assert_equal "$(cat "$WS"/{one,two})" $'new\nnew'
}

# bats test_tags=host-only
@test "what the host writes while a commit waits for the disk is not overwritten" {
	be_caller root
	small_disk "$WS" 4M
	for n in 1 2; do
		echo old >"$WS/file"
		held job -c 'echo new >file'
		: >trace
		background strace -f -o trace -e trace=syncfs -e "inject=syncfs:signal=STOP:when=$n" \
			"$RUNA" --root "$STATE_ROOT" commit job 2>errors
		wait_until file_contains trace 'stopped by SIGSTOP'
		echo edited >"$WS/file"
		read -r pid _ <trace
		kill -CONT "$pid"
		wait "$BACKGROUND_PID" || :
		assert_equal "$(<"$WS/file") $(head -n 1 errors)" 'edited changed on the host   file'
		call delete --force job
	done
}

@test "a commit that runs out of space changes nothing, and can be run again" {
	be_caller root
	small_disk "$WS" 12M
	for file in edited gone; do echo old >"$WS/$file"; done
	fill "$WS" 1024
	before=$(snapshot)
	held job -c 'echo new >edited; rm gone; head -c 2M /dev/zero >large'
	run call commit job
	assert_error 'copy large: no space left on device; the changes are kept'
	assert_tree "$before"

	rm "$WS/filler"
	call commit job
	assert_equal "$(cd "$WS" && echo * && cat edited)" $'edited large\nnew'
}

outlives_state() {
	held job "$@" -c 'echo new >file'
	run call state job
	assert_output --partial '"stopped"'
	if [[ $CALLER == root ]]; then mv "$STATE_ROOT" lost; else mv "$USER_STATE_ROOT" lost; fi

	run held job -c true
	assert_error 'an earlier sandbox job still has changes held back'
	run call diff
	assert_output job
	record=$(echo "$RUNA_STORE"/*/job/stash.json)
	outside sed -i 's/"version":1/"version":2/' "$record"
	run call commit job
	assert_error 'has format 2, and this runa reads 1'
	outside sed -i 's/"version":2/"version":1/' "$record"
	call commit job
	assert_equal "$(<"$WS/file")" new
}

@test "changes outlive the state root, as at a reboot" {
	as_each_caller outlives_state
}

@test "changes outlive the state root with --disk, as root" {
	with_disk_as root outlives_state --disk 8M
}

@test "changes outlive the state root with --disk, as a user" {
	with_disk_as user outlives_state --disk 8M
}
