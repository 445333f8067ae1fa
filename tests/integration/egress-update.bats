#!/usr/bin/env bats
# Changing a container's hosts while it runs, and the ports that the proxy takes inside. The server is started
# here, in a network namespace with no way out, and every name comes from this file's own /etc/hosts.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox

NET=/run/net
PEER=(/usr/bin/python3 -I /net/peer.py)

setup_file() {
	install -D -m 644 "$BATS_TEST_DIRNAME/egress/peer.py" "$NET/peer.py"
	cd "$NET" || return
	echo '127.0.0.1 localhost site.test other.test a.wild.test b.wild.test' >hosts
	echo 'nameserver 127.0.0.1' >resolv.conf
	mount --bind hosts /etc/hosts
	mount --bind resolv.conf /etc/resolv.conf
	cat >policy.json <<-JSON
		{ "version": 1, "default": "local", "profiles": {
		  "local": { "extends": "agent", "allowAddresses": ["127.0.0.1"] },
		  "engine": { "extends": "local", "allowHosts": ["site.test:7000", "*.wild.test:7000"], "denyHosts": ["b.wild.test"] } } }
	JSON
	chmod -R a+rX .
}

setup() {
	setup_test
	be_caller root
	background /usr/bin/python3 -I "$NET/peer.py" echo,"$TEST_DIR/ready"
	wait_until test -e "$TEST_DIR/ready"
}

net_sandbox() {
	sandbox --policy "$NET/policy.json" --ro "$NET:/net" --workspace "$WS" "$@"
}

# detach OPTION...: the sandbox ID.
detach() {
	call --policy "$NET/policy.json" sandbox --detach --name "$ID" --ro "$NET:/net" --workspace "$WS" "$@" >/dev/null
}

# assert_peer 'CALL = RESULT'...: makes the calls in ID.
assert_peer() {
	run --separate-stderr call exec --report "$REPORT" "$ID" "${PEER[@]}" "${@%% = *}"
	assert_output "$(printf '%s\n' "$@")"
}

record() {
	if [[ $CALLER == user ]]; then cat "$USER_STATE_ROOT/$ID/state.json"; else cat "$STATE_ROOT/$ID/state.json"; fi
}

# assert_refused TEXT OPTION...: the update fails with that text, and the hosts in the record stay.
assert_refused() {
	local before
	before=$(record)
	run call update "$ID" "${@:2}"
	assert_failure
	assert_output --partial "$1"
	assert_equal "$(record)" "$before"
}

drifts() {
	run call verify "$ID"
	((status != 0))
}

from_no_host() {
	detach
	assert_peer 'ask,site.test = unknown'
	call update "$ID" --allow-host site.test:7000
	assert_peer 'ask,site.test = echoed' 'ask,other.test = unknown' 'write,/etc/resolv.conf = EROFS' 'write,/etc/new = EROFS'
	assert_report 'pass --allow-host other.test'
	run call audit "$ID"
	assert_output --partial 'pass --allow-host other.test'
	call verify "$ID"

	local helpers
	helpers=$(record | jq '.relay.pid, .supervisors[].pid')
	call delete --force "$ID"
	for pid in $helpers; do [[ ! -L /proc/$pid/fd/0 ]]; done
	assert_no_sandbox_left
}

@test "a detached sandbox that began with no host is given one, and its denials are then logged" {
	as_each_caller from_no_host
}

cut_and_keep() {
	detach --allow-host site.test:7000 --allow-host other.test:7000
	call exec --detach "$ID" "${PEER[@]}" hold,site.test,other.test </dev/null >/dev/null 2>&1
	wait_until test -e "$WS/open"
	call update "$ID" --allow-host '*.wild.test:7000' --deny-host b.wild.test --pids-limit 77
	call pause "$ID"
	call update "$ID" --deny-host OTHER.test.
	call resume "$ID"
	touch "$WS/go"
	wait_until test -s "$WS/held"
	assert_equal "$(<"$WS/held")" 'echoed ECONNRESET'
	assert_equal "$(<"$(cgroup_of "$(record | jq .pid)")/pids.max")" 77
	assert_peer 'ask,site.test = echoed' 'ask,other.test = unknown' 'ask,a.wild.test = echoed' 'ask,b.wild.test = unknown'

	assert_refused 'a denial of OTHER.test. outranks it' --allow-host other.test:7000
	call update "$ID" --allow-host other.test
	assert_peer 'ask,other.test = echoed' 'ask,b.wild.test = unknown'
	call delete --force "$ID"
}

@test "a denial cuts that host's open connection and no other, and can be lifted" {
	as_each_caller cut_and_keep
}

@test "lifting a denial gives back what it took, and opens nothing else" {
	detach
	call update "$ID" --deny-host '*'
	call update "$ID" --allow-host '*'
	assert_json '.profile.allowHosts // [] == []' "$(record)"

	call update "$ID" --allow-host site.test:7000 --deny-host other.test:7000
	call update "$ID" --deny-host '*:7000'
	assert_refused "lift that with --allow-host '*:7000'" --allow-host site.test:7000
	run call update "$ID" --allow-host '*:7000'
	assert_output --partial 'has only lifted that denial'
	assert_peer 'ask,site.test = echoed' 'ask,a.wild.test = unknown'
	call update "$ID" --allow-host other.test:7000
	assert_peer 'ask,other.test = echoed' 'ask,a.wild.test = unknown'
	call update "$ID" --allow-host '*:7000'
	assert_peer 'ask,a.wild.test = echoed'
}

@test "a sandbox's update lifts a flag's denial, but not the policy's" {
	detach --profile engine --deny-host a.wild.test
	assert_refused 'the denyHosts of profile engine cover b.wild.test' --allow-host b.wild.test
	assert_refused 'an update cannot lift those' --allow-host b.wild.test:7000
	assert_peer 'ask,a.wild.test = unknown' 'ask,b.wild.test = unknown'
	call update "$ID" --allow-host a.wild.test
	assert_peer 'ask,a.wild.test = echoed' 'ask,b.wild.test = unknown'
}

@test "a host port is named by the errors that it causes, and by verify, which also sees the relay's end" {
	detach --host-port 7000
	assert_refused 'has --host-port 7000' --allow-host '*.wild.test:7000'
	call update "$ID" --allow-host site.test:7000
	run call exec --new-net "$ID" true
	assert_output --partial 'from the allowed hosts and ports of'
	run call verify "$ID"
	assert_success
	assert_line --regexp "^network +ok .*the host's loopback is open on 7000"

	kill -KILL "$(record | jq .relay.pid)"
	wait_until drifts
	assert_output --partial 'the relay has ended'
}

@test "an update that cannot be made says why, and changes nothing" {
	detach --publish 7100:8000 --audit
	assert_refused 'is not a host name' --allow-host site.test:7000 --deny-host https://other.test
	assert_refused 'drop one of the two' --allow-host site.test:7000 --deny-host site.test
	assert_refused 'publishes port 8000' --allow-host site.test:8000 --pids-limit 77
	[[ $(<"$(cgroup_of "$(record | jq .pid)")/pids.max") != 77 ]]

	call exec --detach "$ID" "${PEER[@]}" listen,8001 </dev/null >/dev/null 2>&1
	wait_until test -e "$WS/open"
	assert_refused 'port 8001' --allow-host site.test:7000 --allow-host site.test:8001
	assert_peer 'ask,site.test = unknown'

	call update "$ID" --allow-host=site.test:7000 --allow-host=name{1..127}.test
	assert_peer 'ask,site.test = echoed'
	assert_json '.denials == []' "$(<"$REPORT")"
	assert_refused 'give at most 128' --allow-host other.test

	kill -KILL "$(record | jq .relay.pid)"
	wait_until test ! -L "/proc/$(record | jq .relay.pid)/fd/0"
	assert_refused 'has ended' --deny-host site.test
	call delete --force "$ID"

	call --profile strict sandbox --detach --name "$ID"
	assert_refused 'which profile strict denies' --allow-host site.test
}

# killed_at CALL N OPTION...: an update that gets SIGKILL as it enters that system call for the Nth time.
killed_at() {
	run strace -o /dev/null -e "inject=$1:signal=KILL:when=$2" "$RUNA" --root "$STATE_ROOT" update "$ID" "${@:3}"
	assert_failure 137
}

@test "a killed update opens nothing that the record lacks, and can be run again" {
	local saved
	detach
	# Once the supervisor has started, and then once the proxy has.
	killed_at '/^rename' 1 --allow-host site.test:7000
	killed_at '/^rename' 2 --allow-host site.test:7000
	assert_json '.relay == null and .supervisors != null' "$(record)"
	assert_peer 'ask,site.test = unknown'
	call update "$ID" --allow-host site.test:7000
	assert_peer 'ask,site.test = echoed'

	saved=$(record)
	killed_at '/^rename' 1 --deny-host site.test --allow-host other.test:7000
	assert_equal "$(record)" "$saved"
	assert_peer 'ask,site.test = unknown' 'ask,other.test = unknown'
	call update "$ID" --deny-host site.test --allow-host other.test:7000
	assert_peer 'ask,site.test = unknown' 'ask,other.test = echoed'
}

own_etc() {
	mkdir -p tree/etc
	cp -a "$BUNDLE/rootfs/bin" tree
	touch tree/etc/{passwd,group}
	echo '192.0.2.9 site.test kept.test' >tree/etc/hosts
	own_files
	detach --rootfs "$MINE/tree"
	assert_refused 'from its --rootfs or a shared path, has no such file' --allow-host site.test:7000
	[[ ! -e tree/etc/resolv.conf ]]

	ln -s /run/missing tree/etc/resolv.conf
	call update "$ID" --allow-host site.test:7000
	run call exec "$ID" sh -c 'echo reached | nc site.test 7000; cat /etc/hosts'
	assert_line reached
	assert_line '192.0.2.9 kept.test'
	assert_equal "$(<tree/etc/hosts)" '192.0.2.9 site.test kept.test'
	call delete --force "$ID"
}

@test "an image's own resolv.conf and hosts are covered, and never written" {
	as_each_caller own_etc
}

@test "a foreground sandbox is updated by its name, if it has a host" {
	background net_sandbox --name "$ID" --allow-host other.test "${PEER[@]}" hold later,site.test
	wait_until test -e "$WS/open"
	call update "$ID" --allow-host site.test:7000
	touch "$WS/go"
	wait "$BACKGROUND_PID"
	assert_equal "$(<"$WS/later")" echoed

	rm "$WS"/{open,go}
	background net_sandbox --name "$ID" "${PEER[@]}" hold
	wait_until test -e "$WS/open"
	assert_refused 'start it with --detach' --allow-host site.test:7000
	touch "$WS/go"
	wait "$BACKGROUND_PID"
}

# reaches NAME: from the engine's container ID.
reaches() {
	[[ $(runa exec "$ID" sh -c "echo reached | nc $1 7000" 2>&1) == reached ]]
}

@test "an engine's container stays within the profile that it was created with" {
	cd "$BUNDLE"
	set_script 'sleep 1000'
	capture runa --policy "$NET/policy.json" --profile engine create "$ID" </dev/null
	assert_success
	assert_refused 'start it first' --deny-host site.test
	runa start "$ID"
	reaches site.test

	local config
	config=$(stat -c %i "$STATE_ROOT/$ID/config.json")
	runa update "$ID" --deny-host '*' --deny-host b.wild.test
	run ! reaches site.test
	assert_equal "$(stat -c %i "$STATE_ROOT/$ID/config.json")" "$config" # a change of limits replaces it
	runa update "$ID" --allow-host '*'
	reaches site.test
	reaches a.wild.test
	run ! reaches other.test
	for host in other.test:7000 site.test:7001 b.wild.test{,:7000} '*'; do
		assert_refused "profile engine did not allow $host when" --allow-host "$host"
	done
	run ! reaches b.wild.test
}

taken_ports() {
	local audit
	for audit in --audit=false --audit; do
		run net_sandbox "$audit" --allow-host site.test:8080 --allow-host '*.wild.test:8081' --host-port 7000 \
			"${PEER[@]}" bind,0.0.0.0,{8080,8083} bind,127.0.0.1,{8080,8081,7000} bind,0.0.0.0,8080,udp ask,localhost
		assert_equal "$(cut -d= -f2 <<<"$output" | xargs)" 'EADDRINUSE bound bound EADDRINUSE EADDRINUSE bound echoed'
		assert_json '[.denials[] | select(.layer == "network") | [.count, .hint]] == [
			[1, "the relay listens on port 8080 for an allowed host: if the bind failed, use 127.0.0.1 or another port"],
			[1, "the relay listens on port 8081 for a wildcard host: if the bind failed, use another port"],
			[1, "the relay listens on port 7000 for --host-port: if the bind failed, use another port"]]' "$(<"$REPORT")"
	done
	detach --allow-host site.test:8080
	assert_peer 'bind,0.0.0.0,8080 = EADDRINUSE'
	assert_report '"what":"bind to port 8080"'
	call delete --force "$ID"
}

@test "a server that wants one of the proxy's ports gets a hint, with and without the audit" {
	as_each_caller taken_ports
}

# assert_bind_is_unwatched PORT: one that the relay holds in ID.
assert_bind_is_unwatched() {
	run --separate-stderr call exec --report "$REPORT" "$ID" "${PEER[@]}" "bind,0.0.0.0,$1"
	assert_output --regexp ' = E(ADDRINUSE|ACCES)$'
	assert_json '.denials == []' "$(<"$REPORT")"
	call delete --force "$ID"
}

@test "bind is not watched for ports below 1024, nor in a sandbox whose start did not record that" {
	detach --allow-host site.test:22 --host-port 80
	assert_json '.demands.watchesBinds == null' "$(record)"
	assert_bind_is_unwatched 22

	detach --allow-host site.test:8080
	record | jq 'del(.demands.watchesBinds)' >older.json
	cp older.json "$STATE_ROOT/$ID/state.json"
	assert_bind_is_unwatched 8080
}

@test "an exec's report counts each of the proxy's denials once" {
	detach --allow-host site.test:7001
	assert_peer 'ask,site.test = ECONNREFUSED'
	assert_equal "$(jq -c '[.denials[] | [.what, .count]]' "$REPORT")" '[["site.test:7000",1]]'
}
