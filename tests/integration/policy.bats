#!/usr/bin/env bats
# Who chooses the profile: flags, the program's name, the policy file and annotations.

load lib/helpers

TOP=$BATS_TEST_DIRNAME/../..

# Each profile of these tests has a uid and a size of /tmp that no other has together.
# shellcheck disable=SC2016
WHICH='echo "$(id -u) $(df -m /tmp | awk "END { print \$2 }")"'
AGENT='1001 256' STRICT='1001 32' SIDECAR='0 256'

# use_policy MEMBERS
use_policy() {
	POLICY=$TEST_DIR/policy.json
	echo "{\"version\": 1, $1}" >"$POLICY"
	chmod 644 "$POLICY"
	RUNA_FLAGS+=(--policy "$POLICY")
}

# bats test_tags=host-only
@test "the flag outranks the program's name, which outranks the policy's default" {
	use_policy '"default": "mine", "profiles": {"mine": {"user": {"uid": 2000}, "scratch": {"size": "8Mi"}}}'
	run_sh "$WHICH"
	assert_output '2000 8'

	ln -s "$RUNA" runa-strict
	RUNA=$BUNDLE/runa-strict run runa run "$ID"
	assert_output "$STRICT"
	RUNA=$BUNDLE/runa-strict run runa --profile agent run "$ID"
	assert_output "$AGENT"

	ln -s "$RUNA" runa-strcit
	RUNA=$BUNDLE/runa-strcit run runa run "$ID"
	assert_error 'did you mean "strict"?'
}

@test "a profile's keys reach the container, and bind it after the policy has gone" {
	use_policy '"default": "build", "profiles": {"build": {"extends": "strict", "scratch": {"exec": true},
		"limits": {"pids": 33}, "devices": {"allow": ["null"]}, "seccomp": {"kill": false, "deny": ["mkdir", "mkdirat"]}}}'
	start_container
	echo '{"version": 1, "default": "none"}' >"$POLICY"

	runa update --pids-limit 1000 "$ID"
	assert_cgroup pids.max 33
	exec_sh 'cp /bin/busybox /tmp/id && /tmp/id -u; test -e /dev/zero || echo no zero; mkdir /tmp/dir' --user 0
	assert_line 1001
	assert_line 'no zero'
	assert_line --partial 'Operation not permitted'
}

# bats test_tags=host-only
@test "a policy that is missing, misspelt or writable by others starts nothing" {
	run runa --policy missing.json run "$ID"
	assert_error missing.json
	run runa --waive secomp run "$ID"
	assert_error 'did you mean "seccomp"?'

	use_policy '"default": "strict"'
	set_script "$WHICH"
	for mode in 646 664; do
		chown :4242 "$POLICY"
		chmod $mode "$POLICY"
		run runa run "$ID"
		assert_error "$POLICY"
	done
	chmod 644 "$POLICY"
	chown 4242 "$POLICY"
	run runa run "$ID"
	assert_error "$POLICY"
	chown 0 "$POLICY"
	run runa run "$ID"
	assert_output "$STRICT"

	echo '{"version": 1, "profiles": {"a": {"limits": {"memroy": "1G"}}}}' >"$POLICY"
	run runa run "$ID"
	assert_error memroy
	assert_output --partial '"memory"'
}

# bats test_tags=host-only
@test "a rule loosens only for the container that it pins" {
	use_policy '"rules": [{"profile": "sidecar", "match": {"root": "'"$STATE_ROOT"'", "namespace": "agents",
		"container": "sidecar", "image": "sidecar@sha256:1", "args": ["/bin/sh", "/script"]}}]'
	edit_config '.annotations = {"io.kubernetes.cri.sandbox-namespace": "agents", "io.kubernetes.cri.container-name": "sidecar",
		"io.kubernetes.cri.image-name": "sidecar@sha256:1"}'
	run_sh "$WHICH"
	assert_output "$SIDECAR"

	STATE_ROOT=$TEST_DIR/other run runa run "$ID"
	assert_output "$AGENT"

	edit_config '.annotations["io.kubernetes.cri.image-name"] = "mine:latest"'
	run runa run "$ID"
	assert_output "$AGENT"

	edit_config '.annotations += {"io.kubernetes.pod.namespace": "agents", "io.kubernetes.container.name": "sidecar",
		"io.kubernetes.cri-o.ImageName": "sidecar@sha256:1"}'
	run runa run "$ID"
	assert_error forged
}

# bats test_tags=host-only
@test "an annotation tightens, and never loosens" {
	edit_config '.annotations = {"io.runa.profile": "strict"}'
	run_sh "$WHICH"
	assert_output "$STRICT"

	edit_config '.annotations = {"io.runa.profile": "agent"}'
	run runa --profile strict run "$ID"
	assert_error 'can only tighten'

	edit_config '.annotations = {"io.runa.profile": "none"}'
	run runa run "$ID"
	assert_error 'only the operator'

	edit_config '.annotations = {"io.runa.waive": "user"}'
	run runa run "$ID"
	assert_error 'unknown annotation io.runa.waive'
}

# bats test_tags=host-only
@test "the manual's example is a valid policy" {
	# shellcheck disable=SC2016
	sed -n '/^```json/,/^```$/ { /^```/!p }' "$TOP/docs/policy.md" >policy.json
	run runa explain --policy policy.json --profile build --config
	assert_json '.linux.resources | .memory.limit == 8589934592 and .pids.limit == 2048'
}

# chosen [OPTION...]: which profile the user gets, or why none. Its default policy is in CONFIG/runa.
chosen() {
	run as_user env XDG_CONFIG_HOME="$CONFIG" "${WRAPPER[@]}" "$RUNA" --root "$USER_STATE_ROOT" explain "$@"
}

make_config() {
	CONFIG=$TEST_DIR/config KEPT=$TEST_DIR/kept WRAPPER=()
	mkdir -p "$CONFIG/runa" "$KEPT/runa"
	echo '{"version": 1, "default": "strict"}' >"$KEPT/runa/policy.json"
}

# bats test_tags=host-only
@test "a default policy behind a dangling symlink is refused, and not taken as absent" {
	make_config
	chosen
	assert_line --partial 'Profile agent'
	ln -s ../../kept/runa/policy.json "$CONFIG/runa/policy.json"
	chosen
	assert_line --partial 'Profile strict'
	rm "$KEPT/runa/policy.json"
	chosen
	assert_error "the symlink $CONFIG/runa/policy.json leads to"

	rm "$CONFIG/runa/policy.json"
	rmdir "$CONFIG/runa"
	ln -s "$KEPT/runa" "$CONFIG/runa"
	chosen
	assert_line --partial 'Profile agent'
	rmdir "$KEPT/runa"
	chosen
	assert_error "the symlink $CONFIG/runa leads to $KEPT/runa, which does not exist; restore that"

	ln -s runa "$KEPT/runa"
	chosen
	assert_error 'in a loop'
}

# bats test_tags=host-only
@test "a policy is refused if others can replace a directory or a symlink on the way to it" {
	make_config
	mkdir "$TEST_DIR/hop"
	ln -s "$KEPT/runa/policy.json" "$TEST_DIR/hop/link"
	ln -s "$TEST_DIR/hop/link" "$CONFIG/runa/policy.json"
	for directory in "$KEPT/runa" "$TEST_DIR/hop" "$CONFIG/runa"; do
		for mode in 777 775; do
			chmod $mode "$directory"
			chosen
			assert_error "$directory can be written by others; run chmod go-w"
		done
		chmod 1777 "$directory"
	done
	for directory in "$KEPT" "$CONFIG"; do
		chmod 777 "$directory"
		chosen
		assert_error "anyone can replace what is in $directory,"
		chmod 775 "$directory"
	done
	chosen
	assert_line --partial 'Profile strict'

	chown -h 4300 "$TEST_DIR/hop/link"
	chosen
	assert_error "the symlink $TEST_DIR/hop/link belongs to user 4300"
}

# bats test_tags=host-only
@test "an absent default policy is refused if others could have removed it from runa's directory" {
	make_config
	chmod 777 "$CONFIG/runa"
	chosen
	assert_error "$CONFIG/runa can be written by others"

	chmod 775 "$CONFIG/runa"
	chosen
	assert_line --partial 'Profile agent'

	rmdir "$CONFIG/runa"
	chmod 777 "$CONFIG"
	chosen
	assert_line --partial 'Profile agent'
}

@test "a policy can come through a descriptor, or through root's symlink in a user namespace" {
	make_config
	cp "$KEPT/runa/policy.json" removed.json
	exec 7<removed.json
	rm removed.json
	run runa explain --policy /dev/fd/7
	assert_line --partial 'Profile strict'
	run runa explain --policy /dev/stdin <"$KEPT/runa/policy.json"
	assert_line --partial 'Profile strict'

	rmdir "$CONFIG/runa"
	ln -s "$KEPT/runa" "$CONFIG/runa"
	give_to_user "$KEPT"
	WRAPPER=(unshare --map-root-user)
	chosen
	assert_line --partial 'Profile strict'
}

# bats test_tags=host-only
@test "an unknown name never gets a suggestion of less protection" {
	refused_plainly() {
		assert_error "$1"
		refute_output --partial 'did you mean'
	}
	for name in '' x non sidecars; do
		run runa explain --profile "$name"
		refused_plainly "unknown profile \"$name\""
	done
	ln -s "$RUNA" runa-nono
	RUNA=$BUNDLE/runa-nono run runa explain
	refused_plainly 'unknown profile "nono"'
	run runa explain --waive x
	refused_plainly 'unknown control "x"'

	use_policy '"default": ""'
	run runa explain
	refused_plainly 'default: unknown profile ""'
	use_policy '"profiles": {"a": {"seccomp": {"block": ["mkdir"]}}}'
	run runa explain
	refused_plainly 'block: unknown key'

	use_policy '"default": "strict"'
	run runa explain --profile agnet
	refused_plainly 'unknown profile "agnet"'
	edit_config '.annotations = {"io.runa.profile": "one"}'
	run runa explain
	refused_plainly 'unknown profile "one"'
}
