#!/usr/bin/env bats
# bats file_tags=host-only
# The gateway of runa mcp --listen. The cases are in gateway/cases.py. Each server is on the loopback of this
# file's own network namespace.

load lib/helpers
load lib/sandbox
load lib/workspace

HELPER_ID=2147483645
export MARK URL CA

setup_file() {
	require program:{curl,openssl}
}

# prepare [root|user]: the caller, with the file TOKENS.
prepare() {
	be_caller "${1-root}"
	ANN=ann-token-$SRANDOM$SRANDOM BOB=bob-token-$SRANDOM$SRANDOM TOKENS=$MINE/tokens
	printf '%s\r\n' '# tenants' "ann:$ANN" '' "bob: \"$BOB\"" "ann:$ANN-next" >"$TOKENS"
	chmod 600 "$TOKENS"
	own_files
}

# certify NAME: makes NAME.pem and NAME.key, and sets TLS to the flags for them.
certify() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mcp.test \
		-addext subjectAltName=DNS:mcp.test,IP:127.0.0.1 -keyout "$1.key" -out "$1.pem" 2>/dev/null
	CA=$MINE/$1.pem TLS=(--tls-cert "$1.pem" --tls-key "$1.key")
	own_files
}

# listen OPTION...: starts a server on ADDRESS, and sets URL, LOG, SERVER and GATEWAY.
listen() {
	LOG=$TEST_DIR/log.$((++_SERVERS))
	background call mcp --listen "${ADDRESS-127.0.0.1:0}" --token-file "$TOKENS" "$@" >"$LOG" 2>&1
	wait_until file_contains "$LOG" $'/mcp\n' || fail "$(<"$LOG")"
	URL=$(sed -n 's/^runa: listening on //p' "$LOG")
	GATEWAY=$(pgrep -nf "/runa-http gateway " --ns $$ --nslist net)
	SERVER=$(($(ps -o ppid= -p "$GATEWAY")))
}

stop() {
	kill "$SERVER"
	wait "$BACKGROUND_PID" || fail "the server ended with $?:" "$(<"$LOG")"
	wait_until process_is_gone "$GATEWAY"
}

# The tokens are not exported, or the server would have them.
assert_cases() {
	run env ANN="$ANN" BOB="$BOB" /usr/bin/python3 -B "$BATS_TEST_DIRNAME/gateway/cases.py" "$@"
	assert_success
	refute process_is_gone "$GATEWAY"
}

# refused TEXT OPTION...: the server does not start, and quotes no token. One that does start is stopped.
refused() {
	capture timeout 20 "$RUNA" --root "$STATE_ROOT" mcp "${@:2}" </dev/null
	assert_error "$1" && refute_output --partial "$ANN" && refute_output --partial 'listening on'
}

refused_to_listen() {
	refused "$1" --listen 127.0.0.1:0 --token-file "$TOKENS" "${@:2}"
}

runa_processes() {
	local process
	for process in /proc/[0-9]*; do
		if [[ $process/exe -ef $RUNA || $process/exe -ef $RUNA_HTTP ]]; then echo "${process#/proc/}"; fi
	done
}

@test "only /health is open, and a request is judged by its head" {
	prepare
	listen
	run curl -sS --noproxy '*' -H 'Host: probe.test' "${URL%mcp}health"
	assert_output ok
	assert_cases tokens shared_connection accepted_heads refused_heads
	ANN=$ANN-next assert_cases accepted_heads
}

@test "a message, a tenant's requests and connections, and strangers each have a limit" {
	prepare
	listen
	assert_cases sizes open_requests idle_connections strangers
	stop
	ulimit -n 962 # the least for two tenants
	listen
	assert_cases strangers all_at_their_limits
	ulimit -n 961
	refused_to_listen 'open files is 961, and the tenants of the token file need 962'
}

@test "a stalled tool server and a client that does not read hold up nobody else" {
	prepare
	listen
	assert_cases accepted_heads
	STALLED=$(pgrep -o -x -P "$SERVER" runa-tools) assert_cases stalled_tool_server slow_reader
}

@test "a client that disconnects cancels its call, and one that waits gets comments while a stranger runs out of time" {
	prepare
	listen
	assert_cases disconnect
	spares_rounds || assert_cases quiet_call # it waits for 15 seconds
}

@test "all of it holds under TLS, where the certificate's names are the server's" {
	prepare
	certify server
	listen "${TLS[@]}"
	assert_equal "$URL" --regexp '^https://127.0.0.1:[0-9]+/mcp$'
	run curl -sS --noproxy '*' --cacert "$CA" --tls-max 1.2 "${URL%mcp}health"
	assert_output ok
	run curl -sS --noproxy '*' "http${URL#https}"
	assert_failure
	assert_cases tokens names_of_the_certificate key_update sizes strangers disconnect
}

@test "it listens on localhost, IPv6 and every address, and can have its port again at once" {
	prepare
	ADDRESS=localhost:8080 listen
	assert_equal "$URL" http://127.0.0.1:8080/mcp
	assert_cases tokens
	refused 'open port 8080 on 127.0.0.1: address already in use' --listen 127.0.0.1:8080 --token-file "$TOKENS"
	stop
	ADDRESS='[::1]:8080' listen
	assert_equal "$URL" 'http://[::1]:8080/mcp'
	assert_cases tokens
	stop
	certify server
	ADDRESS='[::]:8080' listen "${TLS[@]}"
	URL=https://127.0.0.1:8080/mcp assert_cases tokens
}

confined() {
	local field uid=$HELPER_ID
	prepare "$CALLER"
	listen
	if [[ $CALLER == user ]]; then uid=$TEST_UID; fi
	for field in "Uid:	$uid	$uid	$uid	$uid" $'CapPrm:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'; do
		file_contains "/proc/$GATEWAY/status" "$field" || fail "it lacks $field" "$(<"/proc/$GATEWAY/status")"
	done
	run readlink "/proc/$GATEWAY"/fd/*
	assert_equal "$(grep -vE '^(/dev/null|socket:.*|anon_inode:.eventpoll.)$' <<<"$output")" ''
	assert_cases leave_sandboxes

	kill -KILL "$SERVER"
	wait_until process_is_gone "$GATEWAY"
}

@test "the gateway has no privilege and no file, and ends when the server is killed" {
	as_each_caller confined
}

# assert_server_fails TEXT
assert_server_fails() {
	wait_until process_is_gone "$SERVER"
	refute wait "$BACKGROUND_PID"
	assert_equal "$(<"$LOG")" --partial "the gateway, runa-http, has ended with $1"
}

@test "the server ends with the gateway, and gives its status and its cause" {
	prepare
	listen
	kill -KILL "$GATEWAY"
	assert_server_fails 'status 137'

	# poll fails if it is given more descriptors than the limit.
	listen
	setpriv --reuid "$HELPER_ID" --regid "$HELPER_ID" --clear-groups prlimit --pid "$GATEWAY" --nofile=1
	run curl -sS --noproxy '*' "${URL%mcp}health"
	assert_server_fails 'status 1: wait for events: invalid argument'
}

# holders TEXT: prints where the processes of runa have it.
holders() {
	local pids
	mapfile -t pids < <(runa_processes)
	/usr/bin/python3 "$BATS_TEST_DIRNAME/inspect/holders.py" <(echo "$1") "${pids[@]}"
}

@test "no token or key is in the log, or in any process but the gateway" {
	prepare
	certify server
	listen "${TLS[@]}" --workspace "$WS" --cow
	assert_cases tokens leave_sandboxes
	for token in "$ANN" "$BOB"; do
		run holders "$token"
		assert_success
		assert_equal "${output#runa-http memory}" ''
	done
	run holders "$(sed -n 3p server.key)"
	assert_output 'runa-http memory'
	run holders "$TOKENS" # the search reaches the others
	assert_line 'runa memory'
	assert_line 'runa-tools memory'
	stop
	assert_equal "$(<"$LOG")" --partial '"tenant":"bob"'
	refute grep -e "$ANN" -e "$BOB" "$LOG"
}

@test "it does not start without tokens, or beyond loopback without TLS" {
	prepare
	certify other
	certify server
	refused 'add --token-file' --listen 127.0.0.1:0
	refused 'is not ADDR:PORT' --listen 8080 --token-file "$TOKENS"
	refused 'add --tls-cert and --tls-key' --listen 0.0.0.0:0 --token-file "$TOKENS"
	refused_to_listen 'add --tls-key' --tls-cert server.pem
	refused_to_listen 'add --tls-cert' --tls-key server.key
	refused_to_listen 'is not the key of' --tls-cert server.pem --tls-key other.key
	refused_to_listen '--tls-cert has no certificate' --tls-cert "$TOKENS" --tls-key server.key
	refused_to_listen '--tls-key cannot be used' --tls-cert server.pem --tls-key "$TOKENS"
	echo "carl:$ANN" >>"$TOKENS"
	refused_to_listen 'line 6: the token is also on line 2'
	: >"$TOKENS"
	refused_to_listen 'it has no token'
	TOKENS=$WS refused_to_listen 'is not a regular file'
	TOKENS=missing refused_to_listen 'no such file'
	assert_nothing_left
}

@test "a token file or a key that another user or a sandbox could get is refused" {
	prepare
	certify server
	for file in "$TOKENS" "$MINE/server.key"; do
		for mode in 640:read 604:read 620:change; do
			chmod "${mode%:*}" "$file"
			refused_to_listen "other users can ${mode#*:} $file; run chmod 600" "${TLS[@]}"
		done
		chmod 400 "$file"
		chown "$TEST_UID" "$file"
		refused_to_listen "$file belongs to another user" "${TLS[@]}"
		chown 0 "$file"
		ln "$file" second-name
		refused_to_listen "$file has a second name" "${TLS[@]}"
		rm second-name
	done

	cp -p "$TOKENS" server.key "$WS"
	ln -s "$WS/tokens" link
	for share in "--workspace $WS --cow" "--project $WS --cow" "--ro $WS:/data" "--uploads $WS"; do
		read -ra share <<<"$share"
		TOKENS=$MINE/link refused_to_listen "could read $MINE/link, since it gets $WS" "${share[@]}"
	done
	refused_to_listen "could read $WS/server.key" --ro "$WS" --tls-cert server.pem --tls-key "$WS/server.key"
	cp -p "$TOKENS" "$ROOTFS/bin"
	TOKENS=$ROOTFS/bin/tokens refused_to_listen "could read $ROOTFS/bin/tokens" --rootfs "$ROOTFS"
	mount --bind "$WS" /usr/src
	defer umount /usr/src
	TOKENS=$WS/tokens refused_to_listen 'since it gets /usr'
	listen "${TLS[@]}" --workspace "$WS" --cow
}

@test "what tenants could both write is refused" {
	prepare
	refused_to_listen --rw --rw "$WS:/data"
	refused_to_listen --home --home "$WS"
	refused_to_listen --publish --publish 8080:80
	refused_to_listen --cow --workspace "$WS"
	refused_to_listen --cow --project "$WS"
}
