#include "check/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool secret_is_absent(const struct secret *secret)
{
	return secret->file ? access(secret->file, F_OK) < 0 && errno == ENOENT : !getenv(secret->name);
}

struct finding secret_examine(struct oci_arena *arena, const struct secret *secret)
{
	const char *label = secret_label(secret->name);
	const char *source = secret->file ? secret->file : "runa's variable of that name";

	if (!secret_is_absent(secret))
		return (struct finding){ "secret", FINDING_OK,
			                 mem_format(arena, "%s comes from %s", label, source) };
	return (struct finding){
		"secret", FINDING_WARNING,
		mem_format(arena,
		           "%s comes from %s, which is not there yet; %s it before a container needs it",
		           label, source, secret->file ? "write" : "export")
	};
}
