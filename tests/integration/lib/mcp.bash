# shellcheck shell=bash
# For the tests of runa mcp that speak the protocol themselves. Load it after lib/workspace.

# mcp_cases MODULE FUNCTION...: calls these functions of mcp/raw/MODULE.py as the caller, each with an empty WS.
mcp_cases() {
	local name root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	[[ -d $TEST_DIR/raw ]] || cp -r "$BATS_TEST_DIRNAME/mcp/raw" "$TEST_DIR/raw"
	for name in "${@:2}"; do
		echo "-- $name"
		outside mkdir -p "$MINE/$name/ws"
		outside env RUNA="$RUNA" ROOT="$root" RUNA_FLAGS="${RUNA_FLAGS[*]}" WS="$MINE/$name/ws" MARK="$MARK" \
			PYTHONPATH="$TEST_DIR/raw" LC_ALL=C.UTF-8 python3 -B -c "import $1; $1.$name()" 3>&- 4>&- || return
		assert_nothing_held || return
	done
}

# mcp_cases_as_each MODULE FUNCTION...: as root, and then as the unprivileged user.
mcp_cases_as_each() {
	delegate_cgroup
	be_caller root
	mcp_cases "$@" || return
	be_caller user
	mcp_cases "$@"
}
