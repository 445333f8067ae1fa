/* The order in which a name's addresses are tried (RFC 8305, section 4). Pure. */
#pragma once

#include "proxy/lookup.h"

/*
 * Makes IPv6 and IPv4 alternate, so that a family with no working route delays a connection only once. The
 * first address stays first, and each family keeps its own order.
 */
void address_order_interleave(struct lookup_address *found, size_t count);
