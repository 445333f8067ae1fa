#include "mcp/workers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include "api/diff.h"
#include "base/fd.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/owner.h"
#include "mcp/worker.h"

struct forked {
	struct forked *next;
	const struct workers *workers;
	struct worker worker; /* only an owner's socket stays open here, for its successor */
	pid_t pid;
	bool resume;
};

static bool is_owner(const struct forked *forked)
{
	return forked->worker.work.verb == WORK_SANDBOX;
}

static int run_child(void *context, struct error *err)
{
	struct forked *forked = context;

	if (prctl(PR_SET_NAME, is_owner(forked) ? "runa-owner" : "runa-worker", 0, 0, 0) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &forked->workers->caller_files) < 0)
		return fail_errno(err, "set up a worker");
	if (is_owner(forked))
		return owner_run(&forked->worker, forked->workers->request, forked->resume, err);
	worker_run(&forked->worker);
	return 0;
}

static int spawn(struct forked *forked, struct error *err)
{
	int fds[] = { forked->worker.socket_fd, forked->worker.log_lock_fd };
	const struct helper_job job = { "a worker", run_child, forked, .fds = fds,
		                        .fd_count = ARRAY_LEN(fds) };

	forked->pid = helper_call_async(&job, err);
	return forked->pid < 0 ? -1 : 0;
}

static size_t count_of(const struct forked *forked, const char *tenant, bool owners)
{
	size_t count = 0;

	for (; forked; forked = forked->next)
		count += forked->worker.tenant == tenant && is_owner(forked) == owners;
	return count;
}

/* The operator commits or deletes them with other calls of runa. */
static void forget_settled(struct workers *workers)
{
	autoarena struct oci_arena scratch = { 0 };
	struct runtime runtime = *workers->runtime;
	struct oci_strings ids = { 0 };
	struct error unknown;

	runtime.arena = &scratch;
	if (api_list_held(&runtime, &ids, &unknown) < 0)
		return;
	for (struct forked **link = &workers->held, *forked; (forked = *link);) {
		if (oci_strings_contain(&ids, forked->worker.work.sandbox)) {
			link = &forked->next;
			continue;
		}
		*link = forked->next;
		free(forked);
	}
}

/* The tool server keeps the exact limits. These allow as many again, for children that are about to exit. */
static int admit_owner(struct workers *workers, const char *tenant, struct work *work, struct error *err)
{
	const char *name = workers->request->options.name;
	uint64_t random;

	if (count_of(workers->running, tenant, true) >=
	    (size_t)workers->settings->max_sandboxes * 2 + MAX_CALLS)
		return fail(err, "too many sandboxes are still ending; try again");
	if (count_of(workers->held, tenant, true) >= MAX_HELD)
		forget_settled(workers);
	if (count_of(workers->held, tenant, true) >= MAX_HELD)
		return fail(
			err,
			"the changes of %d of your sandboxes are still held back; ask the operator to commit or delete some",
			MAX_HELD);
	if (name && strlen(name) >= sizeof(work->sandbox))
		return fail(err, "--name is too long; give up to %zu bytes", sizeof(work->sandbox) - 1);
	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return fail_errno(err, "make up a name for the sandbox");
	if (name)
		snprintf(work->sandbox, sizeof(work->sandbox), "%s", name);
	else
		snprintf(work->sandbox, sizeof(work->sandbox), "mcp-%016" PRIx64, random);
	return 0;
}

static int admit_worker(const struct workers *workers, const char *tenant, const struct work *work,
                        struct error *err)
{
	const struct forked *owner = workers->running;
	size_t most = 2 * (MAX_CALLS + (size_t)workers->settings->max_sandboxes * MAX_JOBS);

	while (owner && !(is_owner(owner) && owner->worker.tenant == tenant &&
	                  text_equal(owner->worker.work.sandbox, work->sandbox)))
		owner = owner->next;
	if (!owner || work->verb >= WORK_VERB_COUNT)
		return fail(err, "the sandbox has ended");
	return count_of(workers->running, tenant, false) < most
	               ? 0
	               : fail(err, "too many calls are still ending; try again");
}

int workers_start(struct workers *workers, const char *tenant, struct work work, int socket_fd,
                  struct error *err)
{
	bool owns = work.verb == WORK_SANDBOX;

	work.sandbox[sizeof(work.sandbox) - 1] = '\0';
	if ((owns ? admit_owner(workers, tenant, &work, err) : admit_worker(workers, tenant, &work, err)) < 0)
		return -1;

	autoclose int own_fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, 0);
	struct forked forked = {
		workers->running,
		workers,
		.worker = { workers->runtime, workers->settings, tenant, workers->log_lock_fd, work,
		            .socket_fd = own_fd },
	};
	if (own_fd < 0)
		return fail_errno(err, "keep a worker's socket");
	if (spawn(&forked, err) < 0)
		return -1;
	forked.worker.socket_fd = owns ? fd_take(&own_fd) : -1;
	workers->running = memcpy(mem_allocate(sizeof(forked)), &forked, sizeof(forked));
	return 0;
}

/* Returns whether another has taken its place. */
static bool replace_owner(struct workers *workers, struct forked *owner, int exit_code)
{
	struct error problem;

	if (exit_code == OWNER_DONE || exit_code == OWNER_HELD)
		return false;
	owner->resume = true;
	if (exit_code == OWNER_AGAIN && spawn(owner, &problem) == 0)
		return true;
	if (exit_code == OWNER_AGAIN)
		log_error(problem.message);
	else if (exit_code != 1)
		log_notice("the owner of sandbox %s was killed, and the sandbox with it",
		           owner->worker.work.sandbox);
	workers->failed = true;
	return false;
}

void workers_note_exit(struct workers *workers, pid_t pid, int wait_status)
{
	struct forked **link = &workers->running;
	int exit_code = process_exit_code(wait_status);

	while (*link && (*link)->pid != pid)
		link = &(*link)->next;

	struct forked *forked = *link;
	if (!forked || (is_owner(forked) && replace_owner(workers, forked, exit_code)))
		return;
	*link = forked->next;
	fd_close(&forked->worker.socket_fd);
	if (is_owner(forked) && exit_code != OWNER_DONE) {
		forked->next = workers->held;
		workers->held = forked;
	} else {
		free(forked);
	}
}

void workers_close(struct workers *workers)
{
	for (struct forked *forked; (forked = workers->held);) {
		workers->held = forked->next;
		free(forked);
	}
	fd_close(&workers->log_lock_fd);
}
