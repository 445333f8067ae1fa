# shellcheck shell=bash
# For the tests of snapshots, forks and partial commits, which load this after lib/store. They compare a sandbox
# with a model: a plain directory in which the same commands ran.

# Lists the current directory alike in a sandbox and outside, so without owners.
LISTING='find . -printf "%p %y %m %l\n" -type f -exec cksum {} + | sort'

# every_way FUNCTION [ARG...]: calls it as root and as the user, without and with --disk. The way that an old kernel
# lacks comes last, so the others have passed if the test is skipped.
every_way() {
	each_caller_way "$@"
	each_disk_way "$@"
}

each_caller_way() {
	one_way root '' "$@"
	one_way user '' "$@"
}

each_disk_way() {
	one_way root 8M "$@"
	one_way user 8M "$@"
}

# one_way root|user SIZE FUNCTION [ARG...]: in a new workspace. DISK has the flags for SIZE, which may be empty.
# Afterwards the function's sandboxes are deleted, and nothing may be left of them.
one_way() {
	[[ ${USER_CGROUP-} ]] || delegate_cgroup
	be_caller "$1"
	DISK=()
	if [[ $2 ]]; then
		echo "-- with --disk $2"
		can_cap || skip 'without root, --disk needs Linux 6.6'
		DISK=(--disk "$2")
	fi
	[[ ${WORKSPACES-} ]] || make_disks
	new_workspace
	"${@:3}"
	delete_sandboxes
	assert_no_trace
}

# make_disks: for the workspaces and the store. They are in memory, where the many syncs of these commands cost nothing.
make_disks() {
	local OWNER=0
	WORKSPACES=$TEST_DIR/workspaces
	mkdir "$WORKSPACES"
	small_disk "$WORKSPACES" 64M
	small_disk "$RUNA_STORE" "${STORE_SIZE:-64M}"
	chmod 1777 "$WORKSPACES" "$RUNA_STORE"
}

# new_workspace: sets WS, and MODEL, which starts as a copy. Each file holds its own name.
new_workspace() {
	local file
	WS=$WORKSPACES/$((++_WORKSPACES)) MODEL=$WORKSPACES/$_WORKSPACES.model
	mkdir -p "$WS"/{dir/sub,other}
	for file in edited gone same dir/one dir/sub/two other/three; do echo "$file" >"$WS/$file"; done
	[[ $CALLER == root ]] || give_to_user "$WS"
	cp -a "$WS" "$MODEL"
}

state_root() {
	if [[ $CALLER == user ]]; then echo "$USER_STATE_ROOT"; else echo "$STATE_ROOT"; fi
}

delete_sandboxes() {
	_delete_containers call "$(state_root)"
}

assert_no_trace() {
	wait_until _nothing_is_left || assert_nothing_left || return
	assert_nothing_held && assert_no_loop_device && assert_equal "$(find "$WORKSPACES" -name '.runa-*')" ''
}

# start_job [OPTION...]: the detached sandbox "job".
start_job() {
	call sandbox --workspace "$WS" --cow "${DISK[@]}" --name job --detach "$@"
}

# finished_job SCRIPT [OPTION...]: the stopped sandbox "job", which ran the script. So does the model.
finished_job() {
	held job "${DISK[@]}" "${@:2}" -- sh -ec "$1" && in_model "$1"
}

# fork_of PARENT NAME OPTION...
fork_of() {
	call sandbox --quiet --from "$1" --name "$2" "${DISK[@]}" "${@:3}"
}

# inside SCRIPT [ID]
inside() {
	call exec "${2:-job}" sh -ec "$1"
}

in_model() {
	(cd "$MODEL" && sh -ec "$1")
}

# on_host SCRIPT: as the caller, in WS.
on_host() {
	outside sh -ec "cd '$WS'; $1"
}

# change SCRIPT: in the running job and in the model.
change() {
	inside "$1" && in_model "$1"
}

# listing DIR
listing() (
	cd "$1" && eval "$LISTING"
)

_assert_listing() {
	[[ $2 == "$3" ]] || fail "$1 is not as expected:" "$(diff <(echo "$3") <(echo "$2"))"
}

# assert_view [LISTING [ID]]: what a running sandbox sees; by default, the job sees the model.
assert_view() {
	local view
	view=$(inside "$LISTING" "${2-}") && _assert_listing 'the view' "$view" "${1-$(listing "$MODEL")}"
}

# assert_host [LISTING]: what WS has; by default, the model.
assert_host() {
	_assert_listing 'the workspace' "$(listing "$WS")" "${1-$(listing "$MODEL")}"
}

# assert_held ID [CHANGE...]: diff lists just these, each as "added PATH", in any order.
assert_held() {
	local held
	held=$(call diff "$1") || return
	assert_equal "$(tr -s ' ' <<<"$held" | sort)" "$(printf '%s\n' "${@:2}" | sort)"
}

# assert_snapshots ID [NAME...]
assert_snapshots() {
	local names
	names=$(call snapshot --list "$1") && assert_equal "${names//$'\n'/ }" "${*:2}"
}

# leave_running SCRIPT [ID]: not by exec --detach, whose process the machine's init would have to reap, in its own time.
leave_running() {
	inside "{ $1; } </dev/null >/dev/null 2>&1 &" "${2-}"
}

# start_marked [ID]: leaves two marked processes running, of which one has left its session and ignores SIGTERM.
start_marked() {
	leave_running "(trap '' TERM; exec setsid sleep $MARK) & exec sleep $MARK" "${1-}"
	wait_until marked_count_is 2
}

marked_count_is() {
	[[ $(marked_processes | wc -l) == "$1" ]]
}
