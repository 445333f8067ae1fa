#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_OUT_OF_MEMORY 125

void *mem_checked(const void *memory)
{
	if (!memory) {
		fputs("runa: out of memory\n", stderr);
		_exit(EXIT_OUT_OF_MEMORY);
	}
	return (void *)memory;
}

void *mem_allocate(size_t size)
{
	return mem_checked(calloc(1, size));
}

void *mem_reallocate(void *memory, size_t size)
{
	return mem_checked(realloc(memory, size));
}

void *mem_array(struct oci_arena *arena, size_t count, size_t size)
{
	return mem_checked(oci_arena_alloc(arena, count, size));
}

char *mem_strdup(struct oci_arena *arena, const char *text)
{
	return mem_strndup(arena, text, strlen(text));
}

char *mem_strndup(struct oci_arena *arena, const char *text, size_t length)
{
	length = strnlen(text, length);
	return memcpy(mem_array(arena, length + 1, 1), text, length);
}

char *mem_format(struct oci_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);

	char *text = mem_array(arena, size ? size : 1, 1);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}
