#!/usr/bin/env bats
# A host with only cgroup v1, where the first process starts before its cgroup exists. A hybrid host stands in
# for one, with its v2 hierarchy unmounted in this file's mount namespace.
# bats file_tags=host-only

load lib/helpers
load lib/resources
load lib/sandbox

setup_file() {
	if [[ -e /sys/fs/cgroup/unified/cgroup.procs ]]; then umount /sys/fs/cgroup/unified; fi
}

setup() {
	require cgroup-v1 cgroupfs-driver
	setup_test
}

in_user_namespace() {
	chown -R 100000:100000 "$ROOTFS"
	edit_config '[{containerID: 0, hostID: 100000, size: 65536}] as $ids
		| .linux += {uidMappings: $ids, gidMappings: $ids} | .linux.namespaces += [{type: "user"}]'
}

assert_in_cgroups() {
	local mount
	for mount in "${CGROUP_MOUNTS[@]}"; do assert_equal "$(<"$mount$CGROUP/cgroup.procs")" "$PID" || return; done
}

# The engine sees the decoy until start, and the workload never does.
check_create_and_start() {
	local decoy
	set_script 'readlink /proc/self/ns/net; ip -o link; echo listed; exec sleep 1000'
	create_container
	assert_in_cgroups
	decoy=$(readlink "/proc/$PID/ns/net")
	refute [ "$decoy" = "$(readlink /proc/self/ns/net)" ]
	runa start "$ID"
	wait_for_output listed
	refute file_contains "$CONTAINER_OUTPUT" "$decoy"
	refute file_contains "$CONTAINER_OUTPUT" "$(readlink /proc/self/ns/net)"
	file_contains "$CONTAINER_OUTPUT" LOOPBACK,UP
	assert_equal "$(find "/proc/$PID/fd" -lname 'net:*' -o -lname '*/tasks')" ""
	runa delete --force "$ID"
	assert_nothing_left
}

@test "run is held to its limits, in a cgroup namespace that is rooted at its cgroup" {
	use_profile none
	edit_config '.linux.resources.pids.limit = 10 | .linux.namespaces += [{type: "cgroup"}]'
	run_sh 'grep :pids: /proc/self/cgroup; ip -o link; grep Cpus_allowed_list /proc/self/status; probe fork 20'
	assert_line "$(grep Cpus_allowed_list /proc/self/status)"
	assert_line --regexp ':pids:/$'
	assert_line --partial LOOPBACK,UP
	assert_line --regexp '^forked [89]$'
	assert_nothing_left
}

@test "a created container is in every cgroup, and leaves the decoy network at start" {
	check_create_and_start
}

@test "so is one with a user namespace" {
	in_user_namespace
	check_create_and_start
}

@test "a sandbox is held to its limits, and has only a loopback" {
	be_caller root
	run sandbox --pids 10 -c 'cat /proc/net/dev; /probe fork 20'
	assert_line --regexp '^forked [5-9]$'
	assert_equal "$(grep -c '^ *[a-z0-9]*: *[0-9]' <<<"$output")" 1
	assert_no_sandbox_left
}

@test "a cgroup that cannot be made is explained, and the process that was started for it is gone" {
	set_resources '{cpu: {cpus: "4095"}}'
	capture runa --debug create --bundle "$BUNDLE" "$ID"
	assert_error linux.resources.cpu.cpus
	assert_output --partial 'launch: process'
	refute_output --partial 'init: '
	assert_nothing_left
}
