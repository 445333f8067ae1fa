/* The responses that the gateway gives by itself. */
#pragma once

#include <microhttpd.h>

#define JSON_TYPE "application/json"
#define EVENT_STREAM_TYPE "text/event-stream"

/* For a limit in a constant text. */
#define TEXT_OF(number) #number
#define NUMBER_TEXT(number) TEXT_OF(number)

/* With 200, the text is the body. With any other status, it is the message of a JSON-RPC error. */
struct gateway_reply {
	unsigned status;
	const char *text;
	int code;                   /* of that error, or 0 for the usual one */
	const char *header, *value; /* one more, or NULL */
};

/* The connection is closed after it, since the request's body may be unread. */
enum MHD_Result gateway_reply_send(struct MHD_Connection *connection, const struct gateway_reply *reply);
