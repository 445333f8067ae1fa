# shellcheck shell=bash
# For the tests that cross an upgrade. Each starts with the release installed as RUNA, and calls `upgrade` to
# replace that file with the build under test. RUNA_TEST_RELEASE is the release's tree.

: "${RUNA_TEST_RELEASE:?run this file with make test-upgrade}"

for _part in helpers sandbox workspace store audit; do load "../integration/lib/$_part"; done

# These links keep each binary's inode, by which /proc/PID/exe tells whose process it is.
OLD_RUNA=${RUNA%/*}/old/runa NEW_RUNA=${RUNA%/*}/new/runa

setup() {
	setup_upgrade
}

teardown() {
	teardown_upgrade
}

setup_upgrade() {
	setup_test
	export RUNA_STORE=$TEST_DIR/store
	install -d -m 1777 "$RUNA_STORE"
	if [[ ! -e $NEW_RUNA ]]; then
		install -D "$RUNA_TEST_RELEASE/build/runa" "$OLD_RUNA"
		mkdir "${NEW_RUNA%/*}"
		ln "$RUNA" "$NEW_RUNA"
	fi
	install_release
}

# What a broken build cannot delete, the release still can.
teardown_upgrade() {
	local pid
	upgrade
	RUNA=$OLD_RUNA _delete_containers runa "$STATE_ROOT"
	RUNA=$OLD_RUNA _delete_containers runa_as_user "$USER_STATE_ROOT"
	for pid in $(processes_of "$OLD_RUNA"); do kill -KILL "$pid" || :; done
	teardown_test
}

# By a rename, as a package manager does it.
_install() {
	[[ ! $RUNA -ef $1 ]] || return 0
	ln "$1" "$RUNA.new" && mv "$RUNA.new" "$RUNA"
}

install_release() {
	_install "$OLD_RUNA"
	_QUESTIONS=() _ANSWERS=() _HELPERS=()
}

upgrade() {
	_install "$NEW_RUNA"
}

# for_each_caller FUNCTION: as_each_caller, starting each time from the release.
for_each_caller() {
	_SCENARIO=$1
	as_each_caller _from_release
}

_from_release() {
	install_release
	"$_SCENARIO"
}

# processes_of BINARY [NAME]: prints the pids that run it, under that process name.
processes_of() {
	local process name
	for process in /proc/[0-9]*; do
		if [[ $process/exe -ef $1 ]] && read -r name <"$process/comm" && [[ $name == "${2-$name}" ]]; then
			echo "${process#/proc/}"
		fi
	done 2>/dev/null
}

_release_runs() {
	[[ $(processes_of "$OLD_RUNA" "$1") ]]
}

# note_helpers NAME...: the release runs processes of each name. The keeper's is plain "runa".
note_helpers() {
	local name
	for name; do
		wait_until _release_runs "$name" || return
		mapfile -t -O "${#_HELPERS[@]}" _HELPERS < <(processes_of "$OLD_RUNA" "$name")
	done
}

# assert_old_helpers: after the upgrade, those same processes still run the release's code.
assert_old_helpers() {
	local pid
	[[ $RUNA -ef $NEW_RUNA && ${_HELPERS[*]} ]] || fail "there was no upgrade, or no helper was noted" || return
	for pid in "${_HELPERS[@]}"; do
		[[ /proc/$pid/exe -ef $OLD_RUNA ]] || fail "the release's helper $pid no longer runs" || return
	done
}

_no_process_runs() {
	[[ -z $(processes_of "$OLD_RUNA")$(processes_of "$NEW_RUNA") ]]
}

# assert_all_gone: no process of either binary, and no state, cgroup, mount, held change or loop device.
assert_all_gone() {
	wait_until _no_process_runs && assert_nothing_left && assert_nothing_held && assert_no_loop_device
}

# assert_keeps values|keys OLD NEW: the JSON texts NEW have all the values, or all the keys, of the texts OLD.
assert_keeps() {
	local lost
	[[ $2 ]] || fail "the release printed nothing" || return
	lost=$(jq -nc --arg what "$1" --slurpfile old <(echo "$2") --slurpfile new <(echo "$3") \
		-f "$BATS_TEST_DIRNAME/lost.jq") || return
	[[ -z $lost ]] || fail "lost since the release:" "$lost" "-- it printed:" "$2" "-- now:" "$3"
}

# remember values|keys COMMAND...: keeps the JSON that the release prints, for assert_same_answers.
remember() {
	local answer
	answer=$("${@:2}") || return
	_QUESTIONS+=("${*@Q}") _ANSWERS+=("$answer")
}

# assert_same_answers: the build under test answers each remembered command as the release did.
assert_same_answers() {
	local index answer
	[[ $RUNA -ef $NEW_RUNA && ${_QUESTIONS[*]} ]] || fail "there was no upgrade, or nothing was remembered" || return
	for index in "${!_QUESTIONS[@]}"; do
		eval "set -- ${_QUESTIONS[index]}"
		answer=$("${@:2}") && assert_keeps "$1" "${_ANSWERS[index]}" "$answer" || fail "-- from: ${*:2}" || return
	done
}

# remember_container RUNTIME ID: all that can be read of a live container. RUNTIME is a function such as `call`.
remember_container() {
	remember values "$1" state "$2" && remember values "$1" list --format json &&
		remember values "$1" ps --format json "$2" && remember keys "$1" verify --format json "$2"
}

_log_has() {
	[[ $("$1" audit --format json "$2") == *"$3"* ]]
}

# wait_for_log RUNTIME ID TEXT...: until `audit --format json` has each text.
wait_for_log() {
	local text
	for text in "${@:3}"; do wait_until _log_has "$1" "$2" "$text" || fail "$("$1" audit "$2")" || return; done
}

# serve_site: site.test:OUTSIDE_PORT, in the file's own network namespace, answers "reached". SITE_POLICY allows it.
serve_site() {
	local name
	listen_outside
	echo "$OUTSIDE_ADDRESS site.test" >"$TEST_DIR/hosts"
	echo 'nameserver 127.0.0.1' >"$TEST_DIR/resolv.conf"
	for name in hosts resolv.conf; do
		mount --bind "$TEST_DIR/$name" "/etc/$name"
		defer umount "/etc/$name"
	done
	SITE_POLICY=$TEST_DIR/site-policy.json
	cat >"$SITE_POLICY" <<-JSON
		{ "version": 1, "default": "site", "profiles": { "site": {
		  "allowHosts": ["site.test:$OUTSIDE_PORT"], "allowAddresses": ["$OUTSIDE_ADDRESS"] } } }
	JSON
}
