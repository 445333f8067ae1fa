/* A sandbox's spec while it is being put together. */
#pragma once

#include <sys/stat.h>

#include "sandbox/sandbox.h"

struct spec_builder {
	const struct runtime *runtime;
	struct oci_arena *arena;
	const struct sandbox_options *options;
	const char *id;
	struct container_spec *spec;
	struct attach_request *attach;
	bool runs_as_caller; /* outside its user namespace, the command has the caller's own uid */

	/* The host's path of the workspace, without symlinks, or NULL if it is a tmpfs; and its path inside.
	 */
	const char *workspace, *workspace_inside;
	const char *git_directory; /* as in struct protection */
};

/* What --project implies, unless the profile is one that refuses it. */
bool builder_develops(const struct spec_builder *builder);

/* process.c: the program, its user, its directory and its environment. */
int builder_add_process(struct spec_builder *builder, struct error *err);

/* --env-file and --env, which win over what an earlier step has set. */
int builder_add_variables(struct spec_builder *builder, struct error *err);

/* Sets NAME=VALUE, unless the caller or an earlier step has set that name. */
void builder_default_variable(struct spec_builder *builder, const char *entry);

/* mounts.c */

/* options are separated by commas. The result lasts until the next mount is added. */
struct oci_mount *builder_mount(struct spec_builder *builder, const char *destination, const char *type,
                                const char *source, const char *options);

/* A recursive bind of a path whose last component is not a symlink. */
struct oci_mount *builder_bind(struct spec_builder *builder, const char *source, const char *destination,
                               bool writable);

/* A private tmpfs of the profile's size, which the command owns. */
void builder_scratch(struct spec_builder *builder, const char *destination, const char *mode,
                     bool executable);

/* /proc, /dev and the scratch. */
int builder_add_private_mounts(struct spec_builder *builder, struct error *err);

/* sandbox_writable_sources, and what else has been bound writable so far, such as a worktree's git directory.
 */
struct oci_strings builder_writable_sources(const struct spec_builder *builder);

/* Fails if one of those holds a file of the caller's, or a symlink on the way to it. */
int builder_check_out_of_reach(struct spec_builder *builder, const char *path, struct error *err);

/* Puts each mount after those that it lies in, and refuses one that would leave a mount point on the host. */
int builder_order_mounts(struct spec_builder *builder, struct error *err);

/* system.c: programs, libraries and /etc, from the host or from --rootfs; /sys, /run and the locale. */
int builder_add_system(struct spec_builder *builder, struct error *err);

/* workspace.c: --workspace or --project, and --uploads. */
int builder_find_workspace(struct spec_builder *builder, struct error *err);
int builder_add_workspace(struct spec_builder *builder, struct error *err);

/* home.c: --home, once the scratch is there. */
int builder_add_home(struct spec_builder *builder, struct error *err);

/* shares.c: --ro and --rw, and what every path of the caller's needs. */
int builder_add_shared_paths(struct spec_builder *builder, struct error *err);

/*
 * Root's sandbox runs as a uid that owns nothing on the host. An idmapped mount shows the source's owner as
 * that uid.
 */
void builder_act_as_owner(struct spec_builder *builder, struct oci_mount *mount, const struct stat *source);

/* tools.c: --with. */
int builder_add_tools(struct spec_builder *builder, struct error *err);

/* egress.c: --allow-host, --secret and the other flags that say what the sandbox may reach. */
int builder_add_egress(struct spec_builder *builder, struct error *err);

/* Once the environment is complete: refuses a secret that is named like one of its variables. */
int builder_check_secret_names(struct spec_builder *builder, struct error *err);

/* debug.c: --allow-debug. */
int builder_add_debugging(struct spec_builder *builder, struct error *err);

/* devices.c: --device. */
int builder_add_devices(struct spec_builder *builder, struct error *err);

/* overlaps.c: for a --ro or --rw. */
void builder_warn_of_overlap(const struct spec_builder *builder, const char *source, const char *destination,
                             bool writable);

/* project.c: git under --project. Its config is in this file if /etc is not the sandbox's own. */
#define GIT_CONFIG_BESIDE_ETC "/.gitconfig-project"
struct git_config;
struct scan;
int builder_add_git_directory(struct spec_builder *builder, struct error *err);
void builder_add_git_config(struct spec_builder *builder, const struct git_config *callers,
                            const struct scan *scan);

/* protection.c: --protect, --hide and --unprotect, and those of --project. */
int builder_add_protection(struct spec_builder *builder, struct error *err);

/* overlay.c: where this state root's changesets are kept. It fails if the command could write there. */
const char *builder_find_store(struct spec_builder *builder, struct error *err);

/* overlay.c: --cow and --disk, once the shared paths are known. */
int builder_add_overlay(struct spec_builder *builder, struct error *err);

/*
 * Resolves rest, which need not exist, from the directory real. Unlike realpath it refuses a symlink in what
 * a command can write, which may lead anywhere.
 */
const char *builder_follow(struct spec_builder *builder, const char *real, const char *rest,
                           struct error *err);

/* A flag's path with no symlink left in it; or NULL. */
const char *builder_resolve(struct spec_builder *builder, const char *flag, const char *path,
                            struct stat *status, struct error *err);

/* The same, for one that must be a directory. */
const char *builder_resolve_directory(struct spec_builder *builder, const char *flag, const char *path,
                                      struct stat *status, struct error *err);
