/*
 * The inspector attachment: starts runa-http for a container that has secrets, URL rules or an upstream
 * proxy, and gives the container's processes their placeholders. It starts before the clone, since the
 * container's trust store needs its CA, and loads its libraries while the first process makes its mounts.
 */
#pragma once

#include "container/attachment.h"

extern const struct attachment inspector_attachment;
