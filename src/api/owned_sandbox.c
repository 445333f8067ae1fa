#include "api/owned_sandbox.h"

#include <string.h>
#include <unistd.h>

#include "api/changes.h"
#include "api/diff.h"
#include "api/lifecycle.h"
#include "attach/cow.h"
#include "attach/secret_sources.h"
#include "base/list.h"

/* Each start reads them again, and a pipe would be empty the second time. */
static int check_env_files(const struct sandbox_options *options, struct error *err)
{
	struct stat status;

	FOR_EACH (path, options->env_files)
		if (stat(*path, &status) == 0 && !S_ISREG(status.st_mode))
			return fail(err, "--env-file %s is read for each sandbox; give a regular file",
			            *path);
	return 0;
}

/* The server lasts, and ps would show a proxy's password for as long. */
static void hide_login(const struct runtime *runtime, struct sandbox_options *options)
{
	const char *url = options->upstream_proxy, *start = url ? strstr(url, "://") : NULL,
		   *at = url ? strrchr(url, '@') : NULL;

	if (!start || !at || at < start)
		return;
	start += strlen("://");
	options->upstream_proxy = mem_strdup(runtime->arena, url);
	secret_sources_hide_login(runtime->argv, mem_strndup(runtime->arena, start, (size_t)(at - start)));
}

int api_prepare_owned(const struct runtime *runtime, struct sandbox_options *options, struct error *err)
{
	options->detach = options->owned = true;
	if (check_env_files(options, err) < 0 || sandbox_restart_early(runtime, err) < 0)
		return -1;
	hide_login(runtime, options);
	return sandbox_follow_parent(runtime, options, err);
}

struct oci_strings api_owned_denials(const struct runtime *runtime, const char *id)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	struct error unknown;

	return container_open(runtime, id, STATE_UNLOCKED, &container, &unknown) < 0
	               ? (struct oci_strings){ 0 }
	               : container.record->profile->deny_hosts;
}

int api_check_replaceable(const struct runtime *runtime, const char *id,
                          const struct oci_strings *first_denials, struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;

	/* The lock waits for a snapshot, which freezes it too. */
	if (container_open(runtime, id, STATE_SHARED, &container, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	if (container.status == STATUS_PAUSED)
		return fail(err, "the user has paused the sandbox; ask them to resume it");
	FOR_EACH (host, container.record->profile->deny_hosts)
		if (!oci_strings_contain(first_denials, *host))
			return fail(
				err,
				"the user has denied this sandbox %s, which a new one would not know; ask them to restart the server",
				*host);
	return 0;
}

/* Returns 1 if it has kept a changeset that was the caller's. */
static int conclude(const struct runtime *runtime, const char *id, enum owned_ending ending, bool *held,
                    struct error *err)
{
	autocontainer struct container container = CONTAINER_CLOSED;
	struct report report = REPORT_EMPTY;

	if (container_open(runtime, id, STATE_EXCLUSIVE, &container, err) < 0) {
		*held = cow_exists(&container);
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	}
	if (container.record->owner != getpid())
		return 0;
	if (!container.record->changeset)
		return container_destroy(&container, err);

	int result = cow_conclude(&container, false, &report, err);
	*held = report.held_id;
	if (result < 0 || !*held)
		return result;
	return ending == OWNED_TO_RESUME ? container_destroy(&container, err) : 1;
}

static bool holds_nothing(const struct runtime *runtime, const char *id)
{
	struct snapshot_list list = { 0 };
	struct error unknown;
	struct diff diff;

	return api_list_snapshots(runtime, id, &list, &unknown) == 0 && list.snapshots.len == 0 &&
	       api_diff(runtime, &(struct diff_request){ id, DIFF_LIST, .all = true, .skip_refreshed = true },
	                &diff, &unknown) == 0 &&
	       diff.changes.items.len == 0 && !diff.changes.incomplete;
}

int api_end_owned(const struct runtime *runtime, const char *id, enum owned_ending ending, bool *held,
                  struct error *err)
{
	*held = false;

	int kept = conclude(runtime, id, ending, held, err);
	if (kept <= 0 || (ending != OWNED_UNUSED && !holds_nothing(runtime, id)))
		return kept < 0 ? -1 : 0;
	if (api_delete(runtime, id, false, err) < 0)
		return -1;
	*held = false;
	return 0;
}
