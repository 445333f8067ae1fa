#include "http/authority.h"

#include <gnutls/crypto.h>
#include <gnutls/x509-ext.h>
#include <time.h>

#include "base/list.h"
#include "base/text.h"
#include "http/datum.h"

#define DAY ((time_t)24 * 60 * 60)
#define LIFE (3650 * DAY) /* the key ends with the container, however long that runs */
#define SERIAL_BYTES 16
#define KEY_ID_BYTES 20

struct server_certificate {
	const char *name;
	gnutls_pcert_st certificate;
	struct server_certificate *next;
};

/* The static functions here return a GnuTLS error code, as that library's do. */
static int make_key(gnutls_privkey_t *key)
{
	int code = gnutls_privkey_init(key);

	return code < 0 ? code
	                : gnutls_privkey_generate(*key, GNUTLS_PK_ECDSA,
	                                          GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0);
}

static int set_key(gnutls_x509_crt_t certificate, gnutls_privkey_t key, unsigned usage)
{
	unsigned char id[KEY_ID_BYTES];
	size_t size = sizeof(id);
	gnutls_pubkey_t public;
	int code = gnutls_pubkey_init(&public);

	if (code < 0)
		return code;
	if ((code = gnutls_pubkey_import_privkey(public, key, usage, 0)) == 0 &&
	    (code = gnutls_x509_crt_set_pubkey(certificate, public)) == 0 &&
	    (code = gnutls_pubkey_get_key_id(public, GNUTLS_KEYID_USE_SHA1, id, &size)) == 0)
		code = gnutls_x509_crt_set_subject_key_id(certificate, id, size);
	gnutls_pubkey_deinit(public);
	return code;
}

/* What both kinds have. The subject has spaces, so that no client takes it for a host's name. */
static int describe(gnutls_x509_crt_t certificate, const char *subject, gnutls_privkey_t key, bool is_ca)
{
	unsigned char serial[SERIAL_BYTES] = { 1 }; /* positive, and with no leading zero */
	time_t now = time(NULL);
	int code;

	if ((code = gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof(serial) - 1)) < 0 ||
	    (code = gnutls_x509_crt_set_version(certificate, 3)) < 0 ||
	    (code = gnutls_x509_crt_set_serial(certificate, serial, sizeof(serial))) < 0 ||
	    (code = gnutls_x509_crt_set_activation_time(certificate, now - DAY)) < 0 ||
	    (code = gnutls_x509_crt_set_expiration_time(certificate, now + LIFE)) < 0 ||
	    (code = gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, subject,
	                                          (unsigned)strlen(subject))) < 0 ||
	    (code = gnutls_x509_crt_set_basic_constraints(certificate, is_ca, is_ca ? 0 : -1)) < 0)
		return code;
	return set_key(certificate, key, is_ca ? GNUTLS_KEY_KEY_CERT_SIGN : GNUTLS_KEY_DIGITAL_SIGNATURE);
}

/* A DNS constraint covers the name and all beneath it. Addresses are free unless all of them are excluded. */
static int constrain(gnutls_x509_crt_t certificate, const struct host_rules *names)
{
	static unsigned char zeros[2 * 16];
	const gnutls_datum_t everywhere[] = { { zeros, 2 * 4 }, { zeros, 2 * 16 } };
	gnutls_x509_name_constraints_t constraints;
	int code = gnutls_x509_name_constraints_init(&constraints);

	if (code < 0)
		return code;
	FOR_EACH (rule, *names) {
		const gnutls_datum_t name = datum_of(rule->name);

		if (code == 0)
			code = gnutls_x509_name_constraints_add_permitted(constraints, GNUTLS_SAN_DNSNAME,
			                                                  &name);
	}
	FOR_EACH_ROW (range, everywhere)
		if (code == 0)
			code = gnutls_x509_name_constraints_add_excluded(constraints, GNUTLS_SAN_IPADDRESS,
			                                                 range);
	if (code == 0)
		code = gnutls_x509_crt_set_name_constraints(certificate, constraints, true);
	gnutls_x509_name_constraints_deinit(constraints);
	return code;
}

static int sign(const struct authority *authority, gnutls_x509_crt_t certificate)
{
	unsigned char id[KEY_ID_BYTES];
	size_t size = sizeof(id);
	int code;

	if ((code = gnutls_x509_crt_get_subject_key_id(authority->certificate, id, &size, NULL)) < 0 ||
	    (code = gnutls_x509_crt_set_authority_key_id(certificate, id, size)) < 0)
		return code;
	return gnutls_x509_crt_privkey_sign(certificate, authority->certificate, authority->key,
	                                    GNUTLS_DIG_SHA256, 0);
}

const char *authority_create(struct authority *authority, const struct host_rules *names, struct error *err)
{
	int code;

	if ((code = make_key(&authority->key)) < 0 ||
	    (code = gnutls_x509_crt_init(&authority->certificate)) < 0 ||
	    (code = describe(authority->certificate, "runa container CA", authority->key, true)) < 0 ||
	    (code = constrain(authority->certificate, names)) < 0 ||
	    (code = sign(authority, authority->certificate)) < 0) {
		error_set(err, "make the container's CA: %s", gnutls_strerror(code));
		return NULL;
	}
	return datum_certificate_text(authority->arena, authority->certificate);
}

static int issue(struct authority *authority, const char *name, gnutls_pcert_st *issued)
{
	gnutls_x509_crt_t certificate;
	int code = authority->server_key ? 0 : make_key(&authority->server_key);

	if (code < 0 || (code = gnutls_x509_crt_init(&certificate)) < 0)
		return code;
	if ((code = describe(certificate, "runa inspected host", authority->server_key, false)) == 0 &&
	    (code = gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, name,
	                                                 (unsigned)strlen(name), GNUTLS_FSAN_SET)) == 0 &&
	    (code = gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, false)) == 0 &&
	    (code = sign(authority, certificate)) == 0)
		code = gnutls_pcert_import_x509(issued, certificate, 0);
	gnutls_x509_crt_deinit(certificate);
	return code;
}

/* The proxy hands out a few thousand names at most, so none is ever dropped. */
gnutls_pcert_st *authority_certify(struct authority *authority, const char *name)
{
	gnutls_pcert_st issued;

	for (struct server_certificate *known = authority->issued; known; known = known->next)
		if (text_equal(known->name, name))
			return &known->certificate;
	if (issue(authority, name, &issued) < 0)
		return NULL;

	struct server_certificate *entry = MEM_NEW(authority->arena, struct server_certificate);
	*entry = (struct server_certificate){ mem_strdup(authority->arena, name), issued, authority->issued };
	authority->issued = entry;
	return &entry->certificate;
}
