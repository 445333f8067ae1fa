#include "fuzz.h"

#include <sys/param.h>

#include "base/list.h"
#include "mcp/redactor.h"

struct output {
	struct oci_arena *arena;
	struct OCI_LIST(char) bytes;
};

static void collect(const char *data, size_t length, void *context)
{
	struct output *output = context;

	for (size_t i = 0; i < length; i++)
		LIST_APPEND(output->arena, output->bytes, data[i]);
}

static struct output redact(struct oci_arena *arena, const char *data, size_t size, size_t step)
{
	struct output output = { arena, { mem_array(arena, 1, 1), 0 } };
	struct redactor *redactor = redactor_create(collect, &output);

	for (size_t at = 0; at < size; at += step)
		redactor_feed(redactor, data + at, MIN(step, size - at));

	size_t before_the_end = output.bytes.len;

	redactor_finish(redactor);
	redactor_free(redactor);
	/* A newline settles everything before it. */
	require(!size || data[size - 1] != '\n' || output.bytes.len == before_the_end);
	return output;
}

static size_t count_lines(const char *data, size_t size)
{
	size_t lines = 0;

	while (size--)
		lines += data[size] == '\n';
	return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct oci_arena arena = { 0 };
	const char *text = (const char *)data;
	const size_t steps[] = { 1, 2 + size % 61 };
	struct output whole = redact(&arena, text, size, size);

	require(count_lines(whole.bytes.items, whole.bytes.len) == count_lines(text, size));
	if (!memmem(whole.bytes.items, whole.bytes.len, "[redacted]", strlen("[redacted]")))
		require(whole.bytes.len == size && memcmp(whole.bytes.items, text, size) == 0);
	FOR_EACH_ROW (step, steps) {
		struct output split = redact(&arena, text, size, *step);

		require(split.bytes.len == whole.bytes.len &&
		        memcmp(split.bytes.items, whole.bytes.items, whole.bytes.len) == 0);
	}
	return 0;
}
