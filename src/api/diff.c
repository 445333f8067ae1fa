#include "api/diff.h"

#include "attach/cow.h"

int api_list_held(const struct runtime *runtime, struct oci_strings *ids, struct error *err)
{
	return cow_list(runtime, ids, err);
}

int api_diff(const struct runtime *runtime, const char *id, struct change_list *changes, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	autochangeset struct changeset changeset = CHANGESET_CLOSED;

	*changes = (struct change_list){ 0 };
	if (cow_open(runtime, id, &container, &changeset, err) < 0 ||
	    cow_diff(&changeset, &changes->items, err) < 0)
		return -1;
	change_list_drop_long_paths(runtime->arena, changes);
	return 0;
}
