#!/usr/bin/env bats
# Random operations under --cow, and a commit, against the same operations on a plain directory.
# RUNA_TEST_SEEDS='7 8' picks the seeds.
# bats file_tags=host-tools

BATS_TEST_TIMEOUT=400
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store

# shuffle SEED COUNT OPTION...
shuffle() {
	sandbox --ro "$BATS_FILE_TMPDIR/shuffle.py:/shuffle.py" --env "CALLER=$CALLER" "${@:3}" -- python3 -IS /shuffle.py "$1" "$2"
}

setup_file() {
	install -m 644 "$BATS_TEST_DIRNAME/lib/shuffle.py" "$BATS_FILE_TMPDIR"
}

# make_model SEED: gives WS a random tree, and shuffles a copy of it directly. Sets `old` and `model` to the snapshots
# before and after, and `direct` to what the operations printed.
make_model() {
	echo "seed $1"
	(cd "$WS" && /usr/bin/python3 -IS "$BATS_FILE_TMPDIR/shuffle.py" "$1" 80 --only-add >/dev/null)
	own_files
	cp -a "$WS" "direct$1"
	direct=$(shuffle "$1" 120 --workspace "direct$1")
	old=$(snapshot) model=$(snapshot "direct$1")
}

# same_as_direct [OPTION...]
same_as_direct() {
	local seed seeds='1 3'
	if (($#)); then seeds='2 4'; fi
	if spares_heavy; then seeds=${seeds%% *}; fi
	for seed in ${RUNA_TEST_SEEDS:-$seeds}; do
		WS=$MINE/held$seed
		mkdir "$WS"
		make_model "$seed"
		assert_equal "$(shuffle "$seed" 120 --workspace "$WS" --cow --name job "$@")" "$direct"
		call commit job
		assert_tree "$model"
	done
}

@test "random operations and a commit give the tree that the same operations give directly" {
	as_each_caller same_as_direct
}

# bats test_tags=host-only
@test "random operations and a commit give the same tree with --disk, as root" {
	with_disk_as root same_as_direct --disk 32M
}

# bats test_tags=host-only
@test "random operations and a commit give the same tree with --disk, as a user" {
	with_disk_as user same_as_direct --disk 32M
}

# commit_with_fault: sets `status`. The call that is killed, or that fails, is drawn from those that change files.
commit_with_fault() {
	local calls=(renameat renameat2 unlinkat mkdirat sendfile fchmod syncfs fsync) tracer=()
	local call=${calls[RANDOM % ${#calls[@]}]} when=$((1 + RANDOM % 4))
	case $fault in
	kill) tracer=(strace -o /dev/null -e "trace=$call" -e "inject=$call:signal=KILL:when=$when") ;;
	error) tracer=(strace -o /dev/null -e "trace=$call" -e "inject=$call:error=ENOSPC:when=$when") ;;
	store-full-later) fill "$RUNA_STORE" $((RANDOM % 2 * 4)) ;;
	workspace-full) fill "${WS%/*}" $((RANDOM % 100)) ;;
	esac
	run outside "${tracer[@]}" "$RUNA" --root "$root" commit job
	rm -f "$RUNA_STORE/filler" "${WS%/*}/filler"
}

# The store is filled under an image only. A plain directory would give the command ENOSPC, and so another model.
# Two seeds in three start with a large workspace, and one of those loses the lister's file.
shuffle_with_fault() {
	local cap=()
	if can_cap && [[ $fault == store-full || $((RANDOM % 2)) == 0 ]]; then cap=(--disk $((RANDOM % 2 ? 32 : 300))M); fi
	if ((seed % 3)); then pad; fi
	call sandbox --workspace "$WS" --cow "${cap[@]}" --name job --detach --env "CALLER=$CALLER" \
		--ro "$BATS_FILE_TMPDIR/shuffle.py:/shuffle.py"
	if ((seed % 3)); then
		await_inventory job
		rm "$WS/!padding"/*
		rmdir "$WS/!padding"
	fi
	if ((seed % 3 == 2)); then rm "$INVENTORY"; fi
	if [[ $fault == store-full && ${cap[*]} ]]; then fill "$RUNA_STORE" $((RANDOM % 200)); fi
	call exec job python3 -IS /shuffle.py "$seed" 120 >/dev/null
	if [[ $fault == keeper-killed ]]; then kill_keeper job; fi
	stop_sandbox job
}

# Exit 0 means the model's tree. A failure leaves the old tree, or a commit that gives the model's when run again.
survives_faults() {
	local faults=(kill store-full workspace-full error store-full-later kill keeper-killed) root=$STATE_ROOT count=28
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	if spares_rounds; then count=${#faults[@]}; fi
	if _has guest; then count=3; fi
	RUNA_STORE=$MINE/store
	mkdir "$RUNA_STORE"
	small_disk "$RUNA_STORE" 16M
	for seed in ${RUNA_TEST_SEEDS:-$(seq 0 $((count - 1)))}; do
		RANDOM=$seed fault=${faults[seed % ${#faults[@]}]} WS=$MINE/disk$seed/ws
		mkdir "${WS%/*}"
		small_disk "${WS%/*}" 6M
		mkdir "$WS"
		make_model "$seed"
		shuffle_with_fault
		commit_with_fault
		echo "$fault: status $status: $output"
		if [[ $output == *'remove what is left with runa delete'* ]]; then
			[[ $status != 0 && $fault == @(store-full|keeper-killed) ]]
			call delete job
			assert_tree "$old"
		else
			if ((status != 0)) && [[ $(call diff) ]]; then call commit job; fi
			assert_tree "$model"
		fi
		assert_nothing_held
		umount "${WS%/*}"
	done
}

# bats test_tags=host-only
@test "with a full store, a full workspace, an error or a kill, no tree but the model's gets exit 0" {
	as_each_caller survives_faults
}
