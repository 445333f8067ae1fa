/*
 * Finds the simple commands and the assignments of a shell script, at any depth. The grammar is the part of
 * the language in which bash, dash and busybox sh find the same commands, and in which no text is evaluated a
 * second time. Anything else is an error, with advice for a model. Pure.
 */
#pragma once

#include "base/error.h"
#include "ocispec/types.h"

#define SHELL_MAX_SCRIPT (1024 * 1024)
#define SHELL_MAX_DEPTH 32

/* What is known of a word before it runs, from most to least. */
enum shell_word_kind {
	SHELL_LITERAL,
	SHELL_ONE_FIELD, /* "$x", ~ */
	SHELL_FIELDS,    /* $x, "$@", a glob: any number of arguments, unless the word is an assignment */
	SHELL_BRACES,    /* {a,b}: the same, also in an argument of export */
};

struct shell_word {
	enum shell_word_kind kind;
	const char *text;   /* without quotes, up to the first expansion */
	const char *source; /* as written, with the rest of the script after it */
	int length;         /* of the word in source */
};

struct shell_words OCI_LIST(struct shell_word);

/* A failure of either function ends the walk. */
struct shell_visitor {
	int (*command)(struct shell_words words, const void *context, struct error *err); /* never empty */
	int (*assignment)(const char *name, size_t length, struct error *err);
	const void *context;
};

int shell_syntax_walk(const char *script, const struct shell_visitor *visitor, struct error *err);

/* The length of the variable's name that text starts with, or 0. */
size_t shell_name_length(const char *text);

bool shell_word_is_assignment(const struct shell_word *word);
