#include "fuzz.h"

#include "base/document.h"
#include "base/text.h"
#include "mcp/message.h"

struct wrapper {
	const char *value;
};

static const struct oci_field wrapper_fields[] = { OCI_FIELD(struct wrapper, value, "v", OCI_STRING,
	                                                     .flags = OCI_RAW) };
static const struct oci_type wrapper_type = OCI_TYPE(struct wrapper, wrapper_fields);

/* What is kept as JSON goes into a response, or to the reader again. */
static void require_json(struct oci_arena *arena, const char *json)
{
	const char *text = mem_format(arena, "{\"v\":%s}", json ? json : "0");
	struct error err;
	const struct wrapper *read = document_parse(arena, &wrapper_type, text, strlen(text), "", 0, &err);

	require(read && (!json || text_equal(read->value, json)));
}

static const char *find_id(struct oci_arena *arena, const char *text, size_t length, size_t split)
{
	struct id_finder finder = { 0 };

	id_finder_feed(&finder, text, split);
	id_finder_feed(&finder, text + split, length - split);
	return id_finder_result(arena, &finder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct oci_arena arena = { 0 };
	const char *text = (const char *)data, *found = find_id(&arena, text, size, 0);
	struct message message;
	struct error err;
	bool good = message_read(&arena, text, size, &message, &err) == 0;

	require(text_equal(found, find_id(&arena, text, size, size / 2)));
	require_json(&arena, message.id);
	require(!message.id || (strlen(message.id) <= MAX_ID_LENGTH && !strpbrk(message.id, "\r\n")));
	if (!good) {
		require(message.code < 0 && *err.message);
		return 0;
	}
	/* The finder knows the key only as it is usually spelled. */
	require(!message.method || !found || text_equal(found, message.id));
	require(message.method || !message.id);
	require_json(&arena, message.params.arguments);
	require_json(&arena, message.params.meta.progress_token);
	return 0;
}
