#include "supervisor/predict_denial.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/destination.h"
#include "supervisor/taken_port.h"

struct prediction {
	const struct hint_context *hints;
	struct tracee *tracee;
	const struct observed_call *call;
	const char *path;
	struct audit_event *event;
};

static uint64_t detail(const struct prediction *p)
{
	return p->tracee->call->args[p->call->detail];
}

static bool deny(const struct prediction *p, const char *verb, const char *path, enum denial_cause cause)
{
	struct oci_arena *arena = p->tracee->arena;

	EVENT_DENY(p->event, p->hints, cause, mem_format(arena, "%s %s", verb, path_clean(arena, path)));
	return true;
}

/* These come in floods from one process, as from rm -r or chmod -R. */
static bool deny_in_group(const struct prediction *p, const char *verb)
{
	deny(p, verb, p->path, DENIED_READ_ONLY);
	p->event->group = (uint32_t)p->tracee->tid << 4 | p->call->action;
	return true;
}

static bool parent_is_read_only(const struct prediction *p, const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	while (length > 1 && path[length - 1] != '/')
		length--;
	return tracee_stat(p->tracee, mem_strndup(p->tracee->arena, path, length), 0).read_only;
}

static bool cannot_create(const struct prediction *p, const char *path)
{
	return parent_is_read_only(p, path) && tracee_stat(p->tracee, path, O_NOFOLLOW).missing;
}

/* The top of a read-only mount cannot be removed either, although its parent may be writable. */
static bool cannot_remove(const struct prediction *p, const char *path)
{
	struct tracee_file file = tracee_stat(p->tracee, path, O_NOFOLLOW);

	return file.found && (file.read_only || parent_is_read_only(p, path));
}

static bool judge_open_flags(const struct prediction *p, uint64_t flags)
{
	if (!(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) || flags & O_PATH)
		return false;

	struct tracee_file file = tracee_stat(p->tracee, p->path, (int)(flags & O_NOFOLLOW));
	/* Devices and FIFOs can be written on any mount. */
	mode_t stored = (flags & O_TMPFILE) == O_TMPFILE ? S_IFDIR : S_IFREG;
	bool writes =
		flags & (O_WRONLY | O_RDWR | O_TRUNC) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
	bool refused = file.found ? file.read_only && file.type == stored && writes
	                          : flags & O_CREAT && cannot_create(p, p->path);
	return refused && deny(p, "write", p->path, DENIED_READ_ONLY);
}

static bool judge_open(const struct prediction *p)
{
	return judge_open_flags(p, p->call->detail == NO_ARGUMENT ? O_WRONLY | O_CREAT : detail(p));
}

static bool judge_open_how(const struct prediction *p)
{
	uint64_t flags; /* the first member */

	return tracee_read(p->tracee, detail(p), &flags, sizeof(flags)) && judge_open_flags(p, flags);
}

static bool judge_create(const struct prediction *p)
{
	return cannot_create(p, p->path) && deny(p, "create", p->path, DENIED_READ_ONLY);
}

static bool judge_change(const struct prediction *p)
{
	return tracee_stat(p->tracee, p->path, 0).read_only && deny_in_group(p, "change");
}

static bool judge_delete(const struct prediction *p)
{
	return cannot_remove(p, p->path) && deny_in_group(p, "delete");
}

static bool judge_rename(const struct prediction *p)
{
	if (cannot_remove(p, p->path))
		return deny(p, "rename", p->path, DENIED_READ_ONLY);

	const char *target = tracee_path(p->tracee, p->call->target);
	return target && (cannot_create(p, target) || cannot_remove(p, target)) &&
	       deny(p, "rename to", target, DENIED_READ_ONLY);
}

void event_for_program(struct audit_event *event, const char *path, const struct oci_strings *args)
{
	autoarena struct oci_arena scratch = { 0 };
	struct oci_strings words = { 0 };

	LIST_APPEND(&scratch, words, text_shell_word(&scratch, path));
	/* BusyBox starts its applets as /proc/self/exe, and then only the name says what runs. */
	for (size_t i = text_after(path, "/proc/") ? 0 : 1; i < args->len && i < sizeof(event->what); i++)
		LIST_APPEND(&scratch, words, text_shell_word(&scratch, args->items[i]));
	event_make(event, LAYER_PROGRAM, text_join(&scratch, &words, " "), "");
}

/* Enough to fill an event. The first, the program's name, takes no room in it. */
static struct oci_strings read_arguments(const struct prediction *p)
{
	const size_t room = sizeof(p->event->what);
	struct oci_strings args = { 0 };
	uint64_t address;

	for (size_t used = 0; used < room;) {
		bool more = tracee_read(p->tracee, detail(p) + args.len * sizeof(address), &address,
		                        sizeof(address));
		const char *word = more && address ? tracee_string(p->tracee, address, room) : NULL;

		if (!word)
			break;
		used += args.len ? strlen(word) + 1 : 0;
		LIST_APPEND(p->tracee->arena, args, word);
	}
	return args;
}

/* Paths, such as /proc/self/fd/3, that lead to an open file only for the tracee itself. */
static bool names_descriptor(const char *path)
{
	return text_after(path, "/proc/") || text_after(path, "/dev/") || text_after(path, "/memfd:") ||
	       strstr(path, " (deleted)");
}

static bool judge_execute(const struct prediction *p)
{
	struct tracee_file file = tracee_stat(p->tracee, p->path, 0);

	if (file.missing && !names_descriptor(p->path))
		return false; /* a step in a search of PATH */
	if (file.noexec && file.type == S_IFREG)
		return deny(p, "execute", p->path, DENIED_NOEXEC);

	struct oci_strings args = read_arguments(p);
	event_for_program(p->event, path_clean(p->tracee->arena, p->path), &args);
	return true;
}

/* By the descriptor, since a program that unpacks a library often deletes it before it loads it. */
static bool judge_map(const struct prediction *p)
{
	int fd = (int)p->tracee->call->args[p->call->detail + 1];

	if (detail(p) & MAP_ANONYMOUS || fd < 0 || !tracee_descriptor_is_noexec(p->tracee, fd))
		return false;

	const char *path = tracee_path_at(p->tracee, fd, "");
	return path && deny(p, "load", path, DENIED_NOEXEC_LIBRARY);
}

static bool judge_connect(const struct prediction *p)
{
	struct sockaddr_storage address = { 0 };
	size_t length = (uint32_t)p->tracee->call->args[p->call->detail + 1];

	return length <= sizeof(address) && tracee_read(p->tracee, detail(p), &address, length) &&
	       destination_judge(p->hints, p->call->name, &address, length, p->event);
}

static bool judge_bind(const struct prediction *p)
{
	return taken_port_deny(p->hints, taken_port_of_bind(p->hints->profile, p->tracee), p->event);
}

static bool (*const judges[])(const struct prediction *p) = {
	[OBSERVED_OPEN] = judge_open,       [OBSERVED_OPEN_HOW] = judge_open_how,
	[OBSERVED_CREATE] = judge_create,   [OBSERVED_CHANGE] = judge_change,
	[OBSERVED_DELETE] = judge_delete,   [OBSERVED_RENAME] = judge_rename,
	[OBSERVED_EXECUTE] = judge_execute, [OBSERVED_CONNECT] = judge_connect,
	[OBSERVED_MAP] = judge_map,         [OBSERVED_BIND] = judge_bind,
};

bool predict_denial(const struct hint_context *hints, struct tracee *tracee, const struct observed_call *call,
                    struct audit_event *event)
{
	struct prediction p = { hints, tracee, call, NULL, event };
	bool has_path = call->action != OBSERVED_CONNECT && call->action != OBSERVED_MAP &&
	                call->action != OBSERVED_BIND;

	if (has_path)
		p.path = tracee_path(tracee, call->path);
	if (p.path || !has_path)
		return judges[call->action](&p);
	/* PR_SET_DUMPABLE hides a process's memory from a rootless agent, but not that it calls execve. */
	event_make(event, LAYER_PROGRAM, "(unreadable)", "");
	return call->action == OBSERVED_EXECUTE;
}
