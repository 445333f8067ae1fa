/* The relay's decisions, none of which touches a network. */
#include "policy_support.h"

#include <string.h>

#include "base/text.h"
#include "policy/addresses.h"
#include "proxy/address_order.h"
#include "proxy/buffers.h"
#include "proxy/dns.h"
#include "proxy/names.h"
#include "proxy/tls_sni.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static struct host_rules rules_of(struct oci_arena *arena, const char *text)
{
	struct oci_strings texts = text_split(arena, text, " ");
	struct host_rules rules;
	struct error err;

	assert_int_equal(host_rules_parse(arena, &texts, &rules, &err), 0);
	return rules;
}

static void a_rule_allows_its_name_and_port_only(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		uint16_t port;
		bool allowed;
	} rows[] = {
		{ "a.test", 443, true },        { "a.test", 0, true },
		{ "a.test", 80, false },        { "x.a.test", 443, false },
		{ "xa.test", 443, false },      { "a.test.example", 443, false },
		{ "x.wild.test", 22, true },    { "x.y.wild.test", 0, true },
		{ "x.wild.test", 443, false },  { "wild.test", 22, false },
		{ "xwild.test", 22, false },    { ".wild.test", 22, false },
		{ "x?y.wild.test", 22, false }, { "", 0, false },
	};
	autoarena struct oci_arena arena = { 0 };
	struct host_rules rules = rules_of(&arena, "A.Test. *.wild.test:22");

	FOR_EACH_ROW (row, rows)
		assert_int_equal(host_rules_allow(&rules, row->name, row->port), row->allowed);
}

static void what_is_no_host_is_refused(void **state)
{
	(void)state;
	static const char *const texts[] = {
		"",
		"*:",
		"*:0",
		"**",
		"*.",
		"a.*.test",
		"*a.test",
		"a..test",
		"127.0.0.1",
		"0x7f000001",
		"[::1]",
		"::1",
		"a.test:",
		"a.test:0",
		"a.test:65536",
		"a.test:x",
		"https://a.test",
		"a.test/",
		"a b.test",
		"localhost",
	};
	autoarena struct oci_arena arena = { 0 };
	struct host_rules rules;
	struct error err;

	FOR_EACH_ROW (text, texts) {
		struct oci_strings one = { 0 };

		LIST_APPEND(&arena, one, *text);
		assert_int_equal(host_rules_parse(&arena, &one, &rules, &err), -1);
		assert_non_null(strstr(err.message, *text));
	}
}

static void a_hosts_file_loses_only_allowed_names(void **state)
{
	(void)state;
	autoarena struct oci_arena arena = { 0 };
	struct host_rules rules = rules_of(&arena, "a.test *.wild.test");

	assert_null(hosts_file_without(&arena, "127.0.0.1 localhost # a.test\n", &rules));
	assert_string_equal(hosts_file_without(&arena,
	                                       "127.0.0.1\tlocalhost A.test\n::1 x.wild.test\n::1\tb.test",
	                                       &rules),
	                    "127.0.0.1 localhost\n::1\tb.test\n");
}

static struct address_verdict verdict_of(const char *text, bool own, const char *allowed)
{
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings texts = text_split(&arena, allowed, " ");
	struct address_ranges ranges;
	struct in6_addr address;
	struct error err;

	assert_true(address_parse(text, &address));
	assert_int_equal(address_ranges_parse(&arena, &texts, &ranges, &err), 0);
	return address_judge(&address, own, &ranges);
}

static void some_addresses_can_never_be_allowed(void **state)
{
	(void)state;
	autoarena struct oci_arena arena = { 0 };
	struct oci_strings texts = text_split(
		&arena,
		"169.254.169.254 ::ffff:169.254.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::1 "
		"::169.254.0.1 ::ffff:0:a9fe:1 2001::5601:5601 fe80::1 febf::1 224.0.0.1 ff02::1 0.0.0.0 0.1.2.3 :: "
		"255.255.255.255 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd20:ce::254",
		" ");

	FOR_EACH (text, texts)
		assert_true(verdict_of(*text, false, "0.0.0.0/0 ::/0").final);
}

static void inner_addresses_need_a_range(void **state)
{
	(void)state;
	static const char *const rows[][3] = {
		/* An address, a range that holds it, and one that just misses. */
		{ "127.0.0.1", "127.0.0.1", "127.0.0.2" },
		{ "::1", "::1", "0.0.0.0/0" },
		{ "::ffff:127.0.0.1", "127.0.0.0/8", "::/0" },
		{ "10.1.2.129", "10.1.2.128/25", "10.1.2.0/25" },
		{ "172.31.255.255", "172.16.0.0/12", "172.16.0.0/13" },
		{ "192.168.0.1", "0.0.0.0/0", "192.168.1.0/24" },
		{ "100.127.0.1", "100.64.0.0/10", "100.64.0.0/11" },
		{ "fd12::1", "fd12::/16", "fd13::/16" },
		{ "64:ff9b::10.0.0.1", "10.0.0.0/8", "192.168.0.0/16" },
		{ "2002:7f00:1::", "127.0.0.1", "::1" },
	};
	static const char *const outer[] = { "192.0.2.1",   "172.32.0.1",  "100.128.0.1",
		                             "169.255.0.1", "2001:db8::1", "64:ff9b::192.0.2.1" };

	FOR_EACH_ROW (row, rows) {
		assert_null(verdict_of((*row)[0], false, (*row)[1]).refusal);
		assert_non_null(verdict_of((*row)[0], false, (*row)[2]).refusal);
	}
	FOR_EACH_ROW (text, outer) {
		assert_null(verdict_of(*text, false, "").refusal);
		assert_string_equal(verdict_of(*text, true, "").refusal, "an address of this host");
		assert_null(verdict_of(*text, true, *text).refusal);
	}
}

static void names_keep_their_addresses_and_are_bounded(void **state)
{
	(void)state;
	autoarena struct oci_arena arena = { 0 };
	struct host_rules rules = rules_of(&arena, "a.test b.test:22 a.test:22 a.test:22 *.wild.test");
	struct names names = names_from_rules(&arena, &rules);
	struct endpoints endpoints = names_endpoints(&arena, &names, &rules);
	const struct endpoint expected[] = {
		{ 0, 443 }, { NAMES_FIRST + 1, 22 }, { NAMES_FIRST, 22 }, { NAMES_RESOLVER, 53 }
	};

	assert_int_equal(endpoints.len, ARRAY_LEN(expected));
	for (size_t i = 0; i < endpoints.len; i++)
		assert_true(endpoints.items[i].address == expected[i].address &&
		            endpoints.items[i].port == expected[i].port);
	for (uint32_t i = 2; i < NAMES_MAX; i++)
		assert_int_equal(names_address(&names, mem_format(&arena, "%u.wild.test", i)),
		                 NAMES_FIRST + i);
	assert_int_equal(names_address(&names, "more.wild.test"), 0);
	assert_string_equal(names_at(&names, names_address(&names, "b.test")), "b.test");
	assert_null(names_at(&names, NAMES_FIRST + NAMES_MAX));
	assert_null(names_at(&names, NAMES_RESOLVER));
}

#define QUERY_HEADER "id\1\0\0\1\0\0\0\0\0\0"

static void a_query_gets_an_address_only_for_ipv4(void **state)
{
	(void)state;
	static const char expected[] = "id\x85\x80\0\1\0\1\0\0\0\0\1A\4test\0\0\1\0\1"
				       "\xc0\x0c\0\1\0\1\0\0\x0e\x10\0\4\x7f\x58\1\1";
	uint8_t reply[DNS_MAX_REPLY];
	struct dns_query query;

	assert_true(dns_parse(BYTES(QUERY_HEADER "\1A\4test\0\0\1\0\1 and an EDNS record"), &query));
	assert_string_equal(query.name, "a.test");
	assert_int_equal(dns_reply(&query, DNS_NO_ERROR, NAMES_FIRST, reply), sizeof(expected) - 1);
	assert_memory_equal(reply, expected, sizeof(expected) - 1);

	assert_true(dns_parse(BYTES(QUERY_HEADER "\1A\4test\0\0\x1c\0\1"), &query));
	assert_int_equal(dns_reply(&query, DNS_NO_ERROR, NAMES_FIRST, reply), query.length);
	assert_int_equal(reply[7], 0);
}

static void odd_queries_name_nothing(void **state)
{
	(void)state;
	struct dns_query query;

	assert_true(dns_parse(BYTES(QUERY_HEADER "\3x.\0\4test\0\0\1\0\1"), &query));
	assert_string_equal(query.name, "x??.test");
	assert_true(dns_parse(BYTES(QUERY_HEADER "\xc0\x0c\0\1\0\1"), &query));
	assert_int_equal(query.fault, DNS_FORMAT_ERROR);
	assert_true(dns_parse(BYTES("id\x28\0\0\1\0\0\0\0\0\0\0\0\1\0\1"), &query));
	assert_int_equal(query.fault, DNS_NOT_IMPLEMENTED);
	assert_false(dns_parse(BYTES("id\x80\0\0\1\0\0\0\0\0\0\0\0\1\0\1"), &query));
	assert_false(dns_parse(BYTES("id"), &query));
}

/* Writes a hello with these few extensions, in records of at most record_size bytes. */
static size_t make_hello(uint8_t *stream, const uint8_t *extensions, size_t size, size_t record_size)
{
	uint8_t message[256] = { 1, 0, 0, (uint8_t)(43 + size), 3, 3, [40] = 2, 0x13, 1,
		                 1, 0, 0, (uint8_t)size };
	size_t length = 0, total = 47 + size;

	memcpy(message + 47, extensions, size);
	for (size_t at = 0; at < total; at += record_size) {
		size_t part = total - at < record_size ? total - at : record_size;

		memcpy(stream + length, (uint8_t[]){ 22, 3, 1, 0, (uint8_t)part }, 5);
		memcpy(stream + length + 5, message + at, part);
		length += 5 + part;
	}
	return length;
}

#define NAME_EXTENSION "\0\0\0\x0b\0\x09\0\0\6A.test"

static void a_hello_is_judged_whole_however_it_is_cut(void **state)
{
	(void)state;
	static const struct {
		const uint8_t *extensions;
		size_t size;
		enum tls_sni expected;
	} rows[] = {
		{ BYTES("\0\x17\0\0" NAME_EXTENSION), SNI_FOUND },
		{ BYTES("\0\x17\0\0"), SNI_ABSENT },
		{ BYTES(NAME_EXTENSION "\xff\xce\0\0"), SNI_ENCRYPTED },
		{ BYTES("\xfe\x0d\0\0" NAME_EXTENSION "\xff\xce\0\0"), SNI_ENCRYPTED },
		{ BYTES("\xfe\x0d\0\0"), SNI_ABSENT },
		{ BYTES(NAME_EXTENSION NAME_EXTENSION), SNI_INVALID },
		{ BYTES("\0\0\0\x0f\0\x0d\0\0\6a.test\0\0\1x"), SNI_INVALID },
		{ BYTES(NAME_EXTENSION "\0\x17\0\1"), SNI_INVALID },
	};
	uint8_t stream[2048];
	struct tls_hello hello = { 0 };

	FOR_EACH_ROW (row, rows)
		for (size_t record_size = 1; record_size < 200; record_size *= 3) {
			size_t length = make_hello(stream, row->extensions, row->size, record_size);

			for (size_t part = 0; part < length; part++)
				assert_int_equal(tls_sni_parse(stream, part, &hello), SNI_PARTIAL);
			assert_int_equal(tls_sni_parse(stream, length, &hello), row->expected);
			if (row->expected == SNI_FOUND)
				assert_string_equal(hello.name, "a.test");
		}
	assert_int_equal(tls_sni_parse(BYTES("G"), &hello), SNI_INVALID);
}

static void a_hello_tells_its_protocols_and_ech(void **state)
{
	(void)state;
	static const struct {
		const uint8_t *extensions;
		size_t size;
		bool ech, excludes_http1, http2;
	} rows[] = {
		{ BYTES("\xfe\x0d\0\1x" NAME_EXTENSION), true, false, false },
		{ BYTES(NAME_EXTENSION "\0\x10\0\5\0\3\2h2"), false, true, true },
		{ BYTES(NAME_EXTENSION), false, false, false },
		{ BYTES(NAME_EXTENSION "\0\x10\0\x0e\0\x0c\2h2\x08http/1.1"), false, false, true },
		{ BYTES(NAME_EXTENSION "\0\x10\0\x0b\0\x09\x08http/1.0"), false, false, false },
		{ BYTES(NAME_EXTENSION "\0\x10\0\x0c\0\x0a\x09http/1.1x"), false, true, false },
		{ BYTES(NAME_EXTENSION "\0\x10\0\5\0\3\7h2"), false, true, false },
	};
	uint8_t stream[512];
	struct tls_hello hello;

	FOR_EACH_ROW (row, rows) {
		size_t length = make_hello(stream, row->extensions, row->size, 200);

		assert_int_equal(tls_sni_parse(stream, length, &hello), SNI_FOUND);
		assert_int_equal(hello.has_ech, row->ech);
		assert_int_equal(hello.excludes_http1, row->excludes_http1);
		assert_int_equal(hello.offers_http2, row->http2);
	}
}

static void families_alternate_and_keep_their_order(void **state)
{
	(void)state;
	/* A digit stands for an IPv4 address, and a letter for an IPv6 one. */
	static const char *const rows[][2] = {
		{ "", "" },           { "abc", "abc" },   { "abc12", "a1b2c" },
		{ "123ab", "1a2b3" }, { "a123", "a123" }, { "a12bc", "a1b2c" }
	};

	FOR_EACH_ROW (row, rows) {
		struct lookup_address found[LOOKUP_MAX_ADDRESSES] = { 0 };
		char order[LOOKUP_MAX_ADDRESSES] = "";
		size_t count = strlen((*row)[0]);

		for (size_t i = 0; i < count; i++) {
			found[i].address = address_loopback((*row)[0][i] <= '9' ? AF_INET : AF_INET6);
			found[i].address.s6_addr[15] = (uint8_t)(*row)[0][i];
		}
		address_order_interleave(found, count);
		for (size_t i = 0; i < count; i++)
			order[i] = (char)found[i].address.s6_addr[15];
		assert_string_equal(order, (*row)[1]);
	}
}

/* The most that a connection's four socket buffers and two pipes can hold. */
static uint64_t held_at_most(const struct buffer_pool *pool, const struct buffer_grant *grant)
{
	uint64_t socket = 2 * (uint64_t)grant->socket;

	return socket + (grant->autotune_outside ? pool->autotuned : socket) + 2 * grant->pipe;
}

static void buffers_stay_within_the_memory_limit(void **state)
{
	static const struct {
		uint64_t mib;
		size_t flows;
		bool autotuned;
	} cases[] = { { 1, 1, false },
		      { 32, 48, false },
		      { 256, 384, true },
		      { 4096, 512, true },
		      { 1 << 20, 512, true } };
	static struct buffer_grant grants[MAX_OUTBOUND_FLOWS + 1];

	(void)state;
	FOR_EACH_ROW (row, cases) {
		struct buffer_pool pool = { .autotuned = 10 << 20 };
		uint64_t total = 0;
		size_t count = 0;

		while (buffers_grant(&pool, row->mib << 20, &grants[count]))
			total += held_at_most(&pool, &grants[count++]);
		assert_int_equal(count, row->flows);
		assert_true(total <= row->mib << 20);
		assert_int_equal(grants[0].autotune_outside, row->autotuned);
		while (count)
			buffers_return(&pool, &grants[--count]);
		assert_int_equal(pool.flows + pool.lent, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buffers_stay_within_the_memory_limit),
		cmocka_unit_test(a_rule_allows_its_name_and_port_only),
		cmocka_unit_test(what_is_no_host_is_refused),
		cmocka_unit_test(a_hosts_file_loses_only_allowed_names),
		cmocka_unit_test(some_addresses_can_never_be_allowed),
		cmocka_unit_test(inner_addresses_need_a_range),
		cmocka_unit_test(names_keep_their_addresses_and_are_bounded),
		cmocka_unit_test(a_query_gets_an_address_only_for_ipv4),
		cmocka_unit_test(odd_queries_name_nothing),
		cmocka_unit_test(a_hello_tells_its_protocols_and_ech),
		cmocka_unit_test(families_alternate_and_keep_their_order),
		cmocka_unit_test(a_hello_is_judged_whole_however_it_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
