#include "http/upstream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/mem.h"

static void finish_calls(struct upstream *upstream)
{
	int left;

	for (const CURLMsg *message; (message = curl_multi_info_read(upstream->multi, &left));) {
		CURLcode code = message->data.result;
		void *private;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);

		struct upstream_call *call = private;
		curl_multi_remove_handle(upstream->multi, call->easy);
		fd_close(&call->socket);
		call->on_done(call, code);
	}
}

/* For a socket's watch, which this may free, and for the timer's, whose -1 is CURL_SOCKET_TIMEOUT. */
static int on_ready(struct loop_watch *watch, struct error *err)
{
	struct upstream *upstream = watch->context;
	/* It reads before each write, since a refusal may have come after the poll, and its RST fails the
	 * write. */
	int events = (watch->revents ? CURL_CSELECT_IN : 0) |
	             (watch->revents & (POLLOUT | POLLERR) ? CURL_CSELECT_OUT : 0);
	int running;
	CURLMcode code = curl_multi_socket_action(upstream->multi, watch->fd, events, &running);

	if (code != CURLM_OK)
		return fail(err, "libcurl: %s", curl_multi_strerror(code));
	finish_calls(upstream);
	return 0;
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *context, void *assigned)
{
	struct upstream *upstream = context;
	struct loop_watch *watch = assigned;

	(void)easy;
	if (wanted == CURL_POLL_REMOVE) {
		if (watch)
			loop_remove(upstream->loop, watch);
		free(watch);
		return 0;
	}
	if (!watch) {
		watch = mem_allocate(sizeof(*watch));
		*watch = (struct loop_watch){ fd, .handle = on_ready, .context = upstream };
		loop_add(upstream->loop, watch);
		curl_multi_assign(upstream->multi, fd, watch);
	}
	watch->events =
		(short)((wanted & CURL_POLL_IN ? POLLIN : 0) | (wanted & CURL_POLL_OUT ? POLLOUT : 0));
	return 0;
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
	struct upstream *upstream = context;

	(void)multi;
	upstream->timer.deadline_ms = timeout_ms < 0 ? 0 : clock_now_ms() + (uint64_t)timeout_ms;
	return 0;
}

int upstream_start(struct upstream *upstream, struct loop *loop, struct error *err)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(upstream->multi = curl_multi_init()))
		return fail(err, "libcurl does not start");
	upstream->loop = loop;
	upstream->timer = (struct loop_watch){ CURL_SOCKET_TIMEOUT, .handle = on_ready, .context = upstream };
	loop_add(loop, &upstream->timer);
	curl_multi_setopt(upstream->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(upstream->multi, CURLMOPT_SOCKETDATA, upstream);
	curl_multi_setopt(upstream->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(upstream->multi, CURLMOPT_TIMERDATA, upstream);
	return 0;
}

static curl_socket_t give_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	struct upstream_call *call = context;

	(void)purpose;
	(void)address;
	call->lacked_socket = call->socket < 0;
	if (call->pool)
		call->pool->socket = call->socket;
	return fd_take(&call->socket);
}

static int say_connected(void *context, curl_socket_t fd, curlsocktype purpose)
{
	(void)context;
	(void)fd;
	(void)purpose;
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int close_pooled(void *context, curl_socket_t fd)
{
	struct upstream_pool *pool = context;

	if (pool->socket == fd)
		pool->socket = -1;
	return close(fd);
}

void upstream_pool_close(struct upstream_pool *pool)
{
	if (pool->share)
		curl_share_cleanup(pool->share);
	*pool = (struct upstream_pool){ NULL, -1 };
}

/* libcurl takes a connection for alive while the server's closing alert is unread, and would send a request
 * there. */
static void use_pool(struct upstream_call *call)
{
	struct upstream_pool *pool = call->pool;

	if (!pool->share || pool->socket < 0 || fd_wait(pool->socket, POLLIN, 0) > 0) {
		upstream_pool_close(pool);
		pool->share = mem_checked(curl_share_init());
		curl_share_setopt(pool->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
	}
	curl_easy_setopt(call->easy, CURLOPT_SHARE, pool->share);
	curl_easy_setopt(call->easy, CURLOPT_CLOSESOCKETFUNCTION, close_pooled);
	curl_easy_setopt(call->easy, CURLOPT_CLOSESOCKETDATA, pool);
}

void upstream_call_open(struct upstream_call *call)
{
	call->easy = mem_checked(curl_easy_init());
	curl_easy_setopt(call->easy, CURLOPT_PRIVATE, call);
	curl_easy_setopt(call->easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(call->easy, CURLOPT_HAPPY_EYEBALLS_TIMEOUT_MS,
	                 0L); /* or it awaits a second address */
	curl_easy_setopt(call->easy, CURLOPT_OPENSOCKETFUNCTION, give_socket);
	curl_easy_setopt(call->easy, CURLOPT_OPENSOCKETDATA, call);
	curl_easy_setopt(call->easy, CURLOPT_SOCKOPTFUNCTION, say_connected);
	if (call->pool)
		use_pool(call);
}

bool upstream_call_start(struct upstream *upstream, struct upstream_call *call)
{
	call->lacked_socket = false;
	return curl_multi_add_handle(upstream->multi, call->easy) == CURLM_OK;
}

void upstream_call_close(struct upstream *upstream, struct upstream_call *call)
{
	if (!call->easy)
		return;
	curl_multi_remove_handle(upstream->multi, call->easy);
	curl_easy_cleanup(call->easy);
	call->easy = NULL;
	fd_close(&call->socket);
}
