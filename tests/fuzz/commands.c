#include "fuzz.h"

#include "mcp/allowed_commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct oci_arena arena = { 0 };
	const char *script = mem_strndup(&arena, (const char *)data, size), *listed[] = { "ok", "time" };
	const struct oci_strings names = { listed, 2 }, fewer = { listed, 1 };
	struct error err;

	if (allowed_commands_judge(&names, script, &err) == 0) {
		/* Nothing that it accepts is left open, to hide the next line. */
		require(allowed_commands_judge(&names, mem_format(&arena, "%s\nbad", script), &err) < 0);
		return 0;
	}
	for (const char *c = err.message; *c; c++)
		require((unsigned char)*c >= ' ');
	require(allowed_commands_judge(&fewer, script, &err) < 0);
	return 0;
}
