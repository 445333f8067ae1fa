#include "mcp/work_changes.h"

#include <string.h>
#include <unistd.h>

#include "api/changes.h"
#include "api/diff.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"

static int put(const struct worker *worker, int stream, const char *data, size_t length, struct error *err)
{
	return fd_write_all(worker->files[stream], data, length) < 0 ? fail_errno(err, "pass on the result")
	                                                             : 0;
}

static int put_notes(const struct worker *worker, const char *lead, const struct oci_strings *notes,
                     struct error *err)
{
	FOR_EACH (note, *notes) {
		autoarena struct oci_arena scratch = { 0 };
		const char *line = mem_format(&scratch, "[%s%s]\n", lead, text_printable(&scratch, *note));

		if (put(worker, STDERR_FILENO, line, strlen(line), err) < 0)
			return -1;
	}
	return 0;
}

static size_t total_of(const struct summary_counts *counts)
{
	return counts->added + counts->changed + counts->deleted;
}

static struct oci_strings describe_left_out(struct oci_arena *arena, const struct diff *diff)
{
	size_t in_git = total_of(&diff->summary.git), ignored = total_of(&diff->summary.ignored);
	struct oci_strings notes = { 0 };

	FOR_EACH (path, diff->protected)
		LIST_APPEND(arena, notes,
		            mem_format(arena, "%s: it is protected, and will not be committed", *path));
	if (in_git)
		LIST_APPEND(arena, notes, mem_format(arena, "changes in .git: %zu", in_git));
	if (ignored)
		LIST_APPEND(arena, notes, mem_format(arena, "changes that git ignores: %zu", ignored));
	FOR_EACH (item, diff->patch.left_out)
		if (item->node->path_length <= MAX_LISTED_PATH)
			LIST_APPEND(arena, notes,
			            mem_format(arena, "%s: %s", node_path(arena, item->node), item->what));
	return notes;
}

int work_diff(const struct worker *worker, struct error *err)
{
	const struct diff_request request = { worker->work.sandbox, DIFF_PATCH, .for_workload = true };
	struct diff diff;

	if (api_diff(worker->runtime, &request, &diff, err) < 0)
		return -1;
	FOR_EACH (file, diff.patch.files) {
		autoarena struct oci_arena scratch = { 0 };
		const char *header = patch_header(&scratch, *file);

		if (put(worker, STDOUT_FILENO, header, strlen(header), err) < 0 ||
		    put(worker, STDOUT_FILENO, (*file)->delta.body, (*file)->delta.length, err) < 0)
			return -1;
	}

	struct oci_strings notes = describe_left_out(worker->runtime->arena, &diff);
	return put_notes(worker, "not in the patch: ", &notes, err);
}

int work_snapshot(const struct worker *worker, struct error *err)
{
	const char *name = worker->texts.items[0];
	struct snapshot snapshot;

	if (api_snapshot(worker->runtime, worker->work.sandbox, *name ? name : NULL, &snapshot, err) < 0 ||
	    put(worker, STDOUT_FILENO, snapshot.name, strlen(snapshot.name), err) < 0)
		return -1;
	return put_notes(worker, "", log_warnings(), err);
}

/* No tool lists the snapshots, so the error for an unknown one does. */
int work_rollback(const struct worker *worker, struct error *err)
{
	struct oci_arena *arena = worker->runtime->arena;
	struct oci_strings names = { 0 };
	struct snapshot_list list = { 0 };

	if (api_list_snapshots(worker->runtime, worker->work.sandbox, &list, err) < 0)
		return -1;
	FOR_EACH (snapshot, list.snapshots)
		LIST_APPEND(arena, names, snapshot->name);
	if (names.len == 0)
		return fail(
			err,
			"there is no snapshot yet; call snapshot before a change that you may want to undo");
	if (!oci_strings_contain(&names, worker->texts.items[0]))
		return fail(err, "there is no such snapshot; choose one of %s",
		            text_join(arena, &names, ", "));
	if (api_rollback(worker->runtime, worker->work.sandbox, worker->texts.items[0], err) < 0)
		return -1;
	return put_notes(worker, "", log_warnings(), err);
}
