# shellcheck shell=bash
# For the tests of what passes through runa-http, byte by byte. Loaded after lib/helpers, lib/sandbox and lib/inspect,
# whose names and certificates it uses. The cases of inspect/wire are both the client and the server.

# start_inspected OPTION...: a detached sandbox, ID. Sets INSPECTOR_PID.
start_inspected() {
	WIRE_SHARE=$TEST_DIR/share
	mkdir -p "$WIRE_SHARE"
	capture runa sandbox --detach --name "$ID" --ro "$WIRE_SHARE:/wire" "${REACH[@]}" "$@"
	assert_success || return
	INSPECTOR_PID=$(inspectors)
}

# inspectors: prints the pids of this file's runa-http.
inspectors() {
	local process
	for process in /proc/[0-9]*; do
		if [[ $process/exe -ef $RUNA_HTTP ]]; then echo "${process#/proc/}"; fi
	done
}

no_inspector() {
	[[ -z $(inspectors) ]]
}

# assert_cases MODULE FUNCTION...: they pass, and runa-http has survived them.
assert_cases() {
	run env SITES="$SITES" STATE_ROOT="$STATE_ROOT" ID="$ID" WIRE_SHARE="$WIRE_SHARE" INSPECTOR_PID="$INSPECTOR_PID" \
		/usr/bin/python3 -B "$NET/wire/$1.py" "${@:2}"
	assert_success && refute process_is_gone "$INSPECTOR_PID"
}

# end_and_audit: deletes the sandbox, which completes its log. The output is that log, as one JSON array.
end_and_audit() {
	runa delete --force "$ID" || return
	output=$(runa audit --format json "$ID" | jq -cs .)
}

# assert_denied TEXT...: after end_and_audit. For each there is a network denial whose subject or hint has it.
assert_denied() {
	local text
	for text; do
		# shellcheck disable=SC2016
		assert_json 'any(.layer == "network" and (.what + " " + .hint | contains($text)))' "$output" --arg text "$text" || return
	done
}
