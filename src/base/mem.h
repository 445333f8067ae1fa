/*
 * Allocation from an arena. These never return NULL: when memory runs out the process exits, which leaves no
 * more behind than its being killed would.
 */
#pragma once

#include "base/error.h"
#include "ocispec/arena.h"

#define autoarena __attribute__((cleanup(oci_arena_free)))
#define NEVER_NULL __attribute__((returns_nonnull))

#define MEM_NEW(arena, type) ((type *)mem_array((arena), 1, sizeof(type)))

/* Passes on what a libocispec function allocated, and treats NULL as exhaustion. */
void *mem_checked(const void *memory) NEVER_NULL;

/* For what comes and goes in a process that lasts: calloc and realloc, to be given to free. */
void *mem_allocate(size_t size) NEVER_NULL;
void *mem_reallocate(void *memory, size_t size) NEVER_NULL;

void *mem_array(struct oci_arena *arena, size_t count, size_t size) NEVER_NULL;
char *mem_strdup(struct oci_arena *arena, const char *text) NEVER_NULL;
char *mem_strndup(struct oci_arena *arena, const char *text, size_t length) NEVER_NULL;
char *mem_format(struct oci_arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;
