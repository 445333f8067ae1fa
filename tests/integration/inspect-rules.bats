#!/usr/bin/env bats
# URL rules, and requests that a server could read otherwise than runa. The cases are in inspect/wire/rules.py.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/inspect
load lib/wire

setup_file() {
	prepare_sites
}

setup() {
	setup_test
	start_inspected --allow-url 'GET https://api.test/repo/*' --allow-url 'POST,PATCH https://api.test/repo/upload' \
		--allow-url 'GET https://api.test/v1/*/info' --allow-url 'PUT https://api.test:8443/alt'
}

@test "only a request that matches a rule is sent on, with the path that was judged" {
	assert_cases rules matching path_sent_on every_request_is_judged refused_before_the_body
}

@test "a refusal names the rule that would allow it" {
	assert_cases rules hint
	end_and_audit
	assert_denied "--allow-url 'DELETE https://api.test/repo/a'"
	assert_json 'any(.type == "request" and .path == "/repo/a" and .status == 403)'
	refute_output --partial private-query
}

@test "a request whose end is in doubt is refused" {
	assert_cases rules framing chunk_syntax
	end_and_audit
	assert_denied Content-Length Transfer-Encoding
}

@test "a malformed or oversized head is refused" {
	assert_cases rules header_syntax hosts_and_targets
}

@test "no spelling of a path and no header leads out of a rule" {
	assert_cases rules paths_that_leave overrides
	end_and_audit
	assert_denied 'dot segment'
}
