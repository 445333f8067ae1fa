/* --cow, --disk and --from, from flags to a request. */
#include <limits.h>
#include <stdlib.h>

#include "attach/cow.h"
#include "attach/cow_copy.h"
#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/layer.h"
#include "sandbox/spec_builder.h"

/* A command that could write to the changeset could get round the cap, and redirect the commit. */
static int check_store_is_apart(struct spec_builder *builder, const char *home, struct error *err)
{
	struct oci_strings sources = sandbox_writable_sources(builder->arena, builder->options);
	const char *real_home = builder_follow(builder, "/", home, err);

	if (!real_home)
		return fail_context(err, "RUNA_STORE");
	FOR_EACH (source, sources) {
		char real[PATH_MAX];

		if (realpath(*source, real) && path_within(real_home, real))
			return fail(
				err,
				"the changes would be kept in %s, inside %s; set RUNA_STORE to a directory elsewhere",
				home, real);
	}
	return 0;
}

const char *builder_find_store(struct spec_builder *builder, struct error *err)
{
	const char *home = changeset_home(builder->arena, builder->runtime->root,
	                                  runtime_is_host_root(builder->runtime), err);

	return home && check_store_is_apart(builder, home, err) == 0 ? home : NULL;
}

static bool has_uploads(const struct spec_builder *builder)
{
	FOR_EACH (mount, builder->spec->config->mounts)
		if (!builder->options->project && text_equal(mount->destination, SANDBOX_UPLOADS))
			return true;
	return false;
}

static int check_flags(const struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	size_t count = 0;

	FOR_EACH (mount, builder->spec->config->mounts)
		count += text_equal(mount->destination, builder->workspace_inside);
	if (!builder->workspace || count > 1)
		return fail(
			err,
			"%s applies to the directory that --workspace names, or --project; give one, and share nothing else at %s",
			options->cow ? "--cow" : "--disk", builder->workspace_inside);
	if (options->disk && (options->disk < LAYER_MIN_CAP || options->disk > LAYER_MAX_CAP))
		return fail(err, "--disk is out of range; give from 1M to 8T");
	return 0;
}

int builder_add_overlay(struct spec_builder *builder, struct error *err)
{
	const struct sandbox_options *options = builder->options;
	bool privileged = runtime_is_host_root(builder->runtime);
	const char *home;
	struct stat status;

	if (!options->cow && !options->disk)
		return 0;
	if (check_flags(builder, err) < 0 || !(home = builder_find_store(builder, err)))
		return -1;
	if (stat(builder->workspace, &status) < 0)
		return fail_errno(err, "examine %s", builder->workspace);
	builder->spec->overlaid = builder->workspace_inside;
	builder->attach->cow = MEM_NEW(builder->arena, struct cow_request);
	*builder->attach->cow = (struct cow_request){
		path_from(builder->arena, home, builder->id),
		.record = { CHANGESET_VERSION, builder->workspace, status.st_ino,
		            has_uploads(builder) ? "uploads" : NULL, privileged, options->disk,
		            .apply_at_exit = !options->cow, .protection = builder->attach->protection },
		.from = options->from,
		.resume = options->resume,
	};
	return 0;
}

int sandbox_follow_parent(const struct runtime *runtime, struct sandbox_options *options, struct error *err)
{
	const char *named = options->project ? options->project : options->workspace;
	struct stat status;

	if (!options->from)
		return 0;

	const struct changeset_record *parent = cow_fork_find(runtime, options->from, err);
	if (!parent)
		return fail_context(err, "--from");
	if (named && (stat(named, &status) < 0 || !file_lies_in(parent->workspace, &status) ||
	              status.st_ino != parent->workspace_inode))
		return fail(err, "a fork has its parent's workspace, %s; drop %s", parent->workspace,
		            options->project ? "--project" : "--workspace");
	if (!named && parent->protection && parent->protection->project)
		options->project = parent->workspace;
	else if (!named)
		options->workspace = parent->workspace;
	options->cow = true;
	return 0;
}
