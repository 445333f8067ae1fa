#!/usr/bin/env bats

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store

capped() {
	sandbox --workspace "$WS" --disk 8M "$@"
}

assert_within_cap() {
	local used
	read -r used _ < <(du -sk "$WS")
	((used <= 8192)) || fail "the workspace takes $used KiB"
}

million_files() {
	run capped -c 'i=0; while [ $i -lt 1000000 ]; do : >f$i; i=$((i + 1)); done'
	assert_error 'No space left on device'
	assert_report '"layer":"disk","what":"512 files"'
	files=("$WS"/*)
	((${#files[@]} >= 500 && ${#files[@]} <= 550)) || fail "it made ${#files[@]} files"
}

@test "a million empty files stop at the cap, as root" {
	with_disk_as root million_files
}

@test "a million empty files stop at the cap, as a user" {
	with_disk_as user million_files
}

sparse_and_linked() {
	capped -c 'truncate -s 1G sparse && echo end >>sparse && echo start | dd of=sparse conv=notrunc status=none
		head -c 5M /dev/urandom >file && for i in 1 2 3 4 5; do ln file link$i; done'
	assert_report '"denials":[]'
	assert_equal "$(stat -c %s "$WS/sparse") $(head -n 1 "$WS/sparse") $(tail -c 4 "$WS/sparse")" '1073741828 start end'
	assert_equal "$(stat -c %h "$WS/file")" 6
	assert_within_cap
}

@test "holes and hard links count once, and are kept, as root" {
	with_disk_as root sparse_and_linked
}

@test "holes and hard links count once, and are kept, as a user" {
	with_disk_as user sparse_and_linked
}

keeper_has_noticed() {
	local hits=("$RUNA_STORE"/*/*/hits)
	[[ -s ${hits[0]} ]]
}

removed_afterwards() {
	wait_until keeper_has_noticed | capped -c 'head -c 9M /dev/zero >large; cat; rm large'
	assert_report '"layer":"disk","what":"8M"'
}

@test "the report names the cap though the command made room again, as root" {
	with_disk_as root removed_afterwards
}

@test "the report names the cap though the command made room again, as a user" {
	with_disk_as user removed_afterwards
}

lasting() {
	echo old >"$WS/gone"
	own_files
	call sandbox --workspace "$WS" --disk 8M --name job --detach
	run call exec --report "$REPORT" job sh -c 'rm gone; head -c 9M /dev/zero >large'
	assert_report '"layer":"disk"'
	call exec --report "$REPORT" job true
	assert_report '"denials":[]'

	run call diff job
	assert_output $'deleted  gone\nadded    large'
	run call commit job
	assert_error 'sandbox job is still running'
	[[ ! -e $WS/large ]]

	call delete --force job
	[[ -s $WS/large && ! -e $WS/gone ]]
	assert_within_cap
	assert_nothing_held
	assert_no_loop_device
}

@test "a lasting sandbox's changes are applied when it is deleted, as root" {
	with_disk_as root lasting
}

@test "a lasting sandbox's changes are applied when it is deleted, as a user" {
	with_disk_as user lasting
}

kept_after_conflict() {
	call sandbox --workspace "$WS" --disk 8M --name job --detach
	call exec job sh -c 'echo sandbox >both'
	outside sh -c 'echo host >ws/both'
	run call delete --force job
	assert_error 'among them both; the changes are kept: see runa diff job'
	assert_equal "$(<"$WS/both")" host

	call commit --force job
	assert_equal "$(<"$WS/both")" sandbox
	assert_nothing_held
}

@test "changes that cannot be applied are kept, as root" {
	with_disk_as root kept_after_conflict
}

@test "changes that cannot be applied are kept, as a user" {
	with_disk_as user kept_after_conflict
}

@test "after a commit that failed, delete discards the changes as the error says" {
	be_caller root
	call sandbox --workspace "$WS" --disk 8M --name job --detach
	call exec job sh -c 'echo sandbox >both'
	echo host >"$WS/both"
	call kill job KILL
	wait_for_status stopped job
	run call commit job
	assert_error 'discard them with runa delete job'
	rm "$WS/both"
	call delete job
	[[ ! -e $WS/both ]]
	assert_nothing_held
}

killed_runa() {
	root=$STATE_ROOT
	if [[ $CALLER == user ]]; then root=$USER_STATE_ROOT; fi
	outside sh -c 'echo $$ >pid; exec "$@" >out' sh "$RUNA" --root "$root" sandbox --workspace "$WS" --disk 8M --name job \
		-c 'echo new >file; echo ready; sleep 30' 3>&- &
	wait_until file_contains out ready
	kill -KILL "$(<pid)"
	wait $! || :
	wait_until has_stopped job
	call commit job
	assert_equal "$(<"$WS/file")" new
	assert_nothing_held
}

@test "the changes outlive a runa that is killed, as root" {
	with_disk_as root killed_runa
}

@test "the changes outlive a runa that is killed, as a user" {
	with_disk_as user killed_runa
}

@test "a write that ext4 refuses with room left is reported" {
	be_caller root
	run capped -c 'dd if=/dev/zero of=large bs=8M count=2'
	assert_report '"layer":"disk","what":"8M"'
}

many_directories() {
	run capped --name job -c 'mkdir $(seq 400); head -c 9M /dev/zero >large'
	assert_failure 125
	assert_output --partial 'would take more than the 8M of --disk'
	assert_within_cap
}

@test "directories, which cost a tmpfs nothing, do not take the workspace past the cap" {
	with_disk_as user many_directories
}

@test "flags that cannot work are refused, and leave nothing" {
	be_caller root
	run sandbox --cow -c true
	assert_error '--cow applies to the directory that --workspace names'
	run sandbox --workspace "$WS" --disk 4K -c true
	assert_error '--disk is out of range'
	RUNA_STORE=$WS/store run held job -c true
	assert_error 'set RUNA_STORE to a directory elsewhere'
	mkdir share
	ln -s "$RUNA_STORE" share/link
	RUNA_STORE=$MINE/share/link run held job --rw share:/share -c true
	assert_error 'share/link is a symlink that a command may have made'
	run sandbox --workspace "$STATE_ROOT/.." --cow -c true
	assert_failure 125
	capture held job --disk 8M -- /missing
	assert_failure 127
	assert_nothing_held
}

@test "an image that the command left alone is not written to disk, and is gone when runa exits" {
	be_caller root
	echo old >"$WS/data"
	before=$(snapshot)
	traced() { strace -f -y -o trace -e trace=fsync,syncfs "$RUNA" --root "$STATE_ROOT" sandbox --workspace "$WS" --disk 8M -c "$1"; }
	run traced 'cat data'
	assert_output old
	_no_loop_device
	refute grep -E 'syncfs|/(image|baseline)>' trace
	assert_tree "$before"
	assert_nothing_held

	traced 'echo new >data'
	grep -q '/image>' trace
	grep -q '/baseline>' trace
	assert_equal "$(<"$WS/data")" new
}

@test "the least change to an image is applied" {
	be_caller root
	mkdir "$WS/deep"
	touch "$WS/deep/file"
	capped -c 'chmod 751 .'
	assert_equal "$(stat -c %a "$WS")" 751
	capped -c 'rm deep/file'
	[[ ! -e $WS/deep/file ]]
}

@test "a blank image is made once for each size, and a cache that others can write is not used" {
	be_caller root
	room() { sandbox --workspace "$WS" --disk "$1" -c 'stat -f -c "%b %c" .'; }
	small=$(room 8M)
	blank=("$STATE_ROOT"/@images/*)
	assert_equal "${#blank[@]}" 1
	e2fsck -fn "${blank[0]}"
	capped -c 'echo new >data'
	assert_equal "$(room 8M)" "$small"
	[[ $(room 16M) != "$small" ]]

	dd if=/dev/zero of="${blank[0]}" bs=4K count=1 conv=notrunc status=none
	run room 8M
	assert_failure 125
	chmod 777 "$STATE_ROOT/@images"
	assert_equal "$(room 8M)" "$small"
}
