#!/usr/bin/env bats
# Failures that raise no event still get a denial, whose hint names the flag. The only queries go to the sandbox's
# own loopback.
# bats file_tags=host-tools

load lib/helpers
load lib/sandbox

full_scratch() {
	local policy=(--policy "$TEST_DIR/policy.json" --profile small)

	run sandbox "${policy[@]}" -c 'head -c 2M /dev/zero >/tmp/big'
	assert_report '"layer":"disk","what":"1M in /tmp"' --tmp-size
	run sandbox "${policy[@]}" -c 'head -c 500K /dev/zero >/tmp/big; false'
	assert_report '"denials":[]'

	call sandbox "${policy[@]}" --detach --name job
	run call exec --report "$REPORT" job sh -c 'head -c 2M /dev/zero >~/big; sleep 0.5; rm ~/big; cat /dev/zero >big'
	assert_report '"what":"1M in /home/runa"' '"what":"1M in /workspace"'
	call exec --report "$REPORT" job true
	assert_report '"denials":[]'
	call delete --force job
}

@test "a full /tmp names --tmp-size" {
	echo '{"version": 1, "profiles": {"small": {"extends": "agent", "scratch": {"size": "1M"}}}}' >"$TEST_DIR/policy.json"
	as_each_caller full_scratch
}

lookups() {
	run sandbox getent hosts site.test
	assert_failure
	assert_report '"layer":"network","what":"a name lookup' --allow-host
	run sandbox getent hosts localhost
	assert_report '"denials":[]'

	call sandbox --detach --name job
	run call exec --report "$REPORT" job getent hosts site.test
	assert_report '"what":"a name lookup'
	call exec --report "$REPORT" job true
	assert_report '"denials":[]'
	call delete --force job
}

# bats test_tags=host-only
@test "a name lookup with no allowed host names --allow-host" {
	as_each_caller lookups
}

libraries() {
	local load='cp /usr/lib/$(uname -m)-linux-gnu/libm.so.6 /tmp/m.so; LD_PRELOAD=/tmp/m.so grep -q "r-xp.*/tmp/m.so" /proc/self/maps'

	run sandbox --name job --audit -c "$load"
	assert_failure
	assert_report '"layer":"filesystem","what":"load /tmp/m.so"' --tmp-exec
	run call audit --suggest --format json job
	assert_json '.flags == ["--tmp-exec"]'
	run sandbox --audit --tmp-exec -c "$load"
	assert_success
	assert_report '"denials":[]'
}

@test "under the audit, a library in /tmp names --tmp-exec" {
	as_each_caller libraries
}
