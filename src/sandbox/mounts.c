/* The mounts that every sandbox has, and the order of them all. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/spec_builder.h"

struct oci_mount *builder_mount(struct spec_builder *builder, const char *destination, const char *type,
                                const char *source, const char *options)
{
	struct oci_mounts *mounts = &builder->spec->config->mounts;

	LIST_APPEND(builder->arena, *mounts,
	            { destination, type, source, .options = text_split(builder->arena, options, ",") });
	return &mounts->items[mounts->len - 1];
}

struct oci_mount *builder_bind(struct spec_builder *builder, const char *source, const char *destination,
                               bool writable)
{
	return builder_mount(builder, destination, "bind", source,
	                     writable ? "rbind,rnosuid,rnodev" : "rbind,rro,rnosuid,rnodev");
}

void builder_scratch(struct spec_builder *builder, const char *destination, const char *mode, bool executable)
{
	builder_mount(builder, destination, "tmpfs", "tmpfs",
	              mem_format(builder->arena, "nosuid,nodev,%smode=%s,size=%" PRIu64,
	                         executable ? "" : "noexec,", mode, builder->spec->profile->scratch_size));
}

int builder_add_private_mounts(struct spec_builder *builder, struct error *err)
{
	const struct profile *profile = builder->spec->profile;
	bool executable = builder->options->tmp_exec || profile->scratch_exec || builder_develops(builder);

	if (builder->options->tmp_exec && profile->tmp_noexec && profile_enforces(profile, CONTROL_READONLY))
		return fail_as(
			err, ERROR_REFUSED,
			"profile %s refuses --tmp-exec; build in the workspace, or pass --waive readonly",
			profile->name);
	/*
	 * hidepid hides the reaper, which is a fork of runa and has the caller's command line. A detached
	 * sandbox has no reaper, and there hidepid would hide each command from the next, since each has a
	 * Landlock domain of its own.
	 */
	builder_mount(builder, "/proc", "proc", "proc",
	              builder->options->detach ? "nosuid,nodev,noexec"
	                                       : "nosuid,nodev,noexec,hidepid=invisible");
	builder_mount(builder, "/dev", "tmpfs", "tmpfs", "ro,nosuid,noexec,mode=755,size=64k");
	builder_mount(builder, "/dev/pts", "devpts", "devpts",
	              "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620");
	/* mq_open uses no path, but Landlock allows it only by a rule on this filesystem's root. */
	builder_mount(builder, "/dev/mqueue", "mqueue", "mqueue", "nosuid,nodev,noexec");
	builder_scratch(builder, "/dev/shm", "1777", false);
	builder_scratch(builder, "/tmp", "1777", executable);
	builder_scratch(builder, ACCOUNT_HOME, "700", executable);
	return 0;
}

struct oci_strings builder_writable_sources(const struct spec_builder *builder)
{
	struct oci_strings sources = sandbox_writable_sources(builder->arena, builder->options);

	FOR_EACH (mount, builder->spec->config->mounts)
		if (text_equal(mount->type, "bind") && !oci_strings_contain(&mount->options, "rro") &&
		    !oci_strings_contain(&mount->options, "ro"))
			LIST_APPEND(builder->arena, sources, mount->source);
	return sources;
}

/* A slash sorts first, so that all that lies in a directory follows it at once. */
static int path_rank(char byte)
{
	return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

static int compare_mounts(const void *a, const void *b)
{
	const struct oci_mount *first = *(const struct oci_mount *const *)a,
			       *second = *(const struct oci_mount *const *)b;
	const char *x = first->destination, *y = second->destination;

	while (*x && *x == *y)
		x++, y++;
	return *x == *y ? (first > second) - (first < second) : path_rank(*x) - path_rank(*y);
}

static void sort_mounts(struct oci_arena *arena, struct oci_mounts *mounts)
{
	const struct oci_mount **order = mem_array(arena, mounts->len, sizeof(void *));
	struct oci_mounts sorted = { 0 };

	for (size_t i = 0; i < mounts->len; i++)
		order[i] = &mounts->items[i];
	qsort(order, mounts->len, sizeof(void *), compare_mounts);
	/* Of two at one place, only the later would show. */
	for (size_t i = 0; i < mounts->len; i++)
		if (i + 1 == mounts->len || !text_equal(order[i]->destination, order[i + 1]->destination))
			LIST_APPEND(arena, sorted, *order[i]);
	*mounts = sorted;
}

static int check_mount_point(struct spec_builder *builder, const struct oci_mount *above,
                             const struct oci_mount *mount, struct error *err)
{
	const char *hold = builder->attach->uploads_hold;
	const char *path = mem_format(builder->arena, "%s%s", above->source,
	                              mount->destination + strlen(above->destination));
	struct stat status;

	if (builder->attach->cow && text_equal(mount->destination, SANDBOX_UPLOADS))
		return 0;
	if (!text_equal(above->type, "bind") || (hold && path_within(hold, path)) ||
	    lstat(path, &status) == 0 || errno != ENOENT)
		return 0;
	return fail(err,
	            "%s would need the mount point %s on the host; create it, or choose another destination",
	            mount->destination, path);
}

int builder_order_mounts(struct spec_builder *builder, struct error *err)
{
	struct oci_mounts *mounts = &builder->spec->config->mounts;
	const struct oci_mount **above = mem_array(builder->arena, mounts->len, sizeof(void *));
	size_t depth = 0;

	sort_mounts(builder->arena, mounts);
	FOR_EACH (mount, *mounts) {
		while (depth > 0 && !path_within(mount->destination, above[depth - 1]->destination))
			depth--;
		if (depth > 0 && check_mount_point(builder, above[depth - 1], mount, err) < 0)
			return -1;
		above[depth++] = mount;
	}
	return 0;
}

static bool lies_outside(void *directories, const char *directory)
{
	return !file_is_within_any(directory, directories);
}

int builder_check_out_of_reach(struct spec_builder *builder, const char *path, struct error *err)
{
	struct oci_strings writable = builder_writable_sources(builder);
	const char *start = runtime_absolute(builder->runtime, *path == '/' ? "/" : ".", err), *link = NULL;

	if (!start)
		return -1;

	const char *real = file_follow_links(builder->arena, start, path, lies_outside, &writable, &link);
	if (real && !file_is_within_any(real, &writable))
		return 0;
	return fail(err,
	            "the sandbox could write %s, and so choose what the next one is given; "
	            "keep the file outside the workspace and any --rw or --home",
	            real ? real : link);
}
