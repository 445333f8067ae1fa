#include "patch/format.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/list.h"
#include "base/text.h"
#include "overlay/changes.h"

#define EXECUTE_BITS ((mode_t)(S_IXUSR | S_IXGRP | S_IXOTH))
#define READ_BITS ((mode_t)(S_IRUSR | S_IRGRP | S_IROTH))
#define SHORT_NAME_LENGTH 8

mode_t patch_mode(mode_t mode)
{
	return S_ISLNK(mode) ? S_IFLNK : S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

bool patch_says_mode(mode_t old, mode_t new)
{
	mode_t changed = (old ^ new) & APPLIED_MODE;

	if (S_ISLNK(new))
		return true;
	if (!S_ISREG(old))
		return (new &APPLIED_MODE) == (patch_mode(new) & APPLIED_MODE);
	if (changed & ~EXECUTE_BITS)
		return false;
	/* git gives x to all who may read, or to nobody. */
	return !changed ||
	       (changed & S_IXUSR && (new &EXECUTE_BITS) == (new &S_IXUSR ? (new &READ_BITS) >> 2 : 0));
}

static const char *quote(struct oci_arena *arena, const char *prefix, const char *path)
{
	static const char special[] = "\a\b\t\n\v\f\r\"\\", letters[] = "abtnvfr\"\\";
	char *text = mem_array(arena, 4 * strlen(path) + sizeof("\"a/\""), 1);
	char *end = stpcpy(stpcpy(text, "\""), prefix);
	bool plain = !strstr(path, " /"); /* git apply would take that for the start of the second name */

	for (; *path; path++) {
		const char *found = strchr(special, *path);
		unsigned char byte = (unsigned char)*path;

		if (!found && byte >= ' ' && byte <= '~') {
			*end++ = *path;
			continue;
		}
		plain = false;
		end += found ? snprintf(end, sizeof("\\n"), "\\%c", letters[found - special])
		             : snprintf(end, sizeof("\\377"), "\\%03o", byte);
	}
	if (plain)
		return text + 1;
	*end = '"';
	return text;
}

static const char *name_line(struct oci_arena *arena, const char *sign, const struct patch_side *side,
                             const char *name)
{
	if (!side->mode)
		return mem_format(arena, "%s /dev/null\n", sign);
	return mem_format(arena, "%s %s%s\n", sign, name, strchr(name, ' ') ? "\t" : "");
}

const char *patch_header(struct oci_arena *arena, const struct patch_file *file)
{
	const char *a = quote(arena, "a/", file->path), *b = quote(arena, "b/", file->path);
	mode_t old = file->old.mode, new = file->new.mode;
	struct oci_strings lines = { 0 };

	LIST_APPEND(arena, lines, mem_format(arena, "diff --git %s %s\n", a, b));
	if (!old)
		LIST_APPEND(arena, lines, mem_format(arena, "new file mode %o\n", new));
	else if (!new)
		LIST_APPEND(arena, lines, mem_format(arena, "deleted file mode %o\n", old));
	else if (old != new)
		LIST_APPEND(arena, lines, mem_format(arena, "old mode %o\nnew mode %o\n", old, new));
	if (file->delta.ids)
		LIST_APPEND(arena, lines,
		            old == new ? mem_format(arena, "index %s %o\n", file->delta.ids, new)
		                       : mem_format(arena, "index %s\n", file->delta.ids));
	if (file->delta.added || file->delta.removed) {
		LIST_APPEND(arena, lines, name_line(arena, "---", &file->old, a));
		LIST_APPEND(arena, lines, name_line(arena, "+++", &file->new, b));
	}
	return text_join(arena, &lines, "");
}

/* NTFS drops dots and spaces at the end of a name, and what follows a colon names a stream. */
static bool is_end(const char *rest)
{
	return strchr(":\\", rest[strspn(rest, ". ")]) != NULL;
}

static bool is_name(const char *name, const char *wanted)
{
	return strncasecmp(name, wanted, strlen(wanted)) == 0 && is_end(name + strlen(wanted));
}

/* Its short names are gitmod~1 to gitmod~4, and then ever less of a hash before ever more digits. */
static bool is_gitmodules(const char *name)
{
	size_t stem = strcspn(name, "~");

	if (is_name(name, ".gitmodules"))
		return true;
	if (!name[stem] || stem > strlen("gitmod") || name[stem + 1] == '0' ||
	    stem + 1 + strspn(name + stem + 1, "0123456789") != SHORT_NAME_LENGTH ||
	    !is_end(name + SHORT_NAME_LENGTH))
		return false;
	return strncasecmp(name, "gi7eba", stem) == 0 ||
	       (strncasecmp(name, "gitmod~", strlen("gitmod~")) == 0 && name[stem + 1] <= '4');
}

/* core.protectNTFS is on by default everywhere, so git also refuses what Windows would take for those names.
 */
bool patch_refuses_name(const char *name, bool leads_to_symlink)
{
	for (;; name++) {
		if (is_name(name, ".git") || is_name(name, "git~1") ||
		    (leads_to_symlink && is_gitmodules(name)))
			return true;
		name = strchr(name, '\\');
		if (!name)
			return false;
	}
}
