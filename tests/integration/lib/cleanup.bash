# shellcheck shell=bash
# Leaving nothing behind, even when the runtime does. Files and mounts go with the suite's namespace.

_DEFERRED=()

# defer COMMAND...: runs it at teardown, last first, after the containers are deleted.
defer() {
	_DEFERRED=("${*@Q}" "${_DEFERRED[@]}")
}

# background COMMAND...: starts it, and sets BACKGROUND_PID. Teardown kills it and its descendants.
background() {
	"$@" 3>&- 4>&- &
	BACKGROUND_PID=$!
	defer _kill_job "$BACKGROUND_PID"
}

# Once the test has waited for a job, its pid may be someone else's.
_kill_job() {
	local children
	read -ra children <"/proc/$$/task/$$/children" || :
	[[ " ${children[*]} " == *" $1 "* ]] || return 0
	_kill_tree "$1"
	wait "$1" || :
} 2>/dev/null

_kill_tree() {
	local children=() child
	((BASHPID != $1)) || return 0
	read -ra children <"/proc/$1/task/$1/children" || :
	for child in "${children[@]}"; do _kill_tree "$child"; done
	(($1 == $$)) || kill -KILL "$1" || :
} 2>/dev/null

_remove_test_cgroups() {
	remove_cgroups "$RUNA_TEST_CGROUP"{,.slice}"/*$TEST_ID*"
}

# Replaces what bats does when a test runs out of time, which ends only the test's own children. A
# container that survived would hold the pipe of `run`, and the test would never return.
bats_kill_childprocesses_of() {
	_kill_tree "$1"
	_remove_test_cgroups
}

# In a state root, names that start with "@" are caches and not containers.
_delete_containers() {
	local state
	for state in "$2"/[!@]*/; do
		[[ -d $state ]] || continue
		state=${state%/}
		"$1" delete --force "${state##*/}" || :
	done
}

teardown_test() {
	local command
	[[ ${TEST_DIR-} ]] || return 0
	_delete_containers runa "$STATE_ROOT"
	_delete_containers runa_as_user "$USER_STATE_ROOT"
	for command in "${_DEFERRED[@]}"; do eval "$command" || :; done
	_remove_test_cgroups || return
	[[ ! -e $TEST_DIR/sanitizer-reports ]] || fail "a sanitizer stopped:" "$(<"$TEST_DIR/sanitizer-reports")"
}

_list_leftovers() {
	local path found mount
	for path in "$STATE_ROOT"/[!@]* "$USER_STATE_ROOT"/[!@]*; do
		if [[ -e $path ]]; then echo "state $path"; fi
	done
	_find_cgroups "$CGROUP"
	for path in "${found[@]}"; do echo "cgroup $path"; done
	while read -r _ _ _ _ mount _; do
		case $mount in "$ROOTFS" | "$ROOTFS"/* | "$STATE_ROOT"/*) echo "mount $mount" ;; esac
	done <<<"$(</proc/self/mountinfo)"
	for path in /proc/[0-9]*; do
		if [[ $path/root -ef $ROOTFS || $path/exe -ef $RUNA || $path/exe -ef $RUNA_HTTP ]]; then
			echo "process ${path#/proc/}"
		fi
	done
}

_nothing_is_left() {
	leftovers=$(_list_leftovers)
	[[ -z $leftovers ]]
}

# assert_nothing_left: no state, no process of the runtime, and no process, mount or cgroup of the current
# bundle. systemd removes a scope in its own time, so only with that driver does it wait.
assert_nothing_left() {
	local leftovers
	if _has systemd-driver; then wait_until _nothing_is_left; else _nothing_is_left; fi ||
		fail "left behind:" "$leftovers"
}
