#!/usr/bin/env bats
# runa verify: it must pass an honest container, and notice what is changed behind runa's back.
# shellcheck disable=SC2016 # jq's variables
# bats file_tags=host-tools

load lib/helpers

RESULTS='(.controls | map({(.control): .result}) | add)'

inside() {
	nsenter -t "$PID" "$@" 3>&- 4>&-
}

# The container's own programs do it, with the host's privileges.
remount() {
	inside -m -p /bin/mount -o "remount,bind,$2" "$1"
}

@test "a container passes when created, running and paused, and not once it has stopped" {
	mkdir data "$ROOTFS/real"
	ln -s /real "$ROOTFS/link"
	edit_config '.mounts += [{destination: "/link/data", source: "data", options: ["rbind"]}]'
	create_container
	run runa verify "$ID"
	assert_success
	assert_line --regexp '^seccomp +pending '
	assert_line --regexp '^user +ok .* uid 1001$'

	runa start "$ID"
	runa update --pids-limit 600 "$ID"
	capture runa exec --detach "$ID" sleep 1000
	runa pause "$ID"
	run runa verify --format json "$ID"
	assert_success
	assert_json '.status == "paused", .drift == false, (.threads | length > 1 and all(.seccomp and .capabilities == [])),
		('"$RESULTS"' | .landlock == "unknown" and (del(.landlock) | length == 10 and all(. == "ok"))),
		(.controls[-1].found == "4G memory, 0 swap, 600 tasks, 4 CPUs")'

	runa kill "$ID" KILL
	wait_for_status stopped
	run runa verify "$ID"
	assert_error 'container not running'
}

@test "a link, a lifted limit, changed mounts and a new device are drift" {
	use_profile strict
	mkdir data
	edit_config '.mounts += [{destination: "/data", source: "data", options: ["bind", "ro"]}]'
	start_container
	runa verify "$ID"

	inside -n ip link set lo up
	run runa verify "$ID"
	assert_failure 1
	assert_line --regexp '^network +DRIFT .*lo has been raised'

	inside -n ip link add smuggled type veth peer name other
	echo max >"$(cgroup_dir pids)/pids.max"
	remount /data rw,nosuid,nodev
	inside -m -p /bin/sh -c 'mount -t tmpfs added /sys/kernel && umount /proc/sys && mknod /dev/disk b 7 200'
	remount / rw,nosuid
	run runa verify "$ID"
	assert_failure 1
	assert_line --regexp '^network +DRIFT .*smuggled'
	assert_line --regexp '^limits +DRIFT .*100 tasks.* allows unlimited tasks$'
	assert_line --regexp '^readonly +DRIFT .* / is writable$'
	assert_line --regexp '^mounts +DRIFT .* /data is writable$'
	assert_line --partial '/sys/kernel is writable, and not a mount'
	assert_line --partial '/proc/sys is not mounted'
	assert_line --regexp '^devices +DRIFT .*/dev/disk is the device 7:200$'
	assert_line --regexp '^seccomp +ok '
}

has_intruder() {
	run runa verify --format json "$ID"
	[[ $output == *'(sleep)'* ]]
}

@test "a process that entered without confinement is drift" {
	start_container
	background nsenter -t "$PID" -m /bin/sleep 1000
	wait_until has_intruder
	assert_failure 1
	assert_json "$RESULTS"' | .network, .namespaces, .user, .capabilities, .["no-new-privileges"], .limits | . == "drift"'
}

@test "waived controls and those that the profile lacks are named, and not judged" {
	use_profile sidecar
	RUNA_FLAGS+=(--waive readonly)
	start_container
	RUNA_FLAGS=()
	use_profile strict # only the saved one counts
	run runa verify --format json "$ID"
	assert_success
	assert_json '.profile == "sidecar", .waived == ["readonly"], .threads[0].uids[0] == 0,
		('"$RESULTS"' | .readonly == "waived" and .user == "off" and .capabilities == "ok")'
}

@test "explain --config agrees with the live container" {
	local memory=memory.max compare
	((CGROUP_VERSION == 2)) || memory=memory.limit_in_bytes
	mkdir data
	edit_config '.mounts += [{destination: "/data", source: "data", options: ["rbind"]}]'
	start_container
	compare=(jq -r -f "$BATS_TEST_DIRNAME/lib/disagreements.jq" --rawfile status "/proc/$PID/status"
		--rawfile mounts "/proc/$PID/mounts" --arg pids "$(cgroup_value pids.max)" --arg memory "$(cgroup_value $memory)")
	runa explain --config >explained.json
	run "${compare[@]}" explained.json
	assert_success
	assert_output ''

	run "${compare[@]}" config.json
	assert_line 'uid: 0, but live 1001'
	assert_line '/tmp is mounted, but not planned'
}

@test "an unprivileged user verifies a sandbox of their own" {
	if ! _has systemd; then delegate_cgroup; fi
	RUNA_FLAGS=()
	capture runa_as_user sandbox --name "$ID" --detach
	assert_success
	capture runa_as_user exec --detach "$ID" sleep 1000
	assert_success
	run runa_as_user verify --format json "$ID"
	assert_success
	assert_json "(.threads | all(.uids[0] == $TEST_UID)), ($RESULTS"' | del(.landlock) | all(. == "ok"))'

	nsenter -t "$(jq '.threads[0].pid' <<<"$output")" -n ip link add smuggled type veth peer name other
	run runa_as_user verify "$ID"
	assert_failure 1
	assert_line --regexp '^network +DRIFT .*smuggled'
}

@test "each thread is judged" {
	require program:python3
	start_container
	intrude() {
		enter_cgroup "$CGROUP"
		exec python3 -c 'import threading, time
threading.Thread(target=time.sleep, args=(1000,)).start()
open("threaded", "w")'
	}
	background intrude
	wait_until test -e threaded
	run runa verify --format json "$ID"
	assert_failure 1
	assert_json '.controls[] | select(.control == "user") | .drifts | length == 2 and any(test("^thread .* of process .*root$"))'
}
