#include "api/change_list.h"

#include "base/list.h"
#include "base/text.h"

void change_list_drop_long_paths(struct oci_arena *arena, struct change_list *changes)
{
	struct differences *list = &changes->items;
	const struct node *top = NULL;
	size_t all = list->len;

	list->len = 0;
	for (size_t i = 0; i < all; i++) {
		const struct difference *item = &list->items[i];

		if (item->node->path_length <= MAX_LISTED_PATH)
			list->items[list->len++] = *item;
		else if (!top)
			top = item->node;
	}
	if (!top)
		return;
	while (top->depth > 1)
		top = top->parent;
	changes->incomplete = mem_format(
		arena,
		"%zu paths are longer than the limit of %d bytes and are not listed, the first beneath %s/",
		all - list->len, MAX_LISTED_PATH, text_printable(arena, top->name));
}

static const struct oci_field change_fields[] = {
	OCI_FIELD(struct change_info, change, "change", OCI_STRING),
	OCI_FIELD(struct change_info, path, "path", OCI_STRING),
	OCI_FIELD(struct change_info, type, "type", OCI_STRING),
	OCI_FIELD(struct change_info, from, "from", OCI_STRING),
};
const struct oci_type change_info_type = OCI_TYPE(struct change_info, change_fields);

static const char *type_of(const struct node *node)
{
	mode_t mode = node->facts.mode;

	return S_ISDIR(mode)    ? "directory"
	       : S_ISREG(mode)  ? "file"
	       : S_ISLNK(mode)  ? "symlink"
	       : S_ISFIFO(mode) ? "fifo"
	                        : "other";
}

struct change_info api_describe_change(struct oci_arena *arena, const struct difference *item)
{
	return (struct change_info){ item->what, node_path(arena, item->node), type_of(item->node),
		                     item->from ? node_path(arena, item->from) : NULL,
		                     node_is_directory(item->node) };
}
