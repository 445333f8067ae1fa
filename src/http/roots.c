#include "http/roots.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <string.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "http/datum.h"
#include "http/java_store.h"
#include "rootfs/trust.h"

#define MAX_BUNDLE_BYTES (16 << 20)

/* "" if the host has none. */
static const char *read_host_roots(struct oci_arena *arena, struct error *err)
{
	FOR_EACH_ROW (path, trust_system_bundles) {
		const char *text = file_read(arena, AT_FDCWD, *path, MAX_BUNDLE_BYTES, NULL, err);

		if (text || (err->errnum != ENOENT && err->errnum != ENOTDIR))
			return text;
	}
	return "";
}

/* Each certificate is written anew, so that a key in the same file does not reach the container. */
static const char *read_upstream_ca(struct oci_arena *arena, const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		error_set(err, "%s is not a regular file; name one", path);
		return NULL;
	}

	const char *text = file_read(arena, AT_FDCWD, path, MAX_BUNDLE_BYTES, NULL, err);
	struct oci_strings parts = { 0 };
	gnutls_x509_crt_t *certificates;
	unsigned count;

	if (!text)
		return NULL;

	const gnutls_datum_t input = datum_of(text);
	int code = gnutls_x509_crt_list_import2(&certificates, &count, &input, GNUTLS_X509_FMT_PEM, 0);
	if (code < 0) {
		error_set(err, "%s: %s Give a file of certificates in PEM form", path, gnutls_strerror(code));
		return NULL;
	}
	for (unsigned i = 0; i < count; i++) {
		LIST_APPEND(arena, parts, datum_certificate_text(arena, certificates[i]));
		gnutls_x509_crt_deinit(certificates[i]);
	}
	gnutls_free(certificates);
	return text_join(arena, &parts, "");
}

static int fill(int fd, const void *data, size_t length, struct error *err)
{
	return fd_write_all(fd, data, length) < 0 ? fail_errno(err, "write the container's trust store") : 0;
}

int roots_publish(const struct inspector_settings *settings, const char *own_ca, struct error *err)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *path = settings->profile->upstream_ca;
	const char *upstream = path ? read_upstream_ca(&scratch, path, err) : "";

	if (!upstream)
		return fail_context(err, "the upstream CA");

	const char *host = read_host_roots(&scratch, err);
	if (!host)
		return fail_context(err, "the host's CA certificates");
	if (*own_ca && !*host && !*upstream)
		return fail(
			err,
			"the host has no CA certificates to verify servers with; install ca-certificates, "
			"or name an upstream CA");

	const char *added = mem_format(&scratch, "%s%s", upstream, own_ca);
	const char *trusted = mem_format(&scratch, "%s%s", upstream, host);
	size_t java_length;
	const void *java = java_store_make(&scratch, mem_format(&scratch, "%s%s", added, host), &java_length);

	if (fill(settings->added_fd, added, strlen(added), err) < 0 ||
	    fill(settings->roots_fd, host, strlen(host), err) < 0 ||
	    fill(settings->java_fd, java, java_length, err) < 0)
		return -1;
	return file_in_memory("roots", trusted, strlen(trusted), err);
}
