#!/usr/bin/env bats
# commit with paths, --exclude and --keep.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo

# assert_files PATH...: WS has just these, beside its directories.
assert_files() {
	assert_equal "$(cd "$WS" && find . ! -type d -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}

by_path() {
	finished_job 'echo new | tee edited edited2 dir/one dir/sub/two; rm gone
		mkdir -p a/b; chmod 750 a; echo new | tee a/b/chosen a/b/left'
	call commit job edited a/b/chosen
	assert_files edited gone same dir/one dir/sub/two other/three a/b/chosen
	assert_equal "$(cd "$WS" && cat edited dir/one a/b/chosen | xargs) $(stat -c %a:%u "$WS/a")" "new dir/one new 750:$OWNER"
	assert_held job 'added edited2' 'changed dir/one' 'changed dir/sub/two' 'deleted gone' 'added a/b/left'

	call commit job ./dir/ gone
	assert_held job 'added edited2' 'added a/b/left'
	call commit job .
	assert_host
	assert_held job
	has_stopped job
	call commit job
	assert_nothing_held
}

@test "commit applies the named paths with their new parents, and holds the rest; only a plain one removes the sandbox" {
	every_way by_path
}

excluded() {
	finished_job 'mkdir -p build dir/build; touch a.log dir/b.log dir/sub/c.log dir/a.txt dir/sub/b.txt build/x dir/build/y new'
	call commit --exclude '*.log' --exclude build --exclude 'dir/*.txt' job dir
	assert_files edited gone same dir/one dir/sub/two other/three dir/sub/b.txt
	call commit job --exclude 'dir/*.log' --exclude dir/build --exclude matches-nothing
	assert_held job 'added dir/b.log' 'added dir/build/' 'added dir/build/y'
	call commit --keep job
	assert_host
	assert_held job
}

@test "--exclude matches a name at any depth, or with a slash a path" {
	each_caller_way excluded
}

no_match() {
	local before path
	before=$(listing "$WS")
	start_job
	change 'echo new >edited'
	start_marked
	for path in same missing edit edited/x other ../edited /etc/passwd; do
		run call commit --keep job edited "$path"
		assert_error "$path"
	done
	run call commit --keep job $'red\e[31m'
	assert_error 'red\x1b[31m'
	refute call commit --keep job ''
	run call commit job edited
	assert_error --keep
	marked_count_is 2
	assert_host "$before"
	assert_view
}

@test "a path that matches no change is an error that changes nothing, and a running sandbox needs --keep" {
	each_caller_way no_match
}

deleted_directory() {
	finished_job 'rm dir/sub/two dir/one other/three; rmdir dir/sub dir other; mkdir other; echo new >other/new'
	call commit job dir/sub/two other/new
	assert_files edited gone same dir/one other/three other/new
	[[ -d $WS/dir/sub ]]
	call commit job dir --exclude one
	assert_files edited gone same dir/one other/three other/new
	[[ ! -e $WS/dir/sub ]]
	assert_held job 'deleted dir/' 'deleted dir/one' 'deleted other/three'
	call commit job
	assert_host
}

@test "a path in a deleted or remade directory can be named, and the directory stays while it holds another" {
	every_way deleted_directory
}

renamed_directory() {
	finished_job 'mv dir moved; echo more >>moved/one'
	call commit job moved/sub/two dir/one
	assert_files edited gone same other/three dir/sub/two moved/sub/two
	assert_held job 'deleted dir/' 'deleted dir/sub/' 'deleted dir/sub/two' 'added moved/one'
	call commit job dir
	call commit job
	assert_host
}

@test "a renamed directory is committed in parts, as a deletion and an addition" {
	every_way renamed_directory
}

replaced() {
	local before
	before=$(listing "$WS")
	finished_job 'rm dir/sub/two dir/one gone; rmdir dir/sub dir; echo file >dir; mkdir gone; touch gone/a gone/b'
	run call commit job dir --exclude two
	assert_error dir
	assert_host "$before"
	call commit job dir/one gone/a
	assert_files edited gone/a same dir/sub/two other/three
	call commit job dir
	assert_held job 'added gone/b'
	call commit job
	assert_host
}

@test "a file replaces a directory only with all that it holds, and a directory replaces a file when needed" {
	each_caller_way replaced
}

conflicts() {
	finished_job 'echo sandbox | tee edited same dir/one other/three'
	on_host 'echo host | tee same other/three'
	run call commit job edited same
	assert_error 'the host has changed 1 of the same files'
	assert_line 'changed on the host   same'
	assert_equal "$(<"$WS/edited")" edited

	call commit job edited
	call commit --force job same
	on_host 'echo host | tee edited dir/one'
	run call commit job
	assert_error 'the host has changed 2 of the same files'
	assert_line 'changed on the host   dir/one'
	assert_line 'changed on the host   other/three'
	call commit --force job
	assert_equal "$(cd "$WS" && cat edited same dir/one other/three | xargs)" 'host sandbox sandbox sandbox'
}

@test "only the chosen paths conflict or are forced, and a held one still conflicts later" {
	every_way conflicts
}

running() {
	start_job
	change 'echo first | tee edited added held; rm gone'
	call commit --keep job edited added gone
	assert_view
	assert_held job 'added held'
	change 'echo second >>edited; rm added; echo back >gone'
	assert_held job 'added held' 'changed edited' 'deleted added' 'added gone'
	call commit --keep job --exclude held
	assert_files edited gone same dir/one dir/sub/two other/three

	change 'echo third >>edited'
	on_host 'echo host >edited'
	run call commit --keep job
	assert_error 'the host has changed 1 of the same files'
	assert_view
	call commit --keep --force job
	assert_host
}

@test "after --keep, the sandbox's next edit of a committed file is no conflict, and the host's is" {
	every_way running
}

swapped_parent() {
	outside mkdir -p canary
	finished_job 'echo new >other/new; echo new >edited'
	on_host "mv other away; ln -s '$MINE/canary' other"
	run call commit job other/new
	assert_line 'replaced on the host  other/'
	call commit --force job other/new
	[[ ! -L $WS/other && -s $WS/other/new ]]
	assert_equal "$(ls -A canary)" ''
	assert_held job 'changed edited'
}

@test "a partial commit follows no symlink that took a parent's place" {
	each_caller_way swapped_parent
}
