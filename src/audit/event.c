#include "audit/event.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"

#define FIXED_PART offsetof(struct audit_event, what)
#define MAX_LOGGED_PATH 700 /* leaves room for the longest method, host and status */

static const char *const layer_names[LAYER_COUNT] = {
	"seccomp", "network", "filesystem", "memory", "pids", "disk", "timeout", "program", "user", "request",
};

const char *layer_name(enum layer layer)
{
	return layer_names[layer];
}

enum layer layer_named(const char *name)
{
	enum layer layer = 0;

	while (layer < LAYER_COUNT && !text_equal(layer_names[layer], name))
		layer++;
	return layer;
}

static void copy_cut(char *to, size_t size, const char *text)
{
	size_t length = strnlen(text, size);

	memcpy(to, text, length < size ? length + 1 : size);
	if (length == size)
		memcpy(to + size - sizeof("..."), "...", sizeof("..."));
}

void event_make(struct audit_event *event, enum layer layer, const char *what, const char *hint)
{
	*event = (struct audit_event){ .layer = layer, .count = 1 };
	copy_cut(event->what, sizeof(event->what), what);
	copy_cut(event->hint, sizeof(event->hint), hint);
}

void event_for_request(struct audit_event *event, const char *method, const char *host, const char *path,
                       unsigned status)
{
	autoarena struct oci_arena scratch = { 0 };
	char kept[MAX_LOGGED_PATH];

	copy_cut(kept, sizeof(kept), path);
	event_make(event, LAYER_REQUEST, mem_format(&scratch, "%s %s%s %u", method, host, kept, status), "");
}

void event_drop_path(struct audit_event *event)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *status = strrchr(event->what, ' ');
	int kept = (int)strcspn(event->what, "/");

	copy_cut(event->what, sizeof(event->what),
	         mem_format(&scratch, "%.*s/...%s", kept, event->what, status ? status : ""));
}

struct audit_event *event_find(struct audit_event *rows, size_t count, const struct audit_event *event)
{
	while (count-- > 0) {
		struct audit_event *row = &rows[count];

		if (row->layer == event->layer &&
		    ((event->group && row->group == event->group) || text_equal(row->what, event->what)))
			return row;
	}
	return NULL;
}

/* Two paths become the deepest directory that holds both, followed by a star. */
static void widen(char *what, size_t size, const char *other)
{
	size_t shared = 0;

	while (what[shared] && what[shared] == other[shared])
		shared++;
	if (what[shared] == other[shared])
		return;
	/* A recursive delete ends with the directory itself. */
	if (!other[shared] && what[shared] == '/')
		shared++;
	while (shared > 0 && what[shared - 1] != '/')
		shared--;
	if (shared > 0)
		snprintf(what + shared, size - shared, "*");
}

void event_fold(struct audit_event *row, const struct audit_event *repeat)
{
	if (repeat->group)
		widen(row->what, sizeof(row->what), repeat->what);
	row->killed |= repeat->killed;
	if (__builtin_add_overflow(row->count, repeat->count, &row->count))
		row->count = UINT64_MAX;
}

int event_send(int channel, const struct audit_event *event)
{
	size_t length = FIXED_PART + strlen(event->what) + 1;

	return TEMP_FAILURE_RETRY(send(channel, event, length, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

int event_receive(int channel, struct audit_event *event)
{
	ssize_t length = recv(channel, event, sizeof(*event), MSG_DONTWAIT);

	if (length < 0 && errno == EAGAIN)
		return 0;
	if (length <= (ssize_t)FIXED_PART || event->layer >= LAYER_COUNT)
		return -1;
	event->hint[sizeof(event->hint) - 1] = '\0';
	event->what[(size_t)length - FIXED_PART - 1] = '\0';
	return 1;
}

void tally_add(struct tally *tally, const struct audit_event *event)
{
	struct audit_event *row = event_find(tally->rows.items, tally->rows.len, event);
	struct audit_event rest;

	if (!layer_denies(event->layer))
		return;
	if (!row && tally->used[event->layer] >= TALLY_ROWS_PER_LAYER) {
		event_make(&rest, event->layer, "(others)",
		           "there are too many kinds to list; see runa audit");
		rest.count = event->count;
		rest.killed = event->killed;
		event = &rest;
		row = event_find(tally->rows.items, tally->rows.len, event);
	}
	if (row) {
		event_fold(row, event);
		return;
	}
	LIST_APPEND(tally->arena, tally->rows, *event);
	tally->used[event->layer]++;
}

bool tally_has_kill(const struct tally *tally)
{
	FOR_EACH (row, tally->rows)
		if (row->killed)
			return true;
	return false;
}
