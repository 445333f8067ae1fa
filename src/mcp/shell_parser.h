/* What shell_syntax.c, which reads commands, shares with shell_word.c. Each can nest in the other. */
#pragma once

#include "base/mem.h"
#include "mcp/shell_syntax.h"

#define SHELL_MAX_HEREDOCS 8

struct shell_heredoc {
	char delimiter[64];
	bool quoted, strips_tabs;
};

/* What has been read of the innermost $(...) or <(...). */
struct shell_substitution {
	bool open, has_heredoc;
	size_t commands;
};

struct shell_parser {
	const char *at;
	const struct shell_visitor *visitor;
	struct error *err;
	int depth;
	struct shell_substitution substitution;
	bool in_copy; /* of the text between backquotes, or of a here-document */

	/* The here-documents that start at the next newline. The first few belong outside this substitution.
	 */
	struct shell_heredoc pending[SHELL_MAX_HEREDOCS];
	size_t pending_count, pending_outside;
	int unended_heredocs;
};

/* Fails, and quotes the script from where the parser is. */
int shell_refuse(struct shell_parser *parser, const char *reason);

/* From after "$(" or "<(" to after ")". */
int shell_parse_substitution(struct shell_parser *parser);

/* Runs parse on the next length bytes alone, and moves past them. */
int shell_parse_copy(struct shell_parser *parser, size_t length, int (*parse)(struct shell_parser *));
int shell_parse_script(struct shell_parser *parser);
int shell_parse_heredoc_text(struct shell_parser *parser);

bool shell_ends_word(const char *at);
int shell_parse_word(struct shell_parser *parser, struct oci_arena *arena, struct shell_word *word);

/* From after "<<" to after the delimiter. */
int shell_heredoc_open(struct shell_parser *parser);

/* From after a newline to after the last pending here-document. */
int shell_heredoc_read_pending(struct shell_parser *parser);
