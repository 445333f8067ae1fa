/*
 * --redact: replaces labelled secrets and tokens of well-known shapes in a stream. The result is the same
 * however the stream is split, and has the same lines. Pure.
 */
#pragma once

#include <stddef.h>

#define REDACTED "[redacted]"

struct redactor;

/* emit gets the stream, in pieces. */
struct redactor *redactor_create(void (*emit)(const char *data, size_t length, void *context), void *context);
void redactor_free(struct redactor *redactor); /* it may be NULL */

/* Any bytes. It holds back only an end that may yet turn out to be a secret, and a bounded amount. */
void redactor_feed(struct redactor *redactor, const char *data, size_t length);

/* The stream has ended. */
void redactor_finish(struct redactor *redactor);
