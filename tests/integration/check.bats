#!/usr/bin/env bats
# Hosts that lack something: what check says of one is what a start then does, and the cure that it names works.

load lib/helpers
load lib/sandbox

DOCKER_CAPS=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+net_raw
DOCKER_CAPS+=,+sys_chroot,+mknod,+audit_write,+setfcap

# after SETUP COMMAND...: in a mount namespace of its own, after this shell code.
after() {
	unshare --mount bash -ec "$1"'; exec "$@"' - "${@:2}" 3>&- 4>&-
}

with_readonly_cgroups() {
	after "for dir in ${CGROUP_MOUNTS[*]}; do mount -o remount,bind,ro \$dir; done" "$RUNA" --root "$STATE_ROOT" "$@"
}

with_docker_caps() {
	setpriv --bounding-set "$DOCKER_CAPS" --inh-caps -all "$RUNA" --root "$STATE_ROOT" "$@" 3>&- 4>&-
}

@test "check starts a container for either use, and leaves nothing" {
	run runa check --for engine --format json
	assert_success
	assert_json '.ok, .for == "engine", (.requirements | last.name == "start" and all(.status == "ok"))'
	run runa check --for sandbox
	assert_success
	assert_line --regexp '^start +ok'
	assert_no_sandbox_left
	assert_nothing_left
	echo '{"version": 1, "default": "all", "profiles": {"all": {"audit": true, "timeout": "1h", "allowHosts": ["site.test"]}}}' >policy.json
	chmod 644 policy.json
	for use in engine sandbox; do runa check --for "$use" --policy policy.json; done
	assert_equal "$(ls "$STATE_ROOT/@audit")" ''

	# No row foresees this one.
	chmod 777 "$STATE_ROOT"
	run runa check --for engine
	assert_failure 1
	assert_line --regexp "^start +missing .*$STATE_ROOT"
}

# Nothing connects under these.
write_inspected_policy() {
	install -m 644 /dev/stdin policy.json <<-END
		{"version": 1, "profiles": {
			"proxied": {"upstreamProxy": "http://corp:hunter2@127.0.0.1:3128"},
			"ruled": {"allowUrls": ["GET https://site.test/"]},
			"keyed": {"secrets": [{"name": "FILED", "hosts": ["site.test"], "file": "$PWD/tokens/filed"},
				{"name": "EXPORTED", "hosts": ["site.test"]}]}}}
	END
}

# bats test_tags=host-only
@test "check starts runa-http for a profile that needs it, and names it if it is missing or does not run" {
	local use profile
	write_inspected_policy
	install -D "$RUNA" alone/bin/runa
	for use in engine sandbox; do
		for profile in proxied ruled keyed; do
			run runa check --for $use --policy policy.json --profile $profile
			assert_success
			assert_line --regexp '^start +ok .*, with runa-http$'
			refute_output --partial hunter2
			RUNA=$PWD/alone/bin/runa run runa check --for $use --policy policy.json --profile $profile
			assert_failure 1
			assert_line --regexp '^start +missing .*runa-http'
		done
	done
	RUNA=$PWD/alone/bin/runa runa check --for engine --policy policy.json

	install /dev/stdin alone/bin/runa-http <<<$'#!/bin/sh\nexit 127'
	RUNA=$PWD/alone/bin/runa run runa check --for engine --policy policy.json --profile keyed
	assert_failure 1
	assert_line --regexp '^start +missing .*runa-http'
	assert_nothing_left
}

# bats test_tags=host-only
@test "check warns of a secret that is not there yet, and tries one that is" {
	local use
	write_inspected_policy
	mkdir tokens
	for use in engine sandbox; do
		rm -f tokens/filed
		run runa check --for $use --policy policy.json --profile keyed
		assert_success
		assert_line --regexp "^secret +warning +FILED comes from $PWD/tokens/filed, which is not there yet"
		assert_line --regexp '^secret +warning +EXPORTED .*not there yet; export it'

		echo real-value >tokens/filed
		EXPORTED=real-value run runa check --for $use --policy policy.json --profile keyed --format json
		assert_success
		assert_json '[.requirements[] | select(.name == "secret").status] == ["ok", "ok"]'
		refute_output --partial real-value

		: >tokens/filed
		run runa check --for $use --policy policy.json --profile keyed
		assert_failure 1
		assert_line --regexp '^start +missing .*secret FILED.*it is empty'
	done
}

@test "an engine needs no user namespace" {
	be_caller user
	local own="$RUNA --root $MINE/state --waive limits"
	run as_user unshare --map-root-user sh -c "echo 0 >/proc/sys/user/max_user_namespaces
		$own check --for engine; echo engine \$?; $own check; echo sandbox \$?"
	assert_line 'engine 0'
	assert_line 'sandbox 1'
}

@test "root with a read-only cgroupfs is told to waive the limits, and can then work" {
	be_caller root
	run with_readonly_cgroups check
	assert_failure 1
	assert_line --regexp '^memory limit +missing .*--waive limits$'
	run with_readonly_cgroups sandbox true
	assert_error '--waive limits'

	run with_readonly_cgroups check --for engine --waive limits
	assert_error '--cgroup-manager disabled'
	with_readonly_cgroups --cgroup-manager disabled check --for engine --waive limits

	run with_readonly_cgroups check --waive limits
	assert_success
	assert_line --regexp '^cgroup kill +warning .*exec --timeout is refused.*runa sandbox --timeout'
	run with_readonly_cgroups sandbox --waive limits --timeout "$SHORT_TIMEOUT" --workspace "$WS" \
		-c "touch made; sleep $MARK & sleep $MARK"
	assert_failure 124
	[[ -e $WS/made ]]
	wait_until no_marked_process
	with_readonly_cgroups sandbox --waive limits --name box --detach
	run with_readonly_cgroups exec box echo entered
	assert_output entered
	with_readonly_cgroups delete --force box
}

@test "root with Docker's capabilities is told to waive the user, and can then use a workspace" {
	be_caller root
	run with_docker_caps sandbox --quiet echo ran
	assert_output ran
	run with_docker_caps check
	assert_failure 1
	assert_line --regexp '^shared files +missing .*CAP_SYS_ADMIN.*--waive user'
	run with_docker_caps sandbox --workspace "$WS" true
	assert_error '--waive user'

	run with_docker_caps check --waive user
	assert_success
	assert_line --regexp '^shared files +warning .*--cow and --disk are refused'
	run with_docker_caps sandbox --quiet --waive user --workspace "$WS" -c 'touch made; id -u; grep CapEff /proc/self/status
		for file in /proc/sys/kernel/core_pattern /proc/sysrq-trigger /usr /dev/..; do [ ! -w $file ] || echo $file; done'
	assert_output $'1001\nCapEff:\t0000000000000000'
	assert_equal "$(stat -c %u "$WS/made")" 0
	run with_docker_caps sandbox --waive user --workspace "$WS" --cow true
	assert_error 'run runa as another user'

	with_docker_caps sandbox --waive user --workspace "$WS" --name box --detach
	run with_docker_caps exec --timeout "$SHORT_TIMEOUT" box sh -c "sleep $MARK & sleep $MARK"
	assert_failure 124
	wait_until no_marked_process
	with_docker_caps delete --force box
}

# As systemd before 252 delegates to a user: memory and pids, and no cpu.
delegate_without_cpu() {
	delegate_cgroup
	if ((CGROUP_VERSION == 1)); then
		chown -R 0:0 "$(cgroup_dir cpu "$USER_CGROUP")"
		return
	fi
	local outer=$RUNA_TEST_CGROUP/$TEST_ID-outer
	make_cgroup "$outer"
	USER_CGROUP=$outer/user
	mkdir -p "/sys/fs/cgroup$USER_CGROUP/shell"
	echo '+memory +pids' >"/sys/fs/cgroup$outer/cgroup.subtree_control"
	give_to_user "/sys/fs/cgroup$USER_CGROUP"
}

# With no way to a systemd, which here would delegate all three.
alone() (
	enter_cgroup "$USER_CGROUP/shell"
	after 'mount -t tmpfs none /run/user 2>/dev/null || :' setpriv --reuid "$TEST_UID" --regid "$TEST_GID" --clear-groups \
		env HOME="$MINE" "$RUNA" --root "$MINE/state" "$@"
)

@test "a user who has no cpu controller is told to waive that limit alone, and keeps the others" {
	delegate_without_cpu
	be_caller user
	run alone check
	assert_failure 1
	assert_line --regexp '^cpu limit +missing .*--waive limits.cpu$'
	assert_line --regexp '^memory limit +ok'
	run alone sandbox true
	assert_failure 125
	assert_output --regexp '--waive limits\.cpu$'

	alone check --waive limits.cpu
	run alone sandbox --waive limits.cpu --report "$REPORT" --ro "$PROBE:/probe" --memory 16M /probe alloc 32
	assert_report '"reason":"oom"' '"waived":["limits.cpu"]'
	run alone sandbox --waive limits.cpu --cpus 1 true
	assert_error 'linux.resources.cpu'
}

@test "each limit can be waived alone, also for later updates" {
	RUNA_FLAGS+=(--waive 'limits.pids,limits.memory')
	start_container
	RUNA_FLAGS=()
	assert_cgroup pids.max max
	runa update --pids-limit 20 "$ID"
	runa update --pids-limit -1 "$ID"
	assert_cgroup pids.max max
	run runa verify "$ID"
	assert_success
	assert_line --regexp '^limits +ok .*unlimited memory.*unlimited tasks, 4 CPUs'
	run runa --waive limits.cpus list
	assert_error '"limits.cpu"'
}
