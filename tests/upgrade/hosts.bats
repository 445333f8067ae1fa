#!/usr/bin/env bats
# Changing the hosts of a sandbox that the release started.

load lib

reach_site() {
	call exec "$ID" bash -c "cat </dev/tcp/site.test/$OUTSIDE_PORT"
}

old_proxy() {
	local root=$STATE_ROOT before
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	call --policy "$SITE_POLICY" sandbox --detach --name "$ID"
	note_helpers runa-relay
	before=$(<"$root/$ID/state.json")

	upgrade
	for flag in --allow-host --deny-host; do
		run call update "$ID" "$flag" "site.test:$OUTSIDE_PORT"
		assert_failure
		assert_output --partial 'is from an earlier release'
	done
	assert_equal "$(<"$root/$ID/state.json")" "$before"
	run reach_site
	assert_line reached
	assert_old_helpers
	call delete --force "$ID"

	install_release
	jq 'del(.profiles.site.allowHosts)' "$SITE_POLICY" >"$TEST_DIR/no-host.json"
	call --policy "$TEST_DIR/no-host.json" sandbox --detach --name "$ID" --timeout 1h
	note_helpers runa-supervisor

	upgrade
	run ! reach_site
	call update "$ID" --allow-host "site.test:$OUTSIDE_PORT"
	run reach_site
	assert_line reached
	assert_old_helpers
	call delete --force "$ID"
	assert_all_gone
}

@test "an old proxy keeps its hosts and says so, and a sandbox that had none is given one" {
	serve_site
	for_each_caller old_proxy
}
