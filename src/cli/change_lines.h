/* A list of changes or conflicts, for people. */
#pragma once

#include <stdio.h>

#include "api/change_list.h"

/* width is that of the first column. */
void change_lines_print(FILE *out, const struct differences *list, int width);
