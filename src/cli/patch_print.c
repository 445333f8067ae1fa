#include "cli/patch_print.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"
#define PLAIN "\033[m"

#define MAX_NAME_WIDTH ((size_t)50)
#define MAX_BAR ((size_t)20)

struct patch_style patch_style_of(FILE *out)
{
	bool terminal = isatty(fileno(out));

	return (struct patch_style){ terminal, terminal && text_empty(getenv("NO_COLOR")) &&
		                                       !text_equal(getenv("TERM"), "dumb") };
}

/* A newline or a NUL must follow the text. */
static void print_escaped(FILE *out, const char *text, const char *end)
{
	while (text < end) {
		size_t length = *text == '\t' ? 1 : text_printable_length(text);

		if (length)
			fwrite(text, 1, length, out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
}

static const char *colour_of_hunk_line(char sign)
{
	return sign == '+' ? GREEN : sign == '-' ? RED : sign == '@' ? CYAN : "";
}

/* colour is NULL for hunks. */
static void print_lines(FILE *out, struct patch_style style, const char *colour, const char *text,
                        size_t length)
{
	const char *end = text + length;

	if (!style.terminal) {
		fwrite(text, 1, length, out);
		return;
	}
	while (text < end) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));
		const char *start = !style.colour ? "" : colour ? colour : colour_of_hunk_line(*text);

		fputs(start, out);
		print_escaped(out, text, newline ? newline : end);
		fputs(*start ? PLAIN "\n" : "\n", out);
		text = newline ? newline + 1 : end;
	}
}

void patch_print(FILE *out, struct patch_style style, const struct patch *patch)
{
	for (size_t i = 0; i < patch->files.len && !ferror(out); i++) {
		autoarena struct oci_arena scratch = { 0 };
		const struct patch_file *file = patch->files.items[i];
		const char *header = patch_header(&scratch, file);

		print_lines(out, style, BOLD, header, strlen(header));
		if (file->delta.length)
			print_lines(out, style, file->delta.binary ? "" : NULL, file->delta.body,
			            file->delta.length);
	}
}

/* most is the largest number of lines that a file has changed. */
static void print_bar(FILE *out, const char *colour, char sign, size_t lines, size_t most)
{
	if (lines == 0)
		return;
	fputs(colour, out);
	for (size_t left = most > MAX_BAR ? MAX(lines * MAX_BAR / most, 1) : lines; left > 0; left--)
		fputc(sign, out);
	fputs(*colour ? PLAIN : "", out);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void print_totals(FILE *out, const struct patch *patch)
{
	size_t files = 0, added = 0, removed = 0;

	FOR_EACH (file, patch->files) {
		/* A file that becomes a symlink has two entries. */
		files += file == patch->files.items || !text_equal((*file)->path, file[-1]->path);
		added += (*file)->delta.added;
		removed += (*file)->delta.removed;
	}
	fprintf(out, " %zu file%s changed", files, plural(files));
	if (added || !removed)
		fprintf(out, ", %zu insertion%s(+)", added, plural(added));
	if (removed || !added)
		fprintf(out, ", %zu deletion%s(-)", removed, plural(removed));
	fputc('\n', out);
}

void patch_print_stat(FILE *out, struct patch_style style, const struct patch *patch)
{
	size_t width = 0, most = 0;
	int digits = 0;

	FOR_EACH (file, patch->files) {
		size_t lines = (*file)->delta.added + (*file)->delta.removed;
		int length = (*file)->delta.binary ? (int)strlen("Bin") : snprintf(NULL, 0, "%zu", lines);

		width = MAX(width, strnlen((*file)->path, MAX_NAME_WIDTH));
		most = MAX(most, lines);
		digits = MAX(digits, length);
	}
	FOR_EACH (file, patch->files) {
		autoarena struct oci_arena scratch = { 0 };
		const struct git_delta *delta = &(*file)->delta;
		size_t lines = delta->added + delta->removed;

		fprintf(out, " %-*s | ", (int)width, text_printable(&scratch, (*file)->path));
		if (delta->binary)
			fprintf(out, "%*s %zu -> %zu bytes", digits, "Bin", (*file)->old.size,
			        (*file)->new.size);
		else
			fprintf(out, "%*zu%s", digits, lines, lines ? " " : "");
		print_bar(out, style.colour ? GREEN : "", '+', delta->added, most);
		print_bar(out, style.colour ? RED : "", '-', delta->removed, most);
		fputc('\n', out);
	}
	if (patch->files.len)
		print_totals(out, patch);
}
