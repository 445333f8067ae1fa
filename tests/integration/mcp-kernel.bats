#!/usr/bin/env bats
# What of runa mcp depends on the kernel, the cgroup version or systemd. It needs no Python, and so runs in the guest.

load lib/helpers
load lib/sandbox
load lib/workspace

# tool NAME ARGUMENTS: sets output to the response.
tool() {
	printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}\n' "$1" "$2" >&"$TO_SERVER"
	read -r -t "$((RUNA_TEST_WAIT * 2))" output <&"$FROM_SERVER"
	assert_output --partial '"isError":false'
}

serve() {
	call mcp --workspace "$WS" --cow --name job <"$MINE/in" >"$MINE/out"
}

session() {
	mkfifo "$MINE/in" "$MINE/out"
	background serve
	exec {TO_SERVER}>"$MINE/in" {FROM_SERVER}<"$MINE/out"
	tool write_file '{"path":"file","content":"one"}'
	tool reset '{}'
	tool shell '{"command":"cat file; touch /usr/x"}'
	assert_output --partial '"stdout":"one"'
	assert_output --partial '"what":"write /usr/x"'
	tool shell "{\"command\":\"(setsid sleep $MARK &); sleep $MARK\",\"background\":true}"
	wait_until marked_processes
	tool job_stop '{"job":"job-1"}'
	no_marked_process
	exec {TO_SERVER}>&- {FROM_SERVER}<&-
	wait "$BACKGROUND_PID"
	call commit job
	assert_equal "$(<"$WS/file")" one
	assert_nothing_held
}

@test "a session writes, resets, runs and stops a job, and its changes are committed" {
	as_each_caller session
}
