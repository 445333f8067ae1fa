#!/usr/bin/env bats
# runa explain: what it says must be what create does.
# bats file_tags=host-only

load lib/helpers

@test "the table names the profile and each change, and nothing is started or rewritten" {
	cp config.json before.json
	cd /
	run runa explain --bundle "$BUNDLE" --waive network
	assert_success
	assert_line --index 0 'Profile agent (the built-in default)'
	assert_line 'Waived: network'
	assert_line --regexp '^user +process.user.uid +0 becomes 1001$'
	assert_line --regexp '^seccomp .*EPERM'
	refute_line --regexp '^network'
	cmp "$BUNDLE/before.json" "$BUNDLE/config.json"
	refute test -e "$STATE_ROOT/$ID"
}

@test "none changes nothing" {
	run runa explain --profile none --format json
	assert_success
	assert_json '.profile == "none", .changes == [], .waived == [], .refused == false'
}

@test "every refusal is listed, those of bind sources too" {
	edit_config '.mounts = [{destination: "/run/secrets/kubernetes.io/serviceaccount", source: ".", options: ["bind"]},
			{destination: "/host", source: "/", options: ["rbind", "ro"]}] + .mounts
		| .linux.devices = [{path: "/dev/fuse", type: "c", major: 10, minor: 229}]
		| (.linux.namespaces[] | select(.type == "ipc")).path = "/proc/'$$'/ns/ipc"'
	run runa explain --format json
	assert_failure 1
	assert_json '.refused, ([.changes[] | select(.refused) | .control] | sort == ["devices", "mounts"]),
		any(.changes[]; .what == "a new ipc namespace replaces the host\u0027s"),
		(.changes[] | select(.refused and .control == "mounts") | .field == "mounts[1]")'

	run runa explain
	assert_failure 1
	assert_line --regexp '^devices +linux.devices\[0\] +REFUSED: /dev/fuse .*--waive devices$'

	run runa explain --config
	assert_error 'refuses linux.devices[0]'
	refute_output --partial ociVersion

	run runa explain --waive devices,mounts,namespaces
	assert_success
}

@test "--config gives the container that the profile gives, and needs no further change" {
	set_script 'grep -E "^(Uid|Gid|Cap|NoNewPrivs)" /proc/self/status; echo ~ /sys/class/net/*
		awk "\$5 ~ /^.(tmp|home.runa|dev|sys|proc|proc.sys)\$/ { print \$5, \$6 }" /proc/self/mountinfo'
	run runa run "$ID"
	assert_success
	assert_line --regexp '^/home/runa rw,'
	local live=$output

	runa explain --config >effective.json
	mv effective.json config.json
	run runa --profile none run "$ID"
	assert_output "$live"

	run runa explain --format json
	assert_json '[.changes[].control] - ["seccomp", "landlock"] == []'
}

@test "a bundle cannot write to the terminal through the table" {
	edit_config '.mounts += [{destination: "/a\u001b[2J\nb", type: "tmpfs"}]'
	run runa explain
	assert_line --partial '/a\x1b[2J\x0ab gets nosuid'
}

@test "bad input is an error that names it" {
	run runa explain --format yaml
	assert_error yaml
	run runa explain --config --format table
	assert_error --config
	run runa explain --bundle "$TEST_DIR/missing"
	assert_error missing
}

@test "root.path is judged as create judges it" {
	edit_config '.root.path = "/"'
	run runa explain
	assert_failure 1
	assert_line --regexp "^mounts +root.path +REFUSED: .*is the host's root"
}
