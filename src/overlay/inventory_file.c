#include "overlay/inventory_file.h"

#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/list.h"
#include "overlay/scope.h"
#include "overlay/tree_walker.h"

#define VERSION 1

struct saved_directory {
	uint64_t count, length; /* of the entries that follow, and of their bytes */
};

/* Each is followed by its name. */
struct saved_entry {
	struct node_facts facts;
	uint64_t offset, name_length;
};

struct trailer {
	struct saved_entry root;
	struct start_time start;
	int64_t since_ns;
	uint32_t renames_unseen, version;
};

/* A directory on the way down. Its arena has its children. */
struct level {
	struct oci_arena arena;
	struct node *node;
	size_t next;
};

struct walk {
	const struct inventory_writer *writer;
	struct oci_arena arena;
	struct tree_walker walker;
	struct OCI_LIST(struct level) levels;
	uint64_t offset;
};

static void walk_close(struct walk *walk)
{
	walker_close(&walk->walker);
	FOR_EACH (level, walk->levels)
		oci_arena_free(&level->arena);
	oci_arena_free(&walk->arena);
}

static struct saved_entry saved_entry_of(const struct node *node)
{
	return (struct saved_entry){ node->facts, node->offset, strlen(node->name) };
}

/* The host may move or remove a directory meanwhile. That one is in doubt, and the walk goes on. */
static void descend(struct walk *walk, struct node *node)
{
	struct level level = { .node = node };
	struct error ignored;

	if (inventory_list(&level.arena, &walk->walker, node, &ignored) < 0) {
		walker_close(&walk->walker);
		node->children.len = 0;
		node->facts.flags = NODE_UNREADABLE;
	}
	FOR_EACH (child, node->children) {
		child->parent = node;
		child->depth = node->depth + 1;
		walk->writer->visit(walk->writer->context, child);
	}
	LIST_APPEND(&walk->arena, walk->levels, level);
}

static int write_directory(struct walk *walk, struct level *level)
{
	struct node *node = level->node;
	struct saved_directory head = { node->children.len, 0 };

	FOR_EACH (child, node->children)
		head.length += sizeof(struct saved_entry) + strlen(child->name);

	char *bytes = mem_array(&level->arena, sizeof(head) + head.length, 1);
	char *end = mempcpy(bytes, &head, sizeof(head));
	FOR_EACH (child, node->children) {
		struct saved_entry saved = saved_entry_of(child);

		end = mempcpy(mempcpy(end, &saved, sizeof(saved)), child->name, saved.name_length);
	}
	node->offset = walk->offset;
	walk->offset += (size_t)(end - bytes);
	return fd_write_all(walk->writer->fd, bytes, (size_t)(end - bytes));
}

static int write_tree(struct walk *walk, struct node *root)
{
	for (descend(walk, root); walk->levels.len;) {
		struct level *level = &walk->levels.items[walk->levels.len - 1];

		if (level->next < level->node->children.len) {
			struct node *child = &level->node->children.items[level->next++];

			if (node_is_unlisted(child))
				descend(walk, child);
			continue;
		}
		if (write_directory(walk, level) < 0)
			return -1;
		oci_arena_free(&level->arena);
		walk->levels.len--;
	}
	return 0;
}

int inventory_file_write(const struct inventory_writer *writer, struct error *err)
{
	__attribute__((cleanup(walk_close))) struct walk walk = {
		writer, .walker = WALKER_AT(&walk.arena, writer->workspace_fd)
	};
	struct node *root = inventory_root(&walk.arena, writer->workspace_fd, err);

	if (!root)
		return -1;
	if (write_tree(&walk, root) < 0)
		return fail_errno(err, "write the list of files");

	int64_t since_ns = start_time_since(&writer->start);
	const struct trailer trailer = { saved_entry_of(root), writer->start,
		                         since_ns < writer->rule.since_ns ? since_ns : writer->rule.since_ns,
		                         writer->rule.renames_unseen, VERSION };
	return fd_write_all(writer->fd, &trailer, sizeof(trailer)) < 0
	               ? fail_errno(err, "write the list of files")
	               : 0;
}

static bool read_at(int fd, void *data, size_t length, uint64_t offset)
{
	return pread(fd, data, length, (off_t)offset) == (ssize_t)length;
}

/* Sets *offset to where it begins. */
static bool read_trailer(int fd, struct trailer *trailer, uint64_t *offset)
{
	off_t start = lseek(fd, -(off_t)sizeof(*trailer), SEEK_END);

	*offset = (uint64_t)start;
	return start >= 0 && read_at(fd, trailer, sizeof(*trailer), *offset) && trailer->version == VERSION &&
	       S_ISDIR(trailer->root.facts.mode);
}

bool inventory_file_is_for(int fd, const struct start_time *start)
{
	struct trailer trailer;
	uint64_t offset;

	return fd >= 0 && read_trailer(fd, &trailer, &offset) &&
	       memcmp(&trailer.start, start, sizeof(*start)) == 0;
}

static struct node node_of(const char *name, const struct saved_entry *saved)
{
	struct node node = { name, .facts = saved->facts, .offset = saved->offset };

	if (node_is_directory(&node) && !(node.facts.flags & NODE_MOUNT))
		node.facts.flags |= NODE_UNLISTED;
	return node;
}

static bool decode_entries(struct oci_arena *arena, const char *bytes, struct saved_directory head,
                           struct node *node)
{
	struct saved_entry saved;

	node->children.items = mem_array(arena, head.count, sizeof(struct node));
	while (node->children.len < head.count && head.length >= sizeof(saved)) {
		memcpy(&saved, bytes, sizeof(saved));
		if (saved.name_length > head.length - sizeof(saved))
			return false;

		const char *name = mem_strndup(arena, bytes + sizeof(saved), saved.name_length);
		if (!node_name_is_valid(name))
			return false;
		node->children.items[node->children.len++] = node_of(name, &saved);
		bytes += sizeof(saved) + saved.name_length;
		head.length -= sizeof(saved) + saved.name_length;
	}
	return node->children.len == head.count && head.length == 0;
}

/* It must lie before `end`, where its parent begins, so that a damaged file cannot lead in a circle. */
static bool read_directory(struct oci_arena *arena, int fd, struct node *node, uint64_t end)
{
	autoarena struct oci_arena scratch = { 0 };
	struct saved_directory head;

	if (node->offset >= end || !read_at(fd, &head, sizeof(head), node->offset) ||
	    head.length > end - node->offset || head.count > head.length / sizeof(struct saved_entry))
		return false;

	char *bytes = mem_array(&scratch, head.length, 1);
	node->facts.flags &= ~(uint32_t)NODE_UNLISTED;
	return read_at(fd, bytes, head.length, node->offset + sizeof(head)) &&
	       decode_entries(arena, bytes, head, node);
}

int inventory_file_read(struct oci_arena *arena, int fd, const struct inventory *scope,
                        struct inventory *inventory, struct ctime_rule *rule, struct error *err)
{
	struct trailer trailer;
	uint64_t end;

	if (!read_trailer(fd, &trailer, &end))
		return fail(err, "the list of files is damaged");
	*rule = (struct ctime_rule){ trailer.since_ns, trailer.renames_unseen };
	*inventory = (struct inventory){ 0 };
	for (struct node *node = node_new(arena, node_of(".", &trailer.root)); node;
	     node = inventory_grow(arena, inventory, node))
		if (scope_enter(scope, node) && node_is_unlisted(node) &&
		    !read_directory(arena, fd, node, node->parent ? node->parent->offset : end))
			return fail(err, "the list of files is damaged");
	return 0;
}
