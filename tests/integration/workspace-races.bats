#!/usr/bin/env bats
# Commits that run at once. The guest, where each round takes seconds, and the sanitizer run a few rounds only.

BATS_TEST_TIMEOUT=400
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store

ROUNDS=${RUNA_TEST_ROUNDS:-200}
if _has guest || spares_rounds; then ROUNDS=${RUNA_TEST_ROUNDS:-4}; fi

# The disks are in memory, since each commit syncs its filesystems several times.
prepare() {
	be_caller root
	small_disk "$RUNA_STORE" 32M
	small_disk "$WS" 16M
}

# one_of_two FILE PID PID: exactly one of the jobs "a" and "b" succeeded, and FILE has its edit alone.
one_of_two() {
	local a=0 b=0 winner=a
	wait "$2" || a=$?
	wait "$3" || b=$?
	(((a == 0) != (b == 0))) || fail "the statuses are $a and $b, and the file holds:" "$(<"$1")" "$(<a.out)" "$(<b.out)"
	LOSER=b
	if ((a != 0)); then winner=b LOSER=a; fi
	assert_equal "$(<"$1")" "old"$'\n'"$winner"
	file_contains "$LOSER.out" 'the host has changed 1 of the same files' || fail "$(<"$LOSER.out")"
}

# race ROUNDS DIR: "a" has the whole workspace, and "b" that directory of it.
race() {
	local round first
	mkdir -p "$WS/$2"
	for ((round = 0; round < $1; round++)); do
		echo old >"$WS/$2/file"
		call sandbox --workspace "$WS" --cow --name a -c "echo a >>$2/file" 2>/dev/null
		call sandbox --workspace "$WS/$2" --cow --name b -c 'echo b >>file' 2>/dev/null
		call commit a &>a.out &
		first=$!
		call commit b &>b.out &
		one_of_two "$WS/$2/file" "$first" $!
		call delete "$LOSER"
	done
	assert_equal "$(find "$WS" -name '.runa-*')" ''
	assert_nothing_held
}

# bats test_tags=host-only
@test "of two commits of one file, one applies and the other reports the conflict" {
	prepare
	race "$ROUNDS" .
}

# bats test_tags=host-only
@test "the same holds for a workspace that lies inside the other" {
	prepare
	race $((1 + ROUNDS / 5)) inner/most
}

@test "the same holds for two --disk runs that end together" {
	prepare
	mkfifo -m 666 go
	for ((round = 0; round <= ROUNDS / 10; round++)); do
		echo old >"$WS/file"
		pids=()
		exec {go}<>go
		for name in a b; do
			: >"$name.out"
			call sandbox --workspace "$WS" --disk 1M --name "$name" -c "echo $name >>file; echo ready; cat" \
				<go {go}>&- &>"$name.out" &
			pids+=($!)
			wait_until file_contains "$name.out" ready
		done
		exec {go}>&-
		one_of_two "$WS/file" "${pids[@]}"
		call delete "$LOSER"
	done
}

under_flock() {
	held job -c 'echo new >file'
	exec {lock}<"$WS"
	flock "$lock"
	call commit job {lock}<&-
	assert_equal "$(<"$WS/file")" new
}

# bats test_tags=host-only
@test "a caller's own flock on the workspace does not block a commit" {
	as_each_caller under_flock
}
