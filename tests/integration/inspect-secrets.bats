#!/usr/bin/env bats
# Where a secret's value goes, and where it does not. The cases are in inspect/wire/tokens.py.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/inspect
load lib/wire

FROM_VARIABLES=(--secret 'name=TOKEN,host=api.test' --secret 'name=SECOND,host=a.wild.test')

setup_file() {
	local leaf=(-addext basicConstraints=CA:FALSE -addext)
	prepare_sites
	certify unknown-ca '' "${leaf[@]}" subjectAltName=DNS:api.test
	certify other-name ca "${leaf[@]}" subjectAltName=DNS:other.test
	certify expired '' "${leaf[@]}" subjectAltName=DNS:api.test
	openssl x509 -in expired.pem -CA ca.pem -CAkey ca.key -days -1 -out expired.pem
}

setup() {
	setup_test
	be_caller root
	# The first has characters that JSON, URLs and the two kinds of base64 each write in their own way.
	export TOKEN='sk/9f+Qz"7\x&K3m???>>>Lr2Vt6Yb0Nc=' SECOND=Second-value-8pW4mZ
}

# start_with_volume: the value is in VOLUME, which is laid out as the kubelet does it.
start_with_volume() {
	export VOLUME=$TEST_DIR/volume
	mkdir -p "$VOLUME/..1"
	echo "$TOKEN" >"$VOLUME/..1/token"
	ln -s ..1 "$VOLUME/..data"
	ln -s ..data/token "$VOLUME/token"
	start_inspected --secret "name=TOKEN,host=api.test,file=$VOLUME/token"
}

# assert_no_start FILE TEXT [OPTION...]: the error names the secret, has TEXT, and quotes nothing of the file.
assert_no_start() {
	run sandbox --secret "name=TOKEN,host=api.test${1:+,file=$1}" "${@:3}" echo started
	assert_failure 125
	assert_output --partial TOKEN
	assert_output --regexp "$2"
	refute_output --regexp 'started|private'
	assert_no_sandbox_left
	no_inspector
}

@test "the value goes only in headers, and only to its own host and port" {
	start_inspected "${FROM_VARIABLES[@]}" --allow-host other.test --allow-host api.test:8443
	assert_cases tokens in_headers nowhere_else only_its_host mismatched_host redirect no_ranges other_ranges
}

@test "a server with a bad certificate gets no request" {
	start_inspected "${FROM_VARIABLES[@]}"
	assert_cases tokens bad_certificates
	end_and_audit
	assert_denied certificate
}

@test "an echo of the value comes back as the placeholder, or not at all" {
	start_inspected "${FROM_VARIABLES[@]}"
	assert_cases tokens echo_in_head echo_in_body odd_codings echo_in_other_forms echo_split
	end_and_audit
	refute grep -rqiF -e "$TOKEN" -e "$SECOND" "$STATE_ROOT"
}

@test "two secrets can be the user and the password of one login" {
	start_inspected --secret name=TOKEN,host=api.test --secret name=SECOND,host=api.test
	assert_cases tokens two_in_one_login
}

@test "a file is read again when it changes, and its earlier values are still replaced" {
	start_with_volume
	assert_cases tokens rotation rotation_during_a_response file_forms
}

@test "while the file is unusable its requests fail" {
	start_with_volume
	assert_cases tokens file_goes_bad
	end_and_audit
	assert_denied TOKEN
}

@test "a sandbox does not start without a usable value" {
	: >empty
	printf 'private\nprivate\n' >lines
	printf 'private%08186d' 0 >large
	mkfifo fifo
	assert_no_start "$MINE/missing" 'no such file'
	assert_no_start "$MINE/empty" empty
	assert_no_start "$MINE/lines" line
	assert_no_start "$MINE/large" 8192
	assert_no_start "$MINE/fifo" regular
	assert_no_start "$MINE" regular
	TOKEN='' assert_no_start '' 'empty|not set'
	unset TOKEN
	assert_no_start '' 'not set'
}

@test "a file that the sandbox could read is refused" {
	echo private >"$WS/token"
	ln -s "$WS/token" link
	sandbox --secret "name=TOKEN,host=api.test,file=$WS/token" true
	assert_no_start "$WS/token" "$WS" --workspace "$WS"
	assert_no_start "$MINE/link" "$WS" --workspace "$WS"
	assert_no_start "$WS/token" "$WS" --ro "$MINE:/data"
	assert_no_start "$WS/token" "$WS" --ro "$WS/token:/token"
}

@test "so is one that it could read through another mount or a hard link" {
	mkdir -p secrets "$WS/inner" "$WS/point" alias
	echo private | tee secrets/token >"$WS/inner/token"
	mount --bind "$WS/inner" alias
	assert_no_start "$MINE/alias/token" "$WS" --workspace "$WS"
	umount alias
	sandbox --secret "name=TOKEN,host=api.test,file=$MINE/secrets/token" --ro "$WS:/data" true
	mount --bind secrets "$WS/point"
	assert_no_start "$MINE/secrets/token" "$WS" --ro "$WS:/data"
	umount "$WS/point"
	ln secrets/token "$WS/copy"
	assert_no_start "$MINE/secrets/token" 'hard link' --workspace "$WS"
}

@test "a bundle that declines a secret cannot mount its file either" {
	set_value private
	new_bundle
	set_script true
	edit_config '.annotations["io.runa.secrets"] = ""'
	runa --policy "$POLICY" run "$ID"
	edit_config ".mounts += [{ destination: \"/tmp/token\", source: \"$TOKEN_FILE\", options: [\"bind\", \"ro\"] }]"
	run runa --policy "$POLICY" run "$ID"
	assert_failure
	assert_output --partial "secret TOKEN: the container could read $TOKEN_FILE"
}

@test "a runa-http that another user could have put there is not executed" {
	install -D "$RUNA" "$TEST_DIR/own/bin/runa"
	install -D "$RUNA_HTTP" "$TEST_DIR/own/libexec/runa/runa-http"
	RUNA=$TEST_DIR/own/bin/runa sandbox "${FROM_VARIABLES[@]}" true
	chown 4242 "$TEST_DIR/own/libexec"
	RUNA=$TEST_DIR/own/bin/runa run sandbox "${FROM_VARIABLES[@]}" true
	assert_failure 125
	assert_output --partial "another user can change $TEST_DIR/own/libexec,"
}

@test "an upstream CA that is no regular file is refused" {
	mkfifo fifo
	run sandbox "${FROM_VARIABLES[@]}" --upstream-ca fifo true
	assert_failure 125
	assert_output --partial 'not a regular file'
}

@test "allowed hosts alone need no runa-http, and a secret says that it is missing" {
	serve_sites
	capture runa sandbox --detach --name "$ID" --allow-host other.test
	assert_success
	no_inspector

	install -D "$RUNA" "$TEST_DIR/alone/bin/runa"
	RUNA=$TEST_DIR/alone/bin/runa run sandbox --allow-host other.test --allow-address 127.0.0.1 --ro "$CA:/ca.pem" \
		curl -sS --cacert /ca.pem https://other.test/
	assert_success
	RUNA=$TEST_DIR/alone/bin/runa run sandbox "${FROM_VARIABLES[@]}" true
	assert_failure 125
	assert_output --regexp 'runa-http.*install|install.*runa-http'
}

@test "the audit log has a request's method, host, path and status, and nothing else of it" {
	start_inspected "${FROM_VARIABLES[@]}" --allow-host api.test:8443
	assert_cases tokens logged
	end_and_audit
	assert_json 'map(select(.type == "request" and .status < 400) | [.method, .host, .path, .status, .count]) ==
		[["POST", "api.test", "/logged", 201, 2], ["GET", "api.test:8443", "/port", 200, 1]]'
	refute grep -rF -e private- -e runa-secret- -e "$TOKEN" "$STATE_ROOT"
}

@test "the log has the server's status whatever follows, and counts requests once it has no room for their paths" {
	start_inspected "${FROM_VARIABLES[@]}"
	assert_cases tokens answered_before_a_bad_chunk many_long_paths
	end_and_audit
	assert_json 'map(select(.path == "/acted") | .status) == [200]'
	assert_json 'map(select(.method == "GET")) | (map(.count) | add) == 800 and last.path == "/..."'
}
