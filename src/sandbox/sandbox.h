/*
 * runa sandbox: one command in a root that is built from nothing. The flags become a container spec, which is
 * then tightened and launched like that of any bundle.
 */
#pragma once

#include "attach/attach.h"
#include "attach/outside_id.h"
#include "command/command.h"
#include "container/spec.h"

#define SANDBOX_WORKSPACE "/workspace"
#define SANDBOX_UPLOADS SANDBOX_WORKSPACE "/uploads"

/* Zero and NULL mean that the flag was not given. */
struct sandbox_options {
	const char *shell_command;
	struct oci_strings args;

	const char *workspace, *project, *uploads, *rootfs, *home, *cwd;
	struct oci_strings protect, hide, unprotect; /* globs */
	struct oci_strings tools;                    /* TOOL[,TOOL...] */
	struct oci_strings readonly, writable;       /* SRC[:DST] */
	struct oci_strings devices;
	struct oci_strings env, env_files;
	struct oci_strings allow_hosts, allow_addresses, deny_hosts, allow_urls, host_ports;
	struct oci_strings secrets; /* name=NAME,host=HOST[,file=PATH] */
	const char *upstream_proxy, *upstream_ca;
	struct oci_strings publish; /* [ADDR:]HOSTPORT:PORT */
	bool tmp_exec, allow_debug, tty, audit, allow_ech;

	bool cow;
	uint64_t disk;
	const char *from; /* ID[:NAME] */

	uint64_t memory, pids, millicpus, max_file_size, tmp_size;
	struct command_limits limits;

	const char *name;
	bool detach;
	uint64_t idle_timeout_ms;

	bool owned;  /* it is detached, but dies with the caller: see api/owned_sandbox.h */
	bool resume; /* if changes are held back under its name, it goes on with those */

	const int *stdio; /* the caller's three descriptors */
	const char *term; /* and its TERM, or NULL */
	struct oci_strings callers_env;

	struct profile *profile; /* for runa check: it replaces the one that would be chosen */
};

/* A sandbox needs every control, or a waiver for it. */
uint32_t sandbox_controls_lacking(const struct profile *profile);

/* Fails if the caller is root and cannot make the idmapped mounts by which its sandbox gets its files. */
int sandbox_check_idmapping(const struct runtime *runtime, struct error *err);

/* The shorter of --timeout and the profile's; 0 for none. */
uint64_t sandbox_timeout_ms(const struct sandbox_options *options, const struct profile *profile);

/* Fills in what --from implies: --cow, and the parent's workspace. */
int sandbox_follow_parent(const struct runtime *runtime, struct sandbox_options *options, struct error *err);

/* Executes runa again now, if starting this sandbox would. */
int sandbox_restart_early(const struct runtime *runtime, struct error *err);

bool sandbox_has_bash(const struct sandbox_options *options);

/* Makes a validated and tightened spec. It reads the host, and changes nothing. */
int sandbox_build_spec(const struct runtime *runtime, const struct sandbox_options *options, const char *id,
                       struct container_spec *spec, struct attach_request *attach, struct error *err);

/* The host's directories that --workspace, --project, --home and --rw name. */
struct oci_strings sandbox_writable_sources(struct oci_arena *arena, const struct sandbox_options *options);

/* The same, and the git directory that a project names, whether or not it will be shared. */
struct oci_strings sandbox_writable_at_most(struct oci_arena *arena, const struct sandbox_options *options);

/* Runs the command and concludes the report, or starts a detached sandbox. */
int sandbox_run(const struct runtime *runtime, const struct sandbox_options *options, struct report *report,
                struct error *err);
