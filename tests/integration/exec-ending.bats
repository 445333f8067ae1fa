#!/usr/bin/env bats
# What is left when an exec is killed or fails.

load lib/helpers
load lib/sandbox

both_sleep() {
	(($(marked_processes | wc -l) == 2))
}

# exec_tree OPTION...: starts an exec in the sandbox "box", and sets EXEC_PID once its command has two children.
exec_tree() {
	local root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	background outside sh -c 'echo $$ >pid; exec "$@"' sh "$RUNA" --root "$root" exec "$@" box \
		sh -c "sleep $MARK & setsid sleep $MARK & wait" &>/dev/null
	wait_until both_sleep
	read -r EXEC_PID <pid
}

killed_exec() {
	call sandbox --name box --detach
	exec_tree --timeout 10m
	kill -KILL "$EXEC_PID"
	wait_until no_marked_process

	exec_tree # without a timeout, a server may stay
	kill -KILL "$EXEC_PID"
	wait_until process_is_gone "$EXEC_PID"
	call exec box true
	both_sleep
	call delete --force box
}

@test "the tree of exec --timeout ends with a runa that is killed" {
	as_each_caller killed_exec
}

@test "the timeout holds while runa exec is stopped" {
	be_caller root
	call sandbox --name box --detach
	exec_tree --timeout "$SHORT_TIMEOUT" --report "$REPORT"
	kill -STOP "$EXEC_PID"
	wait_until no_marked_process
	kill -CONT "$EXEC_PID"
	wait_until file_contains "$REPORT" '"reason":"timeout"'
}

@test "an exec's empty cgroup is removed though another process has its maker's pid" {
	be_caller root
	call sandbox --name box --detach
	exec_tree --timeout 10m
	mapfile -t own < <(find "${CGROUP_MOUNTS[@]}" -name "runa-exec-$EXEC_PID-*" 2>/dev/null)
	reused=("${own[@]/-$EXEC_PID-/-$$-}")
	mkdir "${reused[@]}"
	call exec box true
	for index in "${!own[@]}"; do [[ -d ${own[index]} && ! -e ${reused[index]} ]]; done
}

@test "an exec that fails before it has a process leaves no zombie" {
	start_container
	echo '{"args": ["true"], "cwd": "/", "execCPUAffinity": {"initial": "1000"}}' >process.json
	run strace -o trace -e trace=/clone\|fork,wait4 "$RUNA" --root "$STATE_ROOT" exec --process process.json "$ID"
	assert_error 'execCPUAffinity.initial'
	[[ $(<trace) =~ \)\ +=\ ([0-9]+) ]] # the first call made the go-between
	assert_equal "$(<trace)" --partial "wait4(${BASH_REMATCH[1]},"
}
