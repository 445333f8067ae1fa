#!/usr/bin/env bats
# Denials in reports, on stderr and in the audit log. audit-kernel.bats has what runs with both drivers.

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/audit

# call ARG...: the runtime, as CALLER.
call() {
	if [[ ${CALLER-} == user ]]; then runa_as_user "$@"; else runa "$@"; fi
}

# report OPTION...: runs a sandbox with the probe at /probe. The output is its report, then what it printed.
report() {
	run call sandbox --quiet --ro "$PROBE:/probe" --report /dev/stdout "$@" </dev/null
}

audit_container() {
	edit_config '.annotations["io.runa.audit"] = "true" | '"${1:-.}"
}

# find_observer PARENT: sets OBSERVER.
find_observer() {
	OBSERVER=$(pgrep -n -P "$1" -x runa-observer)
}

# has_observers PARENT COUNT
has_observers() {
	[[ $(pgrep -c -P "$1" -x runa-observer) == "$2" ]]
}

peak_kib() {
	awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

@test "a sandbox reports refused calls and limits by default, and nothing that was only probed" {
	delegate_cgroup
	for CALLER in root user; do
		report -c '/probe syscalls mount mount ptrace,2 unshare setns,-1 bpf,-1 keyctl,9999 init_module \
			ioctl,-1,0x5412 chmod,/none,04755 clone3 io_uring_setup socket,16,3,9; echo >/etc/x'
		assert_line 'mount EPERM'
		assert_line 'clone3 ENOSYS'
		assert_denial seccomp mount 2 "add mount to the policy's seccomp.allow"
		assert_denial seccomp chmod 1 set-uid
		assert_json '[.denials[].what] == ["mount", "ptrace", "unshare", "setns", "bpf", "keyctl", "init_module",
			"ioctl", "chmod"] and .reason == "exited"' "${lines[-1]}"

		report --profile strict -c '/probe syscall unshare 0; echo $?; exec /probe syscall mount'
		assert_failure 137
		assert_line 137
		refute_line EPERM
		assert_output --partial '"reason":"seccomp"'
		assert_denial seccomp mount 1

		report --name limits --memory 32M --pids 8 --timeout "$SHORT_TIMEOUT" -c '/probe alloc 64; /probe fork 20; sleep 999'
		run call audit --format json limits
		assert_denial memory 32M 1 --memory
		assert_denial pids '8 tasks' '' --pids
		assert_denial timeout "$SHORT_TIMEOUT" 1 --timeout
		assert_line --regexp '"type":"end".*"reason":"timeout"'
	done
}

@test "a call of another ABI kills, and is reported" {
	require x86_64
	report -c '/probe i386 getpid; exec /probe x32 getpid'
	assert_failure 137
	assert_output --partial '"reason":"seccomp"'
	assert_denial seccomp '32-bit call' 1
	assert_denial seccomp 'x32 call' 1
}

@test "--audit adds connections, read-only paths, noexec and programs, and nothing that is allowed" {
	local script="cd /workspace; echo >uploads/a; mv uploads/a moved; rm -f uploads/b uploads/c; mv uploads away
		mkdir /usr/new; chmod 600 uploads/a; cp /probe /tmp/mine; /tmp/mine
		echo >own; mkdir dir; mv own dir/; rm dir/own; echo >/dev/null; echo >/dev/stderr; cat uploads/a
		/probe connect tcp 9
		bash -c 'echo >/dev/tcp/$OUTSIDE_ADDRESS/$OUTSIDE_PORT'"
	listen_outside
	delegate_cgroup
	mkdir uploads && touch uploads/{a,b,c} && give_to_user uploads
	for CALLER in root user; do
		report --audit --name watched --uploads uploads -c "$script"
		assert_json '[.denials[] | "\(.layer) \(.what) \(.count)"] == [
			"filesystem write /workspace/uploads/a 1", "filesystem rename /workspace/uploads/a 1",
			"filesystem delete /workspace/uploads/a 1", "filesystem delete /workspace/uploads/* 2",
			"filesystem rename /workspace/uploads 1", "filesystem create /usr/new 1",
			"filesystem change /workspace/uploads/a 1", "filesystem execute /tmp/mine 1",
			"network connect 192.0.2.1:8081 1"]' "${lines[-1]}"
		assert_denial filesystem 'create /usr/new' 1 --rw
		assert_denial filesystem 'execute /tmp/mine' 1 --tmp-exec
		assert_denial network 'connect 192.0.2.1:8081' 1 --allow-host

		run call audit watched
		assert_line --regexp '^limits +linux.resources.pids.limit +no limit becomes 512$'
		assert_line --regexp '^[0-9:.]{12} +filesystem +2 +delete /workspace/uploads/\*$'
		assert_line --regexp ' program +1 +/usr/bin/chmod 600 uploads/a$'
		assert_line --regexp ' end +exited$'
	done
	[[ ! -s $TEST_DIR/heard ]]

	report --audit --tmp-exec -c 'cp /probe /tmp/mine && /tmp/mine syscall getpid'
	assert_line ok
	assert_output --partial '"denials":[]'
}

@test "a failed sandbox says what was refused and where the log is, unless it is quiet" {
	run runa sandbox --waive landlock -c 'unshare -U true 2>/dev/null'
	assert_line --index 0 --regexp '^runa: denied by seccomp: unshare; .*seccomp.allow$'
	assert_line --index 1 --regexp '^runa: details: runa audit sandbox-[0-9a-f]+$'
	run runa audit "${lines[1]##* }"
	assert_line 'Waived: landlock'

	run runa sandbox --quiet -c 'unshare -U true 2>/dev/null'
	assert_failure 1
	assert_output ''
	run runa sandbox -c 'unshare -U true 2>/dev/null; true'
	assert_output ''
	run runa sandbox --name plain -c 'false'
	assert_output ''
	run runa audit plain
	assert_error 'there is no audit log of plain'
}

@test "text from the workload stays inert" {
	local nasty=$'a\n{"type":"end"}\e[2J\xff\xc2\x9b' escaped='a\x0a{"type":"end"}\x1b[2J\xff\xc2\x9b'
	# shellcheck disable=SC2016
	run runa sandbox --audit --name inert --report report.json -- sh -c 'touch "/usr/$0" 2>/dev/null' "$nasty"
	assert_line --index 0 --partial "write /usr/$escaped;"
	# shellcheck disable=SC2016
	assert_json '.denials[0].what == "write /usr/" + $text' "$(<report.json)" --arg text "$escaped"
	run runa audit inert
	assert_line --partial "/usr/bin/touch '/usr/$escaped'"
	refute env LC_ALL=C grep -q '[^[:print:]]' - "$STATE_ROOT/@audit/inert" report.json <<<"$output"
	assert_json '[.[].type] == ["container", "start", "program", "program", "denial", "end"]' \
		"$(<"$STATE_ROOT/@audit/inert")" --slurp
}

@test "each exec into a sandbox reports its own denials, and what it leaves running is still answered" {
	local options
	for options in --quiet --audit; do
		capture runa sandbox "$options" --name "$ID" --detach --ro "$PROBE:/probe"
		assert_success
		run runa exec --quiet "$ID" sh -c 'mkfifo go told
			(read -r _ <go; /probe syscall bpf -1 >told) >/dev/null 2>&1 &
			/probe syscall unshare 0'
		assert_output EPERM
		run runa exec --report /dev/stdout "$ID" sh -c 'echo >go; cat told; /probe syscall mount'
		assert_line --index 0 EPERM
		assert_json '[.denials[].what] == ["mount"]' "${lines[-1]}"
		run runa exec --timeout 100ms "$ID" sleep 999
		assert_failure 124
		runa delete --force "$ID"
		run runa audit --format json "$ID"
		assert_denial seccomp unshare 1
		assert_denial seccomp mount 1
		assert_denial timeout 100ms 1
	done
	assert_denial seccomp bpf 1
	wait_until assert_nothing_left
}

@test "an engine's filter hides no denial, and what it refuses is never let through" {
	audit_container '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: [
		{names: ["mount", "mkdir", "mkdirat"], action: "SCMP_ACT_ERRNO", errnoRet: 42}]}'
	echo '{"version": 1, "profiles": {"p": {"extends": "agent", "seccomp": {"deny": ["symlinkat"]}}}}' >policy.json
	RUNA_FLAGS+=(--policy "$BUNDLE/policy.json" --profile p)
	run_sh 'probe syscalls mount mkdirat,-100,/tmp/dir,0755 symlinkat,a,-100,/tmp/link mknodat,-100,/tmp/fifo,010644; ls /tmp'
	assert_output $'mount EPERM\nmkdirat ENOMSG\nsymlinkat EPERM\nmknodat ok\nfifo'
	run runa audit --format json "$ID"
	assert_denial seccomp mount 1
	assert_denial seccomp symlinkat 1 'off seccomp.deny'
}

@test "an audit works without the profile's filter" {
	audit_container
	use_profile none
	run_sh 'probe syscall unshare 0; echo >/new'
	assert_output ok
	run runa audit --format json "$ID"
	assert_output --partial '"what":"/bin/probe syscall unshare 0"'
	refute_output --partial '"type":"denial"'
}

@test "a bundle's own agent keeps its listener under a timeout, and is refused under an audit" {
	background "$PROBE" agent "$TEST_DIR/agent" 42 >"$TEST_DIR/agent.log"
	wait_until test -S "$TEST_DIR/agent"
	# shellcheck disable=SC2016
	edit_config --arg path "$TEST_DIR/agent" '.annotations["io.runa.timeout"] = "1m" | .linux.seccomp = {
		defaultAction: "SCMP_ACT_ALLOW", listenerPath: $path, syscalls: [{names: ["getsid"], action: "SCMP_ACT_NOTIFY"}]}'
	run_sh 'probe syscalls getsid mount'
	assert_output $'getsid ENOMSG\nmount EPERM'
	audit_container
	run_sh true
	assert_error 'linux.seccomp.listenerPath: a filter has one listener'
	assert_nothing_left
}

@test "the observer is confined; stopped, it lets no call through; killed, it ends the container" {
	local field
	audit_container
	use_profile strict
	start_sh 'trap "echo trying; probe syscall unshare 0; echo through" USR1; echo ready; while :; do sleep 999 & wait; done'
	wait_for_output ready
	find_supervisor
	find_observer "$SUPERVISOR"
	for field in $'Uid:\t2147483645\t2147483645' $'CapPrm:\t0000000000080024' $'NoNewPrivs:\t1' $'Seccomp:\t2'; do
		file_contains "/proc/$OBSERVER/status" "$field"
	done
	assert_equal "$(readlink "/proc/$OBSERVER"/fd/* | sed 's/:\[.*//' | sort -u | xargs)" '/dev/null anon_inode:seccomp notify socket'

	kill -STOP "$OBSERVER"
	runa kill "$ID" USR1
	wait_for_output trying
	kill -KILL "$OBSERVER"
	assert_ending supervisor-lost
	refute grep -q '^ok' "$CONTAINER_OUTPUT"
	runa delete "$ID"
	assert_nothing_left
}

@test "an exec's observer, which starts ahead of it, is confined, and ends if the exec fails to start" {
	local first
	audit_container
	start_container
	find_supervisor
	find_observer "$SUPERVISOR"
	first=$OBSERVER
	run runa exec "$ID" /missing
	assert_error 'no such file'
	wait_until has_observers "$SUPERVISOR" 1

	runa exec --detach "$ID" sleep 999 </dev/null >/dev/null 2>&1
	has_observers "$SUPERVISOR" 2
	OBSERVER=$(pgrep -P "$SUPERVISOR" -x runa-observer | grep -vx "$first")
	assert_equal "$(grep -E '^(Uid|Cap|NoNewPrivs|Seccomp)' "/proc/$OBSERVER/status")" \
		"$(grep -E '^(Uid|Cap|NoNewPrivs|Seccomp)' "/proc/$first/status")"
	assert_equal "$(readlink "/proc/$OBSERVER"/fd/* | sed 's/:\[.*//' | sort -u | xargs)" '/dev/null anon_inode:seccomp notify socket'
	kill -KILL "$OBSERVER"
	assert_ending supervisor-lost
}

@test "with nobody left to listen, a refused call still fails" {
	local waiter
	start_container
	background "$RUNA" --root "$STATE_ROOT" exec --report report.json "$ID" sh -c \
		'mkfifo /tmp/go; (probe syscall unshare 0; read -r _ </tmp/go; probe syscall unshare 0) >/tmp/said & wait' </dev/null
	waiter=$BACKGROUND_PID
	wait_until file_contains "/proc/$PID/root/tmp/said" EPERM
	find_observer "$waiter"
	file_contains "/proc/$OBSERVER/status" $'CapPrm:\t0000000000000020'
	kill -STOP "$waiter"
	kill -KILL "$OBSERVER" "$waiter"
	wait_until process_is_gone "$OBSERVER"
	wait_until process_is_gone "$waiter"
	runa exec "$ID" sh -c 'echo >/tmp/go'
	wait_until file_contains "/proc/$PID/root/tmp/said" $'EPERM\nENOSYS'
}

@test "a million refused calls are counted in bounded memory, and a flood does not delay the timeout" {
	local calls=1000000
	if spares_heavy; then calls=20000; fi
	edit_config '.annotations["io.runa.timeout"] = "1h"'
	start_sh "probe repeat $calls setns; sleep 999"
	WAIT_SECONDS=$BATS_TEST_TIMEOUT wait_for_output "$calls refused"
	find_supervisor
	find_observer "$SUPERVISOR"
	# AddressSanitizer keeps what is freed.
	if ! grep -q libasan "/proc/$SUPERVISOR/maps"; then
		(($(peak_kib "$SUPERVISOR") < 8192 && $(peak_kib "$OBSERVER") < 8192))
	fi
	runa delete --force "$ID"
	run runa audit --format json "$ID"
	assert_denial seccomp setns "$calls"
	(($(stat -c %s "$STATE_ROOT/@audit/$ID") < 32768))

	# The guard, which acts a second late, cannot write the count of the flood.
	edit_config --arg time "$SHORT_TIMEOUT" '.annotations["io.runa.timeout"] = $time'
	run_sh 'for i in 1 2 3; do probe repeat 1000000000 setns & done; wait'
	assert_failure 137
	run runa audit --format json "$ID"
	assert_denial seccomp setns '[0-9]{2,}'
	assert_denial timeout "$SHORT_TIMEOUT" 1
}

@test "a flood of different denials fills neither the report nor the log, and is counted" {
	# shellcheck disable=SC2016
	report --audit --name flood -c 'long=$(printf %0200d 0); i=0
		while [ $i -lt 6000 ]; do i=$((i + 1)); true >/usr/$long$i; done 2>/dev/null; /probe syscall mount'
	assert_json '([.denials[] | select(.layer == "filesystem").count] | length == 33 and add == 6000)
		and .denials[-1].what == "mount"' "${lines[-1]}"
	(($(stat -c %s "$STATE_ROOT/@audit/flood") <= 2 * 1024 * 1024))
	assert_json '([.[] | select(.type == "denial" or .type == "cut" or .type == "program").count] | add) == 6003
		and any(.type == "cut") and .[-1].type == "end"' "$(runa audit --format json flood)" --slurp
}

@test "a log is private, can be followed, outlives delete and makes way for the next holder of its id" {
	audit_container
	create_container
	background runa audit --follow "$ID" >followed
	runa start "$ID"
	exec_sh 'probe syscall unshare 0'
	wait_until file_contains followed unshare
	runa delete --force "$ID"
	wait "$BACKGROUND_PID"
	grep -Eq ' end +exited$' followed
	assert_equal "$(stat -c %a "$STATE_ROOT/@audit"{,/"$ID"} | xargs)" '700 600'

	edit_config 'del(.annotations)'
	run_sh true
	run runa audit "$ID"
	assert_error 'there is no audit log'
	run runa audit --previous --format json "$ID"
	assert_line --index 0 --partial '{"type":"container","version":1,'
	assert_denial seccomp unshare 1
}

@test "logs of deleted containers are held to an age, a number and a size" {
	local logs=$STATE_ROOT/@audit
	audit_container
	start_container
	touch -d '8 days ago' "$logs"/{old,"$ID"}
	touch -d '6 days ago' "$logs/recent"
	run runa audit "$ID"
	assert_equal "$(cd "$logs" && echo *)" "recent $ID"

	touch -d '1 day ago' "$logs"/many{1..300}
	runa delete --force "$ID"
	assert_equal "$(find "$logs" -type f | wc -l)" 256
	[[ -e $logs/$ID && ! -e $logs/recent ]]

	truncate -s 2M "$logs"/big{1..10}
	run runa sandbox -c 'unshare -U true'
	assert_equal "$(find "$logs" -type f | wc -l)" 8
}
