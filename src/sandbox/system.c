/*
 * What a sandbox has of a system: the host's or that of --rootfs, and the files that say who and where the
 * command is. All of it gives way to the caller's shares.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/egress.h"
#include "rootfs/exposure.h"
#include "sandbox/system_parts.h"

#define HOSTNAME "sandbox"

/* What a sandbox has of its own, whatever --rootfs holds. */
/* NOLINTNEXTLINE(bugprone-suspicious-missing-comma) */
static const char *const own_paths[] = { "/proc", "/sys", "/dev", "/tmp", SANDBOX_WORKSPACE, ACCOUNT_HOME };

static const struct rootfs_file fixed_files[] = {
	{ "/etc/hostname", HOSTNAME "\n", NULL },
	{ "/etc/hosts", "127.0.0.1 localhost " HOSTNAME "\n::1 localhost\n", NULL },
	{ "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n", NULL },
	{ "/etc/mtab", NULL, "../proc/self/mounts" },
};

/* What a boot would have made. PostgreSQL needs one for its socket, and pg_createcluster looks for another.
 */
static const struct rootfs_file run_files[] = {
	{ "/run/lock", NULL, NULL },           { "/run/postgresql", NULL, NULL },
	{ "/var/lock", NULL, "../run/lock" },  { "/var/run", NULL, "../run" },
	{ "/var/log/postgresql", NULL, NULL },
};

/* A profile like strict has no /sys, no /run and no LANG. */
static bool is_bare(const struct spec_builder *builder)
{
	return builder->spec->profile->tmp_noexec;
}

static bool is_taken(const struct spec_builder *builder, const char *path)
{
	FOR_EACH (mount, builder->spec->config->mounts)
		if (path_within(path, mount->destination))
			return true;
	return false;
}

bool system_has_share_beneath(const struct spec_builder *builder, const char *path)
{
	FOR_EACH (mount, builder->spec->config->mounts)
		if (path_within(mount->destination, path) && !text_equal(mount->destination, path))
			return true;
	return false;
}

void system_add_file(struct spec_builder *builder, struct rootfs_file file)
{
	/* The way to a toolchain may lead through /var/run or /var/tmp. */
	FOR_EACH (earlier, builder->spec->files)
		if (file.target && path_within(earlier->path, file.path))
			return;
	if (!is_taken(builder, file.path))
		LIST_APPEND(builder->arena, builder->spec->files, file);
}

static void add_text(struct spec_builder *builder, const char *path, const char *content)
{
	system_add_file(builder, (struct rootfs_file){ path, content, NULL });
}

static void add_bind(struct spec_builder *builder, const char *source, const char *path)
{
	if (!is_taken(builder, path))
		builder_bind(builder, source, path, false);
}

int system_add_entry(struct spec_builder *builder, const char *source, const char *path, unsigned char type,
                     struct error *err)
{
	char target[PATH_MAX];
	ssize_t length = type == DT_LNK || type == DT_UNKNOWN ? readlink(source, target, sizeof(target)) : -1;

	if (length < 0 && type == DT_LNK)
		return fail_errno(err, "read the symlink %s", source);
	if (length >= 0)
		system_add_file(builder,
		                (struct rootfs_file){ path, NULL,
		                                      mem_strndup(builder->arena, target, (size_t)length) });
	else if (type == DT_DIR || type == DT_REG || type == DT_UNKNOWN)
		add_bind(builder, source, path);
	return 0;
}

bool system_lacks(int errnum)
{
	return errnum == ENOENT || errnum == ENOTDIR || errnum == ELOOP || errnum == EACCES;
}

const char *system_join(struct oci_arena *arena, const char *directory, const char *name)
{
	return mem_format(arena, "%s/%s", text_equal(directory, "/") ? "" : directory, name);
}

/* root owns nothing here, but programs look it up, as tar does for an archive's owner. */
static void add_accounts(struct spec_builder *builder)
{
	const struct profile *profile = builder->spec->profile;

	add_text(builder, "/etc/passwd",
	         mem_format(builder->arena,
	                    ACCOUNT_NAME ":x:%u:%u::" ACCOUNT_HOME ":/bin/sh\n"
	                                 "root:x:0:0::/root:/bin/false\n"
	                                 "nobody:x:65534:65534::/nonexistent:/bin/false\n",
	                    profile->uid, profile->gid));
	add_text(builder, "/etc/group",
	         mem_format(builder->arena, ACCOUNT_NAME ":x:%u:\nroot:x:0:\nnogroup:x:65534:\n",
	                    profile->gid));
}

/* D-Bus and its clients need one. The host's would identify it. */
static int add_machine_id(struct spec_builder *builder, struct error *err)
{
	uint64_t id[2];

	if (getrandom(id, sizeof(id), GRND_INSECURE) != sizeof(id))
		return fail_errno(err, "draw a machine id");
	add_text(builder, "/etc/machine-id",
	         mem_format(builder->arena, "%016" PRIx64 "%016" PRIx64 "\n", id[0], id[1]));
	return 0;
}

/* A symlink would lead a share beneath it, such as a project, to another path than the one it is known by. */
static void add_generated(struct spec_builder *builder, struct rootfs_file file)
{
	if (!file.target || !system_has_share_beneath(builder, file.path))
		system_add_file(builder, file);
}

static void add_var_tmp(struct spec_builder *builder)
{
	if (!is_taken(builder, "/var/tmp") && system_has_share_beneath(builder, "/var/tmp"))
		builder_scratch(builder, "/var/tmp", "1777", false);
	add_generated(builder, (struct rootfs_file){ "/var/tmp", NULL, "../tmp" });
}

static int add_host(struct spec_builder *builder, struct error *err)
{
	char resolver[PATH_MAX];

	if (system_add_host_entries(builder, err) < 0 || add_machine_id(builder, err) < 0)
		return -1;
	add_accounts(builder);
	FOR_EACH_ROW (file, fixed_files)
		system_add_file(builder, *file);
	if (!profile_enforces(builder->spec->profile, CONTROL_NETWORK) &&
	    realpath("/etc/resolv.conf", resolver))
		add_bind(builder, mem_strdup(builder->arena, resolver), "/etc/resolv.conf");
	if (!is_bare(builder))
		FOR_EACH_ROW (file, run_files)
			add_generated(builder, *file);
	add_var_tmp(builder);
	return 0;
}

static bool is_own(const char *path)
{
	FOR_EACH_ROW (own, own_paths)
		if (text_equal(*own, path))
			return true;
	return false;
}

static bool has_entry(int dir_fd, const char *path)
{
	return faccessat(dir_fd, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Whether the sandbox has to add something to this directory, which a bind of it would make read-only. */
static bool needs_room(const struct spec_builder *builder, int root_fd, const char *path)
{
	if (text_equal(path, "/etc"))
		return !has_entry(root_fd, "etc/passwd") || !has_entry(root_fd, "etc/group") ||
		       (profile_has_hosts(builder->spec->profile) && !has_entry(root_fd, "etc/resolv.conf"));
	return text_equal(path, "/home");
}

/* An image's servers expect the directories that their packages made there, and NixOS a symlink. */
static int add_run_entries(struct spec_builder *builder, const char *root, int root_fd, struct error *err)
{
	autoclosedir DIR *dir = dir_open(root_fd, "run");
	const struct dirent *entry;

	while (dir && (entry = dir_next(dir))) {
		const char *path = system_join(builder->arena, "/run", entry->d_name);

		if (entry->d_type == DT_DIR)
			system_add_file(builder, (struct rootfs_file){ path, NULL, NULL });
		else if (system_add_entry(builder, mem_format(builder->arena, "%s%s", root, path), path,
		                          entry->d_type, err) < 0)
			return -1;
	}
	return errno && !system_lacks(errno) ? fail_errno(err, "--rootfs: list its /run") : 0;
}

/* Binding its entries one by one spares the tree any mount point, so it need not be writable. */
/* NOLINTNEXTLINE(misc-no-recursion): one level */
static int add_tree(struct spec_builder *builder, const char *root, const char *directory, struct error *err)
{
	const char *source = mem_format(builder->arena, "%s%s", root, directory);
	autoclosedir DIR *dir = dir_open(AT_FDCWD, source);
	const struct dirent *entry;

	if (!dir)
		return errno == ENOTDIR ? 0 : fail_errno(err, "--rootfs: list %s", source);
	while ((entry = dir_next(dir))) {
		const char *path = system_join(builder->arena, directory, entry->d_name);

		if (is_own(path))
			continue;
		if (text_equal(path, "/run") && !is_bare(builder)) {
			if (add_run_entries(builder, root, dirfd(dir), err) < 0)
				return -1;
			continue;
		}
		if ((needs_room(builder, dirfd(dir), path)
		             ? add_tree(builder, root, path, err)
		             : system_add_entry(builder, mem_format(builder->arena, "%s%s", root, path), path,
		                                entry->d_type, err)) < 0)
			return -1;
	}
	return errno ? fail_errno(err, "--rootfs: list %s", source) : 0;
}

static int add_rootfs(struct spec_builder *builder, struct error *err)
{
	struct stat status, host;
	const char *root = builder_resolve(builder, "--rootfs", builder->options->rootfs, &status, err);

	if (!root)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return fail(err, "--rootfs: %s is not a directory; unpack the image first", root);
	if (stat("/", &host) < 0 || (host.st_dev == status.st_dev && host.st_ino == status.st_ino))
		return fail(err, "--rootfs: %s is the host's root; without the flag a sandbox has its /usr",
		            root);
	return add_tree(builder, root, "/", err);
}

/* No sysfs is mounted whole: it would show the host's disks, firmware and serial numbers. */
static int add_sys(struct spec_builder *builder, struct error *err)
{
	if (access(SYSFS_CPUS, R_OK | X_OK) == 0)
		add_bind(builder, SYSFS_CPUS, SYSFS_CPUS);
	else if (!system_lacks(errno))
		return fail_errno(err, "examine " SYSFS_CPUS);
	if (!is_taken(builder, "/sys/fs/cgroup"))
		builder_mount(builder, "/sys/fs/cgroup", "cgroup", "cgroup", "ro,nosuid,nodev,noexec");
	return 0;
}

int builder_add_system(struct spec_builder *builder, struct error *err)
{
	builder->spec->config->hostname = HOSTNAME;
	if ((builder->options->rootfs ? add_rootfs(builder, err) : add_host(builder, err)) < 0)
		return -1;
	if (is_bare(builder))
		return 0;
	if (!is_taken(builder, "/run"))
		builder_scratch(builder, "/run", "755", false);
	builder_default_variable(builder, "LANG=C.UTF-8");
	return add_sys(builder, err);
}
