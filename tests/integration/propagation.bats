#!/usr/bin/env bats
# Which mounts travel between the host and a container. The tests' host has shared mounts, as with systemd.
# shellcheck disable=SC2016

load lib/helpers
load lib/mounts
use_profile none

setup() {
	setup_test
	host_tmpfs "$TEST_DIR/volume"
	mkdir "$TEST_DIR"/volume/{sub,late,nested}
}

@test "each propagation option gives its mount the tag" {
	host_tmpfs "$TEST_DIR/volume/sub"
	edit_mounts '.mounts += [("private", "rprivate", "slave", "rslave", "shared", "rshared", "unbindable", "runbindable")
		| bind($dir + "/volume"; "/" + .; "rbind," + .)]'
	run_sh "$SHOW_MOUNTS"
	assert_mount /private '-master:*' '-shared:*'
	assert_mount /private/sub 'master:*'
	assert_mount /rprivate/sub '-master:*'
	assert_mount /slave 'master:*' '-shared:*'
	assert_mount /rslave/sub 'master:*' '-shared:*'
	assert_mount /shared 'shared:*'
	assert_mount /shared/sub '-shared:*'
	assert_mount /rshared/sub 'shared:*'
	assert_mount /unbindable unbindable
	assert_mount /unbindable/sub -unbindable
	assert_mount /runbindable/sub unbindable
	assert_mount / '-master:*' '-shared:*'
}

@test "rootfsPropagation gives the root its tag, and leaves nothing on the host" {
	local case
	for case in 'private -master:*' 'rslave master:*' 'shared shared:*' 'unbindable unbindable'; do
		edit_config --arg mode "${case% *}" '.linux.rootfsPropagation = $mode'
		run_sh "$SHOW_MOUNTS"
		assert_mount / "${case#* }"
	done
	assert_nothing_left
}

@test "a later mount of the host arrives in a slave bind only, and none travels back" {
	edit_mounts '.mounts += [bind($dir + "/volume"; "/slave"; "rbind,rslave"), bind($dir + "/volume"; "/private"; "rbind,rprivate"),
		bind($dir + "/volume"; "/shared"; "rbind,rshared"), fs("tmpfs"; "/shared/nested"; "")]'
	start_container
	host_tmpfs "$TEST_DIR/volume/late"
	run cat "/proc/$PID/mountinfo"
	assert_mount /slave/late
	refute_mount /private/late
	refute mountpoint -q "$TEST_DIR/volume/nested"
}

@test "a mount travels to the host when root and bind are both shared, but not under the profile" {
	edit_mounts '.linux.rootfsPropagation = "rshared"
		| .mounts += [bind($dir + "/volume"; "/shared"; "rbind,rshared"), fs("tmpfs"; "/shared/nested"; "")]'
	use_profile agent
	run_sh "$SHOW_MOUNTS"
	assert_mount /shared/nested
	refute mountpoint -q "$TEST_DIR/volume/nested"
	use_profile none
	run_sh true
	mountpoint -q "$TEST_DIR/volume/nested"
	assert_nothing_left
}

@test "under the profile, a later mount of the host does not arrive in the read-only root" {
	mkdir "$ROOTFS/late"
	edit_config '.linux.rootfsPropagation = "rslave"'
	start_container
	local plain=$PID image=$ROOTFS
	new_bundle agent
	edit_config --arg root "$image" '.linux.rootfsPropagation = "rslave" | .root.path = $root'
	use_profile agent
	start_container
	host_tmpfs "$image/late"
	run cat "/proc/$plain/mountinfo"
	assert_mount /late rw
	run cat "/proc/$PID/mountinfo"
	assert_success
	refute_mount /late
}
