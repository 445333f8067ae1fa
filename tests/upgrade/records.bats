#!/usr/bin/env bats
# The release's audit logs, policies and reports.

load lib

old_logs() {
	run sandbox --name job --audit --waive landlock -c 'touch /usr/displaced; exit 6'
	assert_failure 6
	run sandbox --name job --audit -c 'touch /usr/new; /probe syscalls unshare,0 unshare,0; exit 7'
	assert_failure 7
	remember values call audit --format json job
	remember values call audit --format json --previous job
	log=$(call audit --format json job)

	upgrade
	assert_same_answers
	run call audit job
	assert_line --regexp ' seccomp +2 +unshare$'
	assert_line --regexp ' filesystem +1 +write /usr/new$'
	assert_line --regexp ' end +exited$'

	sandbox --name job --audit true
	assert_keeps values "$log" "$(call audit --format json --previous job)"
	assert_all_gone
}

@test "an audit log is read whole, and is kept when a new one displaces it" {
	for_each_caller old_logs
}

report_and_log() {
	sandbox --name job --audit --waive landlock --workspace "$WS" --cow -c 'touch new /usr/new; /probe syscall unshare 0; :' >&2
	cat "$REPORT"
	call audit --format json job | jq '{(.type): .}'
	call delete job
}

same_keys() {
	remember keys report_and_log
	upgrade
	assert_same_answers
	assert_json '.version == 1' "$(<"$REPORT")"
}

@test "a new report and a new log have every key of the release's" {
	for_each_caller same_keys
}

# It prints what a command can see of its profile.
under_policy() {
	sandbox --policy "$POLICY" -c 'echo "{\"uid\": $(id -u), \"tmp\": $(df -m --output=size /tmp | tail -n 1),
		\"zero\": \"$(ls /dev/zero 2>/dev/null)\", \"mkdir\": \"$(/probe syscall mkdirat -100 /tmp/new 448)\"}"'
}

old_policy() {
	POLICY=$MINE/policy.json
	install -m 644 -o "$OWNER" "$BATS_TEST_DIRNAME/policy.json" "$POLICY"
	remember values under_policy
	remember keys call --policy "$POLICY" explain --format json --bundle "$BUNDLE"

	upgrade
	assert_same_answers
	assert_json '.tmp == 8 and .zero == "" and (.mkdir | contains("EPERM"))' "$(under_policy)"
	cmp "$POLICY" "$BATS_TEST_DIRNAME/policy.json"
}

@test "a policy with every key means what it did" {
	for_each_caller old_policy
}

@test "its rule still chooses the profile" {
	jq --arg root "$STATE_ROOT" '.rules[0].match.root = $root' "$BATS_TEST_DIRNAME/policy.json" >policy.json
	edit_config '.annotations = {"io.kubernetes.cri.sandbox-namespace": "agents", "io.kubernetes.cri.container-name": "helper",
		"io.kubernetes.cri.image-name": "registry.example/helper@sha256:0123"}'
	RUNA_FLAGS+=(--policy policy.json)
	run_sh 'id -u'
	assert_output 2001

	upgrade
	run_sh 'id -u'
	assert_output 2001
	edit_config '.annotations["io.kubernetes.cri.container-name"] = "other"'
	run_sh 'id -u'
	assert_output 2000
}
