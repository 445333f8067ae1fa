#!/usr/bin/env bats
# Sandboxes of the release that are running at the upgrade.

load lib

lasting() {
	local cgroup
	serve_site
	echo old | tee "$WS/gone" >"$WS/edited"
	own_files
	call sandbox --name job --detach --audit --timeout 1h --workspace "$WS" --disk 8M --env KEPT=yes \
		--ro "$PROBE:/probe" --allow-host "site.test:$OUTSIDE_PORT" --allow-address "$OUTSIDE_ADDRESS"
	note_helpers runa runa-{supervisor,guard,relay,lookup}
	call exec job sh -c 'rm gone; echo before >edited; echo scratch >/tmp/file; touch /usr/early || :'
	cgroup=$(cgroup_of "$(call state job | jq .pid)")
	[[ -d $cgroup ]]
	remember_container call job
	remember values call diff --format json job

	upgrade
	assert_same_answers
	run call exec --report "$REPORT" job bash -c "echo \$KEPT; cat /tmp/file - </dev/tcp/site.test/$OUTSIDE_PORT
		echo after >>edited; /probe syscall unshare 0; touch /usr/late; : </dev/tcp/other.test/$OUTSIDE_PORT"
	assert_equal "${lines[*]:0:3}" 'yes scratch reached'
	assert_report '"what":"unshare"' '"what":"write /usr/late"' '"what":"other.test"'
	wait_for_log call job '"write /usr/early"' '"unshare"' '"write /usr/late"' '"other.test"'

	run call exec --timeout 1s --report "$REPORT" job sleep 1000
	assert_failure 124
	assert_report '"reason":"timeout"'
	run call exec --report "$REPORT" job sh -c 'head -c 9M /dev/zero >large'
	assert_error 'No space left on device'
	assert_report '"layer":"disk","what":"8M"'
	call exec job sh -c 'rm large; echo new >added'

	call update --pids-limit 77 job
	assert_json '.controls[] | select(.control == "limits") | .found | contains("77 tasks")' "$(call verify --format json job)"
	assert_equal "$(cat "$WS"/*)" $'old\nold'
	assert_old_helpers

	call delete --force job
	assert_equal "$(cd "$WS" && grep -r '' | sort | xargs)" 'added:new edited:after edited:before'
	[[ ! -e $cgroup ]]
	assert_all_gone
}

@test "a lasting sandbox with the audit, a host and --disk is read, entered, updated and applied, as root" {
	with_disk_as root lasting
}

@test "a lasting sandbox with the audit, a host and --disk is read, entered, updated and applied, as a user" {
	with_disk_as user lasting
}

# lasting_held [--disk SIZE]: only with that is there a helper, the keeper.
lasting_held() {
	call sandbox --name job --detach --workspace "$WS" --cow "$@"
	call exec job sh -c 'echo before >file'
	if (($#)); then note_helpers runa; fi

	upgrade
	call exec job sh -c 'echo after >>file'
	if (($#)); then assert_old_helpers; fi
	run call commit job
	assert_error 'still running'
	stop_sandbox job
	[[ ! -e $WS/file ]]
	call commit job
	assert_equal "$(<"$WS/file")" $'before\nafter'
	assert_all_gone
}

@test "a lasting sandbox with --cow is stopped and committed" {
	for_each_caller lasting_held
}

@test "a lasting sandbox with --cow and --disk is stopped and committed, as root" {
	with_disk_as root lasting_held --disk 8M
}

@test "a lasting sandbox with --cow and --disk is stopped and committed, as a user" {
	with_disk_as user lasting_held --disk 8M
}

@test "nothing is applied from a running image that had a write error" {
	be_caller root
	small_disk "$RUNA_STORE" 20M
	echo good >"$WS/data"
	call sandbox --name job --detach --workspace "$WS" --disk 200M
	fill "$RUNA_STORE"
	call exec job sh -c 'seq 1000000 >data; sync data 2>/dev/null; true'
	rm "$RUNA_STORE/filler"

	upgrade
	run call delete --force job
	assert_error 'a write to the store failed'
	call delete job
	assert_equal "$(<"$WS/data")" good
	assert_all_gone
}

foreground() {
	mkdir signals
	own_files
	background sandbox --workspace "$WS" --disk 8M --rw signals:/signals \
		-c 'echo kept >file; touch /signals/up; until [ -e /signals/go ]; do sleep 0.1; done; exit 7'
	wait_until test -e signals/up
	note_helpers runa

	upgrade
	call sandbox true # it clears away what it takes for the remains of dead sandboxes
	assert_old_helpers
	touch signals/go
	wait "$BACKGROUND_PID" || :
	assert_report '"reason":"exited","exitCode":7'
	assert_equal "$(<"$WS/file")" kept
	assert_all_gone
}

@test "a foreground sandbox with --disk runs to its end beside new ones, as root" {
	with_disk_as root foreground
}

@test "a foreground sandbox with --disk runs to its end beside new ones, as a user" {
	with_disk_as user foreground
}
