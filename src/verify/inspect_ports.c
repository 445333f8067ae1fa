/* Reads which inbound ports the proxy listens on. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/list.h"
#include "policy/ports.h"
#include "verify/inspect.h"

/* The start of a listener's line in net/tcp or net/tcp6, which print each word of an address as a number. */
static const char *listener_line(struct oci_arena *arena, const struct port_forward *forward)
{
	const uint32_t *words = forward->address.s6_addr32;

	if (IN6_IS_ADDR_V4MAPPED(&forward->address))
		return mem_format(arena, " %08X:%04X %08X:0000 0A ", words[3], forward->outer, 0U);
	return mem_format(arena, " %08X%08X%08X%08X:%04X %032X:0000 0A ", words[0], words[1], words[2],
	                  words[3], forward->outer, 0U);
}

/* A table is missing if the kernel has no IPv6. */
static const char *read_sockets(struct oci_arena *arena, int proc_fd, pid_t pid, const char *table,
                                struct error *err)
{
	const char *text = file_read(arena, proc_fd, mem_format(arena, "%d/net/%s", pid, table),
	                             INSPECT_TABLE_LIMIT, NULL, err);

	return text || !inspect_is_gone(err->errnum) ? text : "";
}

int inspect_ports(const struct container *container, int proc_fd, struct inspection *seen, struct error *err)
{
	const struct named_process *proxy = container->record->proxy;
	struct oci_arena *arena = container->runtime->arena;
	struct port_forwards forwards;
	struct stat status;

	if (!proxy || seen->proxy_is_gone || !container->record->extras->ports.len)
		return 0;
	if (port_forwards_parse(arena, &container->record->extras->ports, &forwards, err) < 0)
		return -1;
	if (fstatat(proc_fd, mem_format(arena, "%d/ns/net", proxy->pid), &status, 0) == 0)
		seen->proxy_network = status.st_ino;

	const char *ipv4 = read_sockets(arena, proc_fd, proxy->pid, "tcp", err);
	const char *ipv6 = ipv4 ? read_sockets(arena, proc_fd, proxy->pid, "tcp6", err) : NULL;
	if (!ipv6)
		return -1;
	FOR_EACH (forward, forwards)
		LIST_APPEND(arena, seen->ports,
		            { forward->outer, strstr(IN6_IS_ADDR_V4MAPPED(&forward->address) ? ipv4 : ipv6,
		                                     listener_line(arena, forward)) != NULL });
	return 0;
}
