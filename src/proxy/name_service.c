#include "proxy/name_service.h"

#include <nss.h>
#include <resolv.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define DEFAULT_SOURCES "files dns"
#define SEARCH_OPTIONS ((unsigned long)(RES_DNSRCH | RES_DEFNAMES))

/* What follows "hosts:" in nsswitch.conf. As in the C library, the last such line counts. */
static const char *read_sources(struct oci_arena *arena)
{
	FILE *file = fopen("/etc/nsswitch.conf", "re");
	const char *sources = DEFAULT_SOURCES;
	char line[1024];

	if (!file)
		return sources;
	while (fgets(line, sizeof(line), file)) {
		const char *rest = text_after(line + strspn(line, " \t"), "hosts");

		if (!rest || !strspn(rest, " \t:"))
			continue;
		rest += strspn(rest, " \t:");
		sources = mem_strndup(arena, rest, strcspn(rest, "#\n"));
	}
	(void)fclose(file);
	return sources;
}

/*
 * nscd would resolve the name with its own options, and so with the search domains. getaddrinfo leaves it out
 * once __nss_configure_lookup has set the sources, even to those that the file names.
 */
static struct addrinfo *ask(const char *sources, const char *name)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *all;

	if (__nss_configure_lookup("hosts", sources) < 0)
		return NULL;
	return getaddrinfo(name, NULL, &hints, &all) == 0 ? all : NULL;
}

struct addrinfo *name_service_ask(const char *name, bool search)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *sources = read_sources(&scratch);

	if (res_init() < 0)
		return NULL;
	/*
	 * The next res_init takes these options for the file's own, and without RES_NORELOAD getaddrinfo
	 * would then restore the defaults.
	 */
	_res.options = (_res.options & ~SEARCH_OPTIONS) | (search ? SEARCH_OPTIONS : 0) | RES_NORELOAD;
	if (search || strchr(name, '.'))
		return ask(sources, name);

	/*
	 * systemd-resolved searches for a single label whatever the options are, unless it ends with a dot.
	 * But with one it would match no line of /etc/hosts.
	 */
	struct addrinfo *all = ask("files", name);
	return all ? all : ask(sources, mem_format(&scratch, "%s.", name));
}
