#!/usr/bin/env bats
# --allow-command and --redact through runa mcp on stdio. Their rules are in tests/unit.
# shellcheck disable=SC2016
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/workspace

# Put together here, so that a secret scanner finds no token in this file.
TOKEN=ghp_$(printf 'a1B2%.0s' {1..9})

serve_on_fifos() {
	call mcp "$@" <"$TEST_DIR/requests" >"$TEST_DIR/responses"
}

# serve OPTION...: starts a server on the workspace, for `tool`.
serve() {
	rm -f "$TEST_DIR"/{requests,responses}
	mkfifo "$TEST_DIR"/{requests,responses}
	background serve_on_fifos --workspace "$WS" "$@"
	exec {REQUESTS}>"$TEST_DIR/requests" {RESPONSES}<"$TEST_DIR/responses"
	ask initialize '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}'
	echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&"$REQUESTS"
}

hang_up() {
	exec {REQUESTS}>&-
	wait "$BACKGROUND_PID"
	exec {RESPONSES}<&-
}

# ask METHOD PARAMS: the response goes to $output.
ask() {
	printf '{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}\n' $((++_ID)) "$1" "$2" >&"$REQUESTS"
	read -r -t 60 -u "$RESPONSES" output
}

tool() {
	ask tools/call "{\"name\":\"$1\",\"arguments\":$2}"
}

# shell COMMAND [background]
shell() {
	tool shell "$(jq -nc --arg command "$1" --arg mode "${2-}" '{$command, background: ($mode != "")}')"
}

assert_refused() {
	assert_output --partial '"isError":true'
	assert_output --partial "$1"
}

@test "--allow-command runs listed programs, and nothing of a script that has another" {
	be_caller root
	local script='echo >first; echo "$(touch second)"'

	serve --allow-command wc --allow-command cat
	shell "$script"
	assert_refused 'is not an allowed command; ask the user for --allow-command, or use one of: wc, cat'
	shell "$script" background
	assert_refused 'is not an allowed command'
	assert_equal "$(ls "$WS")" ''
	shell $'cat >a.c <<\'EOF\'\ntouch\n$(touch)\nEOF\nfor f in *.c; do wc -l "$f" 2>&1 | cat; done'
	assert_output --partial '"stdout":"2 a.c\n"'
	hang_up

	serve
	shell "$script"
	test -e "$WS/first"
	test -e "$WS/second"
	hang_up
}

@test "--allow-command lets no call prepare another program for the next" {
	be_caller root
	local scripts=('export PATH="$PWD:$PATH"' 'export _runa_command="touch by-variable"'
		'unset DIRSTACK; export DIRSTACK="(\$(touch by-array))"')

	printf '#!/bin/sh\n: >by-path\n' >"$WS/wc"
	chmod +x "$WS/wc"
	serve --allow-command wc
	for script in "${scripts[@]}"; do
		shell "$script"
		assert_refused 'cannot be changed'
	done
	shell 'export TEXT="a'\''; touch by-value; \$(touch by-value)"'
	shell 'echo "$TEXT" | wc -w'
	assert_output --partial '"stdout":"5\n"'
	assert_equal "$(ls "$WS")" wc
	hang_up

	serve
	shell "${scripts[0]}"
	shell wc
	test -e "$WS/by-path"
	hang_up
}

@test "--allow-command takes one program, and no builtin that runs any" {
	capture runa mcp --allow-command 'git status' </dev/null
	assert_error 'is not the name or path of one program'
	capture runa mcp --allow-command eval </dev/null
	assert_error 'can run any command'
}

# assert_secret hidden|shown
assert_secret() {
	if [[ $1 == shown ]]; then
		assert_output --partial "$TOKEN"
	else
		assert_output --partial 'is [redacted]'
		refute_output --partial "${TOKEN:4:8}"
	fi
}

each_way_out() {
	shell "printf 'it is ${TOKEN:0:2}'; sleep 0.1; printf ${TOKEN:2:10}; sleep 0.1; printf ${TOKEN:12}"
	assert_secret "$1"
	shell 'cat notes >&2; cp notes copy'
	assert_secret "$1"
	shell 'cat notes' background
	tool job_output "$(jq -c '.result.structuredContent + {wait: 30}' <<<"$output")"
	assert_secret "$1"
	tool read_file '{"path":"notes"}'
	assert_secret "$1"
	assert_output --partial 'token = next_token(p);'
	tool diff '{}'
	assert_secret "$1"
}

@test "--redact covers commands, jobs, read_file and diff" {
	be_caller root
	printf '%s\n' 'token = next_token(p);' "it is $TOKEN" >"$WS/notes"

	serve --cow --redact
	each_way_out hidden
	hang_up

	serve --cow
	each_way_out shown
	hang_up
}

@test "--redact does not hold back a job's prompt" {
	be_caller root
	serve --redact
	shell 'printf "Password: "; read -r answer; echo "$answer"' background

	local job
	job=$(jq -c .result.structuredContent.job <<<"$output")
	has_prompted() {
		tool job_output "{\"job\":$job}"
		[[ $output == *'"stdout":"Password: "'* ]]
	}
	wait_until has_prompted
	tool job_input "{\"job\":$job,\"text\":\"hunter2\\n\",\"wait\":30}"
	assert_output --partial '"stdout":"[redacted]\n"'
	hang_up
}
