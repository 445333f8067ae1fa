/* Which of the host's files a sandbox gets: its programs, and the little of /etc and /var that they need. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "sandbox/system_parts.h"

#define MAX_COPY_BYTES 16384

/*
 * Of the host's directories, those entries that match a pattern. Never one that names the host or its
 * accounts, or where a program looks for a key, a password or a proxy. A directory that has such a file gets
 * a row of its own, which leaves it out.
 */
static const struct selection_row {
	const char *directory, *patterns;
} host_entries[] = {
	{ "/", "usr bin sbin lib*" },
	{ "/etc",
	  /* The loader and the C library */
	  "ld.so.cache ld.so.conf ld.so.conf.d ld-musl-*.path localtime timezone protocols services "
	  /* The distribution */
	  "alternatives os-release debian_version lsb-release fedora-release redhat-release system-release "
	  /* Languages */
	  "java java-* fpc.cfg fpc-*.cfg gnucobol "
	  /* Documents and images */
	  "fonts libreoffice mime.types papersize ImageMagick-* matplotlibrc groff manpath.config texmf xml" },
	{ "/etc/ssl", "certs cert.pem openssl.cnf" },
	/* Where Fedora and Arch keep what /etc/ssl points to. */
	{ "/etc/pki", "ca-trust java" },
	{ "/etc/pki/tls", "certs cert.pem openssl.cnf" },
	{ "/etc/crypto-policies", "back-ends" },
	{ "/etc/ca-certificates", "extracted" },
	/* Not settings.xml, apikeys, or Renviron.site and Rprofile.site. */
	{ "/etc/maven", "m2.conf logging" },
	{ "/etc/chromium.d", "default-flags dev-shm" },
	{ "/etc/R", "Makeconf Renviron ldpaths" },
	/* What packages generate when they are installed. */
	{ "/var/lib", "gems ghostscript texmf" },
	{ "/var/cache", "fontconfig" },
};

static bool matches_any(const struct oci_strings *patterns, const char *name)
{
	FOR_EACH (pattern, *patterns)
		if ((**pattern == *name || **pattern == '*') && fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

/* Root can open what the host keeps from its users, and a sandbox is not to get that through root. */
static bool is_public(const struct stat *status, mode_t needed)
{
	return (status->st_mode & needed) == needed;
}

/* *text is the content, or NULL unless this is a short text that anyone may read. */
static int read_public(struct oci_arena *arena, int dir_fd, const char *directory, const char *name,
                       const char **text, struct error *err)
{
	autoclose int fd = openat(dir_fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char buffer[MAX_COPY_BYTES];
	struct stat status;

	*text = NULL;
	if (fd < 0 || fstat(fd, &status) < 0)
		return system_lacks(errno) ? 0 : fail_errno(err, "open %s/%s", directory, name);
	if (!S_ISREG(status.st_mode) || !is_public(&status, S_IROTH) || status.st_size >= MAX_COPY_BYTES)
		return 0;

	ssize_t length = read(fd, buffer, sizeof(buffer));
	if (length < 0)
		return fail_errno(err, "read %s/%s", directory, name);
	if (length == status.st_size && !memchr(buffer, 0, (size_t)length))
		*text = mem_strndup(arena, buffer, (size_t)length);
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as a share's destination */
static int add_row(struct spec_builder *builder, const struct selection_row *row, struct error *err);

/* A copy takes a third of the system calls that a bind does. */
static int add_entry(struct spec_builder *builder, DIR *dir, const char *directory,
                     const struct dirent *entry, struct error *err)
{
	const char *path = system_join(builder->arena, directory, entry->d_name), *text = NULL;

	/* A bind of the whole directory would leave no room for that share's mount point. */
	if (entry->d_type == DT_DIR && !text_equal(directory, "/") && system_has_share_beneath(builder, path))
		return add_row(builder, &(struct selection_row){ path, "*" }, err);
	if (entry->d_type == DT_REG &&
	    read_public(builder->arena, dirfd(dir), directory, entry->d_name, &text, err) < 0)
		return -1;
	if (!text)
		return system_add_entry(builder, path, path, entry->d_type, err);
	system_add_file(builder, (struct rootfs_file){ path, text, NULL });
	return 0;
}

static int add_row(struct spec_builder *builder, const struct selection_row *row, struct error *err)
{
	autoclosedir DIR *dir = dir_open(AT_FDCWD, row->directory);
	const struct dirent *entry;
	struct stat status;

	if (!dir)
		return system_lacks(errno) ? 0 : fail_errno(err, "list %s", row->directory);
	if (fstat(dirfd(dir), &status) < 0)
		return fail_errno(err, "examine %s", row->directory);
	if (!is_public(&status, S_IXOTH))
		return 0;

	struct oci_strings patterns = text_split(builder->arena, row->patterns, " ");
	while ((entry = dir_next(dir)))
		if (matches_any(&patterns, entry->d_name) &&
		    add_entry(builder, dir, row->directory, entry, err) < 0)
			return -1;
	return errno ? fail_errno(err, "list %s", row->directory) : 0;
}
/* NOLINTEND(misc-no-recursion) */

/* The lines of an ini file that load an extension, without their comments. */
static const char *loading_lines(struct oci_arena *arena, const char *text)
{
	struct oci_strings lines = text_split(arena, text, "\r\n"), kept = { 0 };

	FOR_EACH (line, lines) {
		const char *key = mem_strndup(arena, *line, strcspn(*line, " \t="));

		if (text_equal(key, "extension") || text_equal(key, "zend_extension"))
			LIST_APPEND(arena, kept,
			            mem_format(arena, "%.*s\n", (int)strcspn(*line, ";"), *line));
	}
	return text_join(arena, &kept, "");
}

/* The names that match, in order. A directory that is not there has none. */
static int list_names(struct oci_arena *arena, DIR *dir, const char *directory, const char *pattern,
                      struct oci_strings *names, struct error *err)
{
	const struct dirent *entry;

	while (dir && (entry = dir_next(dir)))
		if (fnmatch(pattern, entry->d_name, 0) == 0)
			LIST_APPEND(arena, *names, mem_strdup(arena, entry->d_name));
	if (errno && !system_lacks(errno))
		return fail_errno(err, "list %s", directory);
	if (names->len)
		qsort(names->items, names->len, sizeof(*names->items), text_compare);
	return 0;
}

/*
 * PHP has even PDO and Phar only if these files load them. Their other lines may be an extension's licence
 * key or a session store's password, so one file is made of the lines that load.
 */
static int add_php_extensions(struct spec_builder *builder, const char *directory, struct error *err)
{
	struct oci_arena *arena = builder->arena;
	struct oci_strings names = { 0 }, parts = { 0 };
	autoclosedir DIR *dir = dir_open(AT_FDCWD, directory);
	const char *text;

	if (list_names(arena, dir, directory, "*.ini", &names, err) < 0)
		return -1;
	FOR_EACH (name, names) {
		if (read_public(arena, dirfd(dir), directory, *name, &text, err) < 0)
			return -1;
		if (text)
			LIST_APPEND(arena, parts, loading_lines(arena, text));
	}
	if (parts.len)
		system_add_file(builder,
		                (struct rootfs_file){ system_join(arena, directory, "extensions.ini"),
		                                      text_join(arena, &parts, ""), NULL });
	return 0;
}

/* Debian has a directory for each version, and Fedora just one. */
static int add_php(struct spec_builder *builder, struct error *err)
{
	struct oci_strings versions = { 0 };
	autoclosedir DIR *dir = dir_open(AT_FDCWD, "/etc/php");

	if (list_names(builder->arena, dir, "/etc/php", "[0-9]*", &versions, err) < 0)
		return -1;
	FOR_EACH (version, versions)
		if (add_php_extensions(
			    builder, mem_format(builder->arena, "/etc/php/%s/cli/conf.d", *version), err) < 0)
			return -1;
	return add_php_extensions(builder, "/etc/php.d", err);
}

int system_add_host_entries(struct spec_builder *builder, struct error *err)
{
	FOR_EACH_ROW (row, host_entries)
		if (add_row(builder, row, err) < 0)
			return -1;
	return add_php(builder, err);
}
