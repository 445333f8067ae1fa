#include "protect/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/list.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "git/files.h"
#include "protect/move.h"

#define MAX_NAMED 8
#define MAX_ROUNDS 8

struct search {
	struct oci_arena *arena;
	const struct sweep *sweep;
	struct scan scan;
	struct oci_strings appeared;
};

static bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

/* which is STATX_BTIME or STATX_CTIME. 0 if the filesystem does not say. */
static uint64_t time_of(const char *path, unsigned which)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, which, &status) < 0 || !(status.stx_mask & which))
		return 0;

	struct statx_timestamp time = which == STATX_BTIME ? status.stx_btime : status.stx_ctime;
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* As a user's .env is that comes within the search, when its directory is renamed or added as a submodule. */
static bool is_untouched(const struct search *search, const char *path)
{
	uint64_t changed_ns = time_of(path, STATX_CTIME);

	return changed_ns && changed_ns < search->sweep->ledger->taken_ns;
}

static void add(struct search *search, const char *path)
{
	if (search->sweep->stopped_ns && time_of(path, STATX_BTIME) > search->sweep->stopped_ns)
		return;
	FOR_EACH (directory, *search->sweep->within) {
		if (path_within(path, *directory) && !text_equal(path, *directory)) {
			LIST_APPEND(search->arena, search->appeared, path);
			return;
		}
	}
}

/* The host may have added a worktree meanwhile. No command can forge a .git file that lies outside. */
static void add_records(struct search *search, const char *records)
{
	static const char *const with_config[] = { "config.worktree", "modules" };
	autoclosedir DIR *dir = dir_open(AT_FDCWD, records);
	const struct dirent *entry;

	if (!dir)
		add(search, records);
	while (dir && (entry = dir_next(dir))) {
		const char *record = path_from(search->arena, records, entry->d_name);
		const char *worktree = git_worktree_of_record(search->arena, record);

		if (!worktree || scan_relative(&search->scan, worktree)) {
			add(search, record);
			continue;
		}
		FOR_EACH_ROW (name, with_config)
			if (exists(path_from(search->arena, record, *name)))
				add(search, path_from(search->arena, record, *name));
	}
}

static void add_found(struct search *search, struct found_path *found)
{
	if (found->stays || oci_strings_contain(&search->sweep->ledger->known, found->path))
		return;
	if (found->level == LEVEL_HIDDEN_UNLESS_INDEXED && !found->floor && is_untouched(search, found->path))
		return;
	if (found->level == LEVEL_HIDDEN_UNLESS_INDEXED)
		survey_ask_index(&search->scan, found);
	if (found->has_records)
		add_records(search, found->path);
	else if (found->level != LEVEL_OPEN)
		add(search, found->path);
}

/* The path had no symlink in it. If it has one now, that has appeared, and not the file it leads to. */
static void add_awaited(struct search *search, const char *path)
{
	struct oci_strings links = { 0 };
	const char *target = file_list_links(search->arena, path, &links);

	if (target && exists(target))
		add(search, links.len ? links.items[0] : path);
}

/* What a new symlink, core.hooksPath or include names is not followed. It may be anything of the user's. */
static int find_appeared(struct search *search, struct error *err)
{
	const struct sweep *sweep = search->sweep;
	struct oci_strings moved_before;
	struct error later;
	int result = move_log_read(search->arena, sweep->protection->store, sweep->ledger->log_offset,
	                           &moved_before, err);

	*search = (struct search){ search->arena, sweep,
		                   .scan = { search->arena, .protection = sweep->protection } };
	if ((!sweep->earlier || !scan_is_current(sweep->earlier)) &&
	    scan_host(search->arena, sweep->protection, SCAN_AFTER_COMMAND, &search->scan,
	              result < 0 ? &later : err) < 0)
		result = -1;
	FOR_EACH (found, search->scan.paths)
		if (found->redirects)
			add_found(search, found);
	/* The scan has followed such a symlink. The next round does without it. */
	if (search->appeared.len)
		return result;
	FOR_EACH (found, search->scan.paths)
		add_found(search, found);
	FOR_EACH (path, sweep->ledger->awaited)
		add_awaited(search, *path);
	FOR_EACH (path, moved_before)
		if (oci_strings_contain(&sweep->ledger->known, *path) && exists(*path))
			add(search, *path);
	/* A directory goes first, with all that it holds. */
	if (search->appeared.len)
		qsort(search->appeared.items, search->appeared.len, sizeof(char *), text_compare);
	return result;
}

static int move_each(const struct search *search, struct oci_strings *moved, struct error *err)
{
	const struct sweep *sweep = search->sweep;
	struct error later;
	int result = 0;

	FOR_EACH (path, search->appeared) {
		const char *relative = scan_relative(&search->scan, *path);
		struct error *next = result < 0 ? &later : err;
		int done = move_away(*path, sweep->place, relative, next);

		if (done > 0)
			LIST_APPEND(search->arena, *moved, relative);
		if (done < 0 || (done > 0 && move_log_add(sweep->protection->store, *path, next) < 0))
			result = -1;
	}
	return result;
}

/* One path can keep the scan from another, as a config does from the git directories beneath it. */
static int move_appeared(void *context, struct oci_strings *moved, struct error *err)
{
	struct search *search = context;
	struct error later;
	int result = 0;

	for (int round = 0; round < MAX_ROUNDS; round++) {
		int found = find_appeared(search, result < 0 ? &later : err);

		if (search->appeared.len == 0)
			return found < 0 ? -1 : result;
		if (move_each(search, moved, result < 0 ? &later : err) < 0)
			result = -1;
	}
	return result < 0
	               ? -1
	               : fail(err,
	                      "protected paths keep appearing in %s; end the process that makes them, and look for more",
	                      search->sweep->protection->workspace);
}

int sweep_run(struct oci_arena *arena, struct sweep *sweep, struct error *err)
{
	struct search search = { arena, .sweep = sweep };

	sweep->moved = (struct oci_strings){ 0 };
	if (sweep->within->len == 0 || (find_appeared(&search, err) == 0 && search.appeared.len == 0))
		return 0;
	sweep->place = move_choose_place(arena, sweep->protection->store, sweep->id, err);
	return !sweep->place ? -1
	                     : ledger_collect(arena, "the process that moves protected paths away",
	                                      move_appeared, &search, &sweep->moved, err);
}

const char *sweep_name_paths(struct oci_arena *arena, const struct oci_strings *paths)
{
	struct oci_strings names = { 0 };

	for (size_t i = 0; i < paths->len && i < MAX_NAMED; i++)
		LIST_APPEND(arena, names, mem_format(arena, "%.80s", text_printable(arena, paths->items[i])));
	if (paths->len > names.len)
		LIST_APPEND(arena, names, mem_format(arena, "and %zu more", paths->len - names.len));
	return text_join(arena, &names, ", ");
}

void sweep_warn(const struct sweep *sweep)
{
	autoarena struct oci_arena scratch = { 0 };

	if (sweep->moved.len)
		log_warning(
			"protected paths have appeared in the workspace, and were moved to %s: %s; any that git tracks now count as deleted",
			sweep->place, sweep_name_paths(&scratch, &sweep->moved));
}

static bool is_free_on_host(const struct survey *host, const char *path)
{
	FOR_EACH (found, host->scan.paths)
		if (found->level == LEVEL_OPEN && text_equal(found->path, path))
			return true;
	return false;
}

static int add_if_in_layer(const struct scan *layer, int upper_fd, const char *path,
                           struct oci_strings *paths, struct error *err)
{
	if (!path_within(path, layer->protection->workspace))
		return 0;

	const char *relative = scan_relative(layer, path);
	autoclose int fd = inroot_open_literal(upper_fd, relative, O_PATH | O_NOFOLLOW, err);
	if (fd < 0)
		return err->errnum == ENOENT || err->errnum == ENOTDIR || err->errnum == ELOOP ? 0 : -1;
	if (!oci_strings_contain(paths, relative))
		LIST_APPEND(layer->arena, *paths, relative);
	return 0;
}

int sweep_layer(struct oci_arena *arena, const struct survey *host, int upper_fd, struct oci_strings *paths,
                struct error *err)
{
	struct scan layer;

	*paths = (struct oci_strings){ 0 };
	if (scan_layer(arena, host->scan.protection, upper_fd, &layer, err) < 0)
		return -1;
	FOR_EACH (found, layer.paths)
		if (!found->stays && !is_free_on_host(host, found->path))
			LIST_APPEND(arena, *paths, scan_relative(&layer, found->path));
	FOR_EACH (found, host->scan.paths)
		if (found->level != LEVEL_OPEN &&
		    add_if_in_layer(&layer, upper_fd, found->path, paths, err) < 0)
			return -1;
	FOR_EACH (path, host->awaited)
		if (add_if_in_layer(&layer, upper_fd, *path, paths, err) < 0)
			return -1;
	return 0;
}
