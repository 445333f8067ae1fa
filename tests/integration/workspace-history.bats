#!/usr/bin/env bats
# Random histories of edits, snapshots, rollbacks, forks, partial commits and edits on the host, against a model.
# RUNA_TEST_SEEDS='7 8' picks the seeds, and RUNA_TEST_STEPS the length of each history. An even seed has a large workspace.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=400
if [[ ${RUNA_TEST_SEEDS-} ]]; then BATS_TEST_TIMEOUT=86400; fi
load lib/helpers
load lib/sandbox
load lib/workspace

setup_file() {
	install -m 644 "$BATS_TEST_DIRNAME"/history/*.py "$BATS_FILE_TMPDIR"
}

# agrees_with_model SEEDS [OPTION...]
agrees_with_model() {
	local root=$STATE_ROOT seeds=$1 steps=40
	require program:git
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	if spares_rounds; then seeds=${seeds%% *}; fi
	if spares_heavy; then seeds=${seeds%% *} steps=10; fi
	outside /usr/bin/python3 -BEs -Xutf8 "$BATS_FILE_TMPDIR/main.py" --seeds "${RUNA_TEST_SEEDS:-$seeds}" \
		--steps "${RUNA_TEST_STEPS:-$steps}" "${@:2}" -- "$RUNA" --root "$root" "${RUNA_FLAGS[@]}"
	assert_nothing_held
}

@test "a random history agrees with the model, as root" {
	be_caller root
	agrees_with_model '1 2'
}

@test "a random history agrees with the model, as a user" {
	delegate_cgroup
	be_caller user
	agrees_with_model '3 4'
}

@test "a random history agrees with the model with --disk, as root" {
	with_disk_as root agrees_with_model 160 --disk 64M
}

@test "a random history agrees with the model with --disk, as a user" {
	with_disk_as user agrees_with_model 7 --disk 64M
}
