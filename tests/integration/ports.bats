#!/usr/bin/env bats
# Inbound ports of a bundle, in a network namespace that stands for the engine's. See publish.bats for what the
# proxy carries, and ports-*.bats for real engines.
# bats file_tags=host-tools

load lib/helpers
load lib/ports

use_profile service
NETWORK=/run/netns/pod
POD4=192.0.2.7 POD6=2001:db8::7
IN=(nsenter "--net=$NETWORK")
MEMBER='"io.kubernetes.cri.sandbox-namespace": "agents", "io.kubernetes.cri.container-type": "container"'

setup_file() {
	require program:curl
	ip netns add pod
	ip -n pod -batch - <<-COMMANDS
		link set lo up
		address add $POD4/32 dev lo
		address add $POD6/128 dev lo nodad
	COMMANDS
}

# annotate PAIRS [FILTER]: the bundle gets these annotations, and the engine's network.
annotate() {
	edit_config ".annotations = { $1 } | .linux.namespaces |= map(select(.type != \"network\")) +
		[{ type: \"network\", path: \"$NETWORK\" }] | ${2:-.}"
}

is_unlistened() {
	[[ -z $("${IN[@]}" ss -Hltn "sport = $1") ]]
}

audit_has() {
	[[ $(runa audit "$ID") == *"$1"* ]]
}

@test "a declared port is served on every address, and only the outer loopback arrives as loopback" {
	annotate '"io.runa.ports": "80, 8080", "io.kubernetes.container.ports": ([{ containerPort: 9090, protocol: "TCP" },
		{ containerPort: 7070, protocol: "UDP" }] | tojson)'
	start_sh "$(serve_page low 80; serve_page ipv4 0.0.0.0:8080; serve_page ipv6 '[100:0:0:1::8]:9090'
		serve_page udp 7070; serve_page undeclared 6060) wait"
	assert_page $POD4 80 "low for $VISITOR"
	assert_page $POD6 80 "low for $VISITOR"
	assert_page 127.0.0.1 80 'low for 127.0.0.1'
	assert_page ::1 80 'low for 127.0.0.1'
	assert_page $POD6 8080 "ipv4 for $VISITOR"
	assert_page $POD4 9090 'ipv6 for 100:0:0:1::8'

	wait_until runa exec "$ID" sh -c 'nc 127.0.0.1 6060 </dev/null && nc 127.0.0.1 7070 </dev/null'
	refuses $POD4 6060
	refuses $POD4 7070
	IN=()
	refuses 127.0.0.1 80
}

# bats test_tags=host-only
@test "a probe fails while nothing listens, and a server on loopback gets only port-forward, with a hint" {
	annotate '"io.runa.ports": "8080"'
	start_container
	refuses $POD4 8080
	refuses 127.0.0.1 8080
	run runa verify "$ID"
	assert_success
	assert_output --partial 'port 8080 awaits a server'

	runa exec --detach "$ID" sh -c "$(serve_page local 127.0.0.1:8080) wait" &>/dev/null
	assert_page 127.0.0.1 8080 'local for 127.0.0.1'
	refuses $POD4 8080
	refuses $POD6 8080
	wait_until audit_has 'port 8080 is served only on loopback'

	runa exec "$ID" busybox killall httpd
	wait_until refuses 127.0.0.1 8080
	runa exec --detach "$ID" sh -c "$(serve_page all 8080) wait" &>/dev/null
	assert_page $POD4 8080 "all for $VISITOR"
	run runa verify "$ID"
	assert_success
	assert_output --partial 'port 8080 is open'

	# With no connection to tell it, the proxy still notices.
	runa exec "$ID" busybox killall httpd
	wait_until is_unlistened 8080
	refuses $POD4 8080
}

# bats test_tags=host-only
@test "a server that binds the pod's own address is reached, and not from that address" {
	echo "$POD4 pod" >hosts
	annotate '"io.runa.ports": "8080"' '.hostname = "pod" |
		.mounts += [{ destination: "/etc/hosts", source: "\(env.PWD)/hosts", type: "bind", options: ["bind"] }]'
	start_sh "$(serve_page own $POD4:8080) wait"
	assert_page $POD4 8080 "own for $VISITOR"
}

@test "a container whose IPv6 is off is still served, on both families" {
	annotate '"io.runa.ports": "8080"' '.linux.sysctl = { "net.ipv6.conf.all.disable_ipv6": "1", "net.ipv6.bindv6only": "1" }'
	start_sh "$(serve_page web 0.0.0.0:8080) wait"
	assert_page $POD4 8080 "web for $VISITOR"
	assert_page $POD6 8080 "web for $VISITOR"
}

# bats test_tags=host-only
@test "a port in use stops the start, even before its server listens, and is free again at once" {
	local first=$ID
	annotate '"io.runa.ports": "8080"'
	start_container
	new_bundle second
	annotate '"io.runa.ports": "8080"'
	run_sh 'echo ran'
	assert_error 'open port 8080 on 0.0.0.0: address already in use; containers that share a network'
	refute_line ran

	runa exec --detach "$first" sh -c "$(serve_page first 8080) wait" &>/dev/null
	assert_page $POD4 8080 "first for $VISITOR"
	run_sh 'echo ran'
	assert_error 'address already in use'

	runa delete --force "$first"
	start_sh "$(serve_page second 8080) wait"
	assert_page $POD4 8080 "second for $VISITOR"
}

@test "the workload reaches nothing in the engine's network, and holds no socket of it" {
	mkdir site
	background "${IN[@]}" "$RUNA_TEST_BUSYBOX" httpd -f -h site -p 7000
	wait_until accepts $POD4 7000
	annotate '"io.runa.ports": "7001"'
	local try="for to in $POD4 $POD6 $VISITOR 127.0.0.1; do nc \$to 7000 </dev/null && echo reached \$to; done; echo tried"
	start_sh "$(serve_page inside 7001) wait"
	assert_page $POD4 7001 "inside for $VISITOR"
	exec_sh "$try"
	assert_line tried
	refute_line --partial reached
	# The only listener is its own.
	assert_equal "$(nsenter --target "$PID" --net ss -Hltnp | grep -vc '"httpd"')" 0
	runa delete --force "$ID"

	use_profile none
	run_sh "$try"
	assert_line "reached $POD4"
}

# bats test_tags=host-only
@test "agent and strict leave a containerPort closed, whatever it says, and refuse the annotation" {
	local profile
	for profile in agent strict; do
		use_profile $profile
		annotate '"io.kubernetes.container.ports": "[{\"containerPort\":8080}]"'
		run runa explain
		assert_success
		assert_output --partial "containerPort 8080 stays closed: the profile's allowPorts does not cover it"
		start_sh 'httpd -p 8080; echo started; sleep 600'
		wait_for_output started
		refuses $POD4 8080
		assert_json 'has("relay") or has("supervisors") | not' "$(<"$STATE_ROOT/$ID/state.json")"
		runa delete --force "$ID"

		annotate '"io.kubernetes.container.ports": "[{"'
		run_sh true
		assert_success
		annotate '"io.runa.ports": "8080"'
		run_sh true
		assert_error "io.runa.ports: port 8080 is not in the profile's allowPorts"
	done
}

# bats test_tags=host-only
@test "no port is opened in the host's network" {
	local host='port 8080 cannot be opened, since the container asks for the host'
	annotate '"io.runa.ports": "8080"' 'del(.linux.namespaces[] | select(.type == "network"))'
	run_sh true
	assert_error "$host"

	NETWORK=/proc/$$/ns/net annotate '"io.runa.ports": "8080"'
	run_sh true
	assert_error "$host"
	run runa explain
	assert_error "$host"

	NETWORK='' annotate '"io.runa.ports": "8080"' 'del(.linux.namespaces[].path)'
	run_sh 'echo ran'
	assert_error 'the engine has given the container no network'
	refute_line ran
	create_container
	run runa start "$ID"
	assert_error 'the engine has given the container no network'
}

# bats test_tags=host-only
@test "a container's own key counts in a pod, where CRI-O runs no pause container" {
	annotate '"io.kubernetes.pod.namespace": "agents", "io.kubernetes.cri-o.ContainerType": "container",
		"io.kubernetes.cri-o.SandboxID": "absent", "io.kubernetes.container.name": "web",
		"io.runa.ports.web": "8080", "io.runa.ports.other": "9090"'
	start_sh "$(serve_page web 8080; serve_page other 9090) wait"
	assert_page $POD4 8080 "web for $VISITOR"
	wait_until runa exec "$ID" sh -c 'nc 127.0.0.1 9090 </dev/null'
	refuses $POD4 9090
	runa delete --force "$ID"

	annotate "$MEMBER"', "io.runa.ports": "8080"'
	run_sh true
	assert_error 'in a pod the key must name the container that serves; write io.runa.ports.CONTAINER'
}

# bats test_tags=host-only
@test "if the proxy or its socket maker dies, the port closes, the workload goes on, and verify says so" {
	local proxy victim
	annotate '"io.runa.ports": "8080"'
	for victim in proxy maker; do
		start_sh "$(serve_page web 8080) wait"
		assert_page $POD4 8080 "web for $VISITOR"
		proxy=$(jq .relay.pid "$STATE_ROOT/$ID/state.json")
		if [[ $victim == proxy ]]; then kill -KILL "$proxy"; else kill -KILL "$(pgrep -P "$proxy")"; fi
		wait_until process_is_gone "$proxy"
		refuses $POD4 8080
		assert_status running
		run runa verify "$ID"
		assert_error 'the relay has ended'
		runa delete --force "$ID"
	done
}
