/* What diff and commit list: changes, or conflicts. */
#pragma once

#include "api/api.h"
#include "overlay/changes.h"

struct change_list {
	struct differences items;
	const char *incomplete; /* says which paths were too long to list, or is NULL */
};

void change_list_drop_long_paths(struct oci_arena *arena, struct change_list *changes);

struct change_info {
	const char *change, *path, *type;
	const char *from; /* if it is renamed */
	bool directory;
};
extern const struct oci_type change_info_type;

/* One item at a time: the paths of a deep tree, all together, would fill the memory. */
struct change_info api_describe_change(struct oci_arena *arena, const struct difference *item);
