# shellcheck shell=bash
# For the tests of linux.resources. Load it after lib/helpers.

# set_resources OBJECT: adds the members of this jq object to linux.resources.
set_resources() {
	edit_config ".linux.resources += $1"
}

# assert_v1 FILE EXPECTED... and assert_v2 FILE EXPECTED...: assert_cgroup, on a host of that version.
assert_v1() {
	((CGROUP_VERSION == 2)) || assert_cgroups "$@"
}

assert_v2() {
	((CGROUP_VERSION == 1)) || assert_cgroups "$@"
}

assert_cgroups() {
	local mount=/sys/fs/cgroup actual
	while (($#)); do
		((CGROUP_VERSION == 2)) || mount=/sys/fs/cgroup/${1%%.*}
		IFS= read -rd '' actual <"$mount$CGROUP/$1" || :
		[[ ${actual%$'\n'} == "$2" ]] || fail "expected $1: $2" "  actual $1: $actual" || return
		actual=
		shift 2
	done
}

# assert_memory BYTES SWAP_BYTES: the swap is on top of the memory.
assert_memory() {
	assert_v1 memory.limit_in_bytes "$1" memory.memsw.limit_in_bytes $(($1 + $2))
	assert_v2 memory.max "$1" memory.swap.max "$2"
}

# assert_reservation BYTES: it is in force or, if this kernel has dropped the feature, the last call warned of that.
assert_reservation() {
	if ((CGROUP_VERSION == 2)); then
		assert_cgroups memory.low "$1"
	elif _keeps_soft_limits; then
		assert_cgroups memory.soft_limit_in_bytes "$1"
	else
		assert_output --partial "memory.reservation is ignored"
	fi
}

_keeps_soft_limits() {
	local dir=/sys/fs/cgroup/memory$RUNA_TEST_CGROUP/$TEST_ID-soft
	mkdir -p "$dir" && echo 1048576 >"$dir/memory.soft_limit_in_bytes" && (($(<"$dir/memory.soft_limit_in_bytes") == 1048576))
}

has_realtime_groups() {
	[[ -e /sys/fs/cgroup/cpu/cpu.rt_period_us ]]
}

has_io_weight() {
	compgen -G "$(cgroup_dir blkio "$RUNA_TEST_CGROUP")/*io*.weight" >/dev/null
}

# assert_io_weight WEIGHT SCALED: BFQ has the weight if the kernel has BFQ. Otherwise v2 has it on a scale of its own.
assert_io_weight() {
	local dir
	dir=$(cgroup_dir blkio)
	if [[ -e $dir/io.bfq.weight ]]; then
		assert_cgroups io.bfq.weight "default $1"
	elif [[ -e $dir/blkio.bfq.weight ]]; then
		assert_cgroups blkio.bfq.weight "$1"
	else
		assert_v1 blkio.weight "$1" && assert_v2 io.weight "default $2"
	fi
}

# assert_quota QUOTA|max PERIOD
assert_quota() {
	assert_v1 cpu.cfs_quota_us "${1/max/-1}" cpu.cfs_period_us "$2"
	assert_v2 cpu.max "$1 $2"
}

# find_disk: sets DISK to the MAJOR:MINOR of a disk. Limits for it bind only the test's own cgroup.
find_disk() {
	local file
	for file in /sys/block/{vd,sd,nvme,loop}*/dev; do
		if [[ -e $file ]]; then read -r DISK <"$file" && return; fi
	done
	skip "needs a block device"
}

# refused_create TEXT: create fails with TEXT, and leaves nothing.
refused_create() {
	capture runa create --bundle "$BUNDLE" "$ID"
	assert_error "$1" && assert_nothing_left
}

# Two harmless nodes that no default rule allows: the kernel's log is only opened, and 240 has no driver.
# shellcheck disable=SC2016
TRY_DEVICES='mknod /dev/log-$$ c 1 11; mknod /dev/none-$$ c 240 0
	try() { out=$( (eval "exec 9$2") 2>&1); case $out in *permitted*) echo "$1 denied" ;; *) echo "$1 allowed" ;; esac; }
	try null ">/dev/null"; try log ">/dev/log-$$"; try read "</dev/none-$$"; try write ">/dev/none-$$"'

# assert_devices LOG READ WRITE: what TRY_DEVICES found, each "allowed" or "denied".
assert_devices() {
	assert_output "null allowed"$'\n'"log $1"$'\n'"read $2"$'\n'"write $3"
}

# make_rootless FILTER: gives the bundle to the user, with a user namespace, the default cgroup and this edit.
make_rootless() {
	edit_config "del(.linux.cgroupsPath) | .linux.namespaces += [{type: \"user\"}]
		| .linux.uidMappings = [{containerID: 0, hostID: $TEST_UID, size: 1}]
		| .linux.gidMappings = [{containerID: 0, hostID: $TEST_GID, size: 1}] | $1"
	give_to_user "$BUNDLE"
}

# cgroup_of PID: prints the cgroup that limits its tasks.
cgroup_of() {
	local controllers path wanted=
	((CGROUP_VERSION == 2)) || wanted=pids
	while IFS=: read -r _ controllers path; do
		if [[ $controllers == "$wanted" ]]; then echo "$path"; fi
	done <"/proc/$1/cgroup"
}
