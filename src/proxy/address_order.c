#include "proxy/address_order.h"

#include <string.h>

static bool is_ipv4(const struct lookup_address *found)
{
	return IN6_IS_ADDR_V4MAPPED(&found->address);
}

void address_order_interleave(struct lookup_address *found, size_t count)
{
	for (size_t next = 1; next < count; next++) {
		size_t other = next;

		while (other < count && is_ipv4(&found[other]) == is_ipv4(&found[next - 1]))
			other++;
		if (other == count)
			return;

		struct lookup_address moved = found[other];
		memmove(&found[next + 1], &found[next], (other - next) * sizeof(*found));
		found[next] = moved;
	}
}
