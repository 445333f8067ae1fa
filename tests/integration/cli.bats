#!/usr/bin/env bats
# bats file_tags=host-only
# The command line, logs, and the errors that engines and people read.

load lib/helpers

@test "--version and --help describe the program and every command" {
	run runa --version
	assert_line --index 0 --regexp '^runa version [0-9]+\.[0-9]+\.[0-9]+$'
	assert_line 'spec: 1.3.0'
	run runa --help
	local overview=$output command
	for command in create start run state kill delete exec list ps pause resume update events spec features; do
		assert_equal "$overview" --partial "   $command "
		run runa "$command" -h
		assert_success
		assert_line --partial "runa $command - "
	done
	run runa nonsense
	assert_failure 3
}

@test "a flag that is too long for its column has its help on the next line" {
	run runa sandbox --help
	assert_line '  -p, --publish [ADDR:]HOSTPORT:PORT'
	assert_line --regexp '^ {35}forward a TCP port'
	assert_line --regexp '^      --cow {24}copy-on-write'
}

@test "misuse is named" {
	while IFS='|' read -r words message; do
		# shellcheck disable=SC2086
		run runa $words </dev/null
		assert_error "$message"
	done <<-'END'
		create|"create" requires exactly 1 argument(s)
		kill a b c|requires a maximum of 2
		run --nope x|flag provided but not defined: -nope
		run x --bundle|flag needs an argument
		run --preserve-fds=-1 x|give a whole number
		run --preserve-fds 9 x|unable to stat preserved-fd
		run --bundle /no/such x|--bundle: find /no/such
		run --bundle rootfs x|config.json not found
		run ../x|invalid container ID format
		run --no-pivot x|pass --profile none
		run --console-socket s x|cannot use console socket
		kill x BOGUS|unknown signal "BOGUS"
		start x|container does not exist
		delete x|container does not exist
		list --format yaml|use table or json
		--waive nonsense list|--waive
		--systemd-cgroup --cgroup-manager cgroupfs list|contradicts
		checkpoint --image-path p x|not supported
		restore x|not supported
	END
	assert_nothing_left
}

@test "a bad config is refused with its field" {
	use_profile none
	cp config.json good.json
	while IFS='#' read -r edit message; do
		cp good.json config.json
		edit_config "$edit"
		run runa run "$ID" </dev/null
		assert_error "$message"
	done <<-'END'
		.ociVersion = "2.0.0"#ociVersion
		del(.root)#root.path is missing
		del(.process)#process property must not be empty
		.process.args = []#process.args
		.process.cwd = "tmp"#process.cwd must be an absolute path
		.process.env += ["BARE"]#process.env[1]
		.process.user = {uid: 5}#process.user.gid is missing
		.process.user.uid = 4294967295#process.user.uid
		.process.user.uid = -1#process.user.uid
		.process.user.umask = 1000#process.user.umask
		.process.oomScoreAdj = 1001#process.oomScoreAdj
		.process.rlimits = [{type: "RLIMIT_NOPE", soft: 1, hard: 1}]#RLIMIT_NOPE
		.process.rlimits = [{type: "RLIMIT_CORE", soft: 2, hard: 1}]#soft RLIMIT_CORE is above
		.process.rlimits = [{type: "RLIMIT_CORE", soft: 0, hard: 0} | ., .]#listed twice
		.hooks.poststop = [{path: "true"}]#hooks.poststop
		.linux.namespaces += [{type: "pid"}]#duplicated ns "pid"
		.linux.namespaces += [{type: "user"}]#linux.uidMappings is missing
		.linux.uidMappings = [{containerID: 0, hostID: 1, size: 1}]#needs a user namespace
		.process.args = ["/bin/nosuch"]#no such file or directory
		.process.args = ["/etc/passwd"]#permission denied
		.process.args = ["/etc"]#permission denied
	END
	assert_nothing_left
}

@test "the log holds one JSON object for an error, and nothing on success" {
	RUNA_FLAGS+=(--log "$TEST_DIR/log" --log-format json)
	run_sh true
	assert_output ''
	assert_equal "$(<"$TEST_DIR/log")" ''

	use_profile none
	edit_config '.process.capabilities.bounding += ["CAP_FUTURE"]'
	run runa run "$ID"
	assert_success
	assert_output ''
	assert_json '.level == "warning", (.msg | contains("CAP_FUTURE"))' "$(<"$TEST_DIR/log")"

	rm "$TEST_DIR/log"
	edit_config '.process.args = ["no\u001b[2J\"\nsuch"]'
	run runa run "$ID"
	assert_error 'no\x1b[2J"\x0asuch'
	assert_equal "$(wc -l <"$TEST_DIR/log")" 1
	assert_json '.level == "error", (.msg | contains("no\u001b[2J\"\nsuch")),
		((.time | sub("\\.[0-9]+"; "") | fromdate) - now | fabs < 60)' "$(<"$TEST_DIR/log")"
}

@test "--debug lists the profile's changes" {
	RUNA_FLAGS+=(--debug)
	run_sh true
	assert_success
	assert_line --regexp '^time="[^"]+" level=debug msg="user: process.user.uid: .*1001'
}

@test "create needs no working directory, resolves paths from the bundle and leaves config.json alone" {
	mkdir data
	echo shared >data/file
	edit_config '.mounts += [{destination: "data", source: "data", options: ["bind"]}]'
	cp config.json before.json
	cd /
	run_sh 'cat /data/file'
	assert_output shared
	cmp "$BUNDLE/config.json" "$BUNDLE/before.json"
}

@test "spec writes the example config once, and that runs" {
	rm config.json
	runa spec
	local example=$BATS_TEST_DIRNAME/../../config.json.example
	if ((CGROUP_VERSION == 2)); then
		cmp config.json "$example"
	else
		assert_equal "$(jq -c . config.json)" "$(jq -c '.linux.namespaces -= [{ type: "cgroup" }]' "$example")"
	fi
	run runa spec --bundle "$BUNDLE"
	assert_error 'exists. Remove it first'
	edit_config --arg cgroup "$CGROUP" '.linux.cgroupsPath = $cgroup'
	run runa run "$ID" <<<'echo $((6 * 7)); exit'
	assert_success
	assert_output --partial 42
}

@test "features lists what engines ask about" {
	run runa features
	assert_json '.ociVersionMin == "1.0.0", .ociVersionMax == "1.3.0", (.hooks | length == 6),
		(.mountOptions | contains(["rro", "idmap", "tmpcopyup"])), .linux.mountExtensions.idmap.enabled,
		(.linux.namespaces | length == 8), (.linux.capabilities | index("CAP_SYS_ADMIN") == 21),
		(.linux.seccomp.actions | contains(["SCMP_ACT_NOTIFY"]))'
}

@test "a state directory that others can write is refused" {
	mkdir -m 777 "$STATE_ROOT"
	run_sh true
	assert_error 'can be written by others'
	chmod 755 "$STATE_ROOT"
	run_sh true
	assert_success
}

@test "closed stdio becomes /dev/null, and not one of runa's files" {
	set_script 'readlink /proc/self/fd/0'
	"$RUNA" --root "$STATE_ROOT" --log "$TEST_DIR/log" run "$ID" <&- 2>&- >output
	assert_equal "$(<output)" /dev/null
}
