# shellcheck shell=bash
# For the tests of runa sandbox, which load this after lib/helpers.

bats_require_minimum_version 1.5.0

# as_each_caller FUNCTION: calls it as root and then for the unprivileged user.
as_each_caller() {
	delegate_cgroup
	be_caller root
	"$1"
	be_caller user
	"$1"
}

# be_caller root|user: who `call` and `sandbox` run as from now on. Sets OWNER, that user's uid, and enters
# a directory of theirs, MINE, which holds an empty workspace, WS. Reports go to REPORT.
be_caller() {
	echo "-- as $1"
	CALLER=$1 OWNER=0 MINE=$TEST_DIR/$1-files
	WS=$MINE/ws REPORT=$MINE/report.json
	if [[ $CALLER == user ]]; then OWNER=$TEST_UID; fi
	install -d -o "$OWNER" -g "$OWNER" "$MINE" "$WS"
	cd "$MINE" || return
}

# own_files: gives the caller all that the test has put in MINE.
own_files() {
	[[ $CALLER == root ]] || give_to_user "$MINE"
}

# call ARG...: the runtime, as the caller.
call() {
	if [[ $CALLER == user ]]; then runa_as_user "$@"; else runa "$@"; fi
}

# outside PROGRAM ARG...: as the caller, with no sandbox.
outside() {
	if [[ $CALLER == user ]]; then as_user "$@"; else "$@"; fi
}

# sandbox OPTION...: with the probe at /probe, and a report in place of the summary on stderr.
sandbox() {
	call sandbox --quiet --ro "$PROBE:/probe" --report "$REPORT" "$@"
}

# assert_report TEXT...: the report holds each text. It is compact JSON, and jq is slow to start.
assert_report() {
	local text
	for text; do
		file_contains "$REPORT" "$text" || fail "expected in the report: $text" "$(<"$REPORT")" || return
	done
}

# marked_processes: prints the processes that run `sleep $MARK`, in a sandbox or not.
printf -v MARK 9%07d $$ # of one length, so that no test's is the beginning of another's
marked_processes() {
	pgrep -af "^(/bin/)?sleep $MARK"
}

no_marked_process() {
	! marked_processes
}

# assert_no_sandbox_left: neither caller has any state.
assert_no_sandbox_left() {
	local path
	for path in {"$STATE_ROOT","$USER_STATE_ROOT"}/{[!@]*,@foreground/*}; do
		[[ ! -e $path ]] || fail "left behind: $path" || return
	done
}

# cgroup_of PID: prints the directory of a process's cgroup with the pids controller.
cgroup_of() {
	local controllers path
	while IFS=: read -r _ controllers path; do
		if [[ $controllers == pids ]] || ((CGROUP_VERSION == 2)); then cgroup_dir pids "$path"; fi
	done <"/proc/$1/cgroup"
}
