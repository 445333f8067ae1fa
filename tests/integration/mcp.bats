#!/usr/bin/env bats
# runa mcp, message by message. The cases are in mcp/raw/, and the official clients in mcp-clients.bats.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=120
load lib/helpers
load lib/sandbox
load lib/workspace
load lib/mcp

as_root() {
	be_caller root
	mcp_cases "$@"
}

@test "both eras are served, with the tools that the flags offer" {
	as_root protocol eras tool_list through_a_pipe
}

@test "a bad flag, message or argument is refused with its cause, and the server goes on" {
	as_root protocol bad_flags bad_messages bad_arguments
}

@test "calls overlap up to a limit, report progress and can be cancelled" {
	as_root protocol overlap_cancel_and_progress too_many_calls
}

@test "the directory and the exported variables carry over, with bash and without" {
	as_root shell state without_bash
}

@test "a command's ending, denials and output reach the model" {
	as_root shell endings output
}

@test "jobs take input, give what is new, and are stopped whole" {
	as_root shell jobs
}

@test "the tools work without a cgroup, and without Landlock" {
	be_caller user
	mcp_cases shell without_a_cgroup
	as_root shell without_landlock
}

@test "files are read, written and edited, and a failure loses nothing" {
	mcp_cases_as_each files read_and_write edit full_disk shared_file
	as_root files two_servers redacted
}

@test "file tools stay inside the sandbox, and honour hidden and protected paths" {
	mcp_cases_as_each files staying_inside protected
}

@test "reset keeps the workspace, the held-back changes and the snapshots, and undoes no pause or denial" {
	mcp_cases_as_each lifetime reset changes commit_meanwhile
	as_root lifetime operator_has_the_last_word
}

@test "so it does with --disk, as root" {
	DISK_FLAGS='--disk 8M' with_disk_as root mcp_cases lifetime reset changes
}

@test "so it does with --disk, as a user" {
	DISK_FLAGS='--disk 8M' with_disk_as user mcp_cases lifetime reset changes
}

@test "diff shows the model no file that the sandbox cannot read, and no large one" {
	as_root lifetime patch_of_unreadable large_patch
}

@test "however the server ends, no process is left and the changes can be committed" {
	mcp_cases_as_each lifetime endings killing_everything only_looking
	as_root lifetime reader_goes under_nohup
}

@test "the tool server is confined, and only it has the client's stdout" {
	as_root lifetime confined
}

@test "a tenant can neither use nor detect another's sandbox or job" {
	mcp_cases_as_each tenants apart cancel_by_session
}

@test "a tenant's data is in no other's process, and the log says who ran what" {
	as_root tenants memory_and_log long_log_lines
}

@test "a service ends idle sandboxes, survives a tool server, and limits what is held back" {
	as_root tenants idle crash held_limit
}
