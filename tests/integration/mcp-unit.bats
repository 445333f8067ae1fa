#!/usr/bin/env bats
# contrib/systemd/runa-mcp.service under the guest's systemd, with its paths moved into the test's directory, and in
# the test's network namespace.

load lib/helpers
load lib/sandbox
load lib/workspace

TOKEN=0123456789abcdef
META='"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}'

install_unit() {
	UNIT=runa-mcp-$TEST_ID.service
	sed -e "s|/usr/local/bin/runa|$RUNA --root $STATE_ROOT|" -e "s|/etc/runa|$MINE|" \
		-e "/^\[Service\]/a NetworkNamespacePath=/proc/$$/ns/net\nStandardError=append:$MINE/log" \
		"$BATS_TEST_DIRNAME/../../contrib/systemd/runa-mcp.service" >"/run/systemd/system/$UNIT"
	defer rm "/run/systemd/system/$UNIT"
	defer systemctl stop "$UNIT"
	install -m 600 /dev/stdin mcp-tokens <<<"ann:$TOKEN"
	printf '%s\n' RUNA_MCP_LISTEN=127.0.0.1:8081 "RUNA_MCP_OPTIONS=--workspace $WS --cow" "RUNA_STORE=$RUNA_STORE" >mcp.env
}

# has_started COUNT: so many times.
has_started() {
	[[ $(grep -sc 'listening on http://127.0.0.1:8081/mcp' log) == "$1" ]]
}

# call_tool NAME ARGUMENTS: prints the response. The guest has no curl.
call_tool() {
	local link body="{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{$META,\"name\":\"$1\",\"arguments\":$2}}"
	exec {link}<>/dev/tcp/127.0.0.1/8081
	printf '%s\r\n' 'POST /mcp HTTP/1.0' 'Host: localhost' "Authorization: Bearer $TOKEN" 'Content-Type: application/json' \
		'MCP-Protocol-Version: 2026-07-28' 'Mcp-Method: tools/call' "Mcp-Name: $1" "Content-Length: ${#body}" '' >&"$link"
	printf %s "$body" >&"$link"
	cat <&"$link"
}

# start_work: sets SANDBOX to a new one, with a change and a marked process.
start_work() {
	run call_tool sandbox_create '{}'
	assert_output --regexp '"sandbox":"([^"]+)"'
	SANDBOX=${BASH_REMATCH[1]}
	run call_tool shell "{\"sandbox\":\"$SANDBOX\",\"command\":\"echo >new; exec sleep $MARK\",\"background\":true}"
	assert_output --partial '"job":'
	wait_until marked_processes
}

has_scope() {
	[[ $(systemctl list-units --no-legend "runa-$SANDBOX-*.scope") ]]
}

@test "the service comes back after a kill, and a stop ends its sandboxes and keeps their changes" {
	require systemd cgroup-v2 guest
	be_caller root
	install_unit
	run systemd-analyze verify --man=no "$UNIT"
	assert_success
	assert_output ''
	systemctl start "$UNIT"
	wait_until has_started 1 || fail "$(<log)"
	assert_equal "$(readlink "/run/systemd/units/log-rate-limit-burst:$UNIT")" 10000000 # where journald reads it
	start_work
	systemctl kill --kill-whom=main --signal=KILL "$UNIT"
	wait_until no_marked_process
	wait_until has_started 2 || fail "$(<log)"
	run runa diff "$SANDBOX"
	assert_output --regexp '^added +new$'

	start_work
	has_scope
	systemctl stop "$UNIT"
	assert_equal "$(systemctl show --value -p Result "$UNIT")" success
	no_marked_process
	assert_equal "$(<log)" --partial "held back for runa diff, commit or delete: $SANDBOX"
	runa commit "$SANDBOX"
	test -f "$WS/new"
	refute has_scope
}
