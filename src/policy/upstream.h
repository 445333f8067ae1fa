/* The URL of an upstream proxy: http://[USER:PASSWORD@]HOST[:PORT]. Pure. */
#pragma once

#include "policy/profile.h"

struct upstream_url {
	const char *host; /* a name in lower case, or an address with no brackets */
	uint16_t port;
	const char *login; /* USER:PASSWORD, still percent-encoded; or NULL */
};

/* An error quotes no part of the URL, since in a malformed one any part may be the password. */
int upstream_url_parse(struct oci_arena *arena, const char *text, struct upstream_url *url,
                       struct error *err);

/* Sets upstream_proxy and upstream_login. An empty text takes them away. */
int profile_set_upstream(struct oci_arena *arena, struct profile *profile, const char *text,
                         struct error *err);
