#include "mcp/work_command.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "api/exec.h"
#include "base/document.h"
#include "base/file.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/shell_state.h"

/* The scripts come in a variable, so that the audit log has only the command or the path. */
#define SCRIPT_VARIABLE "_RUNA_SCRIPT"
#define TEMPORARY_VARIABLE "_RUNA_TEMPORARY"

/* A FIFO or a device would make the call wait for its timeout. */
#define CHECK_PATH                                                                                           \
	"path=$1; case $path in '~/'*) path=$HOME/${path#??};; esac\n"                                       \
	"if [ -d \"$path\" ]; then echo 'it is a directory; list it with shell' >&2; exit 1; fi\n"           \
	"if [ -e \"$path\" ] && [ ! -f \"$path\" ]; then echo 'it is no regular file; use shell' >&2; exit 1; fi\n"

static const char read_script[] = CHECK_PATH "exec cat -- \"$path\"";

/*
 * The file gets its name by a rename, so that a full disk or a kill leaves it as it was. The append asks
 * whether it may be written, and writes nothing. Where no rename is possible, as of a file that is a mount,
 * it is written in place.
 */
static const char write_script[] = CHECK_PATH
	"if [ -L \"$path\" ]; then path=$(readlink -f -- \"$path\") || { echo 'it is a symlink that leads nowhere' >&2; exit 1; }; fi\n"
	"directory=${path%/*}/ mode=\n"
	"if [ -e \"$path\" ]; then true >>\"$path\" && mode=$(stat -c %a -- \"$path\") && umask 077 || exit\n"
	"elif [ ! -d \"$directory\" ]; then mkdir -p -- \"$directory\" || exit; fi\n"
	"[ -w \"$directory\" ] || exec cat >\"$path\"\n"
	"new=$directory$" TEMPORARY_VARIABLE "\n"
	"cat >\"$new\" && { [ -z \"$mode\" ] || chmod \"$mode\" \"$new\"; } &&\n"
	"  { mv -f -- \"$new\" \"$path\" 2>/dev/null || cat -- \"$new\" >\"$path\"; }\n"
	"status=$?; [ ! -e \"$new\" ] || rm -f -- \"$new\"; exit $status";

static int run_script(const struct worker *worker, const char *shell, const char *script,
                      struct oci_strings env, uint64_t max_output, struct error *err)
{
	struct oci_arena *arena = worker->runtime->arena;
	struct exec_request request = {
		worker->work.sandbox,
		.args = text_split(arena, shell, " "),
		.env = env,
		.limits = { worker->work.timeout_ms, max_output, .stop_fd = &worker->socket_fd,
		            .loose = true },
		.stdio = worker->files,
	};
	const char *name = basename(request.args.items[0]);
	const char *const words[] = { "-c", "eval \"$" SCRIPT_VARIABLE "\"", name, worker->texts.items[0] };
	struct exec_result result;

	FOR_EACH_ROW (word, words)
		LIST_APPEND(arena, request.args, *word);
	LIST_APPEND(arena, request.env,
	            mem_format(arena, SCRIPT_VARIABLE "=unset " SCRIPT_VARIABLE "; %s", script));
	/* After a failure that followed the command, the report has both. */
	if (api_exec(worker->runtime, &request, &result, err) < 0 && !result.report.command)
		return worker_explain_failure(worker, err);
	/* Its helpers have gone with the sandbox, which is all that the warnings would say. */
	if (text_equal(result.report.ending.reason, "signaled") && worker_check_sandbox(worker, err) < 0) {
		result.report.error = err->message;
		log_forget_warnings();
	}

	const char *text = document_text(arena, &report_type, &result.report, NULL);
	return file_in_memory("report", text, strlen(text), err);
}

int work_shell(const struct worker *worker, struct error *err)
{
	struct oci_arena *arena = worker->runtime->arena;
	struct oci_strings env = { 0 };

	LIST_APPEND(arena, env, mem_format(arena, SHELL_DIRECTORY_VARIABLE "=%s", worker->texts.items[1]));
	LIST_APPEND(arena, env, mem_format(arena, SHELL_EXPORTS_VARIABLE "=%s", worker->texts.items[2]));
	return run_script(worker, worker->settings->bash ? "/bin/bash --norc" : "/bin/sh",
	                  shell_script(worker->work.verb == WORK_SHELL), env, worker->settings->max_output,
	                  err);
}

int work_read(const struct worker *worker, struct error *err)
{
	return run_script(worker, "/bin/sh", read_script, (struct oci_strings){ 0 }, MAX_FILE, err);
}

/* Not the shell's pid, which another sandbox with the same workspace may have too. */
int work_write(const struct worker *worker, struct error *err)
{
	struct oci_arena *arena = worker->runtime->arena;
	struct oci_strings env = { 0 };
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return fail_errno(err, "make up a temporary name");
	LIST_APPEND(arena, env, mem_format(arena, TEMPORARY_VARIABLE "=.runa-%016" PRIx64, random));
	return run_script(worker, "/bin/sh", write_script, env, MAX_FILE, err);
}
