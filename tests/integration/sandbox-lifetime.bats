#!/usr/bin/env bats
# Lasting sandboxes and exec, a caller's death, and what the host must offer.

load lib/helpers
load lib/sandbox

lasting() {
	local cgroup
	run call sandbox --name box --detach --memory 32M --pids 16 --ro "$PROBE:/probe" --env KEPT=yes
	assert_success
	call exec box sh -c "echo kept >/tmp/file; (true &); sleep ${MARK}1 >/dev/null 2>&1 &" </dev/null
	wait_until marked_processes
	cgroup=$(cgroup_of "$(pgrep -f "^sleep ${MARK}1")")

	run call exec --timeout "$SHORT_TIMEOUT" --report "$REPORT" box sh -c "sleep ${MARK}2 & setsid sleep ${MARK}2 & echo started; wait"
	assert_failure 124
	assert_line started
	assert_report '"reason":"timeout"'
	run marked_processes
	assert_output --regexp "^[0-9]+ sleep ${MARK}1\$"

	run call exec --report "$REPORT" box sh -c '/probe fork 20; exec /probe alloc 64'
	assert_failure 137
	assert_report '"reason":"oom"' '"layer":"pids"'

	run call exec --report "$REPORT" box sh -c 'cat /tmp/file; echo $KEPT; ps -eo stat= | grep -c Z; pkill -xf "$0"' "sleep ${MARK}1"
	assert_output $'kept\nyes\n0'
	assert_report '"denials":[]'
	refute file_contains "$REPORT" null
	wait_until no_marked_process

	run -127 call exec box missing
	[[ $(echo "${cgroup%/*}"/runa-exec-*) == *'*' ]]
	call delete --force box
	[[ ! -e ${cgroup%/*} ]]
	assert_no_sandbox_left
}

@test "a lasting sandbox keeps its state, reaps orphans, and ends one command at a time" {
	as_each_caller lasting
}

has_stopped() {
	[[ $(call state "$1") == *'"stopped"'* ]]
}

# The sandbox "clock" starts after the exec in "box" has, so once it has ended, "box" has outlived its own time.
# bats test_tags=host-only
@test "--idle-timeout waits for the last exec, even a killed one, and keeps held-back changes" {
	be_caller root
	call sandbox --name box --detach --idle-timeout "$SHORT_TIMEOUT" --workspace "$WS" --cow
	background sh -c 'echo $$ >pid; exec "$@"' sh "$RUNA" --root "$STATE_ROOT" exec box \
		sh -c "touch kept; sleep ${MARK}1 & exec sleep ${MARK}2" &>/dev/null
	wait_until pgrep -f "^sleep ${MARK}2"
	call exec box true
	call sandbox --name clock --detach --idle-timeout "$SHORT_TIMEOUT" --waive seccomp
	call exec clock true
	wait_until has_stopped clock
	refute has_stopped box

	kill -KILL "$(<pid)"
	wait_until has_stopped box
	wait_until no_marked_process
	run call audit --format json box
	assert_line --regexp "\"layer\":\"timeout\",\"what\":\"$SHORT_TIMEOUT\".*--idle-timeout"
	assert_line --partial '"reason":"idle-timeout"'
	call commit box
	[[ -e $WS/kept ]]
	call delete clock
}

# bats test_tags=host-only
@test "--idle-timeout ends a user's sandbox that has never had an exec" {
	delegate_cgroup
	be_caller user
	call sandbox --name box --detach --idle-timeout 500ms
	wait_until has_stopped box
	run call exec box true
	assert_error 'cannot exec in a stopped container'
	run call audit box
	assert_output --partial 'longer --idle-timeout'
	call delete box
	assert_no_sandbox_left
}

killed_caller() {
	local pid cgroup
	mkdir uploads
	own_files
	background call sandbox --workspace "$WS" --uploads uploads -c "/bin/sleep $MARK & exec setsid sleep $MARK" 2>/dev/null
	wait_until pgrep -f "^sleep $MARK"
	wait_until pgrep -f "^/bin/sleep $MARK"
	pid=$(pgrep -f "^/bin/sleep $MARK")
	cgroup=$(cgroup_of "$pid")
	# Up from the sleep, past the command and the sandbox's init.
	for _ in 1 2 3; do read -r _ _ _ pid _ <"/proc/$pid/stat"; done
	[[ /proc/$pid/exe -ef $RUNA ]]

	call sandbox true
	[[ -d $cgroup && -d $WS/uploads ]]
	kill -KILL "$pid"
	wait_until no_marked_process
	wait "$BACKGROUND_PID" || :
	call sandbox true
	[[ ! -e $cgroup && ! -e $WS/uploads ]]
	assert_no_sandbox_left
}

@test "all dies with the caller, and the next call clears what is left" {
	as_each_caller killed_caller
}

@test "exec's limits work in an engine's container" {
	be_caller root
	start_sh "/bin/probe listen tcp 7001"
	wait_for_output listening

	exec_sh "/bin/probe connect tcp 7001; sleep $MARK & setsid sleep $MARK & wait" --timeout "$SHORT_TIMEOUT" --report "$REPORT"
	assert_failure 124
	assert_line ok
	assert_report '"reason":"timeout"' '"peakMemoryBytes":null'
	no_marked_process

	exec_sh '/bin/probe connect tcp 7001; while :; do echo more; done' --new-net --max-output 18
	assert_failure 137
	assert_output --partial $'ECONNREFUSED\nmore'
	assert_status running
}

@test "a user of systemd needs no set-up, and can enter a sandbox from another login" {
	require systemd cgroup-v2 guest
	be_caller user

	run call check
	assert_success
	run sandbox --memory 16M /probe alloc 32
	assert_report '"reason":"oom"'
	call sandbox --name box --detach --pids 33
	run call exec --timeout 1m box echo entered
	assert_output entered
	[[ $(call state box) =~ \"pid\":\ ([0-9]+) ]]
	cgroup=$(cgroup_of "${BASH_REMATCH[1]}")
	assert_equal "$cgroup" --regexp "/user@$TEST_UID.service/.*/init\$"
	assert_equal "$(<"${cgroup%/*}/pids.max")" 33
	call delete --force box
}

@test "check finds what is missing, and sandbox then refuses to start" {
	be_caller root
	run call check --format json
	assert_success
	assert_json '.ok and (.requirements | length >= 8 and all(.status == "ok"))'

	# With no delegated cgroup, and no way to a systemd.
	be_caller user
	local without_systemd=(unshare --mount sh -c 'mount -t tmpfs none /run && exec "$@"' - \
		setpriv --reuid "$TEST_UID" --regid "$TEST_GID" --clear-groups env HOME="$MINE" "$RUNA" --root "$MINE/state")
	run "${without_systemd[@]}" check
	assert_failure 1
	assert_line --regexp '^memory limit +missing .*--waive limits'
	assert_line --regexp '^user namespaces +ok'
	run "${without_systemd[@]}" sandbox echo ran
	assert_failure 125
	assert_output --partial '--waive limits'
	run "${without_systemd[@]}" sandbox --waive limits echo ran
	assert_output ran

	# In a user namespace of the test's own, which allows no further one.
	run as_user unshare --map-root-user sh -c "echo 0 >/proc/sys/user/max_user_namespaces
		$RUNA --root $MINE/state check --waive limits; $RUNA --root $MINE/state sandbox --waive limits true"
	assert_failure 125
	assert_line --regexp '^user namespaces +missing .*max_user_namespaces'
	assert_line --regexp '^runa: user namespaces cannot be used.*max_user_namespaces'
}
