#include "config/mount_options.h"

#include <string.h>

#include "base/kernel.h"
#include "base/list.h"
#include "base/text.h"

enum effect {
	SET,
	CLEAR,
	ATIME,     /* chooses one of the three access time modes */
	NOT_ATIME, /* withdraws one, which leaves the kernel's default */
	PROPAGATE,
	BIND,
	IDMAP,
	REMOUNT,
	COPY_UP,
	SUPERBLOCK, /* a flag that every filesystem takes */
	NO_EFFECT,
};

enum reach {
	TOP,
	TREE
};

static const struct option_row {
	const char *name;
	enum effect effect;
	enum reach reach;
	uint32_t value;
} option_rows[] = {
	{ "async", SUPERBLOCK, TOP, 0 },
	{ "atime", NOT_ATIME, TOP, MOUNT_ATTR_NOATIME },
	{ "bind", BIND, TOP, 0 },
	{ "defaults", NO_EFFECT, TOP, 0 },
	{ "dev", CLEAR, TOP, MOUNT_ATTR_NODEV },
	{ "diratime", CLEAR, TOP, MOUNT_ATTR_NODIRATIME },
	{ "dirsync", SUPERBLOCK, TOP, 0 },
	{ "exec", CLEAR, TOP, MOUNT_ATTR_NOEXEC },
	{ "idmap", IDMAP, TOP, MOUNT_IDMAP_TOP },
	{ "iversion", SUPERBLOCK, TOP, 0 },
	{ "lazytime", SUPERBLOCK, TOP, 0 },
	{ "loud", NO_EFFECT, TOP, 0 },
	{ "mand", SUPERBLOCK, TOP, 0 },
	{ "noatime", ATIME, TOP, MOUNT_ATTR_NOATIME },
	{ "nodev", SET, TOP, MOUNT_ATTR_NODEV },
	{ "nodiratime", SET, TOP, MOUNT_ATTR_NODIRATIME },
	{ "noexec", SET, TOP, MOUNT_ATTR_NOEXEC },
	{ "noiversion", SUPERBLOCK, TOP, 0 },
	{ "nolazytime", SUPERBLOCK, TOP, 0 },
	{ "nomand", SUPERBLOCK, TOP, 0 },
	{ "norelatime", NOT_ATIME, TOP, MOUNT_ATTR_RELATIME },
	{ "nostrictatime", NOT_ATIME, TOP, MOUNT_ATTR_STRICTATIME },
	{ "nosuid", SET, TOP, MOUNT_ATTR_NOSUID },
	{ "nosymfollow", SET, TOP, MOUNT_ATTR_NOSYMFOLLOW },
	{ "private", PROPAGATE, TOP, MS_PRIVATE },
	{ "ratime", NOT_ATIME, TREE, MOUNT_ATTR_NOATIME },
	{ "rbind", BIND, TREE, 0 },
	{ "rdev", CLEAR, TREE, MOUNT_ATTR_NODEV },
	{ "rdiratime", CLEAR, TREE, MOUNT_ATTR_NODIRATIME },
	{ "relatime", ATIME, TOP, MOUNT_ATTR_RELATIME },
	{ "remount", REMOUNT, TOP, 0 },
	{ "rexec", CLEAR, TREE, MOUNT_ATTR_NOEXEC },
	{ "ridmap", IDMAP, TREE, MOUNT_IDMAP_RECURSIVE },
	{ "rnoatime", ATIME, TREE, MOUNT_ATTR_NOATIME },
	{ "rnodev", SET, TREE, MOUNT_ATTR_NODEV },
	{ "rnodiratime", SET, TREE, MOUNT_ATTR_NODIRATIME },
	{ "rnoexec", SET, TREE, MOUNT_ATTR_NOEXEC },
	{ "rnorelatime", NOT_ATIME, TREE, MOUNT_ATTR_RELATIME },
	{ "rnostrictatime", NOT_ATIME, TREE, MOUNT_ATTR_STRICTATIME },
	{ "rnosuid", SET, TREE, MOUNT_ATTR_NOSUID },
	{ "rnosymfollow", SET, TREE, MOUNT_ATTR_NOSYMFOLLOW },
	{ "ro", SET, TOP, MOUNT_ATTR_RDONLY },
	{ "rprivate", PROPAGATE, TREE, MS_PRIVATE | MS_REC },
	{ "rrelatime", ATIME, TREE, MOUNT_ATTR_RELATIME },
	{ "rro", SET, TREE, MOUNT_ATTR_RDONLY },
	{ "rrw", CLEAR, TREE, MOUNT_ATTR_RDONLY },
	{ "rshared", PROPAGATE, TREE, MS_SHARED | MS_REC },
	{ "rslave", PROPAGATE, TREE, MS_SLAVE | MS_REC },
	{ "rstrictatime", ATIME, TREE, MOUNT_ATTR_STRICTATIME },
	{ "rsuid", CLEAR, TREE, MOUNT_ATTR_NOSUID },
	{ "rsymfollow", CLEAR, TREE, MOUNT_ATTR_NOSYMFOLLOW },
	{ "runbindable", PROPAGATE, TREE, MS_UNBINDABLE | MS_REC },
	{ "rw", CLEAR, TOP, MOUNT_ATTR_RDONLY },
	{ "shared", PROPAGATE, TOP, MS_SHARED },
	{ "silent", NO_EFFECT, TOP, 0 },
	{ "slave", PROPAGATE, TOP, MS_SLAVE },
	{ "strictatime", ATIME, TOP, MOUNT_ATTR_STRICTATIME },
	{ "suid", CLEAR, TOP, MOUNT_ATTR_NOSUID },
	{ "symfollow", CLEAR, TOP, MOUNT_ATTR_NOSYMFOLLOW },
	{ "sync", SUPERBLOCK, TOP, 0 },
	{ "tmpcopyup", COPY_UP, TOP, 0 },
	{ "unbindable", PROPAGATE, TOP, MS_UNBINDABLE },
};

static const struct option_row *find_option(const char *name)
{
	FOR_EACH_ROW (row, option_rows)
		if (row->name[0] == name[0] && strcmp(row->name, name) == 0)
			return row;
	return NULL;
}

/* The access time mode is a number among the flags: mount_setattr wants all of its bits cleared. */
static void change_attrs(struct mount_attrs *attrs, const struct option_row *row)
{
	const uint64_t value = row->value, atime_bits = MOUNT_ATTR__ATIME;

	if (row->effect == SET) {
		attrs->set |= value;
		attrs->clear &= ~value;
	} else if (row->effect == CLEAR) {
		attrs->set &= ~value;
		attrs->clear |= value;
	} else {
		attrs->clear |= atime_bits;
		if (row->effect == ATIME)
			attrs->set = (attrs->set & ~atime_bits) | value;
		else if ((attrs->set & atime_bits) == value)
			attrs->set &= ~atime_bits;
	}
}

static void apply_option(struct oci_arena *arena, const struct option_row *row, struct mount_options *options)
{
	switch (row->effect) {
	case SET:
	case CLEAR:
	case ATIME:
	case NOT_ATIME:
		change_attrs(row->reach == TREE ? &options->tree : &options->top, row);
		break;
	case PROPAGATE:
		LIST_APPEND(arena, options->propagations, row->value);
		break;
	case BIND:
		options->bind = true;
		options->recursive |= row->reach == TREE;
		break;
	case IDMAP:
		options->idmap = row->value;
		break;
	case REMOUNT:
		options->remount = true;
		break;
	case COPY_UP:
		options->copy_up = true;
		break;
	case SUPERBLOCK:
		LIST_APPEND(arena, options->data, row->name);
		break;
	case NO_EFFECT:
		break;
	}
}

static int check_combination(const struct oci_mount *mount, const struct mount_options *options,
                             struct error *err)
{
	if (!mount->uid_mappings.len != !mount->gid_mappings.len)
		return fail(err, "an idmapped mount needs both uidMappings and gidMappings");
	if (options->idmap && (!options->bind || options->remount))
		return fail(err, "only a new bind mount can be idmapped; add the option bind or rbind");
	if (options->copy_up && (options->bind || options->remount || !text_equal(mount->type, "tmpfs")))
		return fail(err, "the option tmpcopyup needs a new mount of type tmpfs");
	return 0;
}

int mount_options_parse(struct oci_arena *arena, const struct oci_mount *mount, struct mount_options *options,
                        struct error *err)
{
	struct mount_options parsed = {
		.bind = text_equal(mount->type, "bind") || text_equal(mount->type, "rbind"),
		.recursive = text_equal(mount->type, "rbind"),
		.idmap = mount->uid_mappings.len ? MOUNT_IDMAP_TOP : MOUNT_IDMAP_NONE,
	};

	FOR_EACH (name, mount->options) {
		const struct option_row *row = *name ? find_option(*name) : NULL;

		if (row)
			apply_option(arena, row, &parsed);
		else if (!text_empty(*name))
			LIST_APPEND(arena, parsed.data, *name);
	}
	if (check_combination(mount, &parsed, err) < 0)
		return -1;
	*options = parsed;
	return 0;
}

bool mount_options_have(const struct mount_options *options, uint64_t attr)
{
	return ((options->top.set & ~options->tree.clear) | options->tree.set) & attr;
}

struct oci_strings mount_option_names(struct oci_arena *arena)
{
	struct oci_strings names = { 0 };

	FOR_EACH_ROW (row, option_rows)
		LIST_APPEND(arena, names, row->name);
	return names;
}

struct oci_strings mount_sources(struct oci_arena *arena, const struct oci_config *config, bool writable)
{
	struct oci_strings sources = { 0 };
	struct mount_options options;
	struct error ignored;

	LIST_APPEND(arena, sources, config->root->path);
	FOR_EACH (mount, config->mounts)
		if (mount->source && mount_options_parse(arena, mount, &options, &ignored) == 0 &&
		    options.bind && !(writable && mount_options_have(&options, MOUNT_ATTR_RDONLY)))
			LIST_APPEND(arena, sources, mount->source);
	return sources;
}
