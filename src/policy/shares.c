#include "policy/shares.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/text.h"

#define SHARE(share, key) [share] = OCI_FIELD(struct shares, of[share], key, OCI_OPT_U64)

static const struct oci_field shares_fields[SHARE_COUNT] = {
	SHARE(SHARE_INOTIFY_INSTANCES, "inotifyInstances"),
	SHARE(SHARE_INOTIFY_WATCHES, "inotifyWatches"),
	SHARE(SHARE_PENDING_SIGNALS, "pendingSignals"),
	SHARE(SHARE_MESSAGE_QUEUE_BYTES, "messageQueueBytes"),
	SHARE(SHARE_PTYS, "ptys"),
};
const struct oci_type shares_type = OCI_TYPE(struct shares, shares_fields);

const char *share_key(enum share share)
{
	return shares_fields[share].key;
}

uint64_t share_amount(uint64_t limit, uint64_t percent)
{
	/* In two parts, since an rlimit can be so large that limit * percent overflows. */
	uint64_t amount = limit / SHARE_WHOLE_PERCENT * percent +
	                  limit % SHARE_WHOLE_PERCENT * percent / SHARE_WHOLE_PERCENT;

	return amount ? amount : 1;
}

const char *shares_describe(struct oci_arena *arena, const struct shares *amounts)
{
	struct oci_strings parts = { 0 };

	for (enum share share = 0; share < SHARE_COUNT; share++)
		if (amounts->of[share].set)
			LIST_APPEND(
				arena, parts,
				mem_format(arena, "%s %" PRIu64, share_key(share), amounts->of[share].value));
	return text_join(arena, &parts, ", ");
}

/* As the kernel reads it: the last one counts, it may be octal or hexadecimal, and 0 sets no limit. */
uint64_t share_of_devpts(const struct oci_strings *options)
{
	uint64_t most = 0;

	FOR_EACH (option, *options)
		if (text_after(*option, "max="))
			most = strtoull(text_after(*option, "max="), NULL, 0);
	return most ? most : UINT64_MAX;
}
