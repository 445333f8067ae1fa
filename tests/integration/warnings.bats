#!/usr/bin/env bats
# When and where warnings are written.
# bats file_tags=host-only

load lib/helpers
use_profile none

WARNING='ignoring unknown capability CAP_FUTURE'

setup() {
	setup_test
	edit_config '.process.capabilities.bounding += ["CAP_FUTURE"]'
}

@test "a warning comes once, before the workload's output" {
	run_sh 'echo workload >&2'
	assert_output --regexp "^runa: warning: [^"$'\n'"]*$WARNING"$'\nworkload$'

	start_sh 'echo up; exec sleep 1000'
	wait_for_output up
	assert_equal "$(tail -n 1 "$CONTAINER_OUTPUT")" up
	exec_sh 'echo workload >&2'
	assert_output --regexp "$WARNING"$'\nworkload$'

	run "$RUNA" --root "$STATE_ROOT" sandbox --profile strict --pids 1000 -c 'echo workload >&2'
	assert_output $'runa: warning: --pids was lowered to the ceiling of profile strict\nworkload'
}

@test "a foreground run's JSON log has the warning while the workload runs" {
	set_script 'echo up; exec sleep 1000'
	background runa --log log --log-format json run "$ID" >out
	wait_until file_contains out up
	assert_json '.level == "warning"' "$(<log)"
}

@test "an error does not drop a warning, and an engine's log stays one object" {
	edit_config '.process.args = ["missing"]'
	capture runa run "$ID"
	assert_line --index 0 --partial "$WARNING"
	assert_line --index 1 --partial missing

	capture runa --log log --log-format json create "$ID"
	assert_failure
	assert_json "length == 1, .[0].level == \"error\", (.[0].warnings[0] | contains(\"$WARNING\"))" "$(<log)" --slurp
}
