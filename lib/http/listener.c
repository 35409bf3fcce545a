#include "http/listener.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/secret.h"
#include "base/text.h"
#include "http/framing.h"
#include "http/hangup.h"

enum {
	MAX_HEADER_BYTES = 64 << 10,
	MAX_PORT = 65535,
};

struct listener {
	struct evhttp *http;
	char *origin;
	listener_handler *handler;
	void *arg;
};

struct response {
	struct evhttp_request *request;
	struct evhttp_connection *connection;
	struct response_hooks hooks;
	struct hangup hangup;
};

static const struct method {
	enum evhttp_cmd_type type;
	const char *name;
} methods[] = {
	{ EVHTTP_REQ_GET, "GET" },         { EVHTTP_REQ_POST, "POST" },
	{ EVHTTP_REQ_HEAD, "HEAD" },       { EVHTTP_REQ_PUT, "PUT" },
	{ EVHTTP_REQ_DELETE, "DELETE" },   { EVHTTP_REQ_PATCH, "PATCH" },
	{ EVHTTP_REQ_OPTIONS, "OPTIONS" },
};

static struct bufferevent *socket_of(const struct response *response)
{
	return evhttp_connection_get_bufferevent(response->connection);
}

/* What is certain to come next: the start of a status line, and a chunk size's leading zero. */
enum { AHEAD_OF_STATUS = 'H', AHEAD_OF_CHUNK = '0' };

/* libevent turns reading on at each write, and takes the end of input for a disconnect. */
static void stop_reading(struct bufferevent *socket)
{
	bufferevent_disable(socket, EV_READ);
}

/* After libevent has written the head, of which the client may have the first byte already. */
static void skip_byte_sent_ahead(struct hangup *hangup)
{
	struct evbuffer *output = bufferevent_get_output(hangup->socket);

	if (!hangup->sent_ahead)
		return;
	hangup->sent_ahead = false;
	evbuffer_unfreeze(output, 1);
	evbuffer_drain(output, 1);
	evbuffer_freeze(output, 1);
}

/* Before closing mid-body: a lone 0 would look like the final chunk of a whole body. */
static void cancel_zero_sent_ahead(struct hangup *hangup)
{
	if (hangup->sent_ahead && hangup->next_byte == AHEAD_OF_CHUNK)
		send(bufferevent_getfd(hangup->socket), "1", 1, 0);
	hangup->sent_ahead = false;
}

static void on_close(struct evhttp_connection *connection, void *arg)
{
	struct response *response = arg;
	struct response_hooks hooks = response->hooks;

	(void)connection;
	cancel_zero_sent_ahead(&response->hangup);
	hangup_release(&response->hangup);
	/* libevent disowns the request of a client that left, and only this frees it. */
	if (!evhttp_request_get_connection(response->request))
		evhttp_send_reply_end(response->request);
	free(response);
	if (hooks.gone)
		hooks.gone(hooks.arg);
}

static void on_hangup(void *connection)
{
	evhttp_connection_free(connection);
}

static void watch_for_close(struct response *response)
{
	response->hangup = (struct hangup){ socket_of(response), on_hangup, response->connection,
		                            AHEAD_OF_STATUS };
	hangup_watch(&response->hangup);
	evhttp_connection_set_closecb(response->connection, on_close, response);
}

/* Frees the response, and leaves its request and connection to libevent. */
static struct evhttp_request *hand_back(struct response *response)
{
	struct evhttp_request *request = response->request;

	hangup_release(&response->hangup);
	evhttp_connection_set_closecb(response->connection, NULL, NULL);
	free(response);
	return request;
}

void response_watch(struct response *response, struct response_hooks hooks)
{
	response->hooks = hooks;
}

static void set_content_type(struct response *response, const char *content_type)
{
	if (content_type)
		evhttp_add_header(evhttp_request_get_output_headers(response->request),
		                  "Content-Type", content_type);
}

void response_add_header(struct response *response, const char *header)
{
	size_t len = strcspn(header, ":");
	char *name = xstrndup(header, len);

	evhttp_add_header(evhttp_request_get_output_headers(response->request), name,
	                  text_skip_space(header + len + (header[len] == ':')));
	free(name);
}

size_t response_backlog(const struct response *response)
{
	return evbuffer_get_length(bufferevent_get_output(socket_of(response)));
}

void response_begin(struct response *response, int status, const char *content_type)
{
	struct evkeyvalq *asked = evhttp_request_get_input_headers(response->request);

	/* To keep an HTTP/1.0 connection alive, libevent would declare this body empty. */
	if (text_equal_nocase(evhttp_find_header(asked, "Connection"), "keep-alive"))
		evhttp_remove_header(asked, "Connection");
	set_content_type(response, content_type);
	evhttp_send_reply_start(response->request, status, NULL);
	stop_reading(socket_of(response));
	skip_byte_sent_ahead(&response->hangup);

	bool is_chunked = evhttp_find_header(evhttp_request_get_output_headers(response->request),
	                                     "Transfer-Encoding");

	response->hangup.next_byte = is_chunked ? AHEAD_OF_CHUNK : 0;
}

static void on_drained(struct evhttp_connection *connection, void *arg)
{
	struct response *response = arg;

	(void)connection;
	if (response->hooks.drained)
		response->hooks.drained(response->hooks.arg);
}

void response_write(struct response *response, const char *bytes, size_t len)
{
	struct evbuffer *chunk = xcheck(evbuffer_new());

	evbuffer_add(chunk, bytes, len);
	evhttp_send_reply_chunk_with_cb(response->request, chunk, on_drained, response);
	stop_reading(socket_of(response));
	evbuffer_free(chunk);
	if (len)
		response->hangup.sent_ahead = false;
}

void response_send(struct response *response, int status, const char *content_type,
                   const struct buf *body)
{
	struct evhttp_request *request = response->request;

	set_content_type(response, content_type);
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add(evhttp_request_get_output_buffer(request), buf_str(body), body->len);
	evhttp_send_reply(request, status, NULL, NULL);
	stop_reading(socket_of(response));
	skip_byte_sent_ahead(&response->hangup);
	hand_back(response);
}

void response_send_json(struct response *response, int status, cJSON *json)
{
	struct buf body = { 0 };

	secret_redact_json(json);
	json_write(&body, json);
	response_send(response, status, "application/json", &body);
	buf_release(&body);
	cJSON_Delete(json);
}

void response_send_error(struct response *response, int status, const char *message)
{
	cJSON *json = json_new_object();

	json_set_path(json, "error.message", json_new_string(message));
	json_set_path(json, "error.type", json_new_string("proxy_error"));
	json_set_path(json, "error.code", cJSON_CreateNumber(status));
	response_send_json(response, status, json);
}

void response_end(struct response *response)
{
	struct bufferevent *socket = socket_of(response);
	bool writes_last_chunk = response->hangup.next_byte == AHEAD_OF_CHUNK;

	/* With nothing to write, this may free the socket or start on the next request. */
	evhttp_send_reply_end(hand_back(response));
	if (writes_last_chunk)
		stop_reading(socket);
}

/* The next read then fails, and the connection is freed as if the client had left. */
static void hang_up(struct bufferevent *socket, void *arg)
{
	(void)arg;
	shutdown(bufferevent_getfd(socket), SHUT_RDWR);
	bufferevent_enable(socket, EV_READ);
}

void response_cut(struct response *response)
{
	struct bufferevent *socket = socket_of(response);
	bufferevent_event_cb on_event;
	void *arg;

	response->hooks = (struct response_hooks){ 0 };
	cancel_zero_sent_ahead(&response->hangup);
	hangup_release(&response->hangup);
	bufferevent_getcb(socket, NULL, NULL, &on_event, &arg);
	bufferevent_setcb(socket, NULL, hang_up, on_event, arg);
	if (!evbuffer_get_length(bufferevent_get_output(socket)))
		hang_up(socket, arg);
}

const char *incoming_header(const struct incoming *in, const char *name)
{
	return evhttp_find_header(in->headers, name);
}

void incoming_each_header(const struct incoming *in,
                          void (*visit)(void *arg, const char *name, const char *value), void *arg)
{
	for (const struct evkeyval *header = in->headers->tqh_first; header;
	     header = header->next.tqe_next)
		visit(arg, header->key, header->value);
}

static const char *method_name(const struct evhttp_request *request)
{
	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		if (methods[i].type == evhttp_request_get_command(request))
			return methods[i].name;
	return "";
}

static void on_request(struct evhttp_request *request, void *arg)
{
	struct listener *listener = arg;
	struct response *response = xcalloc(1, sizeof(*response));
	struct evbuffer *body = evhttp_request_get_input_buffer(request);
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	size_t len = evbuffer_get_length(body);
	struct incoming in = {
		.method = method_name(request),
		.path = path ? path : "",
		.target = evhttp_request_get_uri(request),
		.body = len ? xcheck(evbuffer_pullup(body, -1)) : "",
		.body_len = len,
		.headers = evhttp_request_get_input_headers(request),
	};
	int on = 1;

	response->request = request;
	response->connection = evhttp_request_get_connection(request);
	setsockopt(bufferevent_getfd(socket_of(response)), IPPROTO_TCP, TCP_NODELAY, &on,
	           sizeof(on));
	watch_for_close(response);

	const char *coding = incoming_header(&in, "Transfer-Encoding");

	/* libevent has left such a body packed, or unread. */
	if (coding && !text_equal_nocase(coding, "chunked") &&
	    !text_equal_nocase(coding, "identity")) {
		response_add_header(response, "Connection: close");
		response_send_error(response, 501,
		                    "the only Transfer-Encoding that is read is chunked; compress "
		                    "with Content-Encoding");
		return;
	}
	listener->handler(listener->arg, &in, response);
}

/* By descriptor, since libevent does not tell when it is done with an idle connection. */
static struct framing *framing_of(struct bufferevent *socket)
{
	static struct framing *framings;
	static size_t count;
	size_t fd = (size_t)bufferevent_getfd(socket);

	while (count <= fd)
		PUSH(framings, count);
	return &framings[fd];
}

/* Sees what was read before libevent's parser does. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *socket)
{
	struct evbuffer_iovec piece;
	struct evbuffer_ptr position;

	for (size_t left = change->n_added; left; left -= piece.iov_len) {
		evbuffer_ptr_set(input, &position, evbuffer_get_length(input) - left,
		                 EVBUFFER_PTR_SET);
		evbuffer_peek(input, -1, &position, &piece, 1);
		framing_feed(framing_of(socket), piece.iov_base, piece.iov_len);
	}
}

static void on_first_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
                           void *socket)
{
	*framing_of(socket) = (struct framing){ 0 };
	evbuffer_remove_cb(input, on_first_input, socket);
	evbuffer_add_cb(input, on_input, socket);
	on_input(input, change, socket);
}

static struct bufferevent *new_socket(struct event_base *base, void *arg)
{
	struct bufferevent *socket =
		xcheck(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));

	(void)arg;
	evbuffer_add_cb(bufferevent_get_input(socket), on_first_input, socket);
	return socket;
}

/* The host, to be freed; NULL if this is no HOST:PORT. */
static char *split_address(const char *address, const char **port)
{
	const char *colon = strrchr(address, ':');

	if (!colon || colon == address)
		return NULL;

	size_t len = (size_t)(colon - address);
	size_t brackets = len > 2 && address[0] == '[' && colon[-1] == ']';

	*port = colon + 1;
	if (!**port || (*port)[strspn(*port, "0123456789")] || strtol(*port, NULL, 10) > MAX_PORT)
		return NULL;
	return xstrndup(address + brackets, len - 2 * brackets);
}

/* Fails with errno set. */
static int listen_on(const struct addrinfo *info)
{
	int fd = socket(info->ai_family, info->ai_socktype, info->ai_protocol);

	if (fd < 0)
		return -1;
	evutil_make_socket_nonblocking(fd);
	evutil_make_socket_closeonexec(fd);
	evutil_make_listen_socket_reuseable(fd);
	if (bind(fd, info->ai_addr, info->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

static int open_socket(const char *address, struct error *err)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	const char *port;
	char *host = split_address(address, &port);

	if (!host)
		return error_input(err,
		                   "cannot listen on '%s'; write HOST:PORT, as in 127.0.0.1:8000",
		                   address);

	int rc = getaddrinfo(host, port, &hints, &found), fd = -1, cause = 0;

	free(host);
	if (rc != 0)
		return error_setup(err, "cannot listen on '%s': %s", address, gai_strerror(rc));
	/* A port in use is an error, even if the name's next address has it free. */
	for (const struct addrinfo *info = found; info && fd < 0 && cause != EADDRINUSE;
	     info = info->ai_next) {
		fd = listen_on(info);
		cause = errno;
	}
	freeaddrinfo(found);
	if (fd < 0)
		return error_setup(err, "cannot listen on '%s': %s; choose another with --listen",
		                   address, strerror(cause));
	return fd;
}

static char *origin_of(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t len = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getsockname(fd, (struct sockaddr *)&address, &len);
	getnameinfo((struct sockaddr *)&address, len, host, sizeof(host), port, sizeof(port),
	            NI_NUMERICHOST | NI_NUMERICSERV);
	/* A wildcard is no address to connect to. */
	if (address.ss_family == AF_INET6)
		return xasprintf("http://[%s]:%s", text_equal(host, "::") ? "::1" : host, port);
	return xasprintf("http://%s:%s", text_equal(host, "0.0.0.0") ? "127.0.0.1" : host, port);
}

struct listener *listener_start(struct loop *loop, const char *address, listener_handler *handler,
                                void *arg, struct error *err)
{
	int fd = open_socket(address, err);

	if (fd < 0)
		return NULL;

	struct listener *listener = xmalloc(sizeof(*listener));
	struct evhttp *http = xcheck(evhttp_new(loop_base(loop)));
	ev_uint16_t allowed = 0;

	*listener = (struct listener){ http, origin_of(fd), handler, arg };
	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		allowed |= methods[i].type;
	signal(SIGPIPE, SIG_IGN);
	evhttp_set_allowed_methods(http, allowed);
	evhttp_set_default_content_type(http, NULL);
	evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
	evhttp_set_max_body_size(http, LISTENER_MAX_BODY);
	evhttp_set_bevcb(http, new_socket, NULL);
	evhttp_set_gencb(http, on_request, listener);
	xcheck(evhttp_accept_socket_with_handle(http, fd));
	return listener;
}

void listener_stop(struct listener *listener)
{
	if (!listener)
		return;
	evhttp_free(listener->http);
	free(listener->origin);
	free(listener);
}

const char *listener_origin(const struct listener *listener)
{
	return listener->origin;
}

int listener_spare_port(void)
{
	enum { FIRST = 20000, COUNT = 12000 };
	struct sockaddr_in address = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	for (int tries = 0; tries < COUNT; tries++) {
		uint16_t draw;

		evutil_secure_rng_get_bytes(&draw, sizeof(draw));
		address.sin_port = htons(FIRST + draw % COUNT);
		if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
			break;
	}
	evutil_closesocket(fd);
	return ntohs(address.sin_port);
}
