/* Linked into the sanitizer builds, because engines call runa, and runa calls runa-http, without
 * ASAN_OPTIONS. */
#include <sanitizer/asan_interface.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void)
{
	return "exitcode=86:detect_leaks=0";
}
