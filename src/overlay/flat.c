#include "overlay/flat.h"

#include "base/fd.h"
#include "base/list.h"
#include "overlay/inherited.h"
#include "overlay/scope.h"

static void add(const struct flat_changes *flat, struct node *parent, struct node node)
{
	node.covered = node_child(parent->covered, node.name);
	node.now = node_child(parent->now, node.name);
	LIST_APPEND(flat->arena, parent->children, node);
}

static void add_whiteout(const struct flat_changes *flat, struct node *parent, const char *name)
{
	add(flat, parent, (struct node){ name, .facts = { .mode = S_IFCHR, .flags = NODE_WHITEOUT } });
}

static bool is_private_to_another(const struct flat_changes *flat, const struct node *node)
{
	mode_t needed = node_is_directory(node) ? S_IROTH | S_IXOTH : S_IROTH;

	return node->facts.uid != flat->now.items[0]->facts.uid && (node->facts.mode & needed) != needed;
}

static void add_copy(const struct flat_changes *flat, struct node *parent, const struct node *origin,
                     bool from_host)
{
	struct node node = { origin->name,           .facts = origin->facts,   .origin = origin,
		             .from_host = from_host, .landed = origin->landed, .stays = origin->stays };

	node.facts.flags = from_host && is_private_to_another(flat, origin) ? NODE_UNREADABLE : 0;
	if (from_host) /* an inode number of the workspace's may equal one of the layer's */
		node.facts.links = 1;
	add(flat, parent, node);
}

/* Whether what shows through a directory is the workspace's directory of the same path. */
static bool is_in_place(const struct node *node)
{
	return node->origin && !node->from_host && node->origin->twin && node->origin->twin == node->covered;
}

/* The workspace's directory whose files the sandbox sees at another path, since it was renamed; or NULL. */
static const struct node *renamed_source(const struct node *node)
{
	if (!node->origin || !node_is_directory(node) || is_in_place(node))
		return NULL;
	if (node->from_host)
		return flat_is_private(node) ? NULL : node->origin;

	const struct node *twin = node->origin->twin;
	bool host_has_renamed = twin && node->now && node->now->facts.inode == twin->facts.inode;
	return twin && !host_has_renamed ? twin->now : NULL;
}

static void add_children(const struct flat_changes *flat, struct node *node)
{
	static const struct node empty;
	const struct node *upper = node->origin && !node->from_host ? node->origin : &empty;
	const struct node *source = renamed_source(node);
	bool in_place = is_in_place(node);

	FOR_EACH (child, upper->children)
		if (child->action == ACTION_ERASES && (in_place || node_child(node->covered, child->name)))
			add_whiteout(flat, node, child->name);
		else if (child->action != ACTION_NONE && child->action != ACTION_ERASES)
			add_copy(flat, node, child, false);
	FOR_EACH (child, (source ? source : &empty)->children)
		if (!node_child(upper, child->name) && node_is_carried_over(child))
			add_copy(flat, node, child, true);

	/* A fork needs no whiteout to remove a file that it inherited, which the workspace may have by now.
	 */
	FOR_EACH (child, (node->covered ? node->covered : &empty)->children) {
		const struct node *moved_in = node_child(source, child->name);

		if ((!in_place || child->landed) && !node_child(upper, child->name) &&
		    !(moved_in && node_is_carried_over(moved_in)))
			add_whiteout(flat, node, child->name);
	}
	/* What the host has added to a removed directory would go with it, unless a selection spares it. */
	FOR_EACH (child, (node->now && !node_is_directory(node) ? node->now : &empty)->children)
		if (!node_child(node->covered, child->name))
			add_whiteout(flat, node, child->name);
}

static void flatten(struct flat_changes *flat, const struct node *top)
{
	struct node *node = node_new(flat->arena, (struct node){ ".", .facts = top->facts, .origin = top,
	                                                         .covered = flat->baseline.items[0],
	                                                         .now = flat->now.items[0] });

	inventory_locate(&flat->baseline, &flat->now);
	for (; node; node = inventory_grow(flat->arena, &flat->tree, node))
		add_children(flat, node);
}

/* held is NULL unless a baseline is to be made. */
static int read_sides(const struct changeset *changeset, const struct inventory *held,
                      struct changes_plan *plan, struct flat_changes *flat, struct error *err)
{
	autoinherited struct inherited inherited = INHERITED_NONE;
	struct baseline baseline;

	if (inventory_scan(flat->arena, flat->upper_fd, changeset_marks(changeset->record), &plan->upper,
	                   err) < 0 ||
	    inherited_open(changeset, &inherited, err) < 0)
		return -1;

	struct inventory scope =
		scope_join(flat->arena, plan->upper, inherited_scope(flat->arena, &inherited, &plan->upper));
	if (baseline_load(flat->arena, changeset, &scope, &baseline, err) < 0)
		return -1;
	plan->baseline = baseline.tree;
	if (held) {
		scope = scope_join(flat->arena, scope, *held);
		if (baseline_scan_again(flat->arena, flat->workspace_fd, &scope, &baseline, err) < 0)
			return -1;
		flat->now = baseline.tree;
	} else if (inventory_scan_part(flat->arena, flat->workspace_fd, &scope, 0, &flat->now, err) < 0) {
		return fail_context(err, "read %s", changeset->record->workspace);
	}
	flat->start = baseline.start;
	return inherited_settle(changeset, &inherited, plan, &flat->upper_walker, &flat->now,
	                        &flat->workspace_walker, err);
}

static int read_flat(const struct changeset *changeset, int upper_fd, const struct inventory *held,
                     struct flat_changes *flat, struct error *err)
{
	struct oci_arena *arena = changeset->arena;
	struct changes_plan plan = { arena, .off_limits = changeset->record->off_limits,
		                     .left_out = changeset->left_out };
	int workspace_fd = changeset_open_workspace(changeset, err);

	*flat = (struct flat_changes){ arena, upper_fd, workspace_fd,
		                       .upper_walker = WALKER_AT(arena, upper_fd),
		                       .workspace_walker = WALKER_AT(arena, workspace_fd) };
	if (workspace_fd < 0)
		return -1;
	if (read_sides(changeset, held, &plan, flat, err) < 0 || changes_decide(&plan, err) < 0)
		return fail_context(err, "read the changes in %s", changeset->path);
	flat->baseline = plan.baseline;
	flatten(flat, plan.upper.items[0]);
	return 0;
}

int flat_read(const struct changeset *changeset, int upper_fd, struct flat_changes *flat, struct error *err)
{
	return read_flat(changeset, upper_fd, NULL, flat, err);
}

int flat_read_to_rebase(const struct changeset *changeset, int upper_fd, const struct inventory *held,
                        struct flat_changes *flat, struct error *err)
{
	return read_flat(changeset, upper_fd, held ? held : &SCOPE_NONE, flat, err);
}

void flat_close(struct flat_changes *flat)
{
	walker_close(&flat->upper_walker);
	walker_close(&flat->workspace_walker);
	fd_close(&flat->workspace_fd);
}

bool flat_host_changed(const struct node *node)
{
	const struct node *above = node->parent ? node->parent->covered : NULL;

	if (!node->covered && above && above->facts.flags & NODE_DOUBTFUL)
		return true;
	if (!node->covered || !node->now)
		return node->covered != node->now;
	if (node_is_directory(node->covered))
		return node_modes_differ(node->covered, node->now);
	return !node_facts_agree(&node->covered->facts, &node->now->facts, true);
}

static struct tree_walker *walker_of(struct flat_changes *flat, const struct node *node)
{
	return node->from_host ? &flat->workspace_walker : &flat->upper_walker;
}

bool flat_host_has(struct flat_changes *flat, const struct node *node)
{
	if (node_is_whiteout(node))
		return !node->now;
	return walker_same(walker_of(flat, node), node->origin, &flat->workspace_walker, node->now);
}

int flat_open_held(struct flat_changes *flat, const struct node *node, struct error *err)
{
	return walker_open(walker_of(flat, node), node->origin, err);
}

int flat_open_host(struct flat_changes *flat, const struct node *now, struct error *err)
{
	return walker_open(&flat->workspace_walker, now, err);
}
