#include "attach/cow_job.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/helper_call.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "ns/idmap.h"
#include "overlay/lock.h"
#include "overlay/revision.h"

#define MAX_RETURNED ((size_t)1 << 30)

/* Each text comes back as one of these letters, the text and a NUL. */
#define WARNING 'w'
#define TEXT 't'

struct call {
	struct cow_job job;
	int fd;
};

static int hand_back(int fd, char kind, const struct oci_strings *texts)
{
	FOR_EACH (text, *texts)
		if (fd_write_all(fd, &kind, 1) < 0 || fd_write_all(fd, *text, strlen(*text) + 1) < 0)
			return -1;
	return 0;
}

static int run_in_child(void *context, struct error *err)
{
	const struct call *call = context;
	const struct cow_job *job = &call->job;

	log_forget_warnings();

	int result = idmap_gain_own_files(err) < 0 ? -1 : job->run(job->context, err);
	if (hand_back(call->fd, WARNING, log_warnings()) < 0 ||
	    (job->texts && hand_back(call->fd, TEXT, job->texts) < 0))
		return result < 0 ? -1 : fail_errno(err, "hand back the warnings");
	return result;
}

static int take_back(struct oci_arena *arena, const struct call *call, struct error *err)
{
	size_t length;

	if (lseek(call->fd, 0, SEEK_SET) < 0)
		return fail_errno(err, "read the warnings");

	const char *bytes = file_read_fd(arena, call->fd, "the warnings", MAX_RETURNED, &length, err);
	struct oci_strings texts =
		bytes ? text_split_at_nuls(arena, bytes, length) : (struct oci_strings){ 0 };
	FOR_EACH (text, texts)
		if (**text == WARNING)
			log_warning("%s", *text + 1);
		else if (call->job.texts)
			LIST_APPEND(arena, *call->job.texts, *text + 1);
	return bytes ? 0 : -1;
}

int cow_job_run(struct oci_arena *arena, struct cow_job job, struct error *err)
{
	autoclose int fd = memfd_create("texts", MFD_CLOEXEC);
	struct call call = { job, fd };
	const struct helper_job helper = { "the process that handles the held-back changes", run_in_child,
		                           &call, .further_idle_ms = WORKSPACE_LOCK_TIMEOUT_S * 1000 };
	struct error later;

	if (fd < 0)
		return fail_errno(err, "create a file for warnings");

	int result = helper_call(&helper, err);
	return take_back(arena, &call, result < 0 ? &later : err) < 0 ? -1 : result;
}

static int remove_scratch(void *context, struct error *err)
{
	return inventory_remove(*(const int *)context, REVISION_SCRATCH, err);
}

int cow_clear_scratch(const struct changeset *changeset, struct error *err)
{
	int fd = changeset->fd;

	if (!has_entry(fd, REVISION_SCRATCH))
		return 0;
	return cow_job_run(changeset->arena, (struct cow_job){ remove_scratch, &fd, NULL }, err);
}
