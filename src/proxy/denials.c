#include "proxy/denials.h"

#include "base/fd.h"
#include "base/list.h"
#include "inspector/protocol.h"

#define DENY(log, cause, ...) record((log), (cause), (const char *const[3]){ __VA_ARGS__ })

static void publish(struct denial_log *log, const struct audit_event *event)
{
	event_send(log->channel, event);
	FOR_EACH_ROW (watcher, log->watchers)
		if (watcher->watch.fd >= 0)
			tally_add(&watcher->tally, event);
}

static void record(struct denial_log *log, enum denial_cause cause, const char *const words[3])
{
	struct audit_event event;

	event_deny(&event, &log->hints, cause, words);
	publish(log, &event);
}

void denials_pass_on(struct denial_log *log, struct audit_event *event)
{
	event->group = event->killed = 0;
	if (event->layer == LAYER_NETWORK || event->layer == LAYER_REQUEST)
		publish(log, event);
}

void deny_host(struct denial_log *log, enum egress_verdict verdict, const char *name, uint16_t port)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *what = port ? mem_format(&scratch, "%s:%u", name, port) : name;

	if (verdict == EGRESS_DENIED)
		DENY(log, DENIED_BY_RULE, mem_format(&scratch, "%s is denied", what));
	else
		DENY(log, host_name_is_valid(name) ? DENIED_HOST : DENIED_NAME, what, port ? "port" : "host");
}

static void deny_port(struct denial_log *log, enum denial_cause cause, const char *name, uint16_t port,
                      const char *fault)
{
	autoarena struct oci_arena scratch = { 0 };
	const char *host = mem_format(&scratch, "%s:%u", name, port);

	DENY(log, cause, mem_format(&scratch, "%s %s", host, fault), host);
}

void deny_sni(struct denial_log *log, const char *name, uint16_t port, enum tls_sni sni, const char *claimed,
              bool inspected)
{
	static const char *const faults[] = {
		[SNI_PARTIAL] = "no TLS hello", [SNI_FOUND] = "the TLS name ",
		[SNI_ABSENT] = "no TLS name",   [SNI_ENCRYPTED] = "an encrypted TLS name",
		[SNI_INVALID] = "no TLS hello",
	};
	autoarena struct oci_arena scratch = { 0 };
	enum denial_cause cause = inspected ? DENIED_NOT_TLS : DENIED_SNI;

	deny_port(log, sni == SNI_ENCRYPTED ? DENIED_ESNI : cause, name, port,
	          mem_format(&scratch, "with %s%s", faults[sni], sni == SNI_FOUND ? claimed : ""));
}

void deny_ech(struct denial_log *log, const char *name, uint16_t port)
{
	deny_port(log, DENIED_ECH, name, port, "with an encrypted TLS hello");
}

void deny_protocols(struct denial_log *log, const char *name, uint16_t port, bool http2)
{
	deny_port(log, DENIED_PROTOCOL, name, port,
	          http2 ? "with only HTTP/2" : "with a protocol other than HTTP");
}

void deny_without_inspector(struct denial_log *log, const char *name, uint16_t port)
{
	deny_port(log, DENIED_INSPECTOR_GONE, name, port, "needs " INSPECTOR_PROGRAM ", which has ended");
}

void deny_unchecked(struct denial_log *log, const char *name, uint16_t port)
{
	deny_port(log, DENIED_UNCHECKED, name, port, "does not resolve");
}

void deny_address(struct denial_log *log, const char *name, const struct in6_addr *address,
                  struct address_verdict verdict)
{
	autoarena struct oci_arena scratch = { 0 };
	char text[INET6_ADDRSTRLEN];

	address_text(address, text);
	DENY(log, verdict.final ? DENIED_ADDRESS_FINAL : DENIED_ADDRESS,
	     mem_format(&scratch, "%s at %s", name, text), verdict.refusal, text);
}

void deny_excess(struct denial_log *log, const char *what)
{
	DENY(log, DENIED_PROXY_LIMIT, what);
}

void deny_connection(struct denial_log *log, bool inbound, bool for_memory)
{
	enum denial_cause buffers = inbound ? DENIED_PORT_BUFFERS : DENIED_PROXY_BUFFERS;

	DENY(log, for_memory ? buffers : DENIED_PROXY_LIMIT,
	     inbound ? "too many inbound connections at once" : "too many connections at once");
}

void deny_loopback_server(struct denial_log *log, uint16_t port)
{
	autoarena struct oci_arena scratch = { 0 };

	DENY(log, DENIED_PORT_LOOPBACK, mem_format(&scratch, "port %u is served only on loopback", port));
}

void deny_unreachable(struct denial_log *log, const char *name, uint16_t port, const char *why)
{
	autoarena struct oci_arena scratch = { 0 };

	DENY(log, DENIED_UNREACHABLE, mem_format(&scratch, "%s:%u is unreachable", name, port), why);
}

struct watcher *watcher_add(struct denial_log *log, int fd)
{
	FOR_EACH_ROW (watcher, log->watchers)
		if (watcher->watch.fd < 0) {
			*watcher = (struct watcher){ { .fd = fd, .events = POLLIN },
				                     .tally = { .arena = &watcher->arena } };
			return watcher;
		}
	return NULL;
}

/* A tally is far smaller than a socket's buffer, so these sends cannot fail with EAGAIN. */
void watcher_settle(struct watcher *watcher)
{
	if (watcher->watch.fd < 0)
		return;
	FOR_EACH (row, watcher->tally.rows)
		event_send(watcher->watch.fd, row);
	oci_arena_free(&watcher->arena);
	fd_close(&watcher->watch.fd);
}
