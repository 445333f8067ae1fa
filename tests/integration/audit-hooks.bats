#!/usr/bin/env bats
# The audit of a container that has startContainer hooks.

load lib/helpers
load lib/audit

setup() {
	setup_test
	edit_config '.annotations["io.runa.audit"] = "true" | .process.args = ["/bin/sh", "-c", "exec /bin/echo main"] |
		.hooks.startContainer = [{path: "/bin/sh", args: ["sh", "-c", "/bin/cat /dev/null; :"]}, {path: "/bin/true"}]'
}

assert_programs() {
	wait_until file_contains "$STATE_ROOT/@audit/$ID" '"type":"end"'
	run runa audit --format json "$ID"
	assert_equal "$(jq -r 'select(.type == "program") | "\(.count) \(.what)"' <<<"$output")" "$1"
}

@test "each hook and the program are logged once, in their order" {
	expected="1 /bin/sh -c '/bin/cat /dev/null; :'"$'\n1 /bin/cat /dev/null\n1 /bin/true\n'
	expected+="1 /bin/sh -c 'exec /bin/echo main'"$'\n1 /bin/echo main'
	runa run "$ID"
	assert_programs "$expected"

	create_container
	runa start "$ID"
	assert_programs "$expected"
}

@test "a program that a failed hook kept from running is not logged" {
	edit_config '.hooks.startContainer = [{path: "/bin/false"}]'
	refute runa run "$ID"
	assert_programs '1 /bin/false'
}
