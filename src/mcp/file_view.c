#include "mcp/file_view.h"

#include <string.h>
#include <sys/param.h>

#include "base/list.h"

struct file_lines file_view_lines(struct oci_arena *arena, const char *text, uint64_t first, uint64_t limit,
                                  size_t size)
{
	struct file_lines lines = { .first = first };
	const char *start = "";
	size_t length = 0;

	for (const char *line = text, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		next += *next != '\0';
		if (++lines.total == first)
			start = line;
		if (lines.total < first || lines.count == limit ||
		    (lines.count && (size_t)(next - start) > size))
			continue;
		length = (size_t)(next - start);
		lines.count++;
	}
	lines.cut = length > size;
	for (length = MIN(length, size); lines.cut && length && (start[length] & 0xc0) == 0x80;)
		length--;
	lines.text = mem_strndup(arena, start, length);
	return lines;
}

const char *file_view_image_type(const char *data, size_t length)
{
	static const struct {
		const char *type, *magic; /* ? is any byte */
	} images[] = {
		{ "image/png", "\x89PNG\r\n\x1a\n" },
		{ "image/jpeg", "\xff\xd8\xff" },
		{ "image/gif", "GIF8?a" },
		{ "image/webp", "RIFF????WEBP" },
	};

	FOR_EACH_ROW (image, images) {
		size_t at = 0;

		while (at < length && image->magic[at] &&
		       (image->magic[at] == '?' || image->magic[at] == data[at]))
			at++;
		if (!image->magic[at])
			return image->type;
	}
	return NULL;
}

/* None of the libraries that runa links has this. */
const char *file_view_base64(struct oci_arena *arena, const char *data, size_t length)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
	char *text = mem_array(arena, length / 3 + 2, 4), *end = text;

	for (size_t at = 0; at < length; at += 3) {
		size_t count = MIN(length - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)(unsigned char)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			*end++ = digits[i <= count ? group >> (18 - 6 * i) & 63 : 64];
	}
	return text;
}
