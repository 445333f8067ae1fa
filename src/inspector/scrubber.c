#include "inspector/scrubber.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/list.h"
#include "base/text.h"

/* Those of tokens, of base64, and of their escaped forms in URLs and JSON. */
static bool is_token_byte(unsigned char byte)
{
	return isalnum(byte) || (byte && strchr("._~+/=-%\\", byte));
}

static uint32_t hash_gram(const char *bytes)
{
	uint32_t gram;

	memcpy(&gram, bytes, SCRUBBER_GRAM);
	return gram * 2654435761U >> (32 - SCRUBBER_GRAM_BITS); /* Knuth's multiplier */
}

static void add(struct oci_arena *arena, struct scrubber *scrubber, const char *text, const char *replacement,
                bool yields)
{
	size_t length = strlen(text);

	FOR_EACH (pattern, scrubber->patterns)
		if (text_equal(pattern->text, text))
			return;
	LIST_APPEND(arena, scrubber->patterns, { text, replacement, length, yields });
	scrubber->any_yields |= yields;
	scrubber->shortest = scrubber->shortest ? MIN(scrubber->shortest, length) : length;
	scrubber->longest = MAX(scrubber->longest, length);
	for (size_t i = 0; i < length; i++)
		scrubber->wide |= !is_token_byte((unsigned char)text[i]);
	for (size_t i = 0; i + SCRUBBER_GRAM <= length; i++)
		setbit(scrubber->grams, hash_gram(text + i));
}

void scrubber_add(struct oci_arena *arena, struct scrubber *scrubber, const char *text,
                  const char *replacement)
{
	add(arena, scrubber, text, replacement, false);
}

void scrubber_add_wrapper(struct oci_arena *arena, struct scrubber *scrubber, const char *text,
                          const char *replacement)
{
	add(arena, scrubber, text, replacement, true);
}

static bool starts_with(const char *bytes, size_t length, const struct scrub_pattern *pattern)
{
	return pattern->length <= length && *pattern->text == *bytes &&
	       memcmp(pattern->text, bytes, pattern->length) == 0;
}

/* Whether a pattern that does not yield starts before end and reaches past it. */
static bool is_straddled(const struct scrubber *scrubber, const char *bytes, size_t length, size_t end)
{
	FOR_EACH (pattern, scrubber->patterns)
		for (size_t at = end - MIN(end, pattern->length - 1); !pattern->yields && at < end; at++)
			if (starts_with(bytes + at, length - at, pattern))
				return true;
	return false;
}

static const struct scrub_pattern *longest_at(const struct scrubber *scrubber, const char *bytes,
                                              size_t length)
{
	const struct scrub_pattern *found = NULL;

	FOR_EACH (pattern, scrubber->patterns)
		if ((!found || pattern->length > found->length) && starts_with(bytes, length, pattern) &&
		    !(pattern->yields && is_straddled(scrubber, bytes, length, pattern->length)))
			found = pattern;
	return found;
}

/*
 * The first match that starts before *offset, which becomes its start; or NULL. A pattern that starts in a
 * stride of positions holds the gram at the last of them, so one look usually rules the whole stride out.
 */
static const struct scrub_pattern *find(const struct scrubber *scrubber, const char *bytes, size_t length,
                                        size_t *offset)
{
	const size_t stride = scrubber->shortest - SCRUBBER_GRAM + 1, end = *offset;

	if (!scrubber->patterns.len)
		return NULL;
	for (size_t first = 0; first < end && first + scrubber->shortest <= length; first += stride) {
		if (!isset(scrubber->grams, hash_gram(bytes + first + stride - 1)))
			continue;
		for (size_t at = first; at < MIN(first + stride, end); at++) {
			const struct scrub_pattern *found = longest_at(scrubber, bytes + at, length - at);

			if (found) {
				*offset = at;
				return found;
			}
		}
	}
	return NULL;
}

/*
 * How many bytes at the end may be the start of a pattern. It goes by their kind and never by the patterns'
 * text: a workload that can make a server stream its guesses back would see which of them are held, and learn
 * a secret byte by byte.
 */
static size_t count_undecided(const struct scrubber *scrubber, const struct scrub_input *input)
{
	const size_t reach = scrubber->any_yields ? 2 * scrubber->longest : scrubber->longest;
	size_t count = 0;

	while (!input->is_last && count < input->length && count + 1 < reach) {
		unsigned char byte = (unsigned char)input->bytes[input->length - count - 1];

		if (scrubber->wide ? iscntrl(byte) : !is_token_byte(byte))
			break;
		count++;
	}
	return count;
}

static size_t send_replacement(struct scrubber *scrubber, char *out, size_t room)
{
	size_t length = scrubber->unsent ? strnlen(scrubber->unsent, room) : 0;

	if (length) {
		memcpy(out, scrubber->unsent, length);
		scrubber->unsent += length;
	}
	return length;
}

size_t scrubber_copy(struct scrubber *scrubber, struct scrub_input *input, char *out, size_t room)
{
	const size_t undecided = count_undecided(scrubber, input);
	size_t written = send_replacement(scrubber, out, room);

	while (written < room && input->length > undecided) {
		size_t clean = MIN(input->length - undecided, room - written);
		const struct scrub_pattern *found = find(scrubber, input->bytes, input->length, &clean);
		size_t taken = clean + (found ? found->length : 0);

		memcpy(out + written, input->bytes, clean);
		input->bytes += taken;
		input->length -= taken;
		scrubber->unsent = found ? found->replacement : NULL;
		written += clean;
		written += send_replacement(scrubber, out + written, room - written);
	}
	return written;
}

/* With out NULL it only measures. */
static size_t replace_all(const struct scrubber *scrubber, const char *bytes, size_t length, char *out)
{
	size_t written = 0;

	for (size_t at = 0; at < length;) {
		size_t clean = length - at;
		const struct scrub_pattern *found = find(scrubber, bytes + at, length - at, &clean);
		const char *replacement = found ? found->replacement : "";

		if (out)
			stpcpy(mempcpy(out + written, bytes + at, clean), replacement);
		written += clean + strlen(replacement);
		at += clean + (found ? found->length : 0);
	}
	return written;
}

char *scrubber_apply(struct oci_arena *arena, const struct scrubber *scrubber, const char *bytes,
                     size_t *length)
{
	char *out = mem_array(arena, replace_all(scrubber, bytes, *length, NULL) + 1, 1);

	*length = replace_all(scrubber, bytes, *length, out);
	return out;
}
