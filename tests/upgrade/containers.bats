#!/usr/bin/env bats
# Containers that the release made by create and start, with its supervisor and relay.

load lib

# supervised_bundle TIMEOUT: with the audit. At SIGUSR1 its first process is refused a call and a write.
supervised_bundle() {
	if [[ $CALLER == user ]]; then
		new_bundle user-bundle
		rm config.json
		give_to_user "$BUNDLE"
		call spec --rootless
		CGROUP=$USER_CGROUP/$ID
	fi
	cd "$BUNDLE" || return
	edit_config --arg time "$1" --arg cgroup "$CGROUP" '.process.terminal = false | .linux.cgroupsPath = $cgroup |
		.annotations = {"io.runa.timeout": $time, "io.runa.audit": "true", "kept": "yes"}'
	set_script 'trap "probe syscall unshare 0; echo >/late" USR1; trap "exit 7" TERM
		sleep 1000 & echo >/early; echo up; while :; do wait; done'
}

# create_as_caller [GLOBAL OPTION...]
create_as_caller() {
	capture call "$@" create --pid-file pid "$ID" </dev/null
	assert_success
	CONTAINER_OUTPUT=$OUTPUT_FILE
	PID=$(<pid)
}

running() {
	supervised_bundle 1h
	create_as_caller --policy "$SITE_POLICY"
	call start "$ID"
	wait_for_output up
	note_helpers runa-{supervisor,guard,observer,relay,lookup}
	remember_container call "$ID"

	upgrade
	assert_same_answers
	run call exec --report "$REPORT" "$ID" sh -c "nc site.test $OUTSIDE_PORT </dev/null; probe syscall setns -1; exit 3"
	assert_failure 3
	assert_line reached
	assert_report '"reason":"exited"' '"layer":"seccomp","what":"setns"'
	run call exec --timeout 1s --report "$REPORT" "$ID" sleep 1000
	assert_failure 124
	assert_report '"reason":"timeout"'
	call kill "$ID" USR1
	wait_for_log call "$ID" '"write /early"' '"setns"' '"unshare"' '"write /late"'

	call update --pids-limit 77 "$ID"
	assert_cgroup pids.max 77
	call pause "$ID"
	assert_json '.status == "paused"' "$(call state "$ID")"
	call resume "$ID"
	call verify "$ID"
	assert_old_helpers

	call kill "$ID" TERM
	wait_for_log call "$ID" '"reason":"exited"'
	call delete "$ID"
	assert_all_gone
}

@test "a running container is read, entered, updated and deleted, while its old helpers work" {
	serve_site
	for_each_caller running
}

only_created() {
	supervised_bundle "$SHORT_TIMEOUT"
	create_as_caller
	note_helpers runa-{supervisor,guard}
	remember_container call "$ID"

	upgrade
	assert_same_answers
	assert_old_helpers
	[[ /proc/$PID/exe -ef $OLD_RUNA ]]
	call start "$ID"
	wait_for_output up
	wait_for_log call "$ID" '"type":"start"' '"write /early"' '"reason":"timeout"'
	wait_until process_is_gone "$PID"
	call delete "$ID"
	assert_all_gone
}

@test "a container that was only created is started, and its old supervisor keeps the timeout" {
	for_each_caller only_created
}

@test "a timeout that is already running ends the container" {
	be_caller root
	supervised_bundle "$SHORT_TIMEOUT"
	create_as_caller
	note_helpers runa-{supervisor,guard}
	runa start "$ID"

	upgrade
	assert_old_helpers
	wait_for_log runa "$ID" '"reason":"timeout"'
	wait_for_status stopped
	runa delete "$ID"
	assert_all_gone
}

@test "the saved profile, a pause and the hooks still hold" {
	use_profile strict
	edit_config --arg file "$TEST_DIR/poststop" '.hooks.poststop = [{path: "/bin/sh", args: ["sh", "-c", "cat >\($file)"]}]'
	start_sh 'echo up; exec sleep 1000'
	wait_for_output up
	runa pause "$ID"
	use_profile none
	remember_container runa "$ID"

	upgrade
	assert_same_answers
	runa resume "$ID"
	runa update --pids-limit 1000 "$ID"
	assert_cgroup pids.max 100
	exec_sh 'id -u; exec probe syscall unshare 0' --user 0
	assert_failure
	assert_output 1001
	runa delete --force "$ID"
	assert_json '.id == $id and .status == "stopped"' "$(<"$TEST_DIR/poststop")" --arg id "$ID"
	assert_all_gone
}
