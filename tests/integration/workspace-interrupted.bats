#!/usr/bin/env bats
# snapshot, rollback, commit --keep and a partial commit, when they are killed and when the store is full.
# The seed chooses a caller and a few steps for each. RUNA_TEST_KILLS=all, as in make test-kills, takes them all.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=300
if [[ ${RUNA_TEST_KILLS-} == all ]]; then BATS_TEST_TIMEOUT=3600; fi
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo

FIRST='echo first >edited; rm gone; mv dir/sub moved; seq 30000 >large'
SECOND='echo second >>edited; mkdir new; echo second >new/file'
THIRD='echo third >>edited'
CHOSEN=(edited dir new/file)
REST=$'deleted  gone\nadded    large\nadded    moved/\nadded    moved/two'

# As in faults.bats.
setup_file() {
	local digest
	digest=$(git -C "$BATS_TEST_DIRNAME" rev-parse --verify HEAD 2>/dev/null) || digest=$(sha256sum <"$RUNA")
	export RUNA_TEST_FAULT_SEED=${RUNA_TEST_FAULT_SEED:-$((16#${digest:0:7}))}
	echo "# workspace-interrupted: RUNA_TEST_FAULT_SEED=$RUNA_TEST_FAULT_SEED" >&3
}

is_whole_sweep() {
	[[ ${RUNA_TEST_KILLS-} == all ]]
}

# expect: sets the listings that every round of this way is compared with.
expect() {
	on_host 'mkdir uploads; echo given >uploads/file'
	cp -a "$WS/uploads" "$MODEL"
	TEMPLATE=$WS WS=$WS.round
	HOST=$(listing "$MODEL")
	in_model "$FIRST"
	FIRST_VIEW=$(listing "$MODEL")
	in_model "$SECOND"
	SECOND_VIEW=$(listing "$MODEL")
	cp -a "$TEMPLATE" "$WS.part"
	PART_VIEW=$(cd "$WS.part" && rm dir/sub/two && rmdir dir/sub && cp -a "$MODEL"/{edited,new} . && listing .)
	in_model "$THIRD"
	THIRD_VIEW=$(listing "$MODEL")
	FIRST_DIFF='' SECOND_DIFF=''
}

# begin_round SCENARIO running|stopped: the job has made both changes, with a snapshot between. Sets STATE, and
# COMMAND, which the round disturbs. The function after_SCENARIO then judges what is left, and finishes the work.
begin_round() {
	STATE=$2
	if [[ -e $WS ]]; then find "$WS" -xdev -delete; fi
	cp -a "$TEMPLATE" "$WS"
	start_job
	inside "$FIRST"
	FIRST_DIFF=${FIRST_DIFF:-$(call diff job)}
	call snapshot job first >/dev/null
	inside "$SECOND; sync -f ."
	SECOND_DIFF=${SECOND_DIFF:-$(call diff job)}
	if [[ $STATE == stopped ]]; then stop_sandbox job && call diff job >/dev/null; fi
	case $1 in
	snapshot) COMMAND=(snapshot job second) ;;
	rollback) COMMAND=(rollback job first) ;;
	keep | abandoned) COMMAND=(commit --keep job) ;;
	partial) COMMAND=(commit job "${CHOSEN[@]}") ;;
	esac
	if [[ $1:$STATE == partial:running ]]; then COMMAND+=(--keep); fi
}

# The listing, after a line that only writable uploads would give.
LOOK="! touch uploads/new 2>/dev/null || echo writable uploads; $LISTING"

# assert_sees LISTING: if the job runs.
assert_sees() {
	[[ $STATE == stopped ]] || LISTING=$LOOK assert_view "$1"
}

# assert_sees_or_refuses LISTING [LISTING]: a refusal names the cure, or the freeze that was interrupted.
assert_sees_or_refuses() {
	[[ $STATE == running ]] || return 0
	run inside "$LOOK"
	if ((status != 0)); then
		assert_output --regexp 'again|in a paused container'
	else
		[[ $output == "$1" || $output == "${2-$1}" ]] || fail "the view is neither the old nor the new:" "$output"
	fi
}

assert_diff_is_either() {
	run call diff job
	assert_success
	[[ $output == "$1" || $output == "$2" ]] || fail "diff shows neither the old nor the new changes:" "$output"
}

assert_commits_to() {
	[[ $STATE == stopped ]] || stop_sandbox job
	call commit job
	assert_host "$1"
	assert_nothing_held
}

after_snapshot() {
	if ((status == 137)) && [[ $(call state job) == *'"paused"'* ]]; then call resume job; fi
	assert_host "$HOST"
	assert_equal "$(call diff job)" "$SECOND_DIFF"
	assert_sees "$SECOND_VIEW"
	[[ $(call snapshot --list job) == *second ]] || call "${COMMAND[@]}"
	assert_snapshots job first second
	call rollback job first
	assert_equal "$(call diff job)" "$FIRST_DIFF"
	call rollback job second
	assert_commits_to "$SECOND_VIEW"
}

after_rollback() {
	assert_host "$HOST"
	assert_sees_or_refuses "$FIRST_VIEW" "$SECOND_VIEW"
	assert_diff_is_either "$FIRST_DIFF" "$SECOND_DIFF"
	call "${COMMAND[@]}"
	assert_sees "$FIRST_VIEW"
	assert_snapshots job first
	assert_commits_to "$FIRST_VIEW"
}

after_keep() {
	assert_sees_or_refuses "$SECOND_VIEW"
	assert_diff_is_either "$SECOND_DIFF" ''
	call "${COMMAND[@]}"
	assert_host "$SECOND_VIEW"
	assert_held job
	if [[ $STATE == running ]]; then
		inside "$THIRD"
		assert_sees "$THIRD_VIEW"
		assert_commits_to "$THIRD_VIEW"
	else
		assert_commits_to "$SECOND_VIEW"
	fi
}

after_abandoned() {
	assert_commits_to "$SECOND_VIEW"
}

after_partial() {
	assert_sees_or_refuses "$SECOND_VIEW"
	assert_diff_is_either "$SECOND_DIFF" "$REST"
	# If it had finished, its paths now match no change.
	call "${COMMAND[@]}" || assert_equal "$output" "$REST"
	assert_host "$PART_VIEW"
	assert_equal "$(call diff job)" "$REST"
	assert_sees "$SECOND_VIEW"
	assert_commits_to "$SECOND_VIEW"
}

# killed_at STEP SCENARIO STATE: sets STEPS if the command ended before that step.
killed_at() {
	echo "-- $2 of a $3 sandbox, killed at step $1"
	begin_round "$2" "$3"
	capture outside /usr/bin/python3 -IS "$TEST_DIR/interrupt.py" "$1" \
		"$RUNA" --root "$(state_root)" "${RUNA_FLAGS[@]}" "${COMMAND[@]}"
	if ((status == 137)); then
		KILLS=$((KILLS + 1))
	else
		assert_success
		STEPS=${lines[-1]}
	fi
	"after_$2"
}

sweep() {
	local step stride=1 STEPS KILLS=0
	expect
	killed_at 0 "$@"
	is_whole_sweep || stride=$((1 + STEPS / 3))
	for ((step = 1 + RUNA_TEST_FAULT_SEED / 4 % stride; step <= STEPS; step += stride)); do killed_at "$step" "$@"; done
	((KILLS > 0))
	if is_whole_sweep; then echo "# $*, as $CALLER${DISK[*]:+ with --disk}: killed at $KILLS steps" >&3; fi
}

# sweeps SCENARIO STATE...: only the whole sweep takes more than the first state. Neighbouring tests take other ways.
sweeps() {
	local state callers=(root user) sizes=('' 8M) way=$((RUNA_TEST_FAULT_SEED + BATS_TEST_NUMBER))
	require program:python3
	install -m 644 "$BATS_TEST_DIRNAME/lib/interrupt.py" "$TEST_DIR"
	if is_whole_sweep; then
		for state in "${@:2}"; do every_way sweep "$1" "$state"; done
	else
		one_way "${callers[way % 2]}" "${sizes[way / 2 % 2]}" sweep "$1" "$2"
	fi
}

@test "a snapshot that is killed loses nothing, and is whole or absent" {
	sweeps snapshot running stopped
}

@test "a rollback that is killed leaves the old or the new changes, and can be run again" {
	sweeps rollback running stopped
}

@test "a commit --keep that is killed loses nothing, and can be run again" {
	sweeps keep running
}

@test "a plain commit also finishes a commit --keep that was killed" {
	sweeps abandoned stopped
}

@test "a partial commit that is killed loses nothing, and can be run again" {
	sweeps partial stopped running
}

# short_of_room KIB SCENARIO STATE: the command may succeed, if that is room enough.
short_of_room() {
	echo "-- $2 of a $3 sandbox, with $1 KiB free"
	begin_round "$2" "$3"
	fill "$RUNA_STORE" "$1"
	capture call "${COMMAND[@]}"
	echo "$output"
	if ((status != 0)); then assert_output --regexp '[Nn]o space left|a write to the store failed|whether the store .* is full'; fi
	(($1 > 0)) || assert_failure
	rm "$RUNA_STORE/filler"
	"after_$2"
}

full_store() {
	local room rooms=(0 8 16 32 64 128 192 224 256 320 384 448 512 768 1024 2048) scenario
	expect
	if is_whole_sweep; then
		for scenario in {snapshot,rollback,keep,partial}' '{running,stopped}; do
			for room in "${rooms[@]}"; do short_of_room "$room" "${scenario% *}" "${scenario#* }"; done
		done
	else
		for scenario in {snapshot,rollback,keep}' running' 'partial stopped'; do
			room=${rooms[++TURN % 2 ? 0 : (RUNA_TEST_FAULT_SEED + TURN) % ${#rooms[@]}]}
			short_of_room "$room" "${scenario% *}" "${scenario#* }"
		done
		TURN=$((TURN + 1))
	fi
}

@test "a full store loses nothing, and each command can be run again when there is room" {
	STORE_SIZE=8M every_way full_store
}

make_room() {
	start_job
	change 'seq 100000 >large; sync -f .'
	call snapshot job
	fill "$RUNA_STORE"
	assert_snapshots job s1
	call snapshot --delete job s1
	assert_snapshots job
	assert_view
	rm "$RUNA_STORE/filler"
}

@test "a snapshot can be deleted from a full store" {
	STORE_SIZE=8M each_caller_way make_room
}
