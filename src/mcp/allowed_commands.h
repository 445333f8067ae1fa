/*
 * --allow-command: finds every command that a shell script would run, and refuses the script if one is not
 * allowed or cannot be told from the text. It is a guardrail, since an allowed program may run others. Pure.
 */
#pragma once

#include "base/error.h"
#include "ocispec/types.h"

/* For the flag's values. */
int allowed_commands_check_names(const struct oci_strings *names, struct error *err);

/* The error is for a model, and says what to do instead. The script may be run by bash or by a POSIX sh. */
int allowed_commands_judge(const struct oci_strings *names, const char *script, struct error *err);
