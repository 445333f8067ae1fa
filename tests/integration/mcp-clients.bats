#!/usr/bin/env bats
# runa mcp with the official clients and the official conformance suite. The scenarios are in mcp/clients.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/project

SCENARIOS=$BATS_TEST_DIRNAME/mcp/clients
PYTHON=$RUNA_TEST_CACHE/mcp/bin/python3
export NODE_PATH=$RUNA_TEST_CACHE/mcp-npm/node_modules TOKEN=0123456789abcdef0123456789abcdef MARK

setup_file() {
	require program:git program:"$PYTHON" program:"$NODE_PATH/.bin/conformance"
}

# scenario NAME ARG...: it must succeed. Only it gets the cache's Node and Python.
scenario() {
	capture env PATH="${PYTHON%/*}:$PATH" "$PYTHON" -B "$SCENARIOS/$1.py" "${@:2}"
	assert_success
}

# on_stdio NAME CLIENT OPTION...: the client starts the server, as from its config.
on_stdio() {
	scenario "$1" "$2" env PATH="$PATH" "$RUNA" --root "$STATE_ROOT" "${RUNA_FLAGS[@]}" mcp "${@:3}"
}

# listen OPTION...: starts the server, and sets URL.
listen() {
	install -m 600 /dev/stdin "$MINE/tokens" <<<"tenant:$TOKEN"
	background "$RUNA" --root "$STATE_ROOT" "${RUNA_FLAGS[@]}" mcp --listen 127.0.0.1:0 --token-file "$MINE/tokens" "$@" \
		2>"$MINE/log"
	wait_until file_contains "$MINE/log" $'/mcp\n' || fail "$(<"$MINE/log")"
	URL=$(sed -n 's/^runa: listening on //p' "$MINE/log")
}

stop_listening() {
	kill "$BACKGROUND_PID"
	wait "$BACKGROUND_PID" || fail "the server ended with $?:" "$(<"$MINE/log")"
}

# held_id TEXT: prints the id that the server gave for its held-back changes.
held_id() {
	sed -n 's/^runa: changes are held back for .*: //p' <<<"$1" | sort -u
}

# every_tool CLIENT stdio|http REVISION
every_tool() {
	local before log
	be_caller root
	cd "$WS" || return
	printf '%s\n' one two three >notes
	base64 -d >picture.png <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==
	before=$(snapshot)
	if [[ $2 == stdio ]]; then
		on_stdio every_tool "$1" --workspace "$WS" --cow
		log=$output
	else
		listen --workspace "$WS" --cow
		scenario every_tool "$1" "$URL"
		stop_listening
		log=$(<"$MINE/log")
	fi
	assert_line "revision $3"
	assert_tree "$before"
	run runa diff "$(held_id "$log")"
	assert_output 'changed  notes'
}

@test "TypeScript's client 1 drives every tool on stdio" {
	every_tool typescript1 stdio 2025-11-25
}

@test "TypeScript's client 1 drives every tool over HTTP" {
	every_tool typescript1 http 2025-11-25
}

@test "TypeScript's client 2 drives every tool on stdio" {
	every_tool typescript2 stdio 2026-07-28
}

@test "TypeScript's client 2 drives every tool over HTTP" {
	every_tool typescript2 http 2026-07-28
}

@test "Python's client drives every tool on stdio" {
	every_tool python stdio 2025-11-25
}

@test "Python's client drives every tool over HTTP" {
	every_tool python http 2025-11-25
}

@test "the conformance suite's checks for any server pass, in each revision" {
	be_caller root
	listen
	scenario conformance "$URL"
	stop_listening
}

make_failing_project() {
	make_project
	echo 'Statistics' >"$WS/README"
	cat >"$WS/src/stats.py" <<-'EOF'
		def mean(values):
		    return sum(values) / (len(values) - 1)

		def spread(values):
		    return max(values) - min(values)
	EOF
	cat >"$WS/test_stats.py" <<-'EOF'
		import unittest
		from src import stats

		class Stats(unittest.TestCase):
		    def test_mean(self):
		        self.assertEqual(stats.mean([2, 4, 9]), 5)

		    def test_spread(self):
		        self.assertEqual(stats.spread([2, 4, 9]), 7)
	EOF
	host 'git add .; git commit -qm statistics'
}

@test "an agent fixes a failing test, breaks another and rolls back, and commit applies only the fix" {
	local before
	be_caller root
	make_failing_project
	before=$(snapshot)
	cp -a "$WS" fixed
	sed -i 's/(len(values) - 1)/len(values)/' fixed/src/stats.py

	on_stdio agent typescript2 --project "$WS" --cow
	assert_tree "$before"
	runa commit "$(held_id "$output")"
	assert_tree "$(snapshot fixed)"
	host 'python3 -B -m unittest'
	assert_nothing_held
}
