#!/usr/bin/env bats
# What the kernel shows of every process that runa leaves beside a container. The table here is the one in
# docs/architecture.md. Nothing connects anywhere: the allowed host only makes runa start its proxy.

load lib/helpers
load lib/sandbox
load lib/workspace

HELPER_ID=2147483645
declare -gA CAP=([DAC_OVERRIDE]=1 [DAC_READ_SEARCH]=2 [KILL]=5 [SETGID]=6 [SETUID]=7 [SYS_CHROOT]=18 [SYS_PTRACE]=19 [SYS_ADMIN]=21)

# expect NAME: sets uid, caps, and descriptors, the kinds that it may hold beyond /dev/null. The tests set AUDIT if
# the audit is on, and WAITING before start.
expect() {
	uid=0 caps=
	case $1 in
	runa-supervisor) caps="KILL SETUID SETGID ${AUDIT:+SYS_PTRACE DAC_READ_SEARCH}" descriptors='pidfd socket log counters listener' ;;
	runa-guard) caps=KILL descriptors='pidfd socket log counters' ;;
	runa-observer) uid=$HELPER_ID caps="KILL ${AUDIT:+SYS_PTRACE DAC_READ_SEARCH}" descriptors='socket listener' ;;
	runa-broker) uid=$(awk '$1 == "Uid:" { print $2 }' "/proc/$(call state job | jq .pid)/status") caps=SYS_PTRACE descriptors=socket ;;
	runa-relay) uid=$HELPER_ID descriptors='pidfd socket epoll' ;;
	runa-lookup | runa-sockets) uid=$HELPER_ID descriptors=socket ;;
	runa-lookups) uid=$HELPER_ID descriptors='socket pidfd' ;;
	runa-http) uid=$HELPER_ID descriptors='socket epoll roots' ;;
	runa-secrets) caps=DAC_READ_SEARCH descriptors=socket ;;
	runa-keeper) caps=KILL descriptors='pidfd socket store layer loop' ;;
	runa-lister) caps=DAC_READ_SEARCH descriptors="store $WS $WS/far" ;;
	runa-drainer) uid=$HELPER_ID descriptors="pipe $TEST_DIR/late" ;;
	*) fail "$1 is not a helper that this test knows; add it here and to docs/architecture.md" || return ;;
	esac
	if [[ $1 == runa-relay && ${WAITING-} ]]; then uid=0 caps='SYS_ADMIN SYS_CHROOT SYS_PTRACE DAC_READ_SEARCH SETUID SETGID'; fi
	if [[ $CALLER == user ]]; then uid=$TEST_UID caps=; fi
	# In a user namespace of its own, which maps only the caller.
	if [[ $CALLER == user && $1 == runa-keeper && ${CAPPED-} ]]; then caps="KILL DAC_OVERRIDE"; fi
	if [[ $CALLER == user && $1 == runa-lister ]]; then caps=DAC_READ_SEARCH; fi
}

# kind_of TARGET: of a link in /proc/PID/fd. A detached mount shows as "/".
kind_of() {
	case $1 in
	'anon_inode:[pidfd]' | pidfd:*) kind=pidfd ;;
	'anon_inode:[eventpoll]') kind=epoll ;;
	'anon_inode:[signalfd]' | socket:*) kind=socket ;;
	'anon_inode:seccomp notify') kind=listener ;;
	pipe:*) kind=pipe ;;
	'/memfd:roots (deleted)') kind=roots ;;
	*/@audit/*) kind=log ;;
	*/@counters.v1) kind=counters ;;
	"$RUNA_STORE"/*) kind=store ;;
	*/loop[0-9]*) kind=loop ;;
	/) kind=layer ;;
	*) kind=$1 ;;
	esac
}

# check_helper PID
check_helper() {
	local name uid caps descriptors mask=0 cap field target targets kind stat
	name=$(<"/proc/$1/comm")
	expect "$name" || return
	for cap in $caps; do mask=$((mask | 1 << CAP[$cap])); done
	printf -v mask %016x "$mask"
	for field in "Uid:	$uid	$uid	$uid	$uid" "CapPrm:	$mask" "CapEff:	$mask" $'CapInh:\t0000000000000000' \
		$'CapAmb:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'; do
		file_contains "/proc/$1/status" "$field" || fail "$name lacks $field" "$(<"/proc/$1/status")" || return
	done
	read -ra stat <"/proc/$1/stat"
	[[ ${stat[5]} == "$1" ]] || fail "$name has no session of its own" || return
	mapfile -t targets < <(readlink "/proc/$1"/fd/*)
	for target in "${targets[@]}"; do
		kind_of "$target"
		[[ " /dev/null $descriptors " == *" $kind "* ]] || fail "$name holds $target" || return
	done
	FOUND+=("$name")
}

# check_all [PID]: every process of this test that runs runa or runa-http, but for that call of runa. Sets FOUND.
check_all() {
	local pid
	FOUND=()
	for pid in $(pgrep -f -- "--root $TEST_DIR/|/runa-http "); do
		[[ /proc/$pid/exe -ef $RUNA || /proc/$pid/exe -ef $RUNA_HTTP ]] || continue
		if [[ $pid != "${1-}" ]]; then check_helper "$pid" || return; fi
	done
}

# assert_found NAME...: these, sorted, and no others.
assert_found() {
	assert_equal "$(printf '%s\n' "${FOUND[@]#runa-}" | sort | xargs)" "$*"
}

# with_every_helper OPTION...: a detached sandbox, and in it a process that has been refused a call.
with_every_helper() {
	call sandbox --detach --name job --ro "$PROBE:/probe" --workspace "$WS" --timeout 10m --allow-host site.test \
		--publish 8080:80 "$@"
	call exec --detach job sh -c '/probe syscall unshare 0; echo >refused; exec sleep 600'
	wait_until test -e "/proc/$(call state job | jq .pid)/root/workspace/refused"
	check_all
	# Under the audit, the sandbox's init has a seccomp agent too, which has heard its execve.
	assert_found broker guard keeper lookups observer ${AUDIT:+observer} relay sockets supervisor
	call delete --force job
}

without_audit() {
	with_every_helper --cow
}

with_audit_and_disk() {
	AUDIT=yes CAPPED=yes with_every_helper --audit --disk 8M
}

@test "every helper of a sandbox has its own uid, capabilities, filter and descriptors" {
	as_each_caller without_audit
}

@test "so has every helper with the audit and --disk, as root" {
	with_disk_as root with_audit_and_disk
}

@test "so has every helper with the audit and --disk, as a user" {
	with_disk_as user with_audit_and_disk
}

# strace stops the lister in a directory that nothing else reads.
stopped_lister() {
	local root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	pad
	mkdir "$WS/far"
	outside strace -DDDf -o trace -P "$WS/far" -e trace=getdents64 -e inject=getdents64:signal=STOP \
		"$RUNA" --root "$root" "${RUNA_FLAGS[@]}" sandbox --detach --name job --workspace "$WS" --cow 3>&- &>/dev/null
	wait_until file_contains trace 'stopped by SIGSTOP'
	check_all
	[[ ${FOUND[*]} == *runa-lister* ]]
	call delete --force job
	check_all
	assert_found
}

# bats test_tags=host-only
@test "so has the lister of a large workspace, which delete ends" {
	as_each_caller stopped_lister
}

# secret_in_file: prints the option's value for one, in a file that only the caller can read.
secret_in_file() {
	echo real-value | install -m 600 -o "$OWNER" /dev/stdin "$MINE/token"
	echo "name=TOKEN,host=site.test,file=$MINE/token"
}

with_secrets() {
	call sandbox --detach --name job --secret "$(secret_in_file)"
	check_all
	assert_found broker guard http lookups relay secrets supervisor
	call delete --force job

	TOKEN=real-value call sandbox --detach --name job --secret name=TOKEN,host=site.test
	check_all
	assert_found broker guard http lookups relay supervisor
	call delete --force job
	check_all
	assert_found
}

@test "so has runa-http, and so has the helper that opens the files of secrets, which only a file brings" {
	as_each_caller with_secrets
}

# The name leads to a loopback address, which the proxy refuses.
after_a_lookup() {
	call sandbox --detach --name job --allow-host site.test:7000
	call exec job bash -c 'cat </dev/tcp/site.test/7000; true'
	wait_until has_every_lookup
	call delete --force job
	check_all
	assert_found
}

has_every_lookup() {
	check_all && assert_found broker guard lookup lookup lookup lookup lookups relay supervisor
}

@test "so have the lookup processes, which the first connection starts and which end with the sandbox" {
	echo '127.0.0.1 localhost site.test' | install -m 644 /dev/stdin hosts
	mount --bind hosts /etc/hosts
	defer umount /etc/hosts
	as_each_caller after_a_lookup
}

# bats test_tags=host-only
@test "a first lookup that meets a limit on processes waits for room, and the proxy lives on" {
	local pid starter='' full=$RUNA_TEST_CGROUP/$TEST_ID-full
	require cgroupfs-driver
	be_caller root
	echo '127.0.0.1 localhost site.test' | install -m 644 /dev/stdin hosts
	mount --bind hosts /etc/hosts
	defer umount /etc/hosts
	call sandbox --detach --name job --allow-host site.test:7000
	for pid in $(pgrep -x runa-lookups); do
		if [[ /proc/$pid/exe -ef $RUNA ]]; then starter=$pid; fi
	done
	[[ $starter ]]
	make_cgroup "$full"
	echo 1 >"$(cgroup_dir pids "$full")/pids.max"
	echo "$starter" >"$(cgroup_dir pids "$full")/cgroup.procs"

	background call exec job bash -c 'cat </dev/tcp/site.test/7000; true'
	wait_until grep -q '^max [1-9]' "$(cgroup_dir pids "$full")/pids.events"
	echo max >"$(cgroup_dir pids "$full")/pids.max"
	wait "$BACKGROUND_PID"
	wait_until has_every_lookup
}

@test "the proxy is confined before start too, and so is the watchdog of an exec" {
	CALLER=root
	echo '{"version": 1, "default": "net", "profiles": {"net": {"extends": "agent", "allowHosts": ["site.test"]}}}' >policy.json
	RUNA_FLAGS+=(--policy "$PWD/policy.json")
	set_script 'sleep 600'
	create_container
	# The first process is still a copy of runa.
	WAITING=yes check_all "$(container_pid)"
	assert_found guard relay supervisor

	runa start "$ID"
	background "$RUNA" --root "$STATE_ROOT" exec --timeout 10m "$ID" sh -c 'touch /tmp/running; sleep 600'
	wait_until runa exec "$ID" test -e /tmp/running
	check_all "$BACKGROUND_PID"
	assert_found guard guard lookups relay supervisor
}

@test "a process that is not in the table fails the check" {
	CALLER=root
	create_container
	run check_all
	assert_error 'is not a helper that this test knows'
}

@test "root's helpers can use what runa has made under any umask" {
	be_caller root
	(umask 777 && sandbox --workspace "$WS" --disk 8M -c 'echo kept >file; head -c 9M /dev/zero >large; rm large; exit 3') || :
	assert_report '"exitCode":3'
	assert_equal "$(<"$WS/file")" kept
	assert_nothing_held
}

@test "a user's helpers are found again under hidepid" {
	delegate_cgroup
	be_caller user
	mount -t proc -o hidepid=invisible proc /proc
	defer umount --lazy /proc
	refute as_user test -e "/proc/$$"

	call sandbox --detach --name job --workspace "$WS" --cow --timeout 10m --allow-host site.test
	call delete --force job
	assert_nothing_held
}

# landlocked OPTION...: prints the helpers whose landlock_restrict_self succeeded, which /proc does not show.
landlocked() {
	ASAN_OPTIONS=detect_leaks=0 strace -ff -o trace -e trace=prctl,landlock_restrict_self "$RUNA" --root "$STATE_ROOT" \
		sandbox --detach --name job --ro "$PROBE:/probe" --workspace "$WS" --cow --allow-host site.test --publish 8080:80 "$@" \
		>/dev/null 3>&- 4>&- &
	wait_until runa exec job sh -c '/probe syscall unshare 0; true' >/dev/null
	runa delete --force job
	wait $!
	grep -lE '^landlock_restrict_self.* = 0' trace.* | xargs sed -n 's/^prctl(PR_SET_NAME, "runa-\([a-z]*\)".*/\1/p' | sort -u | xargs
	rm trace.*
}

@test "every helper is under Landlock, but for those that read a workload's memory" {
	require landlock program:strace
	be_caller root
	assert_equal "$(landlocked --secret "$(secret_in_file)")" 'guard http keeper lookups observer relay secrets sockets supervisor'
	assert_equal "$(landlocked --audit)" 'guard keeper lookups relay sockets'
}

@test "so has the helper that copies what an exec left running writes" {
	start_container
	runa exec "$ID" sh -c 'sleep 600 &' >"$TEST_DIR/late" 2>&1
	CALLER=root check_all
	assert_found drainer
}
