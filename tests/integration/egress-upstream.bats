#!/usr/bin/env bats
# An upstream proxy, and what the relay does when runa-http stalls or ends. tinyproxy and the sites run on the
# loopback of this file's network namespace, which has no way out. Only tinyproxy knows the name b.wild.test.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/inspect

PROXY=(--upstream-proxy http://127.0.0.1:3128)
PASSWORD=word-$$-pass
# Prints the status for each host, and 000 if there is no answer.
STATUS=(sh -c 'for host; do curl -s -o /dev/null -w "%{http_code} " "https://$host/none"; done; echo' -)

setup_file() {
	require program:tinyproxy
	prepare_sites
	cp "$BATS_TEST_DIRNAME/egress/burst.py" "$NET"
	cp hosts proxy-hosts
	printf '127.0.0.1 localhost api.test other.test a.wild.test proxy.test\n127.0.0.2 a.wild.test\n' >hosts
	echo 'multi on' >host.conf
	mount --bind host.conf /etc/host.conf
}

setup() {
	setup_test
	be_caller root
	serve_sites
}

# serve_proxy [LINE]: tinyproxy, with an /etc/hosts of its own.
serve_proxy() {
	printf '%s\n' 'Port 3128' 'Listen 127.0.0.1' 'LogLevel Connect' "LogFile \"$TEST_DIR/proxy.log\"" "${1-}" \
		>"$TEST_DIR/proxy.conf"
	background unshare --mount sh -c 'mount --bind "$1" /etc/hosts && exec tinyproxy -d -c "$2"' - \
		"$SITES/proxy-hosts" "$TEST_DIR/proxy.conf"
	wait_until has_socket state listening sport 3128
}

has_socket() {
	[[ $(ss -Htn "$@") ]]
}

# assert_asked HOST:PORT...: tinyproxy has been asked for exactly these, given in order.
assert_asked() {
	assert_equal "$(grep -o 'CONNECT [^ ]*:[0-9]* HTTP' "$TEST_DIR/proxy.log" | cut -d' ' -f2 | sort -u | xargs)" "$*"
}

through_proxy() {
	run net_sandbox --upstream-proxy http://proxy.test:3128 --allow-host other.test --allow-host '*.wild.test' \
		"${STATUS[@]}" other.test {a,b}.wild.test api.test
	assert_output '404 404 404 000 '
	assert_no_sandbox_left
}

@test "the proxy gets an allowed name, even one that does not resolve, or else a checked address" {
	serve_proxy
	run net_sandbox --allow-host b.wild.test "${STATUS[@]}" b.wild.test
	assert_output '000 '
	as_each_caller through_proxy
	assert_asked {127.0.0.1,b.wild.test,other.test}:443
}

@test "under * it gets only checked addresses, and never a refused one or a host port" {
	serve_proxy
	run net_sandbox "${PROXY[@]}" --allow-host '*' "${STATUS[@]}" other.test b.wild.test
	assert_output '404 000 '
	assert_report 'b.wild.test:443 does not resolve' '--allow-host b.wild.test:443'

	run sandbox "${PROXY[@]}" --allow-host other.test --host-port 80 sh -c \
		'curl -sk https://other.test/none; curl -s -o /dev/null -w "%{http_code}" http://localhost/none'
	assert_output 404
	assert_report 'other.test at 127.0.0.1'
	assert_asked 127.0.0.1:443
}

@test "a name server that never answers does not keep a name from the proxy" {
	serve_proxy
	background /usr/bin/python3 -c 'import signal, socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
signal.pause()'
	wait_until has_socket -ua sport 53
	run net_sandbox "${PROXY[@]}" --allow-host b.wild.test "${STATUS[@]}" b.wild.test b.wild.test
	assert_output '404 404 '
}

@test "a proxy that is down or unknown is reported, and not passed by" {
	run net_sandbox "${PROXY[@]}" --allow-host other.test "${SECRET[@]}" "${STATUS[@]}" other.test api.test
	assert_output '000 502 '
	assert_report {other,api}'.test:443 is unreachable' 'the upstream proxy: Connection refused'

	run net_sandbox --upstream-proxy http://gone.test:3128 --allow-host other.test "${STATUS[@]}" other.test
	assert_report 'the upstream proxy: its name does not resolve'
	refute_logged GET
}

# engine_asks PROXY: what an engine's container in this network gets from the site's port 80.
engine_asks() {
	jq --arg url "$1" '.profiles.inspected = { allowHosts: ["other.test:80"], allowAddresses: ["127.0.0.1"], upstreamProxy: $url }' \
		"$POLICY" >"$TEST_DIR/policy.json"
	run runa --policy "$TEST_DIR/policy.json" run --bundle "$BUNDLE" "$ID" </dev/null
}

@test "the proxy's name is resolved on the host, whatever the container's own files say" {
	serve_proxy
	new_bundle
	printf '127.0.0.1 other.test alias.test\n127.0.0.9 proxy.test\n' >"$TEST_DIR/hosts"
	edit_config "(.linux.namespaces[] | select(.type == \"network\")).path = \"/proc/$$/ns/net\" |
		.mounts += [{ destination: \"/etc/hosts\", type: \"bind\", source: \"$TEST_DIR/hosts\", options: [\"bind\", \"ro\"] }]"
	set_script 'wget -O- http://other.test/none'
	engine_asks http://alias.test:3128
	refute_output --partial 404
	refute file_contains "$TEST_DIR/proxy.log" CONNECT
	engine_asks http://proxy.test:3128
	assert_output --partial 404
	assert_asked other.test:80
}

@test "wrong or missing credentials are reported" {
	serve_proxy "BasicAuth user $PASSWORD"
	local login
	for login in '' "user:not-$PASSWORD@"; do
		run net_sandbox --upstream-proxy "http://${login}127.0.0.1:3128" --allow-host other.test "${SECRET[@]}" \
			"${STATUS[@]}" other.test api.test
		assert_output '000 502 '
		assert_json '[.denials[] | select(.what == "other.test:443 is unreachable").hint | test("proxy.* 40[17]")] == [true]' \
			"$(<"$REPORT")"
		refute file_contains "$REPORT" "$PASSWORD"
	done
	refute_logged GET
}

@test "credentials open the proxy for plain and inspected hosts, and the password is kept nowhere" {
	serve_proxy "BasicAuth user $PASSWORD"
	local options=(--upstream-proxy "http://user:$PASSWORD@127.0.0.1:3128" --allow-host other.test "${SECRET[@]}" "${REACH[@]}")
	local forms=(-e "$PASSWORD" -e "$(printf 'user:%s' "$PASSWORD" | base64)")
	call sandbox --detach --name box --audit "${options[@]}"
	run call exec box "${STATUS[@]}" other.test
	assert_output '404 '
	call exec box sh -c 'curl -fsS -H "Authorization: Bearer $TOKEN" https://api.test/private'
	assert_logged "Bearer $VALUE"
	assert_asked {api,other}.test:443
	jq --arg url "${options[1]}" '.profiles.inspected.upstreamProxy = $url' "$POLICY" >"$TEST_DIR/policy.json"
	new_bundle
	{
		call explain --bundle "$BUNDLE" --policy "$TEST_DIR/policy.json"
		call explain --bundle "$BUNDLE" --policy "$TEST_DIR/policy.json" --format json
		call audit box
		call state box
	} >seen
	file_contains seen upstreamProxy
	call exec box sh -c 'cat /proc/[0-9]*/cmdline /proc/self/environ' >>seen
	# A foreground sandbox's first process is a fork of the command that has the password.
	sandbox "${options[@]}" sh -c 'cat /proc/[0-9]*/cmdline' >>seen
	run grep -rlF -D skip "${forms[@]}" seen "$REPORT" "$STATE_ROOT"
	assert_output ''
	call delete --force box
}

# Of the sandbox named box.
inspector_pid() {
	jq -e .inspector.pid "$STATE_ROOT/box/state.json"
}

# relay_descriptors -lt|-gt COUNT
relay_descriptors() {
	local fds=("/proc/$(jq .relay.pid "$STATE_ROOT/box/state.json")"/fd/*)
	test "${#fds[@]}" "$@"
}

@test "no connection is lost while runa-http is too busy to take it" {
	call sandbox --detach --name box --ro "$NET:/net" "${SECRET[@]}" "${REACH[@]}"
	local inspector
	inspector=$(inspector_pid)
	kill -STOP "$inspector"
	background call exec box /usr/bin/python3 /net/burst.py api.test 250 >answer
	wait_until file_contains answer sent
	wait_until relay_descriptors -gt 250
	kill -CONT "$inspector"
	wait "$BACKGROUND_PID"
	assert_equal "$(xargs <answer)" 'sent 250'
	wait_until relay_descriptors -lt 50
	call delete --force box
}

# hold_connection: opens one to api.test, and writes to the file held how it ends.
hold_connection() {
	background call exec box /usr/bin/python3 -uc 'import socket, ssl
plain = socket.create_connection(("api.test", 443))
connection = ssl.create_default_context().wrap_socket(plain, server_hostname="api.test")
connection.sendall(b"GET /none HTTP/1.1\r\nHost: api.test\r\n\r\n")
print(connection.recv(12).decode())
try:
    while socket.socket.recv(connection, 4096): pass
except OSError as error:
    print(error.strerror)' >held
	wait_until file_contains held 404
}

assert_held_was_reset() {
	wait "$BACKGROUND_PID"
	assert_equal "$(xargs <held)" 'HTTP/1.1 404 Connection reset by peer'
}

@test "a denial resets an inspected connection" {
	call sandbox --detach --name box "${SECRET[@]}" "${REACH[@]}"
	hold_connection
	call update box --deny-host api.test
	assert_held_was_reset
	call delete --force box
}

# lose_inspector OPTION...: ends runa-http under a connection, and then tries an inspected and a plain host.
lose_inspector() {
	call sandbox --detach --name box "${SECRET[@]}" --allow-host other.test "${REACH[@]}" "$@"
	run call exec box "${STATUS[@]}" other.test
	assert_output '404 '
	hold_connection
	kill -KILL "$(inspector_pid)"
	assert_held_was_reset
	run call exec --quiet --report "$REPORT" box "${STATUS[@]}" api.test other.test
	call delete --force box
	assert_report 'api.test:443 needs runa-http, which has ended'
}

@test "without runa-http the other hosts go on, but not behind a proxy" {
	serve_proxy
	lose_inspector
	assert_output '000 404 '
	lose_inspector "${PROXY[@]}"
	assert_output '000 000 '
}

@test "a detached sandbox's first host, which an update adds, goes through the proxy too" {
	serve_proxy
	call sandbox --detach --name "$ID" "${REACH[@]}" "${PROXY[@]}"
	call update "$ID" --allow-host b.wild.test
	run call exec "$ID" "${STATUS[@]}" b.wild.test
	assert_output '404 '
	assert_asked b.wild.test:443
}
