#!/usr/bin/env bats
# Allowed hosts. Every server is started here, in a network namespace with no way out, and every name comes
# from this file's own /etc/hosts or resolver. The rules for addresses are in tests/unit/test_egress.c.
# bats file_tags=host-tools

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/engines

NET=/run/net
CLIENT=(/usr/bin/python3 /net/client.py)
LOOPBACK=(--allow-address 127.0.0.1)
# An address for documentation, which setup_file gives to this namespace's lo, where the servers listen.
BARE=192.0.2.1
TOOLS=(curl git)

make_certificates() {
	local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
	"${new[@]}" -subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
	"${new[@]}" -subj /CN=site.test -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
		-addext subjectAltName=DNS:site.test -addext basicConstraints=CA:FALSE
}

make_site() {
	mkdir -p site/simple/page repo wheel/page-1.dist-info
	echo served | tee site/page >repo/page
	git -C repo init -q
	git -C repo add page
	git -C repo -c user.name=test -c user.email=test@site.test commit -qm page
	git clone -q --bare repo site/repo.git
	git -C site/repo.git update-server-info
	cd wheel || return
	echo 'print("served")' >page.py
	printf 'Metadata-Version: 2.1\nName: page\nVersion: 1\n' >page-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >page-1.dist-info/WHEEL
	: >page-1.dist-info/RECORD
	/usr/bin/python3 -m zipfile -c ../site/simple/page/page-1-py3-none-any.whl ./*
}

setup_file() {
	require program:{curl,git,node,javac,openssl}
	cp -r "$BATS_TEST_DIRNAME/egress" "$NET"
	cd "$NET" || return
	echo '127.0.0.1 localhost site.test other.test' >hosts
	printf 'nameserver 127.0.0.1\nsearch search.test\noptions ndots:5\n' >resolv.conf
	mount --bind hosts /etc/hosts
	mount --bind resolv.conf /etc/resolv.conf
	ip address add "$BARE/32" dev lo
	make_certificates 2>/dev/null
	(make_site)
	spares_heavy || javac Fetch.java
	cat >policy.json <<-JSON
		{ "version": 1, "default": "net", "profiles": { "net": { "extends": "agent",
		  "allowHosts": ["site.test", "site.test:7000", "*.pod.test:7000"], "allowAddresses": ["127.0.0.1"] } } }
	JSON
	chmod -R a+rX .
	configure_podman 4
	podman import --quiet --change ENV=PATH=/bin "$ENGINE_DIR/rootfs.tar" "$IMAGE"
}

setup() {
	setup_test
	be_caller root
	: >"$NET/queries"
	serve host
}

# serve NAME [WRAPPER...]: starts the servers, which answer with that name.
serve() {
	rm -f "$NET/$1.ready"
	background "${@:2}" /usr/bin/python3 "$NET/servers.py" "$NET" "$1"
	wait_until test -e "$NET/$1.ready"
}

# serve_in_pod: the same in a new network namespace, POD.
serve_in_pod() {
	serve pod unshare --net sh -c 'ip link set lo up && exec "$@"' -
	POD=/proc/$BACKGROUND_PID/ns/net
}

net_sandbox() {
	sandbox --ro "$NET:/net" "$@"
}

net_podman() {
	local dir binds=(-v "$NET:/net:ro")
	for dir in /usr /lib /lib64 /etc/alternatives /etc/java-*; do
		if [[ -e $dir ]]; then binds+=(-v "$(realpath "$dir"):$dir:ro"); fi
	done
	podman --runtime-flag "policy=$NET/policy.json" run --rm --cgroup-parent "$CGROUP" --dns 127.0.0.1 \
		"${binds[@]}" "$@"
}

assert_tools_served() {
	local tool
	for tool in "${TOOLS[@]}"; do assert_line "$tool=served" || return; done
}

# relay_pid [ID]
relay_pid() {
	local root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	jq .relay.pid "$root/${1:-$ID}/state.json"
}

have_ended() {
	local pid
	for pid; do [[ ! -e /proc/$pid/fd/0 && ! -L /proc/$pid/fd/0 ]] || return; done
}

tools_in_sandbox() {
	run net_sandbox --allow-host site.test "${LOOPBACK[@]}" sh /net/tools.sh "${TOOLS[@]}"
	assert_tools_served
	assert_json '[.denials[] | select(.layer == "network")] == []' "$(<"$REPORT")"
	assert_no_sandbox_left
}

# bats test_tags=host-only
@test "curl and git reach an allowed host from a sandbox" {
	as_each_caller tools_in_sandbox
}

# bats test_tags=host-only
@test "pip, Node and Java reach an allowed host from a sandbox" {
	heavy
	TOOLS=(pip node java)
	as_each_caller tools_in_sandbox
}

# bats test_tags=host-only
@test "they reach it from Podman, whose refusals are in the audit log" {
	spares_heavy || TOOLS+=(pip node java)
	run net_podman --network host --cidfile id --annotation io.runa.audit=true "$IMAGE" sh -c "sh /net/tools.sh ${TOOLS[*]}
		${CLIENT[*]} digest,other.test digest,site.test,7001 tls,site.test,other.test digest,$BARE
		echo nameserver 127.0.0.1 >/etc/resolv.conf; report"
	assert_tools_served
	assert_confined
	assert_line --partial "/etc/resolv.conf: Read-only file system"
	assert_line 'digest,other.test = failed' # Podman copied it from /etc/hosts
	assert_line 'digest,site.test,7001 = failed'
	assert_line 'tls,site.test,other.test = failed'
	assert_line "digest,$BARE = failed"
	run "$RUNA" audit "$(<id)"
	assert_output --partial "add site.test:7001 to the profile's allowHosts"
	assert_output --partial 'site.test:443 with the TLS name other.test'
	assert_output --partial "$BARE:7000"
	has_no_state /run/runa
}

refusals() {
	run net_sandbox --audit --allow-host site.test --allow-host SITE.test.:7000 --allow-host '*.wild.test:7000' \
		"${LOOPBACK[@]}" "${CLIENT[@]}" digest,{site,other,known,wild,known.wild,gone.wild}.test "digest,$BARE" \
		digest,site.test,7001 tls,{site.test,known.wild.test},site.test tls,site.test,{other.test,} plain,site.test
	assert_line 'digest,site.test = host'
	assert_line 'digest,known.wild.test = host'
	assert_line 'tls,site.test,site.test = 22'
	assert_equal "$(grep -c ' = unknown$' <<<"$output") $(grep -c ' = failed$' <<<"$output")" '3 7'
	assert_report 'pass --allow-host '{other.test,known.test,wild.test,site.test:7001,known.wild.test:443}'"' \
		'site.test:443 with '{'the TLS name other.test','no TLS name','no TLS hello'} "$BARE:7000" \
		'gone.wild.test:7000 is unreachable'
	assert_equal "$(sort -u "$NET/queries" | xargs)" 'gone.wild.test known.wild.test'

	run net_sandbox --allow-host site.test:7000 "${CLIENT[@]}" digest,site.test digest,site.test,7001
	assert_line 'digest,site.test = failed'
	assert_report '"what":"site.test at 127.0.0.1","count":1' 'a loopback address: pass --allow-address 127.0.0.1' \
		'"what":"site.test:7001","count":1'
}

# bats test_tags=host-only
@test "another name, another port, a bare address and a wrong TLS name fail and are reported" {
	run /usr/bin/python3 "$NET/client.py" digest,{other,known}.test digest,site.test,7001 "digest,$BARE" \
		tls,site.test,other.test
	assert_success
	refute_output --regexp 'unknown|failed'
	: >"$NET/queries"
	as_each_caller refusals
}

# bats test_tags=host-only
@test "no search domain is appended, also when a lookup process serves its second name" {
	local names=(known{01..12}.wild.test)
	run net_sandbox --allow-host '*.wild.test:7000' "${LOOPBACK[@]}" "${CLIENT[@]}" "${names[@]/#/digest,}"
	assert_success
	assert_equal "$(sort -u "$NET/queries" | xargs)" "${names[*]}"
}

# bats test_tags=host-only
@test "200 connections at once, a long stream, DNS over TCP and a server of its own all work" {
	run net_sandbox --allow-host site.test:7000 "${LOOPBACK[@]}" -c "RES_OPTIONS=use-vc ${CLIENT[*]} \
		crowd,site.test,200 digest,site.test,7000,50000000 serve,7000 crowd,site.test,600 digest,localhost"
	assert_line 'crowd,site.test,200 = 200'
	assert_line 'digest,site.test,7000,50000000 = host'
	assert_line 'serve,7000 = 127.0.0.1'
	assert_line --regexp '^crowd,site.test,600 = (failed|unknown)$'
	assert_line 'digest,localhost = failed'
	assert_report 'too many connections at once'
}

lasting_relay() {
	local relay starter pid pids
	capture call sandbox --detach --name "$ID" --ro "$NET:/net" --allow-host site.test:7000 "${LOOPBACK[@]}"
	assert_success
	relay=$(relay_pid)
	run call verify "$ID"
	assert_success

	run call exec --report "$REPORT" "$ID" "${CLIENT[@]}" digest,{site,first}.test
	assert_line 'digest,site.test = host'
	run call exec --report "$REPORT" "$ID" "${CLIENT[@]}" digest,second.test
	assert_json '[.denials[].what] == ["second.test"]' "$(<"$REPORT")"
	run call exec --new-net "$ID" true
	assert_failure
	assert_output --partial 'hosts and ports'

	read -r starter <"/proc/$relay/task/$relay/children" || :
	read -ra pids <<<"$relay $starter $(<"/proc/$starter/task/$starter/children")"
	assert_equal "${#pids[@]}" 6
	for pid in "${pids[@]}"; do
		run grep -cP '^(Uid:\t[1-9].*|CapPrm:\t0+|NoNewPrivs:\t1|Seccomp:\t2)$' "/proc/$pid/status"
		assert_output 4
	done
	kill -KILL "$relay"
	wait_until have_ended "${pids[@]}"
	run call exec --report "$REPORT" "$ID" "${CLIENT[@]}" digest,{site.test,127.88.1.1}
	assert_line 'digest,site.test = unknown'
	assert_line 'digest,127.88.1.1 = failed'
	assert_report 'the relay has ended'
	call delete --force "$ID"
	run call audit "$ID"
	assert_output --partial first.test
	assert_no_sandbox_left
}

@test "the relay is confined, serves each exec, and takes the network along when it dies" {
	as_each_caller lasting_relay
}

# bats test_tags=host-only
@test "the relay connects from the namespace that the engine named, with the engine's names" {
	serve_in_pod
	run net_podman --network "ns:$POD" --add-host added.pod.test:127.0.0.1 "$IMAGE" \
		"${CLIENT[@]}" digest,{added,known}.pod.test
	assert_output $'digest,added.pod.test = pod\ndigest,known.pod.test = pod'

	RUNA_FLAGS+=(--policy "$NET/policy.json")
	new_bundle pause
	edit_config "(.linux.namespaces[] | select(.type == \"network\")).path = \"$POD\""
	start_sh 'exec sleep 600'
	local pause=$ID relay
	relay=$(relay_pid)
	new_bundle member
	edit_config "(.linux.namespaces[] | select(.type == \"network\")).path = \"/proc/$PID/ns/net\""
	run_sh 'nc site.test 7000 </dev/null'
	assert_line pod
	runa kill "$pause" KILL
	wait_until have_ended "$relay"
}

@test "so it does under rootless Podman" {
	local user_podman=(as_user "$PODMAN" --storage-driver vfs) dir=$TEST_DIR/user
	make_cgroup "$CGROUP"
	make_cgroup "$CGROUP/shell"
	USER_CGROUP=$CGROUP
	"${user_podman[@]}" import --quiet "$ENGINE_DIR/rootfs.tar" "$IMAGE"
	as_user cp "$NET"/{server.*,policy.json} "$dir"
	background "${user_podman[@]}" unshare unshare --net sh -c "ip link set lo up && echo \$\$ >$dir/pid &&
		exec /usr/bin/python3 $NET/servers.py $dir rootless"
	wait_until test -e "$dir/rootless.ready"
	run "${user_podman[@]}" --runtime-flag waive=limits --runtime-flag "policy=$dir/policy.json" run --rm \
		--network "ns:/proc/$(<"$dir/pid")/ns/net" --dns 127.0.0.1 --add-host added.pod.test:127.0.0.1 "$IMAGE" \
		nc added.pod.test 7000 </dev/null
	assert_line rootless
}

foreign_root() {
	run sandbox --rootfs "$ROOTFS" --allow-host site.test:7000 "${LOOPBACK[@]}" nc site.test 7000 </dev/null
	assert_line host
	[[ ! -e $ROOTFS/etc/resolv.conf ]]
}

# bats test_tags=host-only
@test "a root with no resolv.conf gets one, and stays unchanged" {
	as_each_caller foreign_root
}

# bats test_tags=host-only
@test "it connects from a namespace that the engine fills before start, and else from runa's" {
	RUNA_FLAGS+=(--policy "$NET/policy.json")
	run_sh 'nc site.test 7000 </dev/null'
	assert_line host

	create_container
	nsenter --net --target "$PID" sh -ec 'ip link set lo up; ip link add type veth
		ip address add 192.0.2.2/24 dev veth0; ip link set veth0 up'
	serve decoy nsenter --net --target "$PID"
	runa start "$ID"
	wait_for_output decoy
}

# bats test_tags=host-only
@test "an annotation narrows the hosts, and contradictions are refused" {
	local flags
	for flags in '--profile strict' '--waive network' '--allow-host 127.0.0.1' '--allow-address mirror.test'; do
		# shellcheck disable=SC2086
		run call sandbox --allow-host site.test $flags true
		assert_failure 125
		assert_output --partial --allow-
	done
	run call sandbox "${LOOPBACK[@]}" true
	assert_output --partial 'add --allow-host'

	RUNA_FLAGS+=(--policy "$NET/policy.json")
	edit_config '.annotations["io.runa.allow-hosts"] = "known.pod.test:7000"'
	run_sh 'nc known.pod.test 7000 </dev/null; nc site.test 7000 </dev/null'
	assert_line host
	assert_line --partial "bad address 'site.test'"
	run runa --waive network run --bundle "$BUNDLE" "$ID"
	assert_failure
	assert_output --partial 'would restrict nothing'
	assert_nothing_left
}
