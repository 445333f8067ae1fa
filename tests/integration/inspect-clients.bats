#!/usr/bin/env bats
# Real clients at inspected hosts: what they trust, and where the value of a secret is afterwards.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/engines
load lib/inspect

UNINSPECTED=(--allow-host other.test --allow-host system.test)
PLACEHOLDER='runa-secret-[0-9a-f]{32}'
TRUST=/dev/runa
# shellcheck disable=SC2016
AUTHORIZE='curl -sS -H "Authorization: Bearer $TOKEN" https://api.test/private'

setup_file() {
	require program:{go,javac,node,npm}
	prepare_sites
	cd "$NET" || return
	javac -J-XX:TieredStopAtLevel=1 Fetch.java
	GOCACHE=$BATS_FILE_TMPDIR/go go build -ldflags '-s -w' -o fetch-go fetch.go
	configure_podman 4
	podman import --quiet --change ENV=PATH=/bin "$ENGINE_DIR/rootfs.tar" "$IMAGE"
}

setup() {
	setup_test
	export RUNA_STORE=$TEST_DIR/store
	install -d -m 1777 "$RUNA_STORE"
	be_caller root
	serve_sites
}

# with_secret variable|file COMMAND...: adds the flag for TOKEN, with that source, after the command's first word.
with_secret() {
	if [[ $1 == file ]]; then
		"$2" "${SECRET[@]}" "${@:3}"
	else
		TOKEN=$VALUE "$2" --secret name=TOKEN,host=api.test "${@:3}"
	fi
}

detached_sandbox() {
	call sandbox --detach --name "$ID" --ro "$NET:/net" "${REACH[@]}" "$@"
}

# assert_clients_served CLIENT...: the output is that of clients.sh.
assert_clients_served() {
	local client
	for client; do
		case $client in
		node | npm) assert_line "$client=authorized served" ;;
		pip)
			assert_line pip=served
			assert_logged 'api.test:443 > User-Agent: pip/'
			assert_logged 'other.test:443 GET /public/simple/page/'
			assert_logged 'system.test:443 GET /public/simple/page/'
			;;
		*) assert_line "$client=authorized served served" ;;
		esac
	done
}

# runa_processes: prints the pid of each process of this file's copy of runa, or of runa-http.
runa_processes() {
	local process
	for process in /proc/[0-9]*; do
		if [[ $process/exe -ef $RUNA || $process/exe -ef $RUNA_HTTP ]]; then echo "${process#/proc/}"; fi
	done
}

# assert_value_unseen: but for the memory of runa-http, which shows that the search works.
assert_value_unseen() {
	local pid pids root
	mapfile -t pids < <(runa_processes)
	run /usr/bin/python3 "$NET/holders.py" "$TOKEN_FILE" "${pids[@]}"
	assert_success
	assert_output 'runa-http memory'

	pid=$(call state "$ID" | jq .pid) root=/proc/$pid/root
	run grep -rlsFf "$TOKEN_FILE" -D skip "$root"/{dev,etc,home,net,run,tmp,workspace} "$TEST_DIR"
	assert_output ''
	run grep -rlE "$PLACEHOLDER" -D skip "$root/tmp" "$TEST_DIR"
	assert_line --partial /repo/.git/config
}

# clients_authenticate variable|file CLIENT...
clients_authenticate() {
	local placeholder
	: >"$LOG"
	capture with_secret "$1" detached_sandbox "${UNINSPECTED[@]}" --audit --workspace "$WS" --cow
	assert_success
	capture call exec --report "$REPORT" "$ID" sh /net/clients.sh "${@:2}"
	assert_clients_served "${@:2}"
	assert_json '[.denials[] | select(.layer == "network")] == []' "$(<"$REPORT")"

	# shellcheck disable=SC2016
	capture call exec "$ID" sh -c 'echo "$TOKEN"; cp -r /tmp/*/repo .; curl -sS -u "user:$TOKEN" -H "Key: $TOKEN" https://api.test/echo
		cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr "\0" "\n"'
	assert_line --index 0 --regexp "^$PLACEHOLDER$"
	placeholder=${lines[0]}
	assert_line "Key: $placeholder"
	assert_line "TOKEN=$placeholder"
	assert_logged "api.test:443 > (Basic) user:$VALUE"
	refute grep -E "^(other|system)\.test.*$VALUE" "$LOG"
	assert_equal "$(git -C "$SITES/site/repo.git" log -1 --format=%s "$placeholder")" "$placeholder"
	run curl -sS --cacert "$CA" -H "Authorization: Bearer $placeholder" https://api.test/private
	assert_output unauthorized

	capture call audit "$ID"
	assert_output --partial 'POST api.test/repo.git/git-receive-pack 200'
	capture call verify "$ID"
	assert_success
	assert_value_unseen
	call delete --force "$ID"
	refute grep -rlsFf "$TOKEN_FILE" -D skip "$TEST_DIR"
}

@test "every client authenticates for root, with a value from a variable that stays unseen" {
	clients_authenticate variable curl git urllib requests pip node npm go java
}

@test "every client authenticates for a user, with a value from a file that stays unseen" {
	delegate_cgroup
	be_caller user
	clients_authenticate file curl git urllib requests pip node npm go java
}

@test "so it is with a file for root, and with a variable for a user" {
	clients_authenticate file curl git
	delegate_cgroup
	be_caller user
	clients_authenticate variable curl git
}

in_foreground() {
	local pids
	capture with_secret variable net_sandbox sh -c "$AUTHORIZE; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\0' '\n'"
	assert_line authorized
	assert_line --regexp "^TOKEN=$PLACEHOLDER$"
	refute grep -rlsFf "$TOKEN_FILE" -D skip "$TEST_DIR"
	assert_no_sandbox_left

	# The first process is a fork of the caller, whose environment has the value.
	background with_secret variable net_sandbox sleep "$MARK"
	wait_until marked_processes
	read -ra pids < <(marked_processes)
	run /usr/bin/python3 "$NET/holders.py" "$TOKEN_FILE" "${pids[0]}" $(($(ps -o ppid= -p "${pids[0]}")))
	assert_success
	assert_output ''
	kill "${pids[0]}"
	wait "$BACKGROUND_PID" || :
}

@test "no process inside a foreground sandbox has the value of the caller's variable" {
	as_each_caller in_foreground
}

@test "with --allow-url, git clones, and its push is refused with a hint" {
	# shellcheck disable=SC2016
	local script='cd /tmp && git clone -q "https://user:$TOKEN@api.test/repo.git" && cd repo && cat page &&
		git push -q origin HEAD:refs/heads/pushed'
	local fetch=(--allow-url 'GET https://api.test/repo.git/info/refs' --allow-url 'POST https://api.test/repo.git/git-upload-pack')
	local push='POST https://api.test/repo.git/git-receive-pack'

	run net_sandbox "${SECRET[@]}" "${fetch[@]}" sh -c "$script"
	assert_error 403
	assert_line served
	assert_report "--allow-url '$push'"
	refute_logged 'POST /repo.git/git-receive-pack'
	refute git -C "$SITES/site/repo.git" rev-parse -q --verify pushed

	run net_sandbox "${SECRET[@]}" "${fetch[@]}" --allow-url "$push" sh -c "$script"
	assert_success
	git -C "$SITES/site/repo.git" rev-parse -q --verify pushed
}

# save_chain NAME: NAME-ca.pem and NAME-leaf.pem, as a new sandbox sees them.
save_chain() {
	sandbox --allow-address 127.0.0.1 "${SECRET[@]}" --allow-url 'GET https://*.wild.test/*' --allow-host other.test \
		--workspace "$WS" sh -ec "cp $TRUST/ca-added.crt $1-ca.pem
		openssl s_client -connect api.test:443 </dev/null 2>/dev/null | openssl x509 >$1-leaf.pem"
}

@test "the CA is for the inspected names and for one container, and passes strict checks" {
	save_chain first
	save_chain second
	cd "$WS"
	run openssl verify -x509_strict -purpose sslserver -verify_hostname api.test -CAfile first-ca.pem first-leaf.pem
	assert_success
	refute openssl verify -CAfile second-ca.pem first-leaf.pem
	refute grep -q PRIVATE first-ca.pem
	run openssl x509 -noout -ext nameConstraints,basicConstraints -in first-ca.pem
	assert_line --partial 'Name Constraints: critical'
	assert_line --partial 'pathlen:0'
	assert_line --regexp '^ *DNS:api.test$'
	assert_line --regexp '^ *DNS:\.?wild.test$'
	assert_equal "$(grep -c DNS: <<<"$output")" 2
}

@test "a program that reads no variable finds the CA, in a file that nobody can change" {
	local before
	before=$(cksum /etc/ssl/certs/ca-certificates.crt)
	git init -q "$WS"
	run net_sandbox "${SECRET[@]}" "${UNINSPECTED[@]}" --project "$WS" sh -c "
		env -i curl -sS https://api.test/page https://other.test/page https://system.test/page | paste -sd ' '
		touch $TRUST/new /etc/ssl/certs/ca-certificates.crt"
	assert_line 'served served served'
	assert_line --partial "$TRUST/new': Read-only file system"
	assert_line --partial "ca-certificates.crt': Read-only file system"
	assert_equal "$(cksum /etc/ssl/certs/ca-certificates.crt)" "$before"
}

@test "--upstream-ca alone is trusted inside, and without it no variable is set" {
	run net_sandbox --allow-host other.test curl -sS https://other.test/page
	assert_output served
	run sandbox --allow-address 127.0.0.1 --allow-host other.test sh -c "env; ls $TRUST; curl -sS https://other.test/page"
	assert_failure 60
	refute_line --partial SSL_CERT_FILE
	assert_line --partial "$TRUST': No such file"
}

@test "a bundle that a variable names keeps its roots and gains the CA, but for one that an exec chooses" {
	cat "$SITES"/bad.test.{key,pem} >"$WS/own.pem"
	capture detached_sandbox "${SECRET[@]}" --allow-host bad.test --allow-host system.test --workspace "$WS" --env SSL_CERT_FILE=own.pem
	assert_success
	run call exec "$ID" sh -c "$AUTHORIZE; curl -sS https://bad.test/page; grep -c PRIVATE \$SSL_CERT_FILE own.pem"
	assert_line authorized
	assert_line served
	assert_line "$TRUST/SSL_CERT_FILE.crt:0"
	assert_line own.pem:2
	run call exec --env CURL_CA_BUNDLE=own.pem "$ID" sh -c "curl -sS https://bad.test/page; $AUTHORIZE"
	assert_failure 60
	assert_line served
}

@test "a bundle that cannot be copied is an error, and a Java store that cannot is a warning" {
	install -m 600 "$CA" "$WS/private.pem"
	run net_sandbox "${SECRET[@]}" --workspace "$WS" --env PIP_CERT=private.pem true
	assert_error 'PIP_CERT names /workspace/private.pem, which in the container is not a PEM file that everyone may read'
	run net_sandbox "${SECRET[@]}" --env GIT_SSL_CAINFO=/missing.pem true
	assert_error 'GIT_SSL_CAINFO names /missing.pem'
	assert_no_sandbox_left

	cd "$BUNDLE"
	edit_config '.process.env += ["JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=/own"]'
	RUNA_FLAGS+=(--policy "$POLICY")
	run_sh 'echo $JAVA_TOOL_OPTIONS'
	assert_line -Djavax.net.ssl.trustStore=/own
	assert_line --partial 'warning: JAVA_TOOL_OPTIONS names a trust store'
}

# The layouts of Fedora and SUSE, and an Alpine whose two bundles differ.
add_bundles() {
	local pem=etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
	mkdir -p "$ROOTFS"/{"${pem%/*}",etc/pki/tls/certs,etc/ssl/certs,var/lib/ca-certificates}
	cp "$SITES/bad.test.pem" "$ROOTFS/$pem"
	ln -s "/$pem" "$ROOTFS/etc/pki/tls/certs/ca-bundle.crt"
	ln -s "../../../$pem" "$ROOTFS/etc/pki/tls/cert.pem"
	cp "$SITES/server.pem" "$ROOTFS/var/lib/ca-certificates/ca-bundle.pem"
	ln -s /var/lib/ca-certificates/ca-bundle.pem "$ROOTFS/etc/ssl/ca-bundle.pem"
	printf %s "$(<"$SITES/system.test.pem")" >"$ROOTFS/etc/ssl/cert.pem"
	ln -s /missing "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
}

bundles_of_rootfs() {
	local row
	run sandbox --rootfs "$ROOTFS" "${SECRET[@]}" --workspace "$WS" sh -ec "
		cp $TRUST/ca-added.crt added; cp \$SSL_CERT_FILE variable; cp /etc/pki/tls/cert.pem fedora
		cp /etc/ssl/ca-bundle.pem suse; cp /etc/ssl/cert.pem alpine; grep -c -e bundle.pem -e cert.pem /proc/mounts"
	assert_output 3
	for row in variable:bad.test fedora:bad.test suse:server alpine:system.test; do
		cat "$SITES/${row#*:}.pem" "$WS/added" | cmp - "$WS/${row%:*}"
	done
	cmp "$SITES/server.pem" "$ROOTFS/var/lib/ca-certificates/ca-bundle.pem"
}

@test "each bundle of an image is covered once, wherever its symlinks lead" {
	add_bundles
	as_each_caller bundles_of_rootfs
}

# engine_run OPTION...: with the host's programs, and none of its /etc.
engine_run() {
	local dir binds=(-v "$NET:/net:ro")
	for dir in /usr /lib /lib64; do
		if [[ -e $dir ]]; then binds+=(-v "$(realpath "$dir"):$dir:ro"); fi
	done
	podman --runtime-flag "policy=$POLICY" run --cgroup-parent "$CGROUP" --network host "${binds[@]}" "$@"
}

@test "Podman's container, whose image has no bundle, gets the placeholder and the host's roots, as does its exec" {
	defer podman rm --force --time 0 "$ID"
	engine_run --detach --name "$ID" "$IMAGE" sh -c 'sh /net/clients.sh curl go; echo $TOKEN >/tmp/done; exec sleep 1000'
	wait_until podman exec "$ID" test -s /tmp/done
	run podman logs "$ID"
	assert_clients_served curl go
	# shellcheck disable=SC2016
	run podman exec "$ID" sh -c 'sh /net/clients.sh curl urllib; grep -x "$TOKEN" /tmp/done'
	assert_clients_served curl urllib
	assert_line --regexp "^$PLACEHOLDER$"
	refute grep -rlsFf "$TOKEN_FILE" -D skip /run/runa /var/lib/containers /run/containers
}

@test "an annotation picks from the profile's secrets and rules, and cannot add one" {
	local POLICY=$TEST_DIR/policy.json
	local script="$AUTHORIZE; echo second=\$SECOND; curl -sS https://other.test/page; curl -sS https://other.test/echo"
	jq '.profiles.inspected |= (.secrets += [.secrets[0] + { name: "SECOND" }] | .allowUrls = ["GET https://other.test/*"])' \
		"$SITES/policy.json" >"$POLICY"

	run engine_run --rm -e PATH=/usr/bin:/bin "$IMAGE" sh -c "$script"
	assert_line --regexp "^second=$PLACEHOLDER$"
	assert_line 'Host: other.test'
	run engine_run --rm -e PATH=/usr/bin:/bin --annotation io.runa.secrets=TOKEN \
		--annotation 'io.runa.allow-urls=GET https://other.test/page' "$IMAGE" sh -c "$script"
	assert_line authorized
	assert_line second=
	assert_line served
	assert_line --regexp '^runa: .*other.test/echo'
	run engine_run --rm --annotation io.runa.secrets=THIRD "$IMAGE" true
	assert_error io.runa.secrets
}

@test "a bundle's container keeps its image's roots and variables, also in exec --process" {
	# shellcheck disable=SC2016
	local script='/net/fetch-go https://api.test/private https://other.test/page; /net/fetch-go https://system.test/page
		cat $PIP_CERT; echo $JAVA_TOOL_OPTIONS; echo finished' result
	install -D -m 644 "$SITES/bad.test.pem" "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
	install -m 644 "$SITES/server.pem" "$ROOTFS/own.pem"
	cd "$BUNDLE"
	# shellcheck disable=SC2016
	edit_config --arg net "$NET" --arg dirs "$(ls -d /usr /lib*)" '.process.env += ["PIP_CERT=/own.pem", "JAVA_TOOL_OPTIONS=-Xmx1g"]
		| .linux.namespaces |= map(select(.type != "network"))
		| .mounts += [{ destination: "/net", source: $net, options: ["bind", "ro"] }]
		| .mounts += [$dirs | split("\n")[] | { destination: ., source: ., options: ["bind", "ro"] }]'
	RUNA_FLAGS+=(--policy "$POLICY")
	start_sh "$script; exec sleep 1000"
	wait_for_output finished
	# shellcheck disable=SC2016
	jq --arg script "$script" '.process | .args = ["sh", "-c", $script]' config.json >process.json
	for result in "$(<"$CONTAINER_OUTPUT")" "$(runa exec --process process.json "$ID" 2>&1)"; do
		run echo "$result"
		assert_line authorized
		assert_line served
		assert_line --regexp 'system.test.*unknown authority'
		assert_output --partial "$(<"$SITES/server.pem")"
		assert_output --partial "$(<"$CA")"
		assert_line "-Xmx1g -Djavax.net.ssl.trustStore=$TRUST/cacerts"
	done
	cmp "$SITES/bad.test.pem" "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
}

@test "the hosts file loses denied names, and under \"*\" those that lead outside" {
	cd "$BUNDLE"
	printf '%s\n' '127.0.0.1 localhost local.test api.test denied.test' '::1 localhost' '192.0.2.1 far.test' \
		'192.0.2.2 box alias' >"$ROOTFS/etc/hosts"
	jq '.profiles.inspected += { allowHosts: ["*"], denyHosts: ["denied.test"] } | del(.profiles.inspected.allowAddresses)' \
		"$POLICY" >"$TEST_DIR/policy.json"
	edit_config '.hostname = "box"'
	RUNA_FLAGS+=(--policy "$TEST_DIR/policy.json")
	run_sh 'cat /etc/hosts'
	assert_output $'127.0.0.1 localhost local.test\n::1 localhost\n192.0.2.2 box alias'
}
