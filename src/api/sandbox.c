#include "api/sandbox.h"

#include <errno.h>

#include "base/list.h"
#include "base/text.h"
#include "check/requirements.h"
#include "command/report_file.h"

/* A host that restricts user namespaces makes some later call fail, with an errno that does not say so. */
static void explain_failure(struct error *err)
{
	bool refused = err->errnum == EPERM || err->errnum == EACCES || err->errnum == ENOSPC;
	struct error cause;

	if (refused && err->kind == ERROR_GENERAL && requirements_try_namespaces(&cause) < 0)
		*err = cause;
}

/* An earlier file's sources count too, or this one could hide them by naming another workspace. */
const struct option_file *api_add_option_file(const struct runtime *runtime, const char *path,
                                              const struct sandbox_options *typed,
                                              struct sandbox_request *request, struct error *err)
{
	struct oci_strings writable = sandbox_writable_at_most(runtime->arena, typed);
	struct oci_strings earlier = sandbox_writable_at_most(runtime->arena, &request->options);
	struct option_file file;

	FOR_EACH (source, earlier)
		LIST_APPEND(runtime->arena, writable, *source);
	if (option_file_read(runtime, path, &writable, &file, err) < 0)
		return NULL;
	LIST_APPEND(runtime->arena, request->option_files, file);
	return &request->option_files.items[request->option_files.len - 1];
}

static int check_option_files(const struct sandbox_request *request, const struct oci_strings *writable,
                              struct error *err)
{
	FOR_EACH (file, request->option_files)
		if (option_file_check(file, writable, err) < 0)
			return -1;
	return 0;
}

int api_sandbox(const struct runtime *runtime, const struct sandbox_request *request, struct report *report,
                struct error *err)
{
	autoreport struct report_file file = REPORT_FILE_NONE;
	struct sandbox_options completed = request->options, *options = &completed;
	int found = sandbox_follow_parent(runtime, options, err);
	struct oci_strings writable = sandbox_writable_at_most(runtime->arena, options);
	struct error later;

	*report = (struct report)REPORT_EMPTY;
	/* First, since the path of the report may come from such a file. */
	if (check_option_files(request, &writable, found < 0 ? &later : err) < 0 ||
	    report_file_open(runtime, options->limits.report, options->stdio, &writable, &file,
	                     found < 0 ? &later : err) < 0) {
		report_set_failure(runtime->arena, err, report);
		return -1;
	}
	int result = found < 0 ? -1 : sandbox_run(runtime, options, report, err);
	if (result < 0 && !report->ending.reason) {
		api_count_failure(runtime, REFUSED_SANDBOX, err);
		explain_failure(err);
	}
	if (request->on_end)
		request->on_end(report, request->context);
	return report_file_finish(&file, report, result, err);
}
