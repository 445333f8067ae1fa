#!/usr/bin/env bats
# sandbox --publish, and what the proxy carries inwards. Every client and server is started here, in a network
# namespace with no way out.
# bats file_tags=host-tools

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/ports

NET=/run/net
SERVER=(/usr/bin/python3 /net/server.py)
# Addresses for documentation, which setup_file gives to this namespace's lo.
HOST4=192.0.2.1 HOST6=2001:db8::1
FROM_OUTSIDE="from $VISITOR to $VISITOR" FROM_LOOPBACK='from 127.0.0.1 to 127.0.0.1'

setup_file() {
	require program:{curl,node}
	cp -r "$BATS_TEST_DIRNAME/ports" "$NET"
	chmod -R a+rX "$NET"
	echo '127.0.0.1 localhost site.test' >"$NET/hosts"
	mount --bind "$NET/hosts" /etc/hosts
	ip address add "$HOST4/32" dev lo
	ip address add "$HOST6/128" dev lo nodad
}

client() {
	/usr/bin/python3 "$NET/client.py" "$@"
}

# serve OPTION...: a detached sandbox "job" whose server is on port 80 inside, and on 127.0.0.1:8080 outside.
serve() {
	call sandbox --detach --name job --ro "$NET:/net" --publish 8080:80 "$@"
	call exec --detach job sh -c "exec ${SERVER[*]} 0.0.0.0:80 >/tmp/served 2>&1" &>/dev/null
	wait_until accepts 127.0.0.1 8080
}

detached() {
	serve --publish "$HOST4:8081:80" --publish '[::]:8081:80' --publish 0.0.0.0:8082:80
	assert_equal "$(client addresses 127.0.0.1 8080)" "$FROM_LOOPBACK"
	refuses $HOST4 8080
	wait_until accepts $HOST4 8082
	assert_equal "$(client addresses $HOST4 8081)" "$FROM_OUTSIDE"
	assert_equal "$(client addresses $HOST6 8081)" "$FROM_OUTSIDE"
	assert_equal "$(client addresses $HOST4 8082)" "$FROM_OUTSIDE"
	refuses 127.0.0.1 8081
	run call verify job
	assert_success
	assert_output --partial 'port 8080 is open, port 8081 is open, port 8082 is open'

	run call sandbox --publish 8080:80 -c 'echo ran'
	assert_failure 125
	assert_output --partial 'open port 8080 on 127.0.0.1: address already in use; give --publish another HOSTPORT'
	refute_line ran
	call delete --force job
	refuses 127.0.0.1 8080
	assert_no_sandbox_left
}

# bats test_tags=host-only
@test "a detached sandbox is published on the loopback, or where it is asked" {
	as_each_caller detached
}

foreground() {
	call sandbox --ro "$NET:/net" --publish 8080:80 -- "${SERVER[@]}" 127.0.0.1:80 >/dev/null &
	wait_until accepts 127.0.0.1 8080
	assert_equal "$(client last 127.0.0.1 8080)" whole
	wait $!
	refuses 127.0.0.1 8080
}

@test "a foreground sandbox's last answer arrives whole, though it exits at once" {
	as_each_caller foreground
}

# bats test_tags=host-only
@test "half-close, WebSocket and HTTP/2 pass, beside an allowed host" {
	be_caller root
	mkdir site
	echo fetched >site/page
	background "$RUNA_TEST_BUSYBOX" httpd -f -h site -p 127.0.0.1:7000
	serve --publish '[::1]:8443:8443' --allow-host site.test:7000 --allow-address 127.0.0.1
	assert_equal "$(client half-close 127.0.0.1 8080)" 'both ways'
	wait_until call exec job grep -q "sent after the server's end" /tmp/served
	assert_equal "$(client websocket 127.0.0.1 8080 | xargs)" 'one two'

	wait_until accepts 127.0.0.1 7000
	call exec --detach job node -e 'require("http2").createServer((_, answer) =>
		require("http").get("http://site.test:7000/page", page => page.pipe(answer))).listen(8443)' &>/dev/null
	wait_until accepts ::1 8443
	run curl -sS --noproxy '*' --http2-prior-knowledge --write-out '%{http_version}' 'http://[::1]:8443/'
	assert_output $'fetched\n2'
}

# bats test_tags=host-only
@test "4,096 connections are carried at once, and fewer under a low memory limit" {
	heavy
	(($(ulimit -Hn) >= 9000)) || skip 'needs a hard RLIMIT_NOFILE of 9000'
	be_caller root
	serve
	# The probe's connection may still count.
	assert_equal "$(client crowd 127.0.0.1 8080 4200)" --regexp '^409[56]$'
	call delete --force job
	serve --memory 128M
	assert_equal "$(client crowd 127.0.0.1 8080 4200)" --regexp '^153[56]$'
	wait_until has_denial 'too many inbound connections at once'
	wait_until client addresses 127.0.0.1 8080
}

has_denial() {
	[[ $(call audit job) == *"$1"* ]]
}

# bats test_tags=host-only
@test "slow clients get their bytes in order, when there are more of them than pipes" {
	heavy
	be_caller root
	serve --memory 256M
	assert_equal "$(client stall 127.0.0.1 8080 64)" 'in order'
}

@test "the bytes after an urgent one arrive" {
	be_caller root
	serve
	assert_equal "$(client urgent 127.0.0.1 8080)" whole
}

# The server has no connection.
is_idle() {
	local pid found
	pid=$(jq .pid "$STATE_ROOT/job/state.json")
	found=$(nsenter --target "$pid" --net ss -Htn state established state close-wait 'sport = 80') && [[ -z $found ]]
}

# bats test_tags=host-only
@test "an answer that the server aborts ends in a reset, also for a client that writes first" {
	be_caller root
	serve
	# shellcheck disable=SC2094
	{ wait_until file_contains seen connected && wait_until is_idle; } | client late 127.0.0.1 8080 >seen
	assert_equal "$(xargs <seen)" 'connected reset'
}

# bats test_tags=host-only
@test "a server that is blocked in a write learns that its client has left" {
	be_caller root
	serve
	assert_equal "$(client jam 127.0.0.1 8080)" full
	wait_until is_idle
}

@test "both sides see a reset, not an end, when the proxy is killed" {
	be_caller root
	serve
	client hold 127.0.0.1 8080 >held &
	wait_until file_contains held connected
	kill -KILL "$(jq .relay.pid "$STATE_ROOT/job/state.json")"
	wait $!
	assert_equal "$(xargs <held)" 'connected reset'
	wait_until call exec job grep -q upload /tmp/served
	assert_equal "$(call exec job grep upload /tmp/served)" 'upload reset'
}

# bats test_tags=host-only
@test "what cannot be published is refused, with the cause" {
	delegate_cgroup
	be_caller user
	run sandbox --publish 80:80 -c true
	assert_error 'only root may open one below net.ipv4.ip_unprivileged_port_start'
	run sandbox --publish 192.0.2.99:8080:80 -c true
	assert_error 'give --publish an address of this host'
	run sandbox --publish localhost:8080:80 -c true
	assert_error '--publish: "localhost:8080:80" is not [ADDR:]HOSTPORT:PORT'
	run sandbox --publish 8080:443 --allow-host site.test -c true
	assert_error 'port 443 is taken inside by the allowed host site.test'
	run sandbox --publish 8080:80 --profile strict -c true
	assert_error 'port 80 needs a loopback, which profile strict denies'
	run sandbox --publish 8080:80 --waive network -c true
	assert_error 'the network control of profile agent is off or waived'
	assert_no_sandbox_left

	be_caller root
	run sandbox --publish 80:80 -c true
	assert_success
}
