# shellcheck shell=bash

# require WHAT...: skips the test, with the reason, unless all are there. WHAT is one of
#   cgroup-v1 cgroup-v2             the hierarchy that holds the controllers (hybrid counts as v1)
#   cgroupfs-driver systemd-driver  the driver of this run
#   systemd apparmor selinux x86_64
#   landlock                        with CI=true its absence fails the test
#   guest                           the disposable guest, the only place for destructive tests
#   controller:NAME  kernel:6.3  capability:sys_resource  module:NAME
#   program:NAME                    on PATH; with CI=true its absence fails the test
#   peer:NAME                       in PEERS, the directory of runc and crun; likewise
require() {
	local what
	for what; do
		if _has "$what"; then continue; fi
		if [[ ${CI-} == true && $what == @(program|peer):* ]]; then
			fail "${what#*:} is missing; contrib/bootstrap deps installs it"
			return
		fi
		[[ ${CI-}:$what != true:landlock ]] || fail "the kernel has no Landlock" || return
		skip "needs ${what/:/ }"
	done
}

# heavy: the test takes too long under emulation, so the guest runs it only on request.
heavy() {
	if spares_heavy; then skip 'heavy; HEAVY=1 runs it'; fi
}

# spares_heavy: for a test that can do less in place of skipping.
spares_heavy() {
	_has guest && [[ -z ${RUNA_TEST_HEAVY-} ]]
}

# spares_rounds: for a test that repeats itself, where the sanitizer learns all that it can from the first rounds.
spares_rounds() {
	[[ ${RUNA_TEST_SANITIZED-} && -z ${RUNA_TEST_HEAVY-} ]]
}

PEERS=$RUNA_TEST_CACHE/peers/bin

_has() {
	local name=${1#*:}
	case $1 in
	cgroup-v1) ((CGROUP_VERSION == 1)) ;;
	cgroup-v2) ((CGROUP_VERSION == 2)) ;;
	cgroupfs-driver | systemd-driver) [[ $RUNA_TEST_CGROUP_MANAGER == "${1%-driver}" ]] ;;
	systemd) [[ -d /run/systemd/system ]] ;;
	guest) [[ ${RUNA_TEST_GUEST-} ]] ;;
	apparmor) file_contains /sys/module/apparmor/parameters/enabled Y ;;
	selinux) [[ -e /sys/fs/selinux/enforce ]] ;;
	landlock) "$PROBE" syscall landlock_create_ruleset 0 0 1 >/dev/null ;;
	x86_64) [[ $HOSTTYPE == x86_64 ]] ;;
	controller:*) _has_controller "$name" ;;
	kernel:*) _has_kernel "$name" ;;
	capability:*) setpriv --dump | grep -q "^Capability bounding set:.*\b$name\b" ;;
	module:*) [[ -d /sys/module/$name ]] || { _has guest && modprobe -q "$name"; } ;;
	program:*) type -P "$name" >/dev/null ;;
	peer:*) [[ -x $PEERS/$name ]] ;;
	*)
		echo "require: unknown requirement $1" >&2
		exit 1
		;;
	esac
}

_has_controller() {
	if ((CGROUP_VERSION == 1)); then
		[[ -d /sys/fs/cgroup/$1 ]]
	else
		[[ " $(</sys/fs/cgroup/cgroup.controllers) " == *" $1 "* ]]
	fi
}

_has_kernel() {
	local major minor
	IFS=.- read -r major minor _ </proc/sys/kernel/osrelease
	((major * 1000 + minor >= ${1%.*} * 1000 + ${1#*.}))
}
