#include "overlay/changes.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/text.h"

#define BLOCK_SIZE 4096
#define LONGEST_INLINE_LINK 59

/* A redirect is a name in the same directory of the baseline, or a path from its root. */
static struct node *follow_redirect(const struct changes_plan *plan, const struct node *node)
{
	struct oci_strings parts = text_split(plan->arena, node->redirect, "/");
	struct node *found = node->redirect[0] == '/' ? plan->baseline.items[0] : node->parent->twin;

	FOR_EACH (part, parts) {
		if (found && !found->parent && text_equal(*part, plan->off_limits))
			return NULL;
		found = node_child(found, *part);
	}
	return found;
}

static int decide_directory(const struct changes_plan *plan, struct node *node, struct error *err)
{
	struct node *twin = node->redirect ? follow_redirect(plan, node) : NULL;

	if (!node_is_directory(twin))
		twin = node->covered;
	node->action = ACTION_NEW;
	if (node->facts.flags & NODE_OPAQUE || !node_is_directory(twin))
		return 0;
	if (twin->twin) {
		errno = EINVAL;
		return node_fail(node, "two directories have the same origin; one is", err);
	}
	node->twin = twin;
	twin->twin = node;
	node->action = twin == node->covered ? ACTION_MERGES : ACTION_ARRIVES;
	twin->action = twin == node->covered ? ACTION_NONE : ACTION_LEAVES;
	return 0;
}

/*
 * A chmod or a touch makes overlayfs copy up a socket or a device. That is not applied, and is no removal
 * either.
 */
static bool is_copy_of_special(const struct node *node)
{
	return node->action == ACTION_ERASES && !(node->facts.flags & NODE_WHITEOUT) &&
	       (node->facts.mode & S_IFMT) == (node->covered->facts.mode & S_IFMT);
}

static int decide(const struct changes_plan *plan, struct node *node, struct error *err)
{
	mode_t mode = node->facts.mode;
	struct node *covered = node_child(node->parent->twin, node->name);

	if (node->parent->action == ACTION_NONE || node->omission ||
	    (node->depth == 1 && text_equal(node->name, plan->off_limits)))
		return 0;
	node->covered = covered;
	if (!S_ISDIR(mode))
		node->action = node_is_carried_over(node) ? ACTION_NEW : ACTION_ERASES;
	else if (decide_directory(plan, node, err) < 0)
		return -1;
	if (!covered || covered->twin)
		return 0;
	if (is_copy_of_special(node)) {
		node->action = ACTION_NONE;
		return 0;
	}
	covered->action = node->action == ACTION_NEW && !S_ISDIR(mode) && !node_is_directory(covered)
	                          ? ACTION_REPLACED
	                          : ACTION_REMOVED;
	return 0;
}

static int compare_inodes(const void *a, const void *b)
{
	const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;

	if (first->facts.inode != second->facts.inode)
		return first->facts.inode < second->facts.inode ? -1 : 1;
	return (first->index > second->index) - (first->index < second->index);
}

static void find_hard_links(const struct changes_plan *plan)
{
	struct inventory linked = { 0 };

	FOR_EACH (node, plan->upper)
		if ((*node)->action == ACTION_NEW && !node_is_directory(*node) && (*node)->facts.links > 1)
			/* NOLINTNEXTLINE(bugprone-sizeof-expression) */
			LIST_APPEND(plan->arena, linked, *node);
	if (linked.len)
		qsort(linked.items, linked.len, sizeof(void *), compare_inodes);
	for (size_t i = 1; i < linked.len; i++) {
		struct node *previous = linked.items[i - 1];

		if (previous->facts.inode == linked.items[i]->facts.inode)
			linked.items[i]->leader = previous->leader ? previous->leader : previous;
	}
}

static void omit(const struct changes_plan *plan, const struct oci_strings *paths, enum omission omission)
{
	FOR_EACH (path, *paths) {
		struct node *node = inventory_find(&plan->upper, *path);

		if (node)
			node->omission = omission;
	}
}

int changes_decide(struct changes_plan *plan, struct error *err)
{
	struct node *top = plan->upper.items[0], *bottom = plan->baseline.items[0];

	top->action = ACTION_MERGES;
	top->twin = top->covered = bottom;
	bottom->twin = top;
	omit(plan, &plan->left_out.protected, OMIT_PROTECTED);
	omit(plan, &plan->left_out.unchanged, OMIT_UNCHANGED);
	for (size_t i = 1; i < plan->upper.len; i++)
		if (decide(plan, plan->upper.items[i], err) < 0)
			return -1;
	for (size_t i = 1; i < plan->baseline.len; i++) {
		struct node *node = plan->baseline.items[i];
		enum action above = node->parent->action;

		if (node->action == ACTION_NONE && (above == ACTION_REMOVED || above == ACTION_CONTAINED))
			node->action = ACTION_CONTAINED;
	}
	find_hard_links(plan);
	return 0;
}

bool changes_mode(const struct node *directory)
{
	return node_modes_differ(directory, directory->twin);
}

/* A file that was copied up counts as changed whatever its size and time say: the command chose those. */
struct differences changes_list(const struct changes_plan *plan)
{
	struct differences list = { 0 };

	FOR_EACH (node, plan->baseline)
		if ((*node)->action == ACTION_REMOVED || (*node)->action == ACTION_CONTAINED)
			LIST_APPEND(plan->arena, list, { "deleted", *node, NULL });
	FOR_EACH (item, plan->upper) {
		const struct node *node = *item;
		bool replaces = node->covered && node->covered->action == ACTION_REPLACED;

		if (node->action == ACTION_NEW)
			LIST_APPEND(plan->arena, list, { replaces ? "changed" : "added", node, NULL });
		if (node->omission == OMIT_PROTECTED)
			LIST_APPEND(plan->arena, list, { "protected", node, NULL });
		if (node->action == ACTION_ARRIVES)
			LIST_APPEND(plan->arena, list, { "renamed", node, node->twin });
		if (node->twin && changes_mode(node))
			LIST_APPEND(plan->arena, list, { "changed", node, NULL });
	}
	return list;
}

uint64_t changes_growth(const struct changes_plan *plan)
{
	uint64_t total = 0;

	FOR_EACH (item, plan->upper) {
		const struct node_facts *facts = &(*item)->facts;

		if ((*item)->action != ACTION_NEW || (*item)->leader)
			continue;
		if (S_ISREG(facts->mode))
			total += facts->blocks * S_BLKSIZE;
		else if (S_ISDIR(facts->mode) || facts->size > LONGEST_INLINE_LINK)
			total += BLOCK_SIZE;
	}
	return total;
}

struct stage_name changes_stage_name(const struct node *node)
{
	struct stage_name name;

	if (node->action == ACTION_ARRIVES)
		node = node->twin;
	snprintf(name.text, sizeof(name.text), "%s%zu", node->action == ACTION_NEW ? "new" : "old",
	         node->index);
	return name;
}
