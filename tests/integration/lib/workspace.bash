# shellcheck shell=bash
# For the tests of --cow and --disk, which load this after lib/sandbox.

setup() {
	setup_test
	export RUNA_STORE=$TEST_DIR/store
	install -d -m 1777 "$RUNA_STORE"
	umask 022
}

# held NAME OPTION...: a sandbox over WS whose changes are held back under that name.
held() {
	sandbox --workspace "$WS" --cow --name "$@"
}

# pad: makes WS too large to be listed before the start. The name sorts first, so only WS itself is listed by then.
pad() {
	outside mkdir "$WS/!padding"
	outside touch "$WS/!padding/"{1..600}
}

# await_inventory NAME: until that sandbox's lister has finished. Sets INVENTORY to its file.
await_inventory() {
	INVENTORY=$(echo "$RUNA_STORE"/*/"$1")/inventory
	wait_until test -e "$INVENTORY"
}

# snapshot [DIR]: every name with its type, mode, owner, link count and target, and every file's checksum.
snapshot() (
	cd "${1-$WS}" || exit
	{
		find . -type d -printf '%p d %m %U:%G\n' -o -printf '%p %y %m %U:%G %n %l\n'
		find . -type f -exec cksum {} +
	} | sort
)

# assert_tree SNAPSHOT: WS is like that.
assert_tree() {
	diff <(echo "$1") <(snapshot) >&2 || fail "the workspace is not as expected"
}

# assert_nothing_held: no sandbox, and nothing in the store.
assert_nothing_held() {
	local path
	for path in "$RUNA_STORE"/*/*; do
		[[ ! -e $path ]] || fail "left behind: $path" || return
	done
	assert_no_sandbox_left
}

# assert_no_loop_device: none has a file of the store. It waits, since the kernel unmounts the image and frees the device
# late in the keeper's exit, when /proc/PID/exe is already gone.
assert_no_loop_device() {
	local loop_devices
	wait_until _no_loop_device || fail "left behind:" "$loop_devices"
}

# A loop device names its file as the mount namespace that opened it did, so a store's own filesystem is a surer sign.
_no_loop_device() {
	local signs=(-e "$RUNA_STORE/")
	if mountpoint -q "$RUNA_STORE"; then signs+=(-e " $(stat -c %Hd:%Ld "$RUNA_STORE") "); fi
	loop_devices=$(losetup --list --noheadings --output NAME,BACK-MAJ:MIN,BACK-FILE) || return
	! loop_devices=$(grep -F "${signs[@]}" <<<"$loop_devices")
}

# can_cap: whether the caller can use --disk on this kernel.
can_cap() {
	[[ $CALLER == root ]] || _has_kernel 6.6
}

# with_disk_as root|user FUNCTION [ARG...]: calls it as that caller, or skips the test if the caller cannot use --disk.
with_disk_as() {
	if [[ $1 == user ]]; then delegate_cgroup; fi
	be_caller "$1"
	can_cap || skip 'without root, --disk needs Linux 6.6'
	"${@:2}"
}
