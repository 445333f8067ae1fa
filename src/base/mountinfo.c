#include "base/mountinfo.h"

#include <string.h>

#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#define MOUNTINFO_LIMIT ((size_t)256 << 20)

/* The columns of proc_pid_mountinfo(5), before and after the optional ones that end with "-". */
enum {
	ID,
	PARENT_ID,
	DEVICE,
	ROOT,
	POINT,
	OPTIONS,
	LEADING_COLUMNS
};
enum {
	TYPE,
	SOURCE,
	SUPER_OPTIONS,
	TRAILING_COLUMNS
};

static bool is_escape(const char *text)
{
	return text[0] == '\\' && text[1] >= '0' && text[1] <= '3' && text[2] >= '0' && text[2] <= '7' &&
	       text[3] >= '0' && text[3] <= '7';
}

/* The kernel writes a space, tab, newline or backslash as a backslash and three octal digits. */
static char *unescape(char *text)
{
	char *end = text;

	for (const char *at = text; *at; at++) {
		if (is_escape(at)) {
			*end++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 3;
		} else {
			*end++ = *at;
		}
	}
	*end = '\0';
	return text;
}

/* A column may be empty, as the source of a mount is when it was made with "". */
static bool take_columns(char **line, char **columns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		columns[i] = strsep(line, " ");
		if (!columns[i])
			return false;
	}
	return true;
}

static bool parse_line(char *line, struct mount_entry *entry)
{
	char *leading[LEADING_COLUMNS], *trailing[TRAILING_COLUMNS];

	if (!take_columns(&line, leading, LEADING_COLUMNS))
		return false;
	for (const char *tag; (tag = strsep(&line, " ")) && !text_equal(tag, "-");)
		entry->shared |= text_after(tag, "shared:") != NULL;
	if (!take_columns(&line, trailing, TRAILING_COLUMNS))
		return false;

	entry->device = leading[DEVICE];
	entry->root = unescape(leading[ROOT]);
	entry->point = unescape(leading[POINT]);
	entry->options = leading[OPTIONS];
	entry->type = unescape(trailing[TYPE]);
	entry->super_options = trailing[SUPER_OPTIONS];
	return text_to_u64(leading[ID], &entry->id) && text_to_u64(leading[PARENT_ID], &entry->parent_id);
}

int mountinfo_parse(struct oci_arena *arena, const char *text, struct mount_table *table, struct error *err)
{
	struct mount_table parsed = { 0 };
	char *rest = mem_strdup(arena, text);

	while (!text_empty(rest)) {
		struct mount_entry entry = { 0 };

		if (!parse_line(strsep(&rest, "\n"), &entry))
			return fail(err, "line %zu of mountinfo is malformed", parsed.len + 1);
		LIST_APPEND(arena, parsed, entry);
	}
	*table = parsed;
	return 0;
}

int mountinfo_read(struct oci_arena *arena, struct mount_table *table, struct error *err)
{
	const char *text = file_read(arena, AT_FDCWD, "/proc/self/mountinfo", MOUNTINFO_LIMIT, NULL, err);

	return text ? mountinfo_parse(arena, text, table, err) : -1;
}
