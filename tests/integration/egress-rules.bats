#!/usr/bin/env bats
# Denied hosts, "*", ECH, host ports, and how a name becomes a connection. As in egress.bats, every server is
# started here, in a network namespace with no way out, and every name comes from this file's own sources.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox

NET=/run/net
CLIENT=(/usr/bin/python3 /net/client.py)
LOOPBACK=(--allow-address 127.0.0.1)
# Addresses for documentation, which a test gives to this namespace's lo.
V6=2001:db8:

setup_file() {
	require program:openssl
	cp -r "$BATS_TEST_DIRNAME/egress" "$NET"
	cd "$NET" || return
	{
		echo '127.0.0.1 localhost site.test other.test short'
		printf '%s mixed.test\n' "$V6":{1,2} 127.0.0.2
		printf '%s slow.test\n' 127.0.0.{2..5}
	} >hosts
	printf 'nameserver 127.0.0.1\nsearch corp.test\n' >resolv.conf
	echo 'multi on' >host.conf
	local file
	for file in hosts resolv.conf host.conf; do mount --bind "$file" "/etc/$file"; done
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=site.test \
		-keyout server.key -out server.pem 2>/dev/null
	chmod -R a+rX .
}

setup() {
	setup_test
	be_caller root
	: >"$NET/queries"
	rm -f "$NET/host.ready"
	background /usr/bin/python3 "$NET/servers.py" "$NET" host
	wait_until test -e "$NET/host.ready"
}

net_sandbox() {
	sandbox --ro "$NET:/net" "$@"
}

# serve_at PORT [!]ADDRESS...: see stalled.py.
serve_at() {
	background /usr/bin/python3 "$NET/stalled.py" "$1" "$TEST_DIR/$1.ready" "${@:2}"
	wait_until test -e "$TEST_DIR/$1.ready"
}

@test "a denial outranks an allowed host, on one port or on all" {
	local options=(--allow-host '*.wild.test:7000' --allow-host '*.wild.test:7001' "${LOOPBACK[@]}")
	local calls=('digest,known'{1,2,3}.wild.test 'digest,known2.wild.test,7001')
	run net_sandbox "${options[@]}" "${CLIENT[@]}" "${calls[@]}"
	assert_equal "$(grep -c ' = host$' <<<"$output")" 4

	: >"$NET/queries"
	run net_sandbox "${options[@]}" --deny-host known1.wild.test \
		--deny-host known2.wild.test:7000 "${CLIENT[@]}" "${calls[@]}"
	assert_line 'digest,known1.wild.test = unknown'
	assert_line 'digest,known2.wild.test = failed'
	assert_line 'digest,known3.wild.test = host'
	assert_line 'digest,known2.wild.test,7001 = host'
	assert_report '"what":"known'{1.wild.test,2.wild.test:7000}' is denied"' --deny-host
	refute file_contains "$NET/queries" known1
}

@test "* allows every name on its port, within the address rules and the denials" {
	run net_sandbox --allow-host '*:7000' --deny-host other.test "${LOOPBACK[@]}" "${CLIENT[@]}" \
		digest,{site.test,known.example,other.test,1.0.0.127.in-addr.arpa} digest,site.test,7001
	assert_line 'digest,site.test = host'
	assert_line 'digest,known.example = host'
	assert_line 'digest,other.test = unknown'
	assert_line 'digest,1.0.0.127.in-addr.arpa = unknown'
	assert_line 'digest,site.test,7001 = failed'

	run net_sandbox --allow-host '*:7000' "${CLIENT[@]}" digest,site.test
	assert_output 'digest,site.test = failed'
	assert_report '"what":"site.test at 127.0.0.1"'
}

@test "ECH passes only with --allow-ech and the right outer name, and ESNI never" {
	local calls=('tls,site.test,site.test,'{fe0d,ffce} 'tls,site.test,other.test,fe0d')
	run /usr/bin/python3 "$NET/client.py" "${calls[@]}"
	assert_equal "$(grep -c ' = 22$' <<<"$output")" 3

	run net_sandbox --allow-host site.test "${LOOPBACK[@]}" "${CLIENT[@]}" "${calls[@]}"
	assert_equal "$(grep -c ' = failed$' <<<"$output")" 3
	assert_report 'site.test:443 with an encrypted TLS hello' --allow-ech

	run net_sandbox --allow-host site.test --allow-ech "${LOOPBACK[@]}" "${CLIENT[@]}" "${calls[@]}"
	assert_line 'tls,site.test,site.test,fe0d = 22'
	assert_equal "$(grep -c ' = failed$' <<<"$output")" 2
	assert_report 'site.test:443 with '{'an encrypted TLS name','the TLS name other.test'}
}

host_ports() {
	run net_sandbox --host-port 7000 --host-port 7002 --host-port 7003 "${CLIENT[@]}" \
		digest,{127.0.0.1,::1,127.0.0.2,site.test} digest,localhost,{7001..7003}
	assert_line 'digest,127.0.0.1 = host'
	assert_line 'digest,::1 = host'
	assert_line 'digest,127.0.0.2 = failed'
	assert_line 'digest,site.test = unknown'
	assert_line 'digest,localhost,7001 = failed'
	assert_line 'digest,localhost,7002 = ::1'
	assert_line 'digest,localhost,7003 = failed'
	assert_report 'localhost:7003 is unreachable'
	assert_no_sandbox_left
}

@test "a host port leads from either loopback address to either of the host's, and no other port does" {
	serve_at 7002 ::1
	as_each_caller host_ports
}

@test "a host port can share its number with a wildcard, but not with a published port" {
	run net_sandbox --host-port 7000 --allow-host '*.wild.test:7000' "${CLIENT[@]}" \
		digest,{127.0.0.1,::1,127.0.0.2,known.wild.test}
	assert_line 'digest,127.0.0.1 = host'
	assert_line 'digest,::1 = host'
	assert_equal "$(grep -c ' = failed$' <<<"$output")" 2

	run net_sandbox --host-port 7005 --publish 7005:7005 true
	assert_error 'port 7005 is taken inside by --host-port'
}

nscd_answers() {
	nscd --statistics &>/dev/null
}

@test "nscd appends no search domain, and neither does a single label get one" {
	require program:nscd
	printf 'enable-cache hosts yes\npersistent hosts no\nshared hosts no\n' >nscd.conf
	mkdir -p /run/nscd
	background nscd --foreground --config-file "$PWD/nscd.conf"
	wait_until nscd_answers
	run /usr/bin/python3 "$NET/client.py" digest,gone{.example,}
	assert_equal "$(grep -c ' = host$' <<<"$output")" 2

	: >"$NET/queries"
	local name options=()
	for name in gone.example gone known short; do options+=(--allow-host "$name:7000"); done
	run net_sandbox "${options[@]}" "${LOOPBACK[@]}" "${CLIENT[@]}" digest,{gone.example,gone,known,short}
	assert_line 'digest,gone.example = failed'
	assert_line 'digest,gone = failed'
	assert_line 'digest,known = host'
	assert_line 'digest,short = host'
	assert_equal "$(sort -u "$NET/queries" | xargs)" 'gone gone.example known'
}

# In the order in which getaddrinfo gives them.
addresses_of() {
	/usr/bin/python3 -c 'import socket, sys
for found in socket.getaddrinfo(sys.argv[1], None, type=socket.SOCK_STREAM): print(found[4][0])' "$1"
}

@test "after a dead address comes one of the other family" {
	ip address add "$V6:1/128" dev lo nodad
	ip address add "$V6:2/128" dev lo nodad
	serve_at 7004 "!$V6:1" "$V6:2" 127.0.0.2
	assert_equal "$(addresses_of mixed.test | xargs)" "$V6:1 $V6:2 127.0.0.2"
	run net_sandbox --allow-host mixed.test:7004 --allow-address "$V6:/64" --allow-address 127.0.0.2 \
		"${CLIENT[@]}" digest,mixed.test,7004
	assert_output 'digest,mixed.test,7004 = 127.0.0.2'
}

is_connecting_to() {
	[[ $(ss -Htn state syn-sent dst "$1") ]]
}

@test "a slow first address is still awaited once the last has been tried" {
	local addresses server
	mapfile -t addresses < <(addresses_of slow.test)
	serve_at 7004 "${addresses[@]/#/!}"
	server=$BACKGROUND_PID
	background net_sandbox --allow-host slow.test:7004 --allow-address 127.0.0.0/8 \
		"${CLIENT[@]}" digest,slow.test,7004 >answer
	wait_until is_connecting_to "${addresses[3]}"
	kill -USR1 "$server"
	wait "$BACKGROUND_PID"
	assert_equal "$(<answer)" "digest,slow.test,7004 = ${addresses[0]}"
}
