#!/usr/bin/env bats
# The profile of contrib/apparmor, which is for other users, beside a profile like an engine's.

load lib/helpers
load lib/installed

# load_profile: from stdin, until the test ends.
load_profile() {
	cat >"$TEST_DIR/$1.profile"
	apparmor_parser --skip-cache --replace "$TEST_DIR/$1.profile"
	defer apparmor_parser --remove "$TEST_DIR/$1.profile"
}

@test "root's runa sheds the profile, so an engine's container takes its signals, and a user's keeps it" {
	require apparmor guest program:apparmor_parser
	cp "$RUNA" "$RUNA_HTTP" "$TEST_DIR"
	RUNA=$TEST_DIR/runa
	# This parser is older than the rule for user namespaces.
	sed -e '/^abi\|^include\|userns,/d' -e "s|/usr/{,local/}bin/runa|$RUNA|" \
		"$BATS_TEST_DIRNAME/../../contrib/apparmor/runa" | load_profile runa
	load_profile engine <<-PROFILE
		abi <abi/3.0>,
		profile $TEST_ID flags=(attach_disconnected) {
		  file, network, capability,
		  signal (receive) peer=unconfined,
		  signal (send, receive) peer=$TEST_ID,
		}
	PROFILE

	run_sh 'cat /proc/self/attr/current'
	assert_output unconfined
	edit_config ".process.apparmorProfile = \"$TEST_ID\""
	start_sh 'exec sleep 1000'
	assert_equal "$(<"/proc/$PID/attr/current")" "$TEST_ID (enforce)"
	# What keeps the label is refused.
	run aa-exec --profile runa -- "$RUNA_TEST_BUSYBOX" kill -KILL "$PID"
	assert_error 'Permission denied'
	runa kill "$ID" KILL
	wait_for_status stopped

	run runa_as_user sandbox --quiet cat /proc/self/attr/current
	assert_output 'runa (unconfined)'
	assert_takes_secret runa_as_user
}
