#!/usr/bin/env bats
# The limits that a profile's shares set, and the uid of each sandbox. Nothing is used up: shares.bats does that.
# shellcheck disable=SC2016 # the container's variables, and jq's

load lib/helpers
load lib/sandbox

USERNS='.linux.namespaces += [{type: "user"}] |
	.linux.uidMappings = [{containerID: 0, hostID: 200000, size: 65536}] | .linux.gidMappings = .linux.uidMappings'
UNSET=2147483647
FIRST_UID=2000001001

# Prints the limits on inotify instances and watches, the hard ones on signals and queues, and that on ptys.
LIMITS='echo $(cat /proc/sys/user/max_inotify_instances /proc/sys/user/max_inotify_watches) \
	$(awk "/pending signals|msgqueue/ { print \$5 }" /proc/self/limits) $(grep -o "max=[0-9]*" /proc/mounts)'

setup() {
	setup_test
	ulimit -i 2000 -q 400000
	INSTANCES=$(</proc/sys/fs/inotify/max_user_instances) WATCHES=$(</proc/sys/fs/inotify/max_user_watches)
	PTYS=$(($(</proc/sys/kernel/pty/max) - $(</proc/sys/kernel/pty/reserve)))
	QUARTERS="$((INSTANCES / 4)) $((WATCHES / 4)) 500 100000 max=$((PTYS / 4))"
}

# use_shares KEYS: a default profile with these shares.
use_shares() {
	echo '{"version": 1, "default": "p", "profiles": {"p": {"shares": {'"$1"'}}}}' >"$TEST_DIR/policy.json"
	RUNA_FLAGS+=(--policy "$TEST_DIR/policy.json")
}

outside_uid() {
	stat -c %u "/proc/$(container_pid "$1")/task"
}

gets_a_quarter() {
	run sandbox -c "$LIMITS"
	assert_output "$QUARTERS"
	run sandbox --waive limits --profile strict -c "$LIMITS"
	assert_output "$QUARTERS"
	run sandbox --waive namespaces -c "$LIMITS"
	assert_output "$UNSET $UNSET 2000 400000"
}

@test "a sandbox gets a quarter of each, unless namespaces is waived" {
	as_each_caller gets_a_quarter
}

@test "a policy sets each share, and 100 sets no bound" {
	be_caller root
	use_shares '"inotifyInstances": 50, "inotifyWatches": 100, "pendingSignals": 1, "ptys": 10'
	run sandbox -c "$LIMITS"
	assert_output "$((INSTANCES / 2)) $UNSET 20 100000 max=$((PTYS / 10))"
	run call check
	assert_line --regexp "^shares +ok +inotifyInstances $((INSTANCES / 2)), pendingSignals 20, "
}

@test "without a user namespace only ptys are bounded, in every devpts, and none bounds nothing" {
	edit_config '.mounts += ([["/low", "max=7"], ["/high", "max=1000000"], ["/zero", "max=0"]]
		| map({destination: .[0], type: "devpts", options: [.[1]]}))'
	run_sh "$LIMITS"
	assert_output "$INSTANCES $WATCHES 2000 400000 max=$((PTYS / 4)) max=7 max=$((PTYS / 4)) max=$((PTYS / 4))"

	edit_config "$USERNS"
	chown -R 200000:200000 rootfs
	use_profile none
	run_sh "$LIMITS"
	assert_output "$UNSET $UNSET 2000 400000 max=7 max=1000000 max=0"
}

@test "a bundle and an exec can lower a share and cannot raise one" {
	edit_config "$USERNS"' | .linux.sysctl = {"user//max_inotify_instances": "3", "user.max_inotify_watches": "2000000000"}
		| .process.rlimits = [{type: "RLIMIT_SIGPENDING", soft: 9, hard: 9}, {type: "RLIMIT_MSGQUEUE", soft: 400000, hard: 400000}]'
	chown -R 200000:200000 rootfs
	start_sh "$LIMITS; exec sleep 1000"
	wait_for_output "3 $((WATCHES / 4)) 9 100000 max=$((PTYS / 4))"

	jq --arg script "$LIMITS" '.process | .args = ["sh", "-c", $script]
		| .rlimits = [{type: "RLIMIT_SIGPENDING", soft: 2000, hard: 2000}]' config.json >process.json
	run runa exec --process process.json "$ID"
	assert_output "3 $((WATCHES / 4)) 500 100000 max=$((PTYS / 4))"
}

@test "a user namespace that is joined is lowered only where it has no limit yet" {
	edit_config "$USERNS"' | .linux.sysctl = {"user.max_inotify_instances": "2000000000"}'
	use_profile none
	start_container
	new_bundle second
	edit_config --arg path "/proc/$PID/ns/user" '.linux.namespaces += [{type: "user", path: $path}]'
	chown -R 200000:200000 rootfs
	use_profile agent
	start_sh "$LIMITS; exec sleep 1000"
	wait_for_output "2000000000 ${QUARTERS#* }"
	runa verify "$ID"
	runa delete --force "$ID"

	edit_config '.linux.sysctl = {"user.max_inotify_instances": "2000000001"}'
	run_sh "$LIMITS"
	assert_output "$QUARTERS"
}

@test "explain gives the amounts, and verify sees each one raised" {
	local amounts="inotifyInstances $((INSTANCES / 4)), inotifyWatches $((WATCHES / 4)), pendingSignals 500, messageQueueBytes 100000, ptys $((PTYS / 4))"
	run runa explain --format json
	assert_json ".shares == {ptys: $((PTYS / 4))}"
	edit_config "$USERNS"
	chown -R 200000:200000 rootfs
	run runa explain
	assert_line "Shares: $amounts"

	start_container
	run runa verify "$ID"
	assert_success
	assert_line --regexp "^namespaces +ok .*; $amounts +none of the host's; $amounts$"

	nsenter -t "$PID" -U sh -c 'echo 2000000000 >/proc/sys/user/max_inotify_watches'
	nsenter -t "$PID" -m -p /bin/mount -o remount,max=1000000 /dev/pts
	background nsenter -t "$PID" -m /bin/sleep 1000
	wait_until test "/proc/$BACKGROUND_PID/ns/mnt" -ef "/proc/$PID/ns/mnt"
	run runa verify --format json "$ID"
	assert_failure 1
	assert_output --partial 'the user namespace allows inotifyWatches 2000000000'
	assert_output --partial '/dev/pts allows ptys 1000000'
	assert_output --partial ') allows pendingSignals 2000'
	assert_output --partial ') allows messageQueueBytes 400000'
}

@test "a container whose record has no shares can be entered and verified" {
	be_caller root
	capture call sandbox --name box --detach
	jq 'del(.profile.shares, .demands.shares)' "$STATE_ROOT/box/state.json" >state.json
	cp state.json "$STATE_ROOT/box/state.json"
	run call exec box sh -c "$LIMITS"
	assert_output --partial ' 2000 400000'
	call verify box
}

@test "each of root's sandboxes has the lowest free uid, and its files belong to the workspace's owner" {
	be_caller root
	chown 4242:4243 "$WS"
	capture call sandbox --name first --detach
	capture call sandbox --name second --detach --workspace "$WS"
	assert_equal "$(outside_uid first) $(outside_uid second)" "$FIRST_UID $((FIRST_UID + 1))"
	call exec second touch direct
	run sandbox --workspace "$WS" --cow --name third -c 'echo $(cat /proc/self/uid_map) >held'
	call commit third
	assert_equal "$(<"$WS/held")" "1001 $((FIRST_UID + 2)) 1"
	assert_equal "$(stat -c %u:%g "$WS"/{direct,held} | xargs)" '4242:4243 4242:4243'

	call delete --force first
	capture call sandbox --name fourth --detach
	assert_equal "$(outside_uid fourth)" $FIRST_UID
}

@test "sandboxes that start at once get different uids" {
	be_caller root
	local name starters=()
	for name in box{1..12}; do
		call sandbox --name "$name" --detach &>"$name.log" &
		starters+=($!)
	done
	wait "${starters[@]}"
	assert_equal "$(for name in box{1..12}; do outside_uid "$name"; done | sort -u | grep -c ^2000001)" 12
}

@test "check finds an account anywhere in the range of those uids" {
	with_account() {
		{ cat /etc/passwd && echo "squatter:x:$1:7::/:/bin/false"; } >passwd
		run unshare --mount sh -c 'mount --bind passwd /etc/passwd && exec "$@"' - "$RUNA" --root "$STATE_ROOT" check
	}
	with_account $((FIRST_UID + 65535))
	assert_line --regexp '^outside user +missing +/etc/passwd gives squatter '
	with_account $((FIRST_UID + 65536))
	assert_line --regexp '^outside user +ok '
}
