#include "http/inflater.h"

#include <stdlib.h>

#include "base/mem.h"

#define EITHER_HEADER 32 /* gzip's or zlib's */

struct inflater *inflater_create(void)
{
	struct inflater *inflater = mem_allocate(sizeof(*inflater));

	inflater->is_idle = inflater->is_whole = true;
	return mem_checked(inflateInit2(&inflater->stream, MAX_WBITS + EITHER_HEADER) == Z_OK ? inflater
	                                                                                      : NULL);
}

/* One gzip stream may follow another. */
bool inflater_run(struct inflater *inflater, struct queue *output)
{
	z_stream *stream = &inflater->stream;
	struct queue *input = &inflater->input;

	inflater->is_idle &= !input->length;
	while (!inflater->is_idle && !queue_is_full(output)) {
		stream->next_in = (const Bytef *)queue_front(input);
		stream->avail_in = (uInt)input->length;
		stream->next_out = (Bytef *)queue_back(output);
		stream->avail_out = QUEUE_WINDOW;

		int code = inflate(stream, Z_NO_FLUSH);
		if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
			return false;
		queue_drop(input, input->length - stream->avail_in);
		output->length += QUEUE_WINDOW - stream->avail_out;
		inflater->is_whole = code == Z_STREAM_END && inflateReset(stream) == Z_OK;
		inflater->is_idle = !input->length && (inflater->is_whole || stream->avail_out);
	}
	return true;
}

void inflater_free(struct inflater *inflater)
{
	if (!inflater)
		return;
	inflateEnd(&inflater->stream);
	queue_free(&inflater->input);
	free(inflater);
}
