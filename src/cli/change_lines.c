#include "cli/change_lines.h"

#include "base/list.h"
#include "base/text.h"

void change_lines_print(FILE *out, const struct differences *list, int width)
{
	FOR_EACH (item, *list) {
		autoarena struct oci_arena scratch = { 0 };
		struct change_info info = api_describe_change(&scratch, item);
		const char *slash = info.directory ? "/" : "";

		fprintf(out, "%-*s  %s%s", width, info.change, text_printable(&scratch, info.path), slash);
		if (info.from)
			fprintf(out, " (from %s%s)", text_printable(&scratch, info.from), slash);
		fputc('\n', out);
	}
}
