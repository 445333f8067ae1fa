#!/usr/bin/env bats
# What the report and diff say of held-back changes when something else has gone wrong.
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/workspace

@test "output that cannot be written leaves the changes held back, and the report says so" {
	be_caller root
	for flag in --cow --disk=8M; do
		status=0
		sandbox --workspace "$WS" "$flag" --name job -c 'echo x >f; sleep 0.1; echo hi' >/dev/full 2>errors || status=$?
		assert_equal "$status" 125
		file_contains errors 'held back for runa diff, commit or delete: job'
		assert_json '.reason == "setup-failed" and .exitCode == 125 and .heldBack == "job" and .wallMs >= 100 and
			.command == {reason: "exited", exitCode: 0} and (.error | test("no space left"))' "$(<"$REPORT")"
		[[ ! -e $WS/f ]]
		call commit job
		rm "$WS/f"
	done
}

@test "a conflict after --disk does not hide the command's own status" {
	be_caller root
	status=0
	# shellcheck disable=SC2094
	{ wait_until file_contains out ready && echo host >"$WS/f"; } |
		sandbox --workspace "$WS" --disk 8M --name job -c 'echo x >f; echo ready; cat; exit 7' >out || status=$?
	assert_equal "$status" 125
	assert_json '.exitCode == 125 and .command == {reason: "exited", exitCode: 7} and .heldBack == "job" and
		(.error | test("among them f"))' "$(<"$REPORT")"
}

@test "exec keeps the command's status too, and a command that never ran has none" {
	be_caller root
	call sandbox --name job --detach
	status=0
	call exec --report "$REPORT" job sh -c 'echo hi; exit 7' >/dev/full || status=$?
	assert_equal "$status" 125
	assert_report '"reason":"setup-failed"' '"command":{"reason":"exited","exitCode":7}'

	run -127 sandbox -- /missing
	assert_json '.exitCode == 127 and (.error | test("/missing")) and (has("command") | not)' "$(<"$REPORT")"
	sandbox -c true
	assert_json 'has("error") or has("command") | not' "$(<"$REPORT")"
}

report_in_workspace() {
	mkdir "$WS/out"
	own_files
	call sandbox --workspace "$WS" --cow --name job --report "$WS/report.json" -c 'echo mine >report.json'
	file_contains "$WS/report.json" '"heldBack":"job"'
	run call diff job
	assert_output 'changed  report.json'
	call commit job
	assert_equal "$(<"$WS/report.json")" mine

	call sandbox --workspace "$WS" --cow --name job --detach
	call exec --report "$WS/out/report.json" job sh -c 'echo mine >out/report.json'
	call exec --report "$WS/out/report.json" job rm -r out
	call kill job KILL
	call commit job
	[[ ! -e $WS/out ]]

	call sandbox --workspace "$WS" --cow --name job --report "$WS/report.json" -c 'echo mine >report.json'
	echo edited >>"$WS/report.json"
	run call commit job
	assert_line 'changed on the host   report.json'
}

@test "runa's own report in the workspace is no conflict, but the host's edit of it is" {
	as_each_caller report_in_workspace
}

@test "diff lists paths up to its limit, and fails for the rest" {
	be_caller root
	held job -c 'name=$(printf %0255d 0); mkdir top; touch plain; cd -P top
		for i in $(seq 35); do mkdir $name && cd -P $name; done'
	for format in json table; do
		run --separate-stderr call diff --format "$format" job
		assert_failure 1
		# shellcheck disable=SC2154
		assert_equal "$stderr" --partial '4 paths are longer than the limit of 8192 bytes and are not listed, the first beneath top/'
	done
	assert_equal "${#lines[@]}" 33
	assert_line 'added    plain'
	call commit job
	assert_equal "$(find "$WS/top" -printf . | wc -c)" 36
}
