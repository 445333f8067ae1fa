/* Here-documents. If a shell ended one earlier than this file does, it would run lines taken for text. */
#include "mcp/shell_parser.h"

#include <string.h>

#include "base/text.h"

#define DELIMITER_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

int shell_heredoc_open(struct shell_parser *parser)
{
	struct shell_heredoc heredoc = { .strips_tabs = *parser->at == '-' };

	if (parser->in_copy || parser->pending_count == SHELL_MAX_HEREDOCS)
		return shell_refuse(parser,
		                    "this here-document is inside backquotes or another one, or one too many "
		                    "for a line; write it to a file first");
	parser->at += heredoc.strips_tabs;
	parser->at += strspn(parser->at, " \t");

	const char *start = parser->at;
	bool enclosed = *start == '\'' || *start == '"';

	heredoc.quoted = enclosed || *start == '\\';

	size_t length = strspn(start + heredoc.quoted, DELIMITER_BYTES);
	const char *end = start + heredoc.quoted + length;

	if (!length || length >= sizeof(heredoc.delimiter) || (enclosed && *end != *start) ||
	    !shell_ends_word(end + enclosed))
		return shell_refuse(parser, "the delimiter is not a short, plain word; use <<'EOF'");
	memcpy(heredoc.delimiter, start + heredoc.quoted, length);
	parser->pending[parser->pending_count++] = heredoc;
	parser->substitution.has_heredoc = true;
	parser->at = end + enclosed;
	return 0;
}

/* What follows the delimiter, if the line starts with it. */
static const char *after_delimiter(const struct shell_heredoc *heredoc, const char *line)
{
	return text_after(line + (heredoc->strips_tabs ? strspn(line, "\t") : 0), heredoc->delimiter);
}

/*
 * The line that ends it, or NULL. In a substitution, bash also stops at a line that starts with the delimiter
 * and has a ")", and dash does not. So "EOF)" counts only if dash would find no end, and run nothing.
 */
static const char *find_last_line(struct shell_parser *parser, const struct shell_heredoc *heredoc)
{
	const char *early = NULL;

	for (const char *line = parser->at, *end; *line; line = end + !!*end) {
		const char *rest = after_delimiter(heredoc, line);

		end = strchrnul(line, '\n');
		if (rest == end)
			return early ? NULL : line;
		if (rest && !early && parser->substitution.open && memchr(rest, ')', (size_t)(end - rest)))
			early = line;
	}
	/* Each has cost a pass over the rest of the script. */
	if (!early || parser->pending_count > 1 || ++parser->unended_heredocs > SHELL_MAX_HEREDOCS)
		return NULL;
	return *after_delimiter(heredoc, early) == ')' ? early : NULL;
}

static int read_heredoc(struct shell_parser *parser, const struct shell_heredoc *heredoc)
{
	const char *last = find_last_line(parser, heredoc);

	if (!last)
		return shell_refuse(parser,
		                    "this here-document has no clear end; put its delimiter alone on a line, "
		                    "and start no other line with it");

	size_t length = (size_t)(last - parser->at);

	if (!heredoc->quoted && memmem(parser->at, length, "\\\n", 2))
		return shell_refuse(parser,
		                    "a line of this here-document ends with a backslash; use <<'EOF'");
	if (!heredoc->quoted && shell_parse_copy(parser, length, shell_parse_heredoc_text) < 0)
		return -1;
	parser->at = after_delimiter(heredoc, last);
	parser->at += *parser->at == '\n';
	return 0;
}

int shell_heredoc_read_pending(struct shell_parser *parser)
{
	if (parser->pending_outside)
		return shell_refuse(parser,
		                    "a substitution spans lines before a here-document; keep it on one");
	for (size_t i = 0; i < parser->pending_count; i++)
		if (read_heredoc(parser, &parser->pending[i]) < 0)
			return -1;
	parser->pending_count = 0;
	return 0;
}
