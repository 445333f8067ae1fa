/* The certificates that the inspector trusts, and the files from which the container's trust store is made.
 */
#pragma once

#include "inspector/settings.h"

/*
 * Reads the host's roots and the upstream CA, and fills the trust files of the settings. own_ca is PEM, or
 * "". Returns a memfd with the roots for real servers, which leave own_ca out.
 */
int roots_publish(const struct inspector_settings *settings, const char *own_ca, struct error *err);
