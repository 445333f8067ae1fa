/*
 * The token file: a line TENANT:TOKEN for each token. Pure. No error quotes any of the text, since a token
 * may stand where a name belongs.
 */
#pragma once

#include "base/mem.h"
#include "ocispec/types.h"

#define MAX_TENANTS 256
#define MAX_TOKENS 1024
#define TENANT_MAX_LENGTH 64
#define TOKEN_MIN_LENGTH 8
#define TOKEN_MAX_LENGTH 512
#define TOKEN_FILE_MAX_BYTES (1 << 20)

struct token {
	const char *text;
	size_t tenant; /* its position among the tenants */
	size_t line;
};

struct token_file {
	struct oci_strings tenants; /* each once, in the order of their first lines */
	struct OCI_LIST(struct token) tokens;
};

/* text has a NUL at length. */
int token_file_parse(struct oci_arena *arena, const char *text, size_t length, struct token_file *file,
                     struct error *err);
