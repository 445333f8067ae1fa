#!/usr/bin/env bats
# snapshot, rollback and commit --keep of a running sandbox, where the kernel's freezer and mounts matter.

BATS_TEST_TIMEOUT=300
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/store
load lib/undo

goes_on() {
	local before saved
	before=$(listing "$WS")
	start_job --env KEPT=yes
	change 'echo first >edited; rm gone; mv dir moved; mkdir new; ln -s ../same new/link; chmod 600 other/three'
	saved=$(listing "$MODEL")
	start_marked
	assert_equal "$(call snapshot job)" s1
	marked_count_is 2
	inside 'echo second >edited; echo back >gone; mv moved/sub sub; rm same new/link; echo scratch >/tmp/file'

	call rollback job s1
	no_marked_process
	assert_view "$saved"
	assert_host "$before"
	assert_equal "$(inside 'echo $KEPT $PWD; cat /tmp/file')" $'yes /workspace\nscratch'
	call verify job

	change 'echo third >>edited'
	start_marked
	call commit --keep job
	no_marked_process
	assert_host
	assert_view
	assert_held job
	assert_equal "$(inside 'cat /tmp/file')" scratch
	call verify job

	saved=$(listing "$MODEL")
	change 'echo fourth >>edited; rm moved/one'
	assert_host "$saved"
	assert_held job 'changed edited' 'deleted moved/one'
	stop_sandbox job
	call commit job
	assert_host
}

@test "rollback and commit --keep end the processes, keep /tmp and every control, and the sandbox goes on" {
	every_way goes_on
}

has_grown() {
	(($(inside 'stat -c %s z') > $1))
}

# The writer adds a byte to a and then to z, so at any instant a is level or one ahead. Copying takes far longer.
busy_writer() {
	local name a z last=0
	start_job
	inside 'touch a z; mkdir m; cd m; touch $(seq 40)'
	leave_running 'while :; do echo >>a; echo >>z; done'
	for name in one two; do
		wait_until has_grown "$(inside 'stat -c %s z')"
		run call snapshot job "$name"
		assert_output "$name"
	done
	for name in one two; do
		call rollback job "$name"
		read -r a z <<<"$(inside 'echo $(stat -c %s a z)')"
		((z > last && (a == z || a == z + 1))) || fail "$name has $a bytes in a and $z in z, after $last"
		last=$z
	done
}

@test "a snapshot is a consistent cut under a busy writer, which then goes on" {
	every_way busy_writer
}

mounts_inside() {
	local mounts step
	on_host 'mkdir uploads other/shown other/out; echo given >uploads/file'
	outside mkdir -p shown out
	echo shown >shown/file
	start_job --ro shown:/workspace/other/shown --rw out:/workspace/other/out --rw out:/out
	inside 'echo first >edited'
	call snapshot job
	mounts=$(inside 'cut -d" " -f5,6 /proc/self/mountinfo | sort')
	for step in 'rollback job s1' 'commit --keep job'; do
		# shellcheck disable=SC2086
		call $step
		assert_equal "$(inside 'cut -d" " -f5,6 /proc/self/mountinfo | sort')" "$mounts"
		run inside "cat uploads/file other/shown/file; echo $step >other/out/file; cat /out/file
			touch uploads/new other/shown/new"
		assert_equal "${lines[*]:0:3}" "given shown $step"
		assert_line --index 3 --regexp 'uploads/new.*Read-only file system'
		assert_line --index 4 --regexp 'shown/new.*Read-only file system'
		assert_equal "$(<out/file)" "$step"
	done
	assert_equal "$(cd "$WS" && find uploads other/{shown,out} -type f && cat edited)" $'uploads/file\nfirst'
}

@test "uploads and shares inside the workspace stay mounted as they were" {
	every_way mounts_inside
}
