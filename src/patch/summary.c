#include "patch/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "git/files.h"
#include "git/ignore.h"
#include "git/run.h"

/* The bytes of the paths that git is asked about. Any further path is shown. */
#define MAX_ASKED ((size_t)64 << 20)

static void give_up(struct summary_rules *rules, const struct error *why)
{
	log_warning("what git ignores is not summed up: %s", why->message);
	rules->directory = NULL;
}

static int add_tracked(struct summary_rules *rules, const char *index, struct error *err)
{
	autoclose int fd = git_open_file(index);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open git's index");
	return git_tracked_paths(rules->arena, rules->directory, fd, &rules->tracked, err);
}

static int add_held_tracked(struct summary_rules *rules, int upper_fd, struct error *err)
{
	autoclose int fd = inroot_open_literal(upper_fd, ".git/index", O_PATH, err);

	if (fd < 0)
		return err->errnum == ENOENT || err->errnum == ENOTDIR ? 0 : -1;
	return add_tracked(rules, mem_format(rules->arena, "/proc/self/fd/%d", fd), err);
}

struct summary_rules summary_rules_read(struct oci_arena *arena, const char *workspace, int upper_fd)
{
	struct summary_rules rules = { arena, workspace,
		                       .directory = git_is_installed() ? git_directory_of(arena, workspace)
		                                                       : NULL };
	struct error why;

	if (rules.directory && (add_tracked(&rules, path_from(arena, rules.directory, "index"), &why) < 0 ||
	                        add_held_tracked(&rules, upper_fd, &why) < 0))
		give_up(&rules, &why);
	return rules;
}

struct marks {
	const struct node *host; /* of the same path */
	bool wanted;             /* it is a change, or leads to one */
	bool foreign;            /* git's answer would not be about this path */
	bool tracked, asked_for, holds_shown;
};

static struct marks *mark(struct oci_arena *arena, const struct summary_rules *rules,
                          const struct summary_tree *tree)
{
	const struct inventory *nodes = tree->nodes;
	struct marks *marks = mem_array(arena, nodes->len, sizeof(*marks));

	FOR_EACH (path, rules->tracked) {
		const struct node *node = inventory_find(nodes, *path);

		if (node)
			marks[node->index].tracked = true;
	}
	marks[0].host = tree->host->items[0];
	for (size_t i = 1; i < nodes->len; i++) {
		const struct node *node = nodes->items[i];
		const struct marks *above = &marks[node->parent->index];
		const struct node *host = marks[i].host = node_child(above->host, node->name);
		bool other_kind =
			host && node_is_directory(host) != node_is_directory(node) && !node_is_whiteout(node);

		/* git looks at the host to tell a directory. A submodule or a clone has its own index and
		 * rules. */
		marks[i].foreign = above->foreign || other_kind || node_child(host, ".git") ||
		                   above->tracked || (above->host && !node_is_directory(above->host)) ||
		                   node->path_length >= PATH_MAX;
	}
	for (size_t i = nodes->len - 1; i > 0; i--) {
		marks[i].wanted |= tree->changes[i];
		marks[nodes->items[i]->parent->index].wanted |= marks[i].wanted;
	}
	return marks;
}

static void find_ignored(struct summary_rules *rules, const struct inventory *nodes,
                         const struct marks *marks, enum summary_group *groups)
{
	autoarena struct oci_arena scratch = { 0 };
	struct OCI_LIST(size_t) asked = { 0 };
	struct oci_strings paths = { 0 };
	struct error why;

	for (size_t i = 1, bytes = 0; i < nodes->len && bytes < MAX_ASKED; i++) {
		const struct node *node = nodes->items[i];

		if (groups[i] || !marks[i].wanted || marks[i].foreign || marks[i].tracked)
			continue;

		const char *path = node_path(&scratch, node);
		LIST_APPEND(&scratch, paths,
		            node_is_directory(node) ? mem_format(&scratch, "%s/", path) : path);
		LIST_APPEND(&scratch, asked, i);
		bytes += node->path_length;
	}
	if (asked.len == 0)
		return;

	const bool *matches = git_ignore_match(&scratch, rules->directory, rules->workspace, &paths, &why);
	if (!matches)
		give_up(rules, &why);
	for (size_t i = 0; matches && i < asked.len; i++)
		if (matches[i])
			groups[asked.items[i]] = SUMMARY_IGNORED;
}

bool summary_steers_git(const struct node *node)
{
	static const char *const names[] = { "exclude", "attributes", "sparse-checkout", "grafts",
		                             "alternates" };

	if (node_is_directory(node))
		return false;
	FOR_EACH_ROW (name, names)
		if (text_equal(node->name, *name) && text_equal(node->parent->name, "info"))
			return true;
	return S_ISLNK(node->facts.mode);
}

enum summary_group *summary_classify(struct summary_rules *rules, const struct selection *selection,
                                     const struct summary_tree *tree)
{
	autoarena struct oci_arena scratch = { 0 };
	const struct inventory *nodes = tree->nodes;
	enum summary_group *groups = mem_array(rules->arena, nodes->len, sizeof(*groups));
	struct marks *marks = mark(&scratch, rules, tree);
	const struct node *git = node_child(nodes->items[0], ".git");

	if (node_is_directory(git))
		groups[git->index] = SUMMARY_GIT;
	for (size_t i = 1; i < nodes->len; i++)
		if (groups[nodes->items[i]->parent->index])
			groups[i] = SUMMARY_GIT;
	if (rules->directory)
		find_ignored(rules, nodes, marks, groups);
	FOR_EACH (path, selection->paths) {
		const struct node *node = inventory_find(nodes, *path);

		if (node && groups[node->index])
			marks[node->index].asked_for = true;
	}
	for (size_t i = 1; i < nodes->len; i++)
		marks[i].asked_for |= marks[nodes->items[i]->parent->index].asked_for;

	/* A directory is shown with what is shown of its content. */
	for (size_t i = nodes->len - 1; i > 0; i--) {
		if (marks[i].asked_for || marks[i].holds_shown ||
		    (groups[i] == SUMMARY_GIT && summary_steers_git(nodes->items[i])))
			groups[i] = SUMMARY_NONE;
		marks[nodes->items[i]->parent->index].holds_shown |= marks[i].wanted && !groups[i];
	}
	return groups;
}

/* The two may be of different trees. */
static bool lies_in(const struct node *node, const struct node *place)
{
	while (node && node->depth > place->depth)
		node = node->parent;
	for (; node && place && text_equal(node->name, place->name); node = node->parent)
		place = place->parent;
	return !node && !place;
}

static void add_place(struct oci_arena *arena, struct summary *summary, const enum summary_group *groups,
                      const struct node *node)
{
	while (groups[node->parent->index])
		node = node->parent;
	FOR_EACH (place, summary->places)
		if (lies_in(node, *place))
			return;
	if (summary->places.len == SUMMARY_MAX_PLACES)
		summary->more_places = true;
	else
		LIST_APPEND(arena, summary->places, node); /* NOLINT(bugprone-sizeof-expression) */
}

void summary_count(struct oci_arena *arena, struct summary *summary, const enum summary_group *groups,
                   const struct node *node, const char *what)
{
	struct summary_counts *counts =
		groups[node->index] == SUMMARY_GIT ? &summary->git : &summary->ignored;

	counts->added += text_equal(what, "added");
	counts->changed += text_equal(what, "changed");
	counts->deleted += text_equal(what, "deleted");
	if (counts == &summary->ignored)
		add_place(arena, summary, groups, node);
}
