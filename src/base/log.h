/* Messages for the operator, in the forms that engines read. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "ocispec/types.h"

/* path may be NULL. Until this is called, warnings and errors go to stderr as text. */
int log_open(const char *path, bool json, bool debug, struct error *err);

/* In a new child: the warnings so far are the parent's to write. */
void log_forget_warnings(void);

/* Those that are held, for a child to hand back. */
const struct oci_strings *log_warnings(void);

/* That of the log file, or -1: for a child that closes the others. */
int log_descriptor(void);

/* Forgets the log file, in a child that has closed its descriptor. */
void log_detach(void);

void log_debug(const char *format, ...) PRINTF_LIKE(1);

/*
 * Podman reads the log of a failed call as one JSON object, and runa may start itself again. So a warning is
 * held until log_finish or an error, whose JSON entry then lists it.
 */
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_finish(void);

/* Before a workload starts: writes the warnings so far, unless the log is JSON. */
void log_finish_text(void);

/* To stderr at once, for the person who runs a server. */
void log_notice(const char *format, ...) PRINTF_LIKE(1);

/* To stderr and to the log file. */
void log_error(const char *message);
