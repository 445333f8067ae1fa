# shellcheck shell=bash
# The library of the integration tests. A test file starts with `load lib/helpers` and is run by
# tests/integration/run. Each function is described where it is defined:
#
#   bundle.bash   new_bundle edit_config set_script
#   runtime.bash  runa use_profile run_sh start_sh create_container capture container_pid wait_for_status ...
#   assert.bash   assert_success assert_failure assert_output assert_line assert_json wait_until ...
#   require.bash  require heavy spares_heavy
#   user.bash     as_user runa_as_user give_to_user delegate_cgroup
#   cgroup.bash   cgroup_dir cgroup_value make_cgroup
#   cleanup.bash  defer background assert_nothing_left
#
# Every test gets, and starts in, a fresh bundle. A file that defines its own setup() or teardown()
# calls setup_test first, or teardown_test last. A test sees:
#
#   RUNA, PROBE          the runtime and the probe, where any user can run them
#   TEST_DIR             a scratch directory that any user can enter
#   TEST_ID              a name unique on the machine; cgroups that contain it are removed by teardown
#   STATE_ROOT           the --root of this test
#   BUNDLE, ROOTFS, ID   the current bundle, and the id that its cgroupsPath was made for
#
# Helpers avoid starting programs, above all jq: each start is slow in the emulated guest.

: "${RUNA_TEST_DIR:?run this file with tests/integration/run or make test-integration}"

# These replace three functions of bats, for speed. It records the call stack before every command, which
# costs more than most tests do; recording it when a command fails gives the same report.
bats_debug_trap() {
	trap - DEBUG
}

bats_error_trap() {
	BATS_ERROR_STATUS=${BATS_ERROR_STATUS:-$?}
	bats_capture_stack_trace
	BATS_DEBUG_LAST_STACK_TRACE_IS_VALID=1
}

get_mills_since_epoch() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

for _part in assert require cgroup bundle runtime user cleanup; do
	# shellcheck source=/dev/null
	source "${BASH_SOURCE[0]%/*}/$_part.bash"
done

setup_test() {
	TEST_DIR=$BATS_TEST_TMPDIR
	STATE_ROOT=$TEST_DIR/state
	USER_STATE_ROOT=$TEST_DIR/user/state
	new_bundle
}

setup() {
	setup_test
}

teardown() {
	teardown_test
}

TEST_ID=t$$x

# In place of bats' own. After a test that ends at once, as by a skip, that may signal the countdown before it has set
# its trap. The countdown's sleep is then left, and holds the file's output open for all of BATS_TEST_TIMEOUT.
bats_abort_timeout_countdown() {
	local sleeper='' tries
	for ((tries = 0; tries < 200 && ${#sleeper} == 0; tries++)); do
		read -r sleeper _ 2>/dev/null <"/proc/$1/task/$1/children" || :
	done
	disown "$1" 2>/dev/null || :
	kill -KILL "$1" ${sleeper:+"$sleeper"} &>/dev/null || :
}

# A timeout that a test waits out. It must leave a busy machine the time to start the command.
SHORT_TIMEOUT=3s
if [[ ${RUNA_TEST_GUEST-} ]]; then SHORT_TIMEOUT=7s; fi

if [[ ${RUNA_TEST_GUEST-} && ${RUNA_TEST_HEAVY-} ]]; then BATS_TEST_TIMEOUT=1200; fi
