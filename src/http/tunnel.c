#include "http/tunnel.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TUNNEL_MS 20000L

struct tunnel {
	struct inspector *inspector;
	struct upstream_call call;
	struct inspector_message answer;
};

static const char *explain(struct oci_arena *arena, const struct tunnel *tunnel, CURLcode code)
{
	long status = 0;

	curl_easy_getinfo(tunnel->call.easy, CURLINFO_HTTP_CONNECTCODE, &status);
	if (status == MHD_HTTP_PROXY_AUTHENTICATION_REQUIRED)
		return *tunnel->inspector->proxy_login
		               ? "the upstream proxy answered 407: check the user and password in its URL"
		               : "the upstream proxy answered 407: put USER:PASSWORD@ in its URL";
	if (status >= MHD_HTTP_MULTIPLE_CHOICES)
		return mem_format(arena, "the upstream proxy answered %ld", status);
	return mem_format(arena, "the upstream proxy gave no tunnel: %s", curl_easy_strerror(code));
}

/* libcurl reads the proxy's answer byte by byte, so what the host sends first is still in the socket. */
static void on_done(struct upstream_call *call, CURLcode code)
{
	autoarena struct oci_arena scratch = { 0 };
	struct tunnel *tunnel = call->context;

	if (code != CURLE_OK)
		(void)snprintf(tunnel->answer.failure, sizeof(tunnel->answer.failure), "%s",
		               explain(&scratch, tunnel, code));
	upstream_call_close(&tunnel->inspector->upstream, call);
	inspector_send(tunnel->inspector, REQUEST_TUNNELED, &tunnel->answer);
	free(tunnel);
}

void tunnel_open(struct inspector *inspector, const struct inspector_message *request, int fd)
{
	autoarena struct oci_arena scratch = { 0 };
	struct tunnel *tunnel = mem_allocate(sizeof(*tunnel));
	const char *host =
		strchr(request->name, ':') ? mem_format(&scratch, "[%s]", request->name) : request->name;

	*tunnel = (struct tunnel){ inspector,
		                   { .socket = fd, .on_done = on_done, .context = tunnel },
		                   *request };
	upstream_call_open(&tunnel->call);

	CURL *easy = tunnel->call.easy;
	curl_easy_setopt(easy, CURLOPT_URL, mem_format(&scratch, "http://%s:%u", host, request->port));
	curl_easy_setopt(easy, CURLOPT_PROXY, "http://" UPSTREAM_NOMINAL_ADDRESS);
	curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
	curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, TUNNEL_MS);
	if (*inspector->proxy_login)
		curl_easy_setopt(easy, CURLOPT_PROXYUSERPWD, inspector->proxy_login);
	if (!upstream_call_start(&inspector->upstream, &tunnel->call))
		on_done(&tunnel->call, CURLE_FAILED_INIT);
}
