#!/usr/bin/env bats
# A sandbox's output: --truncate-output, what an exec leaves running, and the hints that exec prints.

load lib/helpers
load lib/sandbox

truncated() {
	local status=0
	sandbox --truncate-output 14 -c 'seq 100000; echo short >&2; exit 7' >out 2>errors || status=$?
	assert_equal $status 7
	assert_equal "$(<out)" $'1\n2\n3\n4\n[runa: 588881 bytes left out]\n100000'
	assert_equal "$(<errors)" short
	assert_report '"reason":"exited"' '"truncatedBytes":588881'

	call sandbox --name box --detach
	run call exec --truncate-output 12 --report "$REPORT" box sh -c 'echo first; seq 1000 >&2; echo final'
	assert_output $'first\n[runa: 3893 bytes left out]\nfinal'
	run call exec --truncate-output 12 --report "$REPORT" box printf 'just fits: 2'
	assert_output 'just fits: 2'
	refute file_contains "$REPORT" truncatedBytes
	run call exec --truncate-output 10 box echo ééééééééé
	assert_output $'éé\n[runa: 10 bytes left out]\néé'
	run call exec --truncate-output 12 --tty box sh -c 'echo first; seq 1000; echo final' </dev/null
	assert_output $'first\n[runa: 3893 bytes left out]\nfinal'

	run call exec --truncate-output 12 --detach box true
	assert_error 'nobody stays to apply'
	call delete --force box
	run call sandbox --name box --detach --truncate-output 1K
	assert_error '--truncate-output and --report to runa exec box'
}

# bats test_tags=host-only
@test "--truncate-output keeps the start and the end of each destination, and the command's status" {
	as_each_caller truncated
}

@test "the end is delivered after a timeout or the output limit, and a reader that leaves ends the writer" {
	be_caller root
	run sandbox --truncate-output 12 --timeout "$SHORT_TIMEOUT" -c 'echo first; seq 1000; echo final; sleep 600'
	assert_failure 124
	assert_output $'first\n[runa: 3893 bytes left out]\nfinal'

	run sandbox --truncate-output 8 --max-output 1000 yes
	assert_failure 137
	assert_output $'y\ny\n[runa: 992 bytes left out]\ny\ny'
	assert_report '"reason":"output-limit"' '"truncatedBytes":992'

	sandbox --truncate-output 8 yes | head -n 1
	assert_report '"exitCode":141'
}

# bats test_tags=host-only
@test "of a large size, the end gets 1 MiB and reaches a pipe whole" {
	be_caller root
	seq 1000000 >all
	sandbox --truncate-output 3M cat <all | cat >out
	{ head -c 2M all && printf '\n[runa: 3743168 bytes left out]\n' && tail -c 1M all; } | cmp - out
}

# The server writes only after its exec has returned, and more than a pipe holds.
servers() {
	local server='echo early; (until [ -e /tmp/go ]; do sleep 0.1; done; seq 100000 && seq 9 >&2 && touch "$0") &'
	call sandbox --name box --detach --workspace "$WS"
	call exec box sh -c "$server" file >out 2>errors
	run --separate-stderr call exec box sh -c "$server" pipe
	assert_output early
	assert_equal "$stderr" "$(<errors)"
	assert_equal "$stderr" --regexp '^runa: warning: .*further output is thrown away.*a file$'
	run --separate-stderr call exec --truncate-output 4 box sh -c "$server" truncated
	assert_output $'ea\n[runa: 2 bytes left out]\ny'
	run --separate-stderr call exec --max-output 1K box sh -c "$server" capped
	assert_output early

	call exec box touch /tmp/go
	wait_until test -e "$WS/file" -a -e "$WS/pipe" -a -e "$WS/truncated" -a -e "$WS/capped"
	assert_equal "$(<out)$(<errors)" "early$stderr"
	call delete --force box
}

@test "exec returns, and what it left running lives, whether its output is a file or a pipe" {
	as_each_caller servers
}

hints() {
	call sandbox --name box --detach
	run call exec --timeout 10m --report /dev/stderr box sh -c "sleep $MARK &"
	assert_success
	assert_line --index 0 --regexp '^runa: denied by timeout: process left running; .*exec --detach$'
	assert_json '.reason == "exited" and .denials[0].what == "process left running"' "${lines[-1]}"
	no_marked_process
	run call exec --timeout 10m box sh -c 'true & wait'
	assert_output ''

	run call exec box sh -c 'unshare -U true 2>/dev/null'
	assert_error 'runa: denied by seccomp: unshare'
	run call exec --quiet box sh -c 'unshare -U true 2>/dev/null'
	assert_failure
	assert_output ''
	run call exec box sh -c 'unshare -U true 2>/dev/null; true'
	assert_output ''
	call delete --force box
}

# bats test_tags=host-only
@test "exec says what was denied after a failure, and that --timeout ended what was left running" {
	as_each_caller hints
}

# bats test_tags=host-only
@test "in an engine's container, exec prints no hint" {
	be_caller root
	start_container
	exec_sh "sleep $MARK & exit 3" --timeout 10m --report "$REPORT"
	assert_failure 3
	assert_output ''
	assert_report 'process left running'
}

@test "output that passes through a process which outlives the command is delivered" {
	heavy # under emulation, sort may not even start in the time that exec waits
	be_caller root
	call sandbox --detach --name box
	for flag in '' --timeout=1m; do
		run call exec --quiet $flag box bash -c 'exec > >(sort); echo b; echo a'
		assert_success
		assert_output $'a\nb'
	done
}
