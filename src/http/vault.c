#include "http/vault.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "http/datum.h"
#include "http/headers.h"
#include "inspector/secret_reader.h"
#include "inspector/secret_value.h"

#define MAX_FILE_BYTES (2 * (size_t)SECRET_MAX_BYTES)
#define MAX_USES 16           /* of placeholders in one request, each of which may grow to 8 KiB */
#define MIN_BYTES_IN_BASE64 8 /* the base64 of less would be found by chance */
#define BASIC "Basic "
#define LOWER_HEX "0123456789abcdef"
#define UPPER_HEX "0123456789ABCDEF"

/* Makes it the first, and drops its earlier place or else the oldest. */
static int remember(struct vault *vault, struct vault_entry *entry, const char *text, size_t length,
                    struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *value = secret_value_parse(&scratch, text, length, err);
	size_t place = 0;

	if (!value)
		return -1;
	if (text_equal(entry->values[0], value))
		return 0;
	vault->values_read++;
	while (place < VAULT_VALUES - 1 && !text_equal(entry->values[place], value))
		place++;
	free(entry->values[place]);
	memmove(entry->values + 1, entry->values, place * sizeof(*entry->values));
	entry->values[0] = memcpy(mem_allocate(strlen(value) + 1), value, strlen(value) + 1);
	return 0;
}

static int read_file(struct vault *vault, struct vault_entry *entry, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	autoclose int fd = secret_reader_open(&vault->reader, (uint32_t)(entry - vault->entries.items), err);
	struct stat status;
	size_t length;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return fail(err, "it is not a regular file; name one, or pass the value in a variable");

	const char *text = file_read_fd(&scratch, fd, "it", MAX_FILE_BYTES, &length, err);
	return text ? remember(vault, entry, text, length, err) : -1;
}

static int refresh(struct vault *vault, struct vault_entry *entry, struct error *err)
{
	if (entry->secret->file && read_file(vault, entry, err) < 0)
		return fail_context(err, "secret %s: %s", entry->secret->name, entry->secret->file);
	return 0;
}

int vault_open(struct oci_arena *arena, const struct inspector_settings *settings,
               const char *const *variables, struct vault *vault, struct error *err)
{
	const struct secrets *secrets = &settings->profile->secrets;

	*vault = (struct vault){ { mem_array(arena, secrets->len + 1, sizeof(struct vault_entry)),
		                   secrets->len },
		                 .reader = settings->reader_fd };
	for (size_t i = 0; i < secrets->len; i++) {
		struct vault_entry *entry = &vault->entries.items[i];

		entry->secret = &secrets->items[i];
		entry->placeholder = settings->placeholders.items[i];
		if (secret_hosts(arena, entry->secret, &entry->hosts, err) < 0 ||
		    refresh(vault, entry, err) < 0)
			return -1;
		if (!entry->secret->file &&
		    remember(vault, entry, variables[i], strlen(variables[i]), err) < 0)
			return fail_context(err, "secret %s: runa's variable", entry->secret->name);
	}
	return 0;
}

/* The characters that stand for the text alone, where it follows offset bytes of something else. */
static const char *inner_base64(struct oci_arena *arena, const char *text, size_t offset, bool for_urls)
{
	const char *encoded = datum_to_base64(arena, mem_format(arena, "%*s%s", (int)offset, "", text));
	size_t start = (8 * offset + 5) / 6, end = 8 * (offset + strlen(text)) / 6;
	char *inner = mem_strndup(arena, encoded + start, end - start);

	for (char *at = inner; for_urls && (at = strpbrk(at, "+/"));)
		*at = *at == '+' ? '-' : '_';
	return inner;
}

/* How a library writes a JSON string: what gets a backslash, and what becomes \u00XX. */
struct json_style {
	const char *backslashed, *numbered, *digits;
};

static const char *in_json(struct oci_arena *arena, const char *text, const struct json_style *style)
{
	char *result = mem_array(arena, strlen("\\u00XX") * strlen(text) + 1, 1), *at = result;

	for (; *text; text++) {
		if (strchr(style->numbered, *text)) {
			at = mempcpy(stpcpy(at, "\\u00"),
			             (char[]){ style->digits[*text / 16], style->digits[*text % 16] }, 2);
			continue;
		}
		if (strchr(style->backslashed, *text))
			*at++ = '\\';
		*at++ = *text;
	}
	return result;
}

static const char *with_percents(struct oci_arena *arena, const char *text, const char *spared,
                                 const char *digits)
{
	char *result = mem_array(arena, 3 * strlen(text) + 1, 1), *at = result;

	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
		if (isalnum(*byte) || strchr("-._~", *byte) || strchr(spared, *byte))
			*at++ = (char)*byte;
		else
			at = mempcpy(at, (char[]){ '%', digits[*byte / 16], digits[*byte % 16] }, 3);
	}
	return result;
}

/* The forms in which servers repeat a header: as it is, in JSON, in a URL, and in base64. */
static void add_forms(struct oci_arena *arena, struct scrubber *scrubber, const char *value,
                      const char *placeholder)
{
	/* What is left unescaped in a query, and in a path by Python and by Go. */
	static const char *const spared[] = { "", "/", "/$&+,:;=@" };
	static const struct json_style styles[] = {
		{ "\"\\", "", LOWER_HEX },       { "\"\\/", "", LOWER_HEX }, /* PHP */
		{ "\"\\", "&<>", LOWER_HEX },                                /* Go */
		{ "\"\\", "&<>='", LOWER_HEX },                              /* Gson */
		{ "\\", "&<>+'\"`", UPPER_HEX },                             /* .NET */
	};

	scrubber_add(arena, scrubber, mem_strdup(arena, value), placeholder);
	FOR_EACH_ROW (style, styles)
		scrubber_add(arena, scrubber, in_json(arena, value, style), placeholder);
	FOR_EACH_ROW (set, spared)
		scrubber_add(arena, scrubber, with_percents(arena, value, *set, UPPER_HEX), placeholder);
	scrubber_add(arena, scrubber, with_percents(arena, value, "", LOWER_HEX), placeholder);
	for (size_t offset = 0; offset < 3 && strlen(value) >= MIN_BYTES_IN_BASE64; offset++)
		for (int for_urls = 0; for_urls < 2; for_urls++)
			scrubber_add(arena, scrubber, inner_base64(arena, value, offset, for_urls),
			             inner_base64(arena, placeholder, offset, for_urls));
}

void vault_add_patterns(struct oci_arena *arena, const struct vault *vault, struct scrubber *scrubber)
{
	FOR_EACH (entry, vault->entries)
		for (size_t i = 0; i < VAULT_VALUES && entry->values[i]; i++)
			add_forms(arena, scrubber, entry->values[i], entry->placeholder);
}

struct usable_secret {
	const struct vault_entry *entry;
	const char *failure; /* why its file could not be read just now, or NULL */
};

/* One request's replacements. */
struct substitution {
	struct oci_arena *arena;
	struct scrubber *scrubber;
	struct OCI_LIST(struct usable_secret) secrets; /* those of its host */
	size_t uses;
	struct refusal refusal;
};

static const char *substitute_one(struct substitution *s, const struct usable_secret *secret,
                                  const char *text)
{
	const struct vault_entry *entry = secret->entry;
	const char *done = "", *found;

	for (; s->uses <= MAX_USES && (found = strstr(text, entry->placeholder));
	     text = found + strlen(entry->placeholder)) {
		done = mem_format(s->arena, "%s%.*s%s", done, (int)(found - text), text, entry->values[0]);
		s->uses++;
	}
	if (*done && secret->failure)
		s->refusal = (struct refusal){ MHD_HTTP_BAD_GATEWAY, DENIED_SECRET_VALUE,
			                       mem_format(s->arena, "the secret %s cannot be read",
			                                  entry->secret->name),
			                       secret->failure };
	return *done ? mem_format(s->arena, "%s%s", done, text) : text;
}

/* Returns text itself if it has no placeholder. */
static const char *substitute(struct substitution *s, const char *text)
{
	FOR_EACH (secret, s->secrets)
		text = substitute_one(s, secret, text);
	return text;
}

static const char *substitute_header(struct substitution *s, const struct oci_pair *header)
{
	const char *value = header->value;

	if (strcasecmp(header->key, "Authorization") != 0 || strncasecmp(value, BASIC, strlen(BASIC)) != 0)
		return substitute(s, value);

	const char *encoded = value + strlen(BASIC), *login = datum_from_base64(s->arena, encoded);
	const char *real_login = login ? substitute(s, login) : NULL;
	if (real_login == login)
		return substitute(s, value); /* the value may itself be such credentials */

	const char *sent = datum_to_base64(s->arena, real_login);
	scrubber_add_wrapper(s->arena, s->scrubber, sent, encoded);
	return mem_format(s->arena, BASIC "%s", sent);
}

/* A response that came in ranges could repeat the value in pieces. A server may always ignore Range. Other
 * units, by which some APIs page, stay. */
static void drop_ranges(struct oci_pairs *headers)
{
	size_t kept = 0;

	FOR_EACH (header, *headers)
		if (!header_lists("Range Request-Range X-Ms-Range", header->key) ||
		    !strcasestr(header->value, "bytes"))
			headers->items[kept++] = *header;
	headers->len = kept;
}

struct refusal vault_apply(struct oci_arena *arena, struct vault *vault, const struct origin *origin,
                           struct request *request, struct scrubber *scrubber)
{
	struct substitution s = { arena, scrubber, .uses = 0 };
	struct error err;

	FOR_EACH (entry, vault->entries)
		if (host_rules_allow(&entry->hosts, origin->name, origin->port))
			LIST_APPEND(arena, s.secrets,
			            { entry, refresh(vault, entry, &err) < 0 ? mem_strdup(arena, err.message)
			                                                     : NULL });
	FOR_EACH (header, request->headers)
		header->value = substitute_header(&s, header);
	if (s.uses > MAX_USES)
		return request_refuse_as_ambiguous(arena, origin, "too many placeholders");
	if (s.uses)
		drop_ranges(&request->headers);
	return s.refusal;
}
