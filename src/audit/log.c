#include "audit/log.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/retention.h"
#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"

#define FIRST_ROWS 4

/*
 * How full each kind of line may make the log, so that programs and requests leave room for denials, and
 * denials for the last line.
 */
#define ROOM_FOR_PATHS (AUDIT_LOG_MAX_BYTES * 3 / 8) /* of requests, which are then only counted by host */
#define ROOM_FOR_PROGRAMS (AUDIT_LOG_MAX_BYTES / 2)
#define ROOM_FOR_DENIALS (AUDIT_LOG_MAX_BYTES - 65536)
#define ROOM_FOR_CUTS (AUDIT_LOG_MAX_BYTES - 4096)

/*
 * Repeats are written after a second, plus a millisecond for each 8 bytes of the log, so that a steady
 * trickle of them takes weeks to fill it.
 */
#define REPEAT_DELAY_MS 1000
#define BYTES_PER_MS_OF_DELAY 8

void audit_log_init(struct audit_log *log, struct oci_arena *arena, const char *root,
                    const struct log_line *header)
{
	*log = (struct audit_log){
		.fd = -1, .arena = arena, .root = root, .header = header, .counters = { root, -1 }
	};
}

static off_t log_size(const struct audit_log *log)
{
	struct stat status;

	return fstat(log->fd, &status) < 0 ? AUDIT_LOG_MAX_BYTES : status.st_size;
}

static bool append(const struct audit_log *log, struct log_line line, off_t room)
{
	autoarena struct oci_arena scratch = { 0 };

	if (!line.time)
		line.time = clock_timestamp(&scratch);

	const char *text = log_line_text(&scratch, &line);
	size_t length = strlen(text);
	return log_size(log) + (off_t)length <= room && fd_write_all(log->fd, text, length) == 0;
}

int audit_log_create(struct audit_log *log, struct error *err)
{
	const struct log_line *header = log->header;

	log->header = NULL;
	log->fd = retention_create(log->root, header->id, err);
	if (log->fd < 0)
		return -1;
	return append(log, *header, AUDIT_LOG_MAX_BYTES) ? 0 : fail_errno(err, "write the audit log");
}

static void write_cut(struct audit_log *log, off_t room)
{
	if (log->dropped && append(log, (struct log_line){ .type = "cut", .count = log->dropped }, room))
		log->dropped = 0;
}

static void write_event(struct audit_log *log, struct audit_event *event)
{
	autoarena struct oci_arena scratch = { 0 };
	off_t room = layer_denies(event->layer) ? ROOM_FOR_DENIALS : ROOM_FOR_PROGRAMS;

	if (event->layer == LAYER_TIMEOUT)
		room = ROOM_FOR_CUTS;
	if (event->count && !append(log, log_line_from_event(&scratch, event), room)) {
		log->dropped += event->count;
		if (!log->cut)
			write_cut(log, ROOM_FOR_CUTS);
		log->cut = true;
	}
	event->count = 0;
}

void audit_log_flush(struct audit_log *log)
{
	FOR_EACH (row, log->recent)
		write_event(log, row);
	log->due_ms = 0;
}

static void add_repeat(struct audit_log *log, struct audit_event *row, const struct audit_event *event)
{
	uint64_t now = clock_now_ms();

	event_fold(row, event);
	if (!log->due_ms)
		log->due_ms = now + REPEAT_DELAY_MS + (uint64_t)log_size(log) / BYTES_PER_MS_OF_DELAY;
	else if (now >= log->due_ms)
		audit_log_flush(log);
}

/* A call of runa logs a few events, and a supervisor many. Doubling would leave each old array in its arena.
 */
static void add_row(struct audit_log *log)
{
	struct audit_events *rows = &log->recent;

	if (rows->len == 0)
		rows->items = mem_array(log->arena, FIRST_ROWS, sizeof(*rows->items));
	if (rows->len == FIRST_ROWS)
		rows->items = memcpy(mem_array(log->arena, AUDIT_LOG_RECENT, sizeof(*rows->items)),
		                     rows->items, FIRST_ROWS * sizeof(*rows->items));
	rows->len++;
}

void audit_log_add(struct audit_log *log, const struct audit_event *event)
{
	struct error ignored;

	if (layer_denies(event->layer))
		counters_add(&log->counters, COUNTER_OF_DENIALS(event->layer), event->count);
	if (log->fd < 0 && (!log->header || audit_log_create(log, &ignored) < 0))
		return;

	struct audit_event shortened;
	if (event->layer == LAYER_REQUEST && log_size(log) > ROOM_FOR_PATHS) {
		shortened = *event;
		event_drop_path(&shortened);
		event = &shortened;
	}

	struct audit_event *row = event_find(log->recent.items, log->recent.len, event);
	if (row) {
		add_repeat(log, row, event);
		return;
	}
	if (log->recent.len < AUDIT_LOG_RECENT)
		add_row(log);
	row = &log->recent.items[log->seen++ % AUDIT_LOG_RECENT];
	write_event(log, row);
	*row = *event;
	write_event(log, row);
}

void audit_log_start(struct audit_log *log)
{
	if (log->fd >= 0)
		append(log, (struct log_line){ .type = "start" }, AUDIT_LOG_MAX_BYTES);
}

void audit_log_end(struct audit_log *log, const char *reason)
{
	if (log->fd < 0)
		return;
	audit_log_flush(log);
	write_cut(log, AUDIT_LOG_MAX_BYTES);
	append(log, (struct log_line){ .type = "end", .reason = reason }, AUDIT_LOG_MAX_BYTES);
}

void audit_log_close(struct audit_log *log)
{
	audit_log_flush(log);
	write_cut(log, ROOM_FOR_CUTS);
	fd_close(&log->fd);
	counters_close(&log->counters);
}

int audit_log_read(struct oci_arena *arena, int fd, off_t *offset, struct log_lines *lines, struct error *err)
{
	struct error torn;
	size_t length;

	if (lseek(fd, *offset, SEEK_SET) < 0)
		return fail_errno(err, "read the audit log");

	const char *text = file_read_fd(arena, fd, "the audit log", OCI_MAX_INPUT, &length, err);
	if (!text)
		return -1;
	for (const char *at = text, *end; (end = memchr(at, '\n', length - (size_t)(at - text)));
	     at = end + 1) {
		const struct log_line *line =
			document_parse(arena, &log_line_type, at, (size_t)(end - at), "line", 0, &torn);

		if (line)
			LIST_APPEND(arena, *lines, *line);
		*offset += end + 1 - at;
	}
	return 0;
}

const struct log_line *audit_log_read_header(struct oci_arena *arena, int fd)
{
	struct error torn;

	for (size_t size = 16384; size <= (size_t)AUDIT_LOG_MAX_BYTES; size *= 2) {
		char *text = mem_array(arena, size, 1);
		ssize_t got = pread(fd, text, size, 0);
		const char *end = got > 0 ? memchr(text, '\n', (size_t)got) : NULL;

		if (end)
			return document_parse(arena, &log_line_type, text, (size_t)(end - text), "line", 0,
			                      &torn);
		if (got != (ssize_t)size)
			break;
	}
	return NULL;
}
