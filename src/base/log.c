#include "base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/document.h"
#include "base/fd.h"
#include "base/list.h"
#include "base/text.h"
#include "ocispec/json.h"

/* The log is the one thing that every part of the process shares. */
static struct {
	int fd;
	bool json, debug;
	struct oci_arena arena;
	struct oci_strings warnings;
} logger = { .fd = -1 };

int log_open(const char *path, bool json, bool debug, struct error *err)
{
	logger.json = json;
	logger.debug = debug;
	if (text_empty(path))
		return 0;
	logger.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0644);
	return logger.fd < 0 ? fail_errno(err, "--log: open %s", path) : 0;
}

void log_forget_warnings(void)
{
	logger.warnings = (struct oci_strings){ 0 };
	oci_arena_free(&logger.arena);
}

const struct oci_strings *log_warnings(void)
{
	return &logger.warnings;
}

int log_descriptor(void)
{
	return logger.fd;
}

void log_detach(void)
{
	logger.fd = -1;
	logger.debug = false;
}

struct log_entry {
	const char *level, *message, *time;
	struct oci_strings warnings;
};

static const struct oci_field entry_fields[] = {
	OCI_FIELD(struct log_entry, level, "level", OCI_STRING),
	OCI_FIELD(struct log_entry, message, "msg", OCI_STRING),
	OCI_FIELD(struct log_entry, time, "time", OCI_STRING),
	OCI_FIELD(struct log_entry, warnings, "warnings", OCI_STRINGS),
};
static const struct oci_type entry_type = OCI_TYPE(struct log_entry, entry_fields);

static const char *format_entry(struct oci_arena *arena, const char *level, const char *message,
                                const struct oci_strings *warnings)
{
	struct oci_json json = { .arena = arena };

	if (!logger.json) {
		oci_json_string(&json, NULL, message);
		return mem_format(arena, "time=\"%s\" level=%s msg=%s\n", clock_timestamp(arena), level,
		                  (char *)mem_checked(oci_json_finish(&json)));
	}
	struct log_entry entry = { level, message, clock_timestamp(arena), { 0 } };
	if (warnings && warnings->len)
		entry.warnings = *warnings;
	return mem_format(arena, "%s\n", document_text(arena, &entry_type, &entry, NULL));
}

static void write_entry(const char *level, const char *message, const struct oci_strings *warnings)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *entry = format_entry(&scratch, level, message, warnings);

	fd_write_all(logger.fd >= 0 ? logger.fd : STDERR_FILENO, entry, strlen(entry));
}

static void tell_person(const char *lead, const char *message)
{
	autoarena struct oci_arena scratch = { 0 };

	fprintf(stderr, "runa: %s%s\n", lead, text_printable(&scratch, message));
}

void log_debug(const char *format, ...)
{
	char message[1024];
	va_list args;

	if (!logger.debug)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	write_entry("debug", message, NULL);
}

void log_warning(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	LIST_APPEND(&logger.arena, logger.warnings, mem_strdup(&logger.arena, message));
}

void log_finish(void)
{
	FOR_EACH (warning, logger.warnings) {
		if (logger.fd >= 0 || logger.json)
			write_entry("warning", *warning, NULL);
		else
			tell_person("warning: ", *warning);
	}
	log_forget_warnings();
}

void log_finish_text(void)
{
	if (!logger.json)
		log_finish();
}

void log_notice(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	tell_person("", message);
}

void log_error(const char *message)
{
	log_finish_text();
	if (logger.fd >= 0 || logger.json)
		write_entry("error", message, &logger.warnings);
	if (logger.fd >= 0 || !logger.json)
		tell_person("", message);
}
