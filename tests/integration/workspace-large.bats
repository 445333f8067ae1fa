#!/usr/bin/env bats
# A workspace that is too large to be listed before the start. Removing the lister's file stands for a host that was
# faster than the lister.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/project

IN_DOUBT='may have been changed on the host'

# Each case has a directory of its own.
SANDBOX_EDITS='cd t; for f in edit/f gone/f add/new swap/d/sub/f mode/d/f near/f near/new calm/f calm/new; do echo sandbox >$f; done
	rm less/d/sub/* more/d/f; rmdir less/d/sub less/d more/d'
HOST_EDITS='cd t; touch -r edit/f ../../time; echo new >edit/f; touch -r ../../time edit/f; rm gone/f less/d/sub/f near/h
	for f in add/new more/d/new near/g calm/g; do echo host >$f; done; mv swap/d swap/old; mv swap/other swap/d; chmod 700 mode/d'

make_cases() {
	pad
	host 'mkdir t; cd t; mkdir -p edit gone add less/d/sub more/d swap/d/sub swap/other/sub mode/d near calm
		for f in edit/f gone/f less/d/sub/f less/d/sub/g more/d/f swap/d/sub/f swap/other/sub/f mode/d/f near/f near/g near/h \
			calm/f calm/g; do echo old >$f; done'
}

# start_job OPTION...
start_job() {
	call sandbox --workspace "$WS" --cow --detach --name job "$@"
	await_inventory job
}

# assert_conflicts LINE...: of the last `run`, exactly these, in any order.
assert_conflicts() {
	assert_error 'of the same files'
	assert_equal "$(grep -v '^runa: ' <<<"$output" | tr -s ' ' | sort)" "$(printf '%s\n' "$@" | sort)"
}

assert_exact_conflicts() {
	assert_conflicts 'changed on the host t/'{edit/f,swap/d/sub/f} 'removed on the host t/'{gone/f,less/d/sub/f} \
		'added on the host t/'{add/new,more/d/new}
}

assert_forced() {
	call commit --force job
	assert_equal "$(cd "$WS/t" && grep -rl sandbox | sort | xargs)" \
		'add/new calm/f calm/new edit/f gone/f mode/d/f near/f near/new swap/d/sub/f'
	assert_equal "$(cd "$WS/t" && grep -rl host | sort | xargs)" 'calm/g near/g'
	[[ ! -e $WS/t/less/d && ! -e $WS/t/more/d ]]
	assert_nothing_held
}

after_command() {
	make_cases
	held job -c "$SANDBOX_EDITS"
	rm -f "$RUNA_STORE"/*/job/inventory
	host "$HOST_EDITS"
	run call commit job
	assert_exact_conflicts
	assert_forced
	assert_equal "$(stat -c %a "$WS/t/mode/d")" 700
}

@test "what the host does after a command has ended raises no doubt, and each conflict is found" {
	as_each_caller after_command
}

@test "nor does what it does after the lister has finished, and a partial commit keeps the conflicts" {
	delegate_cgroup
	be_caller user
	make_cases
	start_job
	call exec job sh -ec "$SANDBOX_EDITS"
	host "$HOST_EDITS"
	run call commit --keep job
	assert_exact_conflicts
	call commit --keep job t/near t/calm t/mode
	run call commit --keep job
	assert_exact_conflicts
	call delete --force job
}

assert_doubts() {
	assert_conflicts 'changed on the host t/'{edit/f,add/new,more/d/new,swap/d/sub/f} \
		"$IN_DOUBT t/"{gone/f,less/d/sub/,more/d/,swap/d/,swap/d/sub/,mode/d/,near/new}
}

@test "what the host does before the listing is a conflict or a doubt, also after a partial commit, a rollback and a fork" {
	be_caller root
	make_cases
	start_job
	rm "$INVENTORY"
	call exec job sh -ec "$SANDBOX_EDITS"
	host "$HOST_EDITS"
	before=$(snapshot)
	run call commit --keep job
	assert_doubts
	assert_tree "$before"

	call snapshot job before
	call commit --keep job t/calm
	run call commit --keep job
	assert_doubts
	call rollback job before
	call sandbox --quiet --from job --name fork -c true
	run call commit fork
	assert_doubts
	call delete fork
	call kill job KILL
	run call commit job
	assert_doubts
	assert_forced
}

@test "a directory that the host replaces or removes before it is listed is a conflict, whatever the age of its files" {
	be_caller root
	pad
	host 'mkdir -p swapped/d other/d gone/d; touch swapped/d/f other/d/f gone/d/f'
	start_job
	rm "$INVENTORY"
	call exec job sh -ec 'echo new >swapped/d/f; mv gone/d moved'
	host 'mv swapped old; mv other swapped; mv gone ..'
	run call commit --keep job
	assert_conflicts "$IN_DOUBT "{swapped/,swapped/d/,gone/d} 'changed on the host swapped/d/f' 'removed on the host gone/'
}

@test "a file written just before the start is no conflict, and one written just after it is" {
	be_caller root
	pad
	mkdir "$WS/d"
	for n in 1 2 3; do
		echo host | tee "$WS/d/before$n" >"$WS/d/after$n"
		held job --rw "$WS/d:/host" -c "echo host >/host/after$n; echo new | tee d/before$n >d/after$n" 2>/dev/null
		run call commit job
		assert_conflicts "changed on the host d/after$n"
		call delete job
	done
}

@test "the lister ends with a foreground runa whose changes could not be applied" {
	be_caller root
	pad
	mkdir "$WS/d"
	run sandbox --workspace "$WS" --disk 8M --name job --rw "$WS/d:/host" -c 'echo host >/host/f; echo new >d/f'
	assert_failure 125
	assert_equal "$(find "$RUNA_STORE" -name listing)" ''
	call delete job
}

# exchanged MOUNT_ARG...: XFS leaves the ctimes of both files as they were.
exchanged() {
	mount "$@" "$WS"
	defer umount --quiet --lazy "$WS"
	pad
	host 'mkdir d; touch d/one d/other'
	start_job
	rm "$INVENTORY"
	call exec job sh -c 'echo new >d/one'
	/usr/bin/python3 -IS -c 'import ctypes; assert ctypes.CDLL(None).renameat2(-100, b"ws/d/one", -100, b"ws/d/other", 2) == 0'
	run call commit --keep job
	assert_conflicts 'changed on the host d/one'
	call delete --force job
	umount --lazy "$WS"
}

@test "two files that the host exchanges before the listing are a conflict, on each filesystem that is listed late" {
	require program:mkfs.xfs
	file_contains /proc/filesystems xfs || require module:xfs
	be_caller root
	truncate -s 320M xfs.img ext4.img
	mkfs.xfs -q xfs.img
	mke2fs -q -t ext4 ext4.img
	exchanged -t tmpfs tmpfs
	exchanged -o loop ext4.img
	exchanged -o loop xfs.img
}

# lists_far ARG...: whether that call of runa reads the directory `far`.
lists_far() {
	local root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	outside strace -fy -o trace -e trace=getdents64 "$RUNA" --root "$root" "${RUNA_FLAGS[@]}" "$@" >/dev/null
	file_contains trace /far\>
}

@test "diff and commit list only the directories that the changes touch" {
	be_caller root
	pad
	host 'mkdir -p a/far b c/far'
	held job -c 'touch a/new b/new'
	refute lists_far diff job
	refute lists_far diff --patch job
	refute lists_far commit job a
	refute lists_far commit job
	[[ -e $WS/a/new && -e $WS/b/new ]]

	held job -c 'rmdir c/far c'
	lists_far commit job
}

@test "a filesystem whose ctimes are not relied on is listed whole before the start" {
	delegate_cgroup
	be_caller user
	mount -t ramfs ramfs "$WS"
	defer umount --lazy "$WS"
	own_files
	pad
	host 'mkdir far'
	lists_far sandbox --workspace "$WS" --cow --name job -c true
	assert_json '.version == 1' "$(cat "$RUNA_STORE"/*/job/stash.json)"
}

@test "an index that the host has only refreshed is no conflict, since the lister has copied it" {
	require program:git
	be_caller root
	make_project
	pad
	start_job
	call exec job sh -ec 'touch new; git add new'
	host 'touch -d @1000000000 src/code; git status --porcelain >/dev/null'
	call commit --keep job
	assert_equal "$(host 'git status --porcelain new')" 'A  new'
}
