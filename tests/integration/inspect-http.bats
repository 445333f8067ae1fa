#!/usr/bin/env bats
# HTTP through an inspected host. The cases are in inspect/wire/streams.py.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/inspect
load lib/wire

# Without a secret nothing is decoded or held back, so many cases run both ways.
RULE=(--allow-url '* https://api.test/*')

setup_file() {
	prepare_sites
}

setup() {
	setup_test
	be_caller root
	set_value real-value
}

# assert_both_ways CASE...
assert_both_ways() {
	start_inspected "${SECRET[@]}"
	assert_cases streams "$@"
	runa delete --force "$ID"
	start_inspected "${RULE[@]}"
	assert_cases streams "$@"
}

@test "large bodies arrive whole, and a slow end does not make runa-http grow" {
	start_inspected "${SECRET[@]}"
	assert_cases streams upload_to_slow_server download_to_slow_reader compressible_download
}

@test "without a secret a body keeps its coding and length" {
	start_inspected "${RULE[@]}"
	assert_cases streams untouched_download
}

@test "events and the parts of an upload pass one by one" {
	assert_both_ways events upload_in_steps
}

@test "Expect: 100-continue works, and a server can answer before the upload ends" {
	start_inspected "${SECRET[@]}"
	assert_cases streams expect_continue expectation_failed early_answer
}

@test "connections are kept, pipelined and made anew, and a hundred work at once" {
	start_inspected "${SECRET[@]}"
	assert_cases streams keep_alive key_update pipelining idle_upstream_closes unanswered_post_is_not_repeated hundred_connections
}

@test "methods, statuses and headers arrive as they were sent" {
	assert_both_ways requests_arrive_as_sent response_headers largest_heads statuses bodiless_responses early_hints partial_content http_1_0
}

@test "a message that one side cuts short never looks whole to the other" {
	assert_both_ways truncated_responses client_leaves
}

@test "other protocols are refused, with a denial that says why" {
	start_inspected "${SECRET[@]}" --allow-host api.test:8443
	assert_cases streams other_protocols http_2 plain_http
	end_and_audit
	assert_denied WebSocket CONNECT TRACE HTTP/2 'no TLS hello'
}

@test "when runa-http is killed its hosts are out of reach, and verify says so" {
	# shellcheck disable=SC2016
	local fetch=(exec "$ID" sh -c 'curl -sS --max-time 20 --insecure -H "Authorization: Bearer $TOKEN" https://api.test/')
	serve_sites
	start_inspected "${SECRET[@]}"
	run runa "${fetch[@]}"
	assert_success
	assert_logged "$VALUE"
	runa verify "$ID"

	kill -KILL "$INSPECTOR_PID"
	wait_until no_inspector
	: >"$LOG"
	run runa "${fetch[@]}"
	assert_failure
	refute_output --partial 'timed out'
	assert_equal "$(<"$LOG")" ''
	run runa verify "$ID"
	assert_failure
	assert_output --regexp 'runa-http|inspector'
}

@test "runa-http ends with its sandbox, also when runa is killed" {
	start_inspected "${SECRET[@]}"
	runa delete --force "$ID"
	no_inspector
	assert_nothing_left

	net_sandbox "${SECRET[@]}" true
	no_inspector
	assert_no_sandbox_left

	background "$RUNA" --root "$STATE_ROOT" "${RUNA_FLAGS[@]}" sandbox "${SECRET[@]}" sleep "$MARK"
	wait_until marked_processes
	refute no_inspector
	kill -KILL "$BACKGROUND_PID"
	wait_until no_inspector
	wait_until no_marked_process
}
