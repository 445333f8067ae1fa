# shellcheck shell=bash
# For the tests that spoil a store or a keeper, which load this after lib/workspace.

# small_disk DIR SIZE: mounts a new ext4 filesystem there, in an image that is itself in memory.
small_disk() {
	local image
	image=$(mktemp /run/disk.XXXXXX)
	mke2fs -q -t ext4 -m 0 -b 4096 -N 4096 -E "root_owner=$OWNER:$OWNER" "$image" "$2" >/dev/null
	mount -o loop "$image" "$1"
	rm "$image"
	rmdir "$1/lost+found"
	defer umount --quiet --lazy "$1"
}

# fill DIR [KIB]: leaves its filesystem, which the test has made, only that much room. `rm DIR/filler` undoes it.
fill() {
	dd if=/dev/zero of="$1/filler" bs=64K 2>/dev/null || :
	sync "$1/filler"
	dd if=/dev/zero of="$1/filler" bs=1K oflag=append conv=notrunc 2>/dev/null || :
	truncate -s "-${2:-0}K" "$1/filler"
}

# keeper_of NAME: prints the pid of that sandbox's keeper, the process of runa's that has its stash open.
keeper_of() {
	local process fd stash=("$RUNA_STORE"/*/"$1")
	for process in /proc/[0-9]*; do
		[[ $process/exe -ef $RUNA ]] || continue
		for fd in "$process"/fd/*; do
			if [[ $fd -ef ${stash[0]} ]]; then echo "${process#/proc/}" && return; fi
		done
	done
	return 1
}

# kill_keeper NAME: if there is one.
kill_keeper() {
	local pid
	pid=$(keeper_of "$1") || return 0
	kill -KILL "$pid"
	wait_until process_is_gone "$pid"
}

# has_stopped NAME
has_stopped() {
	[[ $(call state "$1") == *'"stopped"'* ]]
}

# stop_sandbox NAME
stop_sandbox() {
	call kill "$1" KILL
	wait_until has_stopped "$1"
}
