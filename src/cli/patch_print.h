/* Prints a patch, or its counts. */
#pragma once

#include <stdio.h>

#include "api/diff.h"

struct patch_style {
	bool terminal; /* control characters become \xNN, so the result is for reading only */
	bool colour;
};

/* By isatty, NO_COLOR and TERM. */
struct patch_style patch_style_of(FILE *out);

void patch_print(FILE *out, struct patch_style style, const struct patch *patch);
void patch_print_stat(FILE *out, struct patch_style style, const struct patch *patch);
