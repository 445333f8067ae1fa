#!/usr/bin/env bats
# bats file_tags=host-only
# Each system call of runa fails in turn, and runa is killed at each; see lib/faults.py.

BATS_TEST_TIMEOUT=900
load lib/helpers

# The seed follows the commit or, without git, the binary.
setup_file() {
	local digest
	digest=$(git -C "$BATS_TEST_DIRNAME" rev-parse --verify HEAD 2>/dev/null) || digest=$(sha256sum <"$RUNA")
	export RUNA_TEST_FAULT_SEED=${RUNA_TEST_FAULT_SEED:-$((16#${digest:0:7}))}
	echo "# faults: RUNA_TEST_FAULT_SEED=$RUNA_TEST_FAULT_SEED RUNA_TEST_FAULT_STRIDE=${RUNA_TEST_FAULT_STRIDE:-1}" >&3
}

setup() {
	setup_test
	require x86_64 program:python3
	if [[ ${RUNA_TEST_SANITIZED-} ]]; then skip 'LeakSanitizer does not work under ptrace'; fi
	export RUNA PROBE ID STATE_ROOT R="$RUNA --root $STATE_ROOT"
}

# spoil MODE SCENARIO CLEANUP
spoil() {
	run python3 "$BATS_TEST_DIRNAME/lib/faults.py" "$@" "$STATE_ROOT/[!@]*" "${CGROUP_MOUNTS[@]/%/$RUNA_TEST_CGROUP/**/}"
	assert_success
	echo "# $1: $output" >&3
}

@test "create, start and delete" {
	edit_config --arg parent "$CGROUP" '.process.args = ["probe", "controls"] | .process.oomScoreAdj = 77 |
		.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 99, hard: 99}] | .linux.cgroupsPath = $parent + "/leaf" |
		.mounts += [{destination: "/data", source: "rootfs/etc", options: ["rbind", "ro"]}]'
	local scenario='{ $R create $ID || ! test -e $STATE_ROOT/$ID || echo left >&2; $R start $ID || $R delete -f $ID; } | cat
		$R delete -f $ID'
	spoil fail "$scenario" '$R delete -f $ID'
	spoil kill "$scenario" '$R delete -f $ID'
}

@test "exec" {
	start_container
	spoil fail '$R exec $ID probe controls | cat' true
	spoil kill '$R exec $ID probe controls | cat' true
	assert_equal "$(cgroup_value pids.current)" 1
	runa delete --force "$ID"
	assert_nothing_left
}

@test "sandbox" {
	mkdir workspace
	local scenario='$R sandbox --name $ID --workspace workspace --ro $PROBE:/probe -- /probe controls | cat'
	make_cgroup "$CGROUP"
	make_cgroup "$CGROUP/caller"
	(
		enter_cgroup "$CGROUP/caller"
		spoil fail "$scenario" '$R delete -f $ID'
		spoil kill "$scenario" '$R delete -f $ID'
	)
	assert_equal "$(ls -A workspace)" ''
}

@test "a container with a supervisor and writable layers" {
	mkdir -p "$ROOTFS/var/log"
	edit_config --arg parent "$CGROUP" '.process.args = ["probe", "controls"] | .linux.cgroupsPath = $parent + "/leaf" |
		.annotations["io.runa.timeout"] = "5m"'
	local scenario='{ $R --profile service create $ID; $R start $ID || $R delete -f $ID; } | cat; $R delete -f $ID'
	spoil fail "$scenario" '$R delete -f $ID'
	spoil kill "$scenario" '$R delete -f $ID'
}

# The probe connects nowhere: the allowed host and the port only make runa start its proxy.
@test "a sandbox with a proxy and a layer holder" {
	mkdir workspace
	export RUNA_STORE=$TEST_DIR/store
	local scenario='$R sandbox --name $ID --workspace workspace --cow --allow-host site.test --publish 8080:80 \
		--ro $PROBE:/probe -- /probe controls | cat'
	make_cgroup "$CGROUP"
	make_cgroup "$CGROUP/caller"
	(
		enter_cgroup "$CGROUP/caller"
		spoil fail "$scenario" '$R delete -f $ID'
		spoil kill "$scenario" '$R delete -f $ID'
	)
}

# It makes twice as many calls as the others, so a sample takes every third of theirs.
@test "a project" {
	export RUNA_STORE=$TEST_DIR/store GIT_CONFIG_GLOBAL=$TEST_DIR/gitconfig GIT_CONFIG_NOSYSTEM=1
	if ((${RUNA_TEST_FAULT_STRIDE:-1} > 1)); then export RUNA_TEST_FAULT_STRIDE=$((RUNA_TEST_FAULT_STRIDE * 3)); fi
	git config --global core.hooksPath own
	git init -q --template= project
	git -C project config include.path ../included
	mkdir -p project/{own,apps/web,real}
	touch project/{included,script,real/key}
	echo secret | tee project/apps/web/.env >project/real/env
	ln -s ../script project/own/pre-commit
	ln -s real/env project/.env
	ln -s real project/link
	export LOOK='for path in .git/config included own script link/key apps/web/.env real/env; do
		if [ -w $path ] || [ -f $path -a -s $path -a $path != .git/config ]; then echo "open: $path"; fi; done; exec /probe controls'
	local scenario='$R sandbox --name $ID --project project --protect link/key --ro $PROBE:/probe -- sh -c "$LOOK" |
		sed "s|/pins/[^ ]*|/pins/N|"'
	run "$RUNA" --root "$STATE_ROOT" sandbox --project project --protect link/key --ro "$PROBE:/probe" -- sh -c "$LOOK"
	refute_output --partial 'open: '
	make_cgroup "$CGROUP"
	make_cgroup "$CGROUP/caller"
	(
		enter_cgroup "$CGROUP/caller"
		spoil fail "$scenario" '$R delete -f $ID'
		spoil kill "$scenario" '$R delete -f $ID'
	)
	[[ ! -e $RUNA_STORE ]] || fail "moved away:" "$(find "$RUNA_STORE")"
}
