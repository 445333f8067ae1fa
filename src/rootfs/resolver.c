#include "rootfs/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/egress.h"
#include "policy/pod.h"
#include "rootfs/cover.h"

#define RESOLV_CONF "/etc/resolv.conf"
#define HOSTS "/etc/hosts"
#define MAX_HOSTS_BYTES (4 << 20)
#define MAX_OWN_ADDRESSES 16

static int point_at_proxy(struct rootfs_plan *plan, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autotarget struct target entry = NO_TARGET;

	if (!cover_open(plan, &scratch, RESOLV_CONF, &entry, err))
		return -1;
	return cover_with(plan, RESOLV_CONF, &entry, RESOLVER_SETTINGS, err);
}

/* Whether a line of a hosts file leads to an address that an empty network lacks. */
static bool leads_outside(const char *line, const char *own_name)
{
	static const char *const local[] = { "127.", "0.0.0.0", "::", "fe00:", "ff0" };
	autoarena struct oci_arena scratch = { 0 };
	const char *address = line + strspn(line, " \t\r");

	FOR_EACH_ROW (prefix, local)
		if (text_after(address, *prefix))
			return false;
	return *address && *address != '#' && !hosts_file_addresses(&scratch, line, own_name, 1).len;
}

/* For "*", which names no host: the text without such lines, or NULL if it has none. */
static const char *without_outside(struct oci_arena *arena, const char *text)
{
	struct oci_strings lines = text_split(arena, text, "\n"), kept = { 0 };
	struct utsname own;

	if (uname(&own) < 0)
		return NULL;
	FOR_EACH (line, lines)
		if (!leads_outside(*line, own.nodename))
			LIST_APPEND(arena, kept, *line);
	return kept.len < lines.len ? mem_format(arena, "%s\n", text_join(arena, &kept, "\n")) : NULL;
}

/* The text without the names for which the proxy answers, or refuses to; or NULL if it has none. */
static const char *without_proxied(struct oci_arena *arena, const char *text, const struct egress *egress)
{
	struct host_rules rules = egress_hosts(arena, egress);
	const char *inside = NULL;
	bool has_any = false;

	if (!rules.len)
		return NULL;
	FOR_EACH (rule, rules)
		has_any |= !*rule->name;
	FOR_EACH (rule, egress->denied)
		if (!text_equal(rule->name, "localhost"))
			LIST_APPEND(arena, rules, *rule);
	if (has_any)
		inside = without_outside(arena, text);

	const char *unnamed = hosts_file_without(arena, inside ? inside : text, &rules);
	return unnamed ? unnamed : inside;
}

/* The text with a line for the host name, or NULL if it has one. Only the proxy may answer for an allowed
 * name. */
static const char *with_own_name(struct oci_arena *arena, const char *text, const struct egress *egress)
{
	const struct host_rules rules = egress_hosts(arena, egress);
	struct utsname own;

	if (uname(&own) < 0 || strpbrk(own.nodename, " \t\r\n#") || !*own.nodename ||
	    host_rules_name(&rules, own.nodename, 0) ||
	    hosts_file_addresses(arena, text, own.nodename, 1).len)
		return NULL;
	return mem_format(arena, "%s%s" HOST_OWN_ADDRESS " %s\n", text,
	                  *text && text[strlen(text) - 1] != '\n' ? "\n" : "", own.nodename);
}

/*
 * Whether a copy can stand for the file. Podman and Docker write theirs until start and after it, while the
 * kubelet's is complete at create.
 */
static bool is_final(const struct rootfs_plan *plan)
{
	if (!plan_enforces(plan, CONTROL_READONLY))
		return false;
	if (plan->request.empty_root || pod_pause_id(plan->request.config))
		return true;
	FOR_EACH (step, plan->steps)
		if (path_within(HOSTS, step->destination))
			return false;
	return true;
}

static bool is_unreachable(int errnum)
{
	return errnum == ENOENT || errnum == ENOTDIR || errnum == ELOOP || errnum == EACCES ||
	       errnum == EXDEV;
}

/*
 * Engines copy the host's entries, and the container has no route to those of its allowed hosts. Its own name
 * may be missing, as for a hostNetwork pod, and no DNS server would answer for it.
 */
static int amend_hosts(struct rootfs_plan *plan, struct error *err)
{
	const struct profile *profile = plan->request.profile;
	bool may_add_name = profile->loopback && is_final(plan);
	autoarena struct oci_arena scratch = { 0 };
	autotarget struct target entry = NO_TARGET;
	struct egress egress;
	struct stat status;

	if (!may_add_name && !profile_has_hosts(profile))
		return 0;
	autoclose int existing = inroot_open(plan->root_fd, HOSTS, O_PATH, err);
	if (existing < 0)
		return is_unreachable(err->errnum) ? 0 : -1;
	if (fstat(existing, &status) < 0)
		return fail_errno(err, "examine it");
	if (!S_ISREG(status.st_mode))
		return 0;

	const char *text = cover_open(plan, &scratch, HOSTS, &entry, err);
	if (!text || egress_parse(&scratch, profile, &egress, err) < 0)
		return -1;
	/* A file that was not read whole, being private, too large or cut by a NUL, is not hidden for this
	 * alone. */
	may_add_name &= strlen(text) == (size_t)status.st_size;

	const char *without = without_proxied(&scratch, text, &egress);
	const char *with = may_add_name ? with_own_name(&scratch, without ? without : text, &egress) : NULL;
	return with || without ? cover_with(plan, HOSTS, &entry, with ? with : without, err) : 0;
}

int resolver_provide(struct rootfs_plan *plan, struct error *err)
{
	if (!plan_enforces(plan, CONTROL_NETWORK))
		return 0;
	if (profile_has_hosts(plan->request.profile) && point_at_proxy(plan, err) < 0)
		return fail_context(err, "replace " RESOLV_CONF);
	return amend_hosts(plan, err) < 0 ? fail_context(err, "replace " HOSTS) : 0;
}

struct oci_strings resolver_own_addresses(struct oci_arena *arena, int root_fd)
{
	struct oci_strings addresses = { 0 };
	struct error ignored;
	struct utsname own;
	const char *text = inroot_read(arena, root_fd, HOSTS, MAX_HOSTS_BYTES, &ignored);

	if (!text || uname(&own) < 0)
		return addresses;

	struct oci_strings all = hosts_file_addresses(arena, text, own.nodename, MAX_OWN_ADDRESSES);
	FOR_EACH (address, all)
		if (!text_after(*address, "127.") && !text_equal(*address, "::1"))
			LIST_APPEND(arena, addresses, *address);
	return addresses;
}
