#include "overlay/scope.h"

#include "base/list.h"
#include "base/text.h"

static bool is_whole(const struct node *node)
{
	return node && (!node_is_directory(node) || node->facts.flags & NODE_OPAQUE || node->redirect);
}

static struct node directory(const char *name, bool whole)
{
	return (struct node){ name, .facts = { .mode = S_IFDIR, .flags = whole ? NODE_OPAQUE : 0 } };
}

struct inventory scope_of_all(struct oci_arena *arena)
{
	return scope_of_path(arena, "", true);
}

struct inventory scope_of_path(struct oci_arena *arena, const char *path, bool whole)
{
	struct oci_strings names = text_split(arena, path, "/");
	struct inventory scope = { 0 };

	for (struct node *node = node_new(arena, directory(".", false)); node;
	     node = inventory_grow(arena, &scope, node))
		if (node->depth < names.len)
			LIST_APPEND(arena, node->children, directory(names.items[node->depth], false));
		else if (whole)
			node->facts.flags = NODE_OPAQUE;
	return scope;
}

/* While the tree is built, a node's `covered` and `now` are its two sources. Either may be NULL. */
static struct node joined(const char *name, struct node *one, struct node *other)
{
	struct node node = directory(name, is_whole(one) || is_whole(other));

	node.covered = one;
	node.now = other;
	return node;
}

static void join_children(struct oci_arena *arena, struct node *node)
{
	static const struct node empty;

	FOR_EACH (child, (node->covered ? node->covered : &empty)->children)
		LIST_APPEND(arena, node->children,
		            joined(child->name, child, node_child(node->now, child->name)));
	FOR_EACH (child, (node->now ? node->now : &empty)->children)
		if (!node_child(node->covered, child->name))
			LIST_APPEND(arena, node->children, joined(child->name, NULL, child));
}

static struct node *root_of(const struct inventory *scope)
{
	return scope->len ? scope->items[0] : NULL;
}

struct inventory scope_join(struct oci_arena *arena, struct inventory one, struct inventory other)
{
	struct inventory scope = { 0 };

	if (one.len == 0 && other.len == 0)
		return scope;
	for (struct node *node = node_new(arena, joined(".", root_of(&one), root_of(&other))); node;
	     node = inventory_grow(arena, &scope, node))
		if (!is_whole(node))
			join_children(arena, node);
	return scope;
}

bool scope_enter(const struct inventory *scope, struct node *node)
{
	if (!node->parent)
		node->scope = root_of(scope);
	else if (is_whole(node->parent->scope))
		node->scope = node->parent->scope;
	else
		node->scope = node_child(node->parent->scope, node->name);
	return node->scope != NULL;
}
