#!/usr/bin/env bats
# Snapshots and rollbacks. What depends on the kernel is in workspace-running.bats.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo
load lib/project

names() {
	local name
	finished_job 'head -c 100K /dev/urandom >file'
	assert_snapshots job
	assert_json '. == {version: 1, snapshots: []}' "$(call snapshot --list --format json job)"
	assert_equal "$(call snapshot job) $(call snapshot job before) $(call snapshot job)" --regexp '^s1 before s[23]$'
	run call snapshot --list --format json job
	assert_json '.version == 1 and (.snapshots | map(.name)[:2] == ["s1", "before"] and length == 3 and
		all(keys == ["bytes", "created", "name"] and .bytes >= 102400 and .bytes < 204800))'
	call snapshot --delete job "$(jq -r '.snapshots[2].name' <<<"$output")"

	run call snapshot job before
	assert_error before
	for name in '' ../up a/b a:b $'red\e[31m' "$(printf %0300d 0)"; do
		run call snapshot job "$name"
		assert_failure
		refute_output --partial $'\e'
	done
	for name in missing .. ../layer; do
		run call rollback job "$name"
		assert_error "$name"
		run call snapshot --delete job "$name"
		assert_error "$name"
	done
	assert_snapshots job s1 before

	call snapshot job ..
	call snapshot --delete job ..
	call snapshot --delete job s1
	call snapshot job s1
	assert_snapshots job before s1
	assert_held job 'added file'
}

@test "snapshots are named, listed oldest first and deleted, and a bad name changes nothing" {
	each_caller_way names
}

refusals() {
	local id
	call sandbox --workspace "$WS" --name plain --detach
	start_marked plain
	for id in plain missing; do
		run call snapshot "$id"
		assert_error "$id"
		run call snapshot --list "$id"
		assert_error "$id"
		run call rollback "$id" s1
		assert_error "$id"
		run call commit --keep "$id"
		assert_error "$id"
		run fork_of "$id" fork -c true
		assert_error "$id"
	done
	marked_count_is 2
	call delete --force plain

	start_job
	start_marked
	change 'echo new >edited'
	run call rollback job missing
	assert_error missing
	refute call rollback job
	marked_count_is 2
	assert_view
}

@test "a sandbox without held-back changes, a missing one and a missing snapshot are errors that end no process" {
	one_way root '' refusals
}

foreground() {
	mkfifo go
	exec {go}<>go
	held job -c 'echo first >edited; echo ready; cat; echo second >>edited' <go {go}>&- >out 3>&- &
	wait_until file_contains out ready
	call snapshot job {go}>&-
	run call rollback job s1
	assert_error detach
	run call commit --keep job
	assert_error detach
	exec {go}>&-
	wait $!
	call rollback job s1
	call commit job
	assert_equal "$(<"$WS/edited")" first
}

@test "a foreground sandbox can be snapshotted, but is not rolled back or committed under its command" {
	one_way root '' foreground
}

waiting_exec() {
	start_job
	call snapshot job
	call exec --detach job sleep "$MARK" >/dev/null
	background inside "echo later >edited; sleep $MARK; echo survived >edited"
	wait_until marked_count_is 2
	call rollback job s1
	no_marked_process
	refute wait "$BACKGROUND_PID"
	assert_view
}

@test "a rollback ends a detached exec, and one that is waited for fails" {
	one_way root '' waiting_exec
}

ODD='echo new >edited; rm gone dir/sub/two; rmdir dir/sub; echo file >dir/sub; rm other/three; rmdir other; mkdir other empty
	ln edited hard; ln -s /etc/passwd link; mkfifo fifo; truncate -s 100M sparse; echo end >>sparse
	touch "$(printf "red\033[31m\nline")"; touch -d @1000000000 dated; mkdir closed; echo in >closed/file'

stopped() {
	start_job
	call snapshot job empty
	change "$ODD; chmod 0 closed/file closed"
	call snapshot job odd
	inside 'chmod 700 closed; echo later >>edited; rm link; touch dated'
	stop_sandbox job
	call snapshot job late

	call rollback job empty
	assert_held job
	call rollback job late
	run call diff job
	refute_line --regexp ' link$'
	assert_line 'added    hard'
	call rollback job odd
	has_stopped job
	assert_snapshots job empty odd late
	call commit job
	assert_host
	cd "$WS" || return
	[[ edited -ef hard ]]
	assert_equal "$(stat -c %Y dated) $(($(stat -c %b sparse) < 100))" '1000000000 1'
	assert_nothing_held
}

@test "a stopped sandbox goes back and forth, with every kind of file, and commit takes its snapshots with it" {
	every_way stopped
}

after_reboot() {
	finished_job 'echo new >edited'
	call snapshot job
	mv "$(state_root)" "$WS.state"
	call snapshot job
	call rollback job s1
	assert_snapshots job s1 s2
	call delete job
	assert_nothing_held
	finished_job true
	assert_snapshots job
}

@test "snapshots outlive the state root, and go with their sandbox" {
	every_way after_reboot
}

over_commits() {
	start_job
	change 'echo first >edited; echo first >added'
	call snapshot job
	inside 'echo later >later'
	call commit --keep job
	call rollback job s1
	in_model 'echo later >later'
	assert_view
	assert_host
	change 'echo second >>edited'
	stop_sandbox job
	call commit job
	assert_host
}

@test "a rollback undoes no commit, and what the host already has is no conflict" {
	every_way over_commits
}

host_edits() {
	start_job
	inside 'echo sandbox >edited'
	call snapshot job
	on_host 'echo host | tee edited same'
	call rollback job s1
	run call commit --keep job
	assert_failure
	assert_line 'changed on the host   edited'
	assert_equal "$(inside 'cat edited') $(<"$WS/edited")" 'sandbox host'
	call commit --keep --force job
	assert_equal "$(inside 'cat edited same') $(<"$WS/edited")" $'sandbox\nhost sandbox'
}

@test "a rollback does not hide a conflict, and the sandbox goes on after one" {
	every_way host_edits
}

paused() {
	start_job
	change 'echo new >edited'
	call pause job
	call snapshot job
	assert_json '.status == "paused"' "$(call state job)"
	call resume job
	inside 'echo later >edited'
	start_marked
	call pause job
	call rollback job s1
	no_marked_process
	assert_view
	call pause job
	call commit --keep job
	assert_view
	assert_host
}

@test "a snapshot leaves a paused sandbox paused, and a rollback or commit --keep resumes it" {
	each_caller_way paused
}

no_cgroup() {
	call --cgroup-manager disabled sandbox --waive limits --workspace "$WS" --cow "${DISK[@]}" --name job --detach
	change 'echo first >edited'
	start_marked
	run --separate-stderr call snapshot job
	assert_success
	assert_output s1
	assert_equal "$stderr" --partial 'not frozen'
	inside 'echo second >edited'
	call rollback job s1
	no_marked_process
	assert_view

	start_marked
	call commit --keep job
	no_marked_process
	assert_host
	stop_sandbox job
	run call snapshot job
	assert_output s2
}

@test "without a cgroup a snapshot says that it was not frozen, and a rollback still ends every process" {
	every_way no_cgroup
}

assert_capped() {
	run call exec --report "$REPORT" job sh -c 'head -c 9M /dev/zero >large'
	assert_error 'No space left on device'
	assert_report '"layer":"disk","what":"8M"'
	(($(inside 'stat -c %s large') < $1 << 20)) || fail "more than $1 MiB were written"
}

# The snapshot takes more than half of the cap, so the old and the new changes never fit together.
full_disk() {
	start_job
	change 'yes | head -c 5M >most'
	call snapshot job
	assert_capped 3
	call rollback job s1
	assert_view
	assert_capped 3
	inside 'rm large'
	call commit --keep job
	assert_host
	assert_capped 8
}

@test "a full --disk can be rolled back, and the cap holds afterwards" {
	each_disk_way full_disk
}

size_cap() {
	start_job
	for _ in 1 2; do
		inside 'head -c 3M /dev/urandom >file'
		call snapshot job
	done
	inside 'head -c 3M /dev/urandom >file'
	run call snapshot job third
	assert_error 8M
	assert_snapshots job s1 s2
	inside true
	call snapshot --delete job s1
	call snapshot job third
	assert_snapshots job s2 third
}

@test "snapshots together take at most the size of --disk" {
	each_disk_way size_cap
}

count_cap() {
	finished_job true
	for _ in {1..100}; do call snapshot job >/dev/null; done
	run call snapshot job
	assert_error 100
	assert_snapshots job s{1..100}
	call snapshot --delete job s50
	call snapshot job last
}

@test "a sandbox has at most 100 snapshots" {
	one_way root '' count_cap
}

assert_guarded() {
	run call exec "$1" sh -c 'cat .env; echo x >>.envrc; echo x >>.git/config; touch .git/hooks/new; mv .git moved; rm .env'
	refute_output --partial secret
	assert_equal "$(grep -c 'Read-only file system' <<<"$output") $(grep -c 'resource busy' <<<"$output")" '3 2'
	call verify "$1"
}

in_project() {
	local store=$RUNA_STORE
	make_project
	RUNA_STORE=$store
	host 'echo secret >.env; echo mine >.envrc'
	call sandbox --project "$WS" --cow "${DISK[@]}" --name job --detach
	inside 'echo first >src/code'
	call snapshot job
	inside 'echo second >src/code'
	call rollback job s1
	assert_guarded job
	assert_equal "$(inside 'pwd; cat /workspace/src/code; git status --short -uno')" "$WS"$'\nfirst\n M src/code'

	fork_of job fork --detach
	assert_guarded fork
	assert_equal "$(inside 'pwd; cat src/code' fork)" "$WS"$'\nfirst'

	inside 'echo planted >.mcp.json'
	call snapshot job
	call rollback job s2
	call commit --keep job
	assert_guarded job
	assert_equal "$(cd "$WS" && cat src/code .env .envrc)" $'first\nsecret\nmine'
	[[ ! -e $WS/.mcp.json ]]
	assert_moved .mcp.json
	find "$RUNA_STORE/moved" -delete
}

@test "a project's protected and hidden paths hold after a rollback, after commit --keep and in a fork" {
	every_way in_project
}

used_kib() {
	sync --file-system "$RUNA_STORE"
	df --output=used "$RUNA_STORE" | tail -n 1
}

reflinks() {
	local used sum
	start_job
	sum=$(inside 'head -c 16M /dev/urandom >file; cksum file')
	used=$(used_kib)
	call snapshot job
	inside 'echo overwritten | dd of=file conv=notrunc status=none'
	call rollback job s1
	fork_of job:s1 fork --detach
	(($(used_kib) - used < 4096)) || fail "the store grew from $used to $(used_kib) KiB"
	inside 'echo overwritten | dd of=file conv=notrunc status=none' fork
	assert_equal "$(inside 'cksum file')" "$sum"
}

@test "on a store with reflinks, a snapshot, a rollback and a fork share the files' blocks" {
	require program:mkfs.xfs
	file_contains /proc/filesystems xfs || require module:xfs
	truncate -s 300M "$TEST_DIR/xfs"
	mkfs.xfs -q -m reflink=1 "$TEST_DIR/xfs"
	make_disks
	mount -o loop "$TEST_DIR/xfs" "$RUNA_STORE"
	defer umount --quiet --lazy "$RUNA_STORE"
	chmod 1777 "$RUNA_STORE"
	each_caller_way reflinks
}
