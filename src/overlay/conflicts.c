/* Compares the baseline with the workspace as it is now, allowing for what an interrupted commit has done. */
#include "base/list.h"
#include "overlay/changes.h"

#define IN_DOUBT "may have been changed on the host"

struct conflict_scan {
	const struct changes_plan *plan;
	enum phase phase;
	const struct node *stage;
	struct conflicts found;
};

static struct node *in_stage(const struct conflict_scan *scan, const struct node *node)
{
	return scan->phase == PHASE_STAGE ? NULL : node_child(scan->stage, changes_stage_name(node).text);
}

static bool is_placed(const struct conflict_scan *scan, const struct node *node)
{
	return scan->phase == PHASE_PLACE && !in_stage(scan, node);
}

static bool is_detached(const struct conflict_scan *scan, const struct node *node)
{
	return (node->action == ACTION_REMOVED || node->action == ACTION_LEAVES) &&
	       (scan->phase == PHASE_PLACE || in_stage(scan, node));
}

static void locate(const struct conflict_scan *scan, const struct inventory *now)
{
	inventory_locate(&scan->plan->upper, now);
	FOR_EACH (item, scan->plan->baseline) {
		struct node *node = *item;

		if (!node->parent)
			node->now = now->items[0];
		else if (!is_detached(scan, node))
			node->now = node_child(node->parent->now, node->name);
		else if (node->action == ACTION_LEAVES && is_placed(scan, node))
			node->now = node->twin->now;
		else
			node->now = in_stage(scan, node);
	}
}

static void add(struct conflict_scan *scan, const char *what, const struct node *node)
{
	LIST_APPEND(scan->plan->arena, scan->found.list, { what, node, NULL });
}

/* The commit itself changes a file's ctime when it moves another hard link to it. */
static bool is_same_file(const struct conflict_scan *scan, const struct node_facts *then,
                         const struct node_facts *now)
{
	return node_facts_agree(then, now, scan->phase == PHASE_STAGE || then->links <= 1);
}

/* Whether the host still has something in its place that a commit may work on. */
static bool check_present(struct conflict_scan *scan, const struct node *node)
{
	uint32_t flags = node->now ? node->now->facts.flags & (NODE_MOUNT | NODE_UNREADABLE) : 0;

	if (!node->now)
		add(scan, "removed on the host", node);
	else if (flags)
		add(scan, flags & NODE_MOUNT ? "a mount point" : "not readable", node);
	else if ((node->facts.mode ^ node->now->facts.mode) & S_IFMT)
		add(scan, "replaced on the host", node);
	else
		return true;
	scan->found.binding |= flags != 0;
	return false;
}

static void check_outgoing(struct conflict_scan *scan, const struct node *node)
{
	if (!check_present(scan, node))
		return;
	if (!node_is_directory(node) && !is_same_file(scan, &node->facts, &node->now->facts))
		add(scan, "changed on the host", node);
	if (node->facts.flags & NODE_DOUBTFUL)
		add(scan, IN_DOUBT, node);
	FOR_EACH (child, node->now->children)
		if (!node_child(node, child->name))
			add(scan, "added on the host", child);
}

static void check_directory(struct conflict_scan *scan, const struct node *node)
{
	const struct node *twin = node->twin;

	if (!check_present(scan, twin))
		return;
	if (changes_mode(node) && (twin->facts.mode ^ twin->now->facts.mode) & APPLIED_MODE)
		add(scan, "changed on the host", twin);
	else if (twin->facts.flags & NODE_FOREIGN || (changes_mode(node) && twin->facts.flags & NODE_LATE))
		add(scan, IN_DOUBT, twin);
}

/* The name must be free, unless what has it is the baseline's and has yet to go. */
static void check_vacant(struct conflict_scan *scan, const struct node *node)
{
	const struct node *parent = node->parent, *holder = parent->twin ? parent->twin->now : NULL;

	if (parent->action == ACTION_NEW && is_placed(scan, parent))
		holder = parent->now;

	const struct node *there = node_child(holder, node->name);
	if (there && (!node->covered || is_detached(scan, node->covered)))
		add(scan, "added on the host", there);
	else if (!node->covered && parent->twin && parent->twin->facts.flags & NODE_DOUBTFUL)
		add(scan, IN_DOUBT, node);
}

static void check_upper(struct conflict_scan *scan, const struct node *node)
{
	if (node->twin)
		check_directory(scan, node);
	if (node->action == ACTION_NONE || node->action == ACTION_MERGES || is_placed(scan, node))
		return;
	if (node->covered && node->covered->action == ACTION_REPLACED)
		check_outgoing(scan, node->covered);
	else
		check_vacant(scan, node);
}

struct conflicts conflicts_find(const struct changes_plan *plan, const struct inventory *now,
                                enum phase phase, const struct node *stage)
{
	struct conflict_scan scan = { plan, phase, .stage = stage };
	bool *due = mem_array(plan->arena, plan->baseline.len, sizeof(bool)); /* still to be removed */

	locate(&scan, now);
	FOR_EACH (item, plan->baseline) {
		const struct node *node = *item;

		if (node->action == ACTION_REMOVED)
			due[node->index] = !is_detached(&scan, node);
		if (node->action == ACTION_CONTAINED)
			due[node->index] = due[node->parent->index];
		if (due[node->index])
			check_outgoing(&scan, node);
	}
	FOR_EACH (node, plan->upper)
		check_upper(&scan, *node);
	return scan.found;
}
