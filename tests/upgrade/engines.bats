#!/usr/bin/env bats
# Engines whose runtime is replaced underneath their containers.

BATS_TEST_TIMEOUT=180
load lib
load ../integration/lib/engines

ANNOTATIONS=(--annotation io.runa.audit=true --annotation io.runa.timeout=1h)
WORKLOAD=(sh -c 'trap "exit 7" TERM; sleep 1000 & echo >/early; wait')

setup_file() {
	require program:containerd program:ctr
	configure_podman 4
	start_containerd
	import_containerd_image
}

teardown_file() {
	stop_daemons
}

teardown() {
	if [[ -z $BATS_TEST_COMPLETED && ${ENGINE-} ]]; then
		install_release
		"$ENGINE" rm --all --force --time 0 || :
	fi
	teardown_upgrade
}

# upgrade_under RUNTIME ID HELPER...: upgrades once the workload runs, and reads the container again.
upgrade_under() {
	wait_for_log "$1" "$2" '"write /early"'
	note_helpers runa-{supervisor,guard,observer} "${@:3}"
	# Rootless Podman's has no cgroup, from which its processes could be listed.
	if [[ ${ENGINE-} == user_podman ]]; then remember values "$1" state "$2"; else remember_container "$1" "$2"; fi
	upgrade
	assert_same_answers
}

@test "containerd enters, pauses and stops a container of the release" {
	capture ctr run --detach --runc-binary "$RUNA" --runc-root "$STATE_ROOT" --cgroup "$CGROUP" "${ANNOTATIONS[@]}" \
		--mount type=cgroup,src=cgroup,dst=/sys/fs/cgroup,options=ro "$IMAGE" "$ID" "${WORKLOAD[@]}"
	assert_success
	STATE_ROOT+=/default
	upgrade_under runa "$ID"

	run ctr task exec --exec-id root --user 0:0 "$ID" sh -c 'report; exit 3'
	assert_failure 3
	assert_confined pids=512
	wait_for_log runa "$ID" '"ptrace"'
	ctr task pause "$ID"
	assert_status paused
	ctr task resume "$ID"
	assert_old_helpers

	ctr task kill "$ID"
	wait_until task_has_stopped
	run ctr task delete "$ID"
	assert_output --partial 'exit code 7'
	ctr container delete "$ID"
	assert_all_gone
}

task_has_stopped() {
	[[ $(ctr task list) == *"$ID "*" STOPPED"* ]]
}

# podman_crosses RUNTIME RUN OPTION...: starts a container with ENGINE, upgrades and enters it. Sets ID, and the output.
podman_crosses() {
	"$ENGINE" import --quiet --change ENV=PATH=/bin "$ENGINE_DIR/rootfs.tar" "$IMAGE"
	ID=$("$ENGINE" run --detach --network host "${ANNOTATIONS[@]}" "${@:2}" "$IMAGE" "${WORKLOAD[@]}")
	upgrade_under "$1" "$ID" runa-relay

	run "$ENGINE" exec "$ID" sh -c "nc site.test $OUTSIDE_PORT </dev/null; report; exit 3"
	assert_failure 3
	assert_line reached
	wait_for_log "$1" "$ID" '"ptrace"'
	assert_old_helpers
}

stop_and_remove() {
	"$ENGINE" kill --signal TERM "$ID"
	assert_equal "$("$ENGINE" wait "$ID")" 7
	"$ENGINE" rm "$ID"
}

root_podman() {
	podman --runtime-flag "policy=$SITE_POLICY" "$@"
}

@test "Podman enters, updates and stops a container of the release" {
	serve_site
	ENGINE=root_podman STATE_ROOT=/run/runa
	podman_crosses runa --cgroup-parent "$CGROUP"
	assert_confined
	root_podman update --memory 64m "$ID"
	run root_podman exec "$ID" report
	assert_confined memory=$((64 << 20))

	stop_and_remove
	CGROUP+=/libpod-$ID
	assert_all_gone
}

user_podman() {
	as_user "$PODMAN" --storage-driver vfs --runtime-flag waive=limits --runtime-flag "policy=$SITE_POLICY" "$@"
}

# The container's ids are mapped only in Podman's user namespace.
runa_under_user_podman() {
	as_user "$PODMAN" --storage-driver vfs unshare "$RUNA" --root "$USER_STATE_ROOT" "$@"
}

@test "rootless Podman enters and stops a container of the release" {
	serve_site
	# Podman leaves a process behind to hold its user namespace.
	USER_CGROUP=$CGROUP-user
	make_cgroup "$USER_CGROUP"
	make_cgroup "$USER_CGROUP/shell"
	as_user cp "$SITE_POLICY" "$TEST_DIR/user/policy.json"
	SITE_POLICY=$TEST_DIR/user/policy.json
	ENGINE=user_podman USER_STATE_ROOT=/run/user/$TEST_UID/runa
	podman_crosses runa_under_user_podman --user 1001
	assert_confined 'pids=.*'

	stop_and_remove
	assert_all_gone
}
