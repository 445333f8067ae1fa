#include "mcp/output.h"

#include <string.h>

#define NOT_UTF8 '\xff'

static void keep(const char *data, size_t length, void *context)
{
	struct output *output = context;

	buffer_append(&output->start, data, truncator_feed(output->truncator, data, length));
}

void output_open(struct output *output, uint64_t size, bool redact)
{
	*output = (struct output){ size, redact ? redactor_create(keep, output) : NULL,
		                   .truncator = truncator_create(size) };
}

void output_close(struct output *output)
{
	redactor_free(output->redactor);
	truncator_free(output->truncator);
	buffer_free(&output->start);
	*output = (struct output){ 0 };
}

/* Redaction comes first, since a cut could leave a part of a secret that has no shape any more. */
void output_feed(struct output *output, const char *data, size_t length)
{
	if (output->redactor)
		redactor_feed(output->redactor, data, length);
	else
		keep(data, length, output);
}

void output_end(struct output *output)
{
	if (output->redactor)
		redactor_finish(output->redactor);
}

char *output_take(struct oci_arena *arena, struct output *output, bool more_can_come, bool *truncated)
{
	char part[4096];

	for (size_t length; (length = truncator_take_end(output->truncator, part, sizeof(part)));)
		buffer_append(&output->start, part, length);
	*truncated |= output->truncator->left_out > 0;

	size_t length = output->start.length;
	char *text = memcpy(mem_array(arena, length + 1, 1), buffer_text(&output->start), length);
	size_t waiting = more_can_come ? truncator_unfinished_length(text, length) : 0;

	buffer_free(&output->start);
	truncator_free(output->truncator);
	output->truncator = truncator_create(output->size);
	length -= waiting;
	keep(text + length, waiting, output);
	text[length] = '\0';
	for (size_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = NOT_UTF8;
	return text;
}

static void append(const char *data, size_t length, void *buffer)
{
	buffer_append(buffer, data, length);
}

char *output_redact(struct oci_arena *arena, const char *text)
{
	__attribute__((cleanup(buffer_free))) struct buffer result = { 0 };
	struct redactor *redactor = redactor_create(append, &result);

	redactor_feed(redactor, text, strlen(text));
	redactor_finish(redactor);
	redactor_free(redactor);
	return mem_strdup(arena, buffer_text(&result));
}
