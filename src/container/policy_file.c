#include "container/policy_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "container/policy_path.h"

#define SYSTEM_POLICY "/etc/runa/policy.json"

/* NULL for a rootless user with no home. */
static const char *default_path(const struct runtime *runtime)
{
	const char *config_home = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (runtime_is_host_root(runtime) || (geteuid() == 0 && access("/etc", W_OK) == 0))
		return SYSTEM_POLICY;
	if (config_home && config_home[0] == '/')
		return mem_format(runtime->arena, "%s/runa/policy.json", config_home);
	return text_empty(home) ? NULL : mem_format(runtime->arena, "%s/.config/runa/policy.json", home);
}

static int check_file(int fd, const char *path, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file", path);
	return policy_path_check_writers(path, &status, err);
}

int policy_file_load(const struct runtime *runtime, const struct policy **policy, struct error *err)
{
	const char *path = runtime->policy ? runtime->policy : default_path(runtime);
	int exists = path ? policy_path_check(runtime->arena, path, runtime->host.uid_map.len > 0, err) : 0;
	size_t length;

	*policy = NULL;
	if (exists < 0)
		return fail_context(err, "policy %s", path);
	if (!exists && !runtime->policy)
		return 0;
	if (!exists) {
		errno = ENOENT;
		return fail_errno(err, "open policy %s", path);
	}

	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "open policy %s", path);
	if (check_file(fd, path, err) < 0)
		return fail_context(err, "policy");

	const char *text = file_read_fd(runtime->arena, fd, path, OCI_MAX_INPUT, &length, err);
	*policy = text ? policy_parse(runtime->arena, text, length, path, err) : NULL;
	return *policy ? 0 : -1;
}
