#include "mcp/gateway_files.h"

#include <string.h>
#include <unistd.h>

#include "attach/secret_sources.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/text.h"
#include "gateway/tokens.h"

enum slot {
	SLOT_TENANTS,
	SLOT_TOKENS,
	SLOT_CERTIFICATE,
	SLOT_KEY,
	SLOT_COUNT
};

struct opening {
	const struct runtime *runtime;
	const struct gateway_paths *paths;
	const struct sandbox_options *sandbox;
	int fds[SLOT_COUNT];
};

/* O_NONBLOCK, since opening a FIFO would wait for a writer. */
static int open_regular(const char *path, struct stat *status, struct error *err)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, status) < 0)
		return fail_errno(err, "open %s", path);
	return S_ISREG(status->st_mode) ? fd_take(&fd)
	                                : fail(err, "%s is not a regular file; name one", path);
}

/* The group's bits are also the mask of an ACL, so no entry of one gets past this. */
static int open_secret(const struct runtime *runtime, const struct oci_config *config, const char *typed,
                       struct error *err)
{
	const char *path = runtime_absolute(runtime, typed, err);
	struct stat status;
	autoclose int fd = path ? open_regular(path, &status, err) : -1;

	if (fd < 0)
		return -1;
	if (status.st_uid != geteuid())
		return fail(err, "%s belongs to another user, who can read and change it; run chown %u on it",
		            path, geteuid());
	if (status.st_mode & (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH))
		return fail(err, "other users can %s %s; run chmod 600 on it",
		            status.st_mode & (S_IRGRP | S_IROTH) ? "read" : "change", path);
	return secret_sources_check_file(config, path, err) < 0 ? -1 : fd_take(&fd);
}

/* The gateway gets a copy, so that it finds the same tenants even if the file changes meanwhile. */
static int copy_tokens(struct opening *opening, int fd, struct error *err)
{
	struct oci_arena *arena = opening->runtime->arena;
	struct token_file file;
	size_t length;
	const char *text =
		file_read_fd(arena, fd, opening->paths->tokens, TOKEN_FILE_MAX_BYTES, &length, err);

	if (!text)
		return -1;
	if (token_file_parse(arena, text, length, &file, err) < 0)
		return fail_context(err, "%s", opening->paths->tokens);

	const char *names = text_join(arena, &file.tenants, " ");
	if ((opening->fds[SLOT_TENANTS] = file_in_memory("tenants", names, strlen(names), err)) < 0)
		return -1;
	return (opening->fds[SLOT_TOKENS] = file_in_memory("tokens", text, length, err)) < 0 ? -1 : 0;
}

/* Only the spec knows all that a sandbox gets, such as a toolchain or a worktree's git directory. */
static const struct oci_config *foresee_config(const struct opening *opening, struct error *err)
{
	struct sandbox_options options = *opening->sandbox;
	struct attach_request attach;
	struct container_spec spec;

	options.detach = true;
	options.name = "mcp";
	return sandbox_build_spec(opening->runtime, &options, options.name, &spec, &attach, err) < 0
	               ? NULL
	               : spec.config;
}

static int open_in_child(void *context, struct error *err)
{
	struct opening *opening = context;
	const struct gateway_paths *paths = opening->paths;
	const struct oci_config *config = foresee_config(opening, err);
	struct stat status;

	if (!config)
		return -1;

	autoclose int tokens_fd = open_secret(opening->runtime, config, paths->tokens, err);
	if (tokens_fd < 0 || copy_tokens(opening, tokens_fd, err) < 0)
		return fail_context(err, "--token-file");
	if (!paths->certificate)
		return 0;
	if ((opening->fds[SLOT_CERTIFICATE] = open_regular(paths->certificate, &status, err)) < 0)
		return fail_context(err, "--tls-cert");
	if ((opening->fds[SLOT_KEY] = open_secret(opening->runtime, config, paths->key, err)) < 0)
		return fail_context(err, "--tls-key");
	return 0;
}

static int read_tenants(struct oci_arena *arena, int fd, struct oci_strings *tenants, struct error *err)
{
	lseek(fd, 0, SEEK_SET);

	const char *names = file_read_fd(arena, fd, "the tenants", TOKEN_FILE_MAX_BYTES, NULL, err);
	if (!names)
		return -1;
	*tenants = text_split(arena, names, " ");
	return 0;
}

int gateway_files_open(const struct runtime *runtime, const struct gateway_paths *paths,
                       const struct sandbox_options *sandbox, struct gateway_files *files, struct error *err)
{
	struct opening opening = { runtime, paths, sandbox, { -1, -1, -1, -1 } };
	const struct helper_job job = { "the process that reads the tokens", open_in_child, &opening,
		                        .fds = opening.fds, .fd_count = ARRAY_LEN(opening.fds) };
	const int result = helper_call(&job, err);
	autoclose int tenants_fd = opening.fds[SLOT_TENANTS];

	files->tokens_fd = opening.fds[SLOT_TOKENS];
	files->certificate_fd = opening.fds[SLOT_CERTIFICATE];
	files->key_fd = opening.fds[SLOT_KEY];
	return result < 0 ? -1 : read_tenants(runtime->arena, tenants_fd, &files->tenants, err);
}

void gateway_files_close(struct gateway_files *files)
{
	fd_close(&files->tokens_fd);
	fd_close(&files->certificate_fd);
	fd_close(&files->key_fd);
}
