#include "policy/observed.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/list.h"
#include "base/text.h"

// clang-format off
#define PATH(name) .path = { NO_ARGUMENT, (name) }
#define PATH_AT(directory) .path = { (directory), (directory) + 1 }
#define IF_WRITING(flags) \
	.detail = (flags), .test = { ARGUMENT_HAS_ANY_BIT, (flags), O_WRONLY | O_RDWR | O_CREAT | O_TRUNC }
// clang-format on

/* sendmsg is missing because it hands the listener over, before anyone can answer. */
static const struct observed_call calls[] = {
	{ "open", OBSERVED_OPEN, PATH(0), IF_WRITING(1) },
	{ "openat", OBSERVED_OPEN, PATH_AT(0), IF_WRITING(2) },
	{ "creat", OBSERVED_OPEN, PATH(0), .detail = NO_ARGUMENT },
	{ "openat2", OBSERVED_OPEN_HOW, PATH_AT(0), .detail = 2 },
	{ "mkdir", OBSERVED_CREATE, PATH(0) },
	{ "mkdirat", OBSERVED_CREATE, PATH_AT(0) },
	{ "mknod", OBSERVED_CREATE, PATH(0) },
	{ "mknodat", OBSERVED_CREATE, PATH_AT(0) },
	{ "link", OBSERVED_CREATE, PATH(1) },
	{ "linkat", OBSERVED_CREATE, PATH_AT(2) },
	{ "symlink", OBSERVED_CREATE, PATH(1) },
	{ "symlinkat", OBSERVED_CREATE, PATH_AT(1) },
	{ "truncate", OBSERVED_CHANGE, PATH(0) },
	{ "chmod", OBSERVED_CHANGE, PATH(0) },
	{ "fchmodat", OBSERVED_CHANGE, PATH_AT(0) },
	{ "fchmodat2", OBSERVED_CHANGE, PATH_AT(0) },
	{ "chown", OBSERVED_CHANGE, PATH(0) },
	{ "fchownat", OBSERVED_CHANGE, PATH_AT(0) },
	{ "unlink", OBSERVED_DELETE, PATH(0) },
	{ "unlinkat", OBSERVED_DELETE, PATH_AT(0) },
	{ "rmdir", OBSERVED_DELETE, PATH(0) },
	{ "rename", OBSERVED_RENAME, PATH(0), .target = { NO_ARGUMENT, 1 } },
	{ "renameat", OBSERVED_RENAME, PATH_AT(0), .target = { 2, 3 } },
	{ "renameat2", OBSERVED_RENAME, PATH_AT(0), .target = { 2, 3 } },
	{ "execve", OBSERVED_EXECUTE, PATH(0), .detail = 1 },
	{ "execveat", OBSERVED_EXECUTE, PATH_AT(0), .detail = 2 },
	{ "mmap", OBSERVED_MAP, .detail = 3, .test = { ARGUMENT_HAS_ANY_BIT, 2, PROT_EXEC } },
	{ "connect", OBSERVED_CONNECT, .detail = 1 },
	{ "sendto", OBSERVED_CONNECT, .detail = 4, .test = { ARGUMENT_HAS_ANY_BIT, 5, UINT32_MAX } },
	/* The sizes of sockaddr_in, sockaddr_in6 and sockaddr_storage, but not those for netlink or a path.
	 */
	{ "bind", OBSERVED_BIND, .detail = 1, .test = { ARGUMENT_HAS_ANY_BIT, 2, 16 | 128 } },
};

const struct observed_call *observed_call_find(int number)
{
	const char *name = syscall_name(number);

	FOR_EACH_ROW (call, calls)
		if (text_equal(call->name, name))
			return call;
	return NULL;
}
