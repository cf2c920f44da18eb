#include "health.h"

#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "metrics.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

struct health_server {
	struct loop *loop;
	struct health_config config;
	struct MHD_Daemon *daemon;
	struct loop_watcher watcher;
	struct loop_timer timer;
	unsigned port;
	int sockets[HEALTH_MAX_CONNECTIONS]; /* of the connections, oldest first */
	size_t socket_count;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       const char *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
	if (!response)
		return MHD_NO;

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result serve_ready(const struct health_config *config,
				   struct MHD_Connection *connection)
{
	const char *reason = config->why_not_ready ? config->why_not_ready(config->context) : NULL;
	auto_buffer struct buffer body = { 0 };

	buffer_printf(&body, "%s\n", reason ? reason : "ok");
	return respond(connection, reason ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, PLAIN_TEXT,
		       buffer_text(&body));
}

static enum MHD_Result serve_metrics(const struct health_config *config,
				     struct MHD_Connection *connection)
{
	auto_buffer struct buffer body = { 0 };

	if (config->collect)
		config->collect(config->context);
	metrics_write(&body);
	if (body.failed)
		return respond(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, PLAIN_TEXT,
			       "out of memory\n");
	return respond(connection, MHD_HTTP_OK, PROMETHEUS_TEXT, body.data);
}

/* Answering on the first call leaves any body unread, and closes the connection afterwards. */
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *upload,
			     size_t *upload_len, void **state)
{
	const struct health_server *server = context;

	(void)version;
	(void)upload;
	(void)upload_len;
	(void)state;
	if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT, "use GET\n");
	if (text_equal(path, "/healthz"))
		return respond(connection, MHD_HTTP_OK, PLAIN_TEXT, "ok\n");
	if (text_equal(path, "/readyz"))
		return serve_ready(&server->config, connection);
	if (text_equal(path, "/metrics"))
		return serve_metrics(&server->config, connection);
	return respond(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
		       "not found; try /healthz, /readyz or /metrics\n");
}

static void forget_socket(struct health_server *server, int fd)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->socket_count; i++)
		if (server->sockets[i] != fd)
			server->sockets[kept++] = server->sockets[i];
	server->socket_count = kept;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode change)
{
	struct health_server *server = context;
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

	(void)state;
	if (change != MHD_CONNECTION_NOTIFY_STARTED) {
		forget_socket(server, fd);
		return;
	}
	if (server->socket_count == HEALTH_MAX_CONNECTIONS) {
		shutdown(server->sockets[0],
			 SHUT_RDWR); /* libmicrohttpd sees that, and closes it */
		forget_socket(server, server->sockets[0]);
	}
	server->sockets[server->socket_count++] = fd;
}

static void turn(void *context)
{
	struct health_server *server = context;
	MHD_UNSIGNED_LONG_LONG delay_ms;

	MHD_run(server->daemon);
	if (MHD_get_timeout(server->daemon, &delay_ms) == MHD_YES)
		loop_timer_start(server->loop, &server->timer, delay_ms * NS_PER_MS, turn, server);
	else
		loop_timer_stop(&server->timer);
}

static void on_ready(void *server, uint32_t events)
{
	(void)events;
	turn(server);
}

/* Returns a listening socket. */
static int listen_at(const char *host, const char *port, struct error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *address;

	int code = getaddrinfo(host, port, &hints, &address);
	if (code != 0)
		return error_set(err, -EINVAL, "%s", gai_strerror(code));

	auto_close int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int r = fd < 0 ? -errno : 0;
	if (r == 0) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
		if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 ||
		    listen(fd, SOMAXCONN) < 0)
			r = -errno;
	}
	freeaddrinfo(address);
	return r < 0 ? error_set(err, r, "%s", strerror(-r)) : fd_take(&fd);
}

static int open_listener(const char *address, struct error *err)
{
	const char *colon = strrchr(address, ':');
	const char *port = colon ? colon + 1 : address;
	size_t host_len = colon ? (size_t)(colon - address) : 0;
	bool bracketed = host_len >= 2 && address[0] == '[' && address[host_len - 1] == ']';
	uint64_t number;

	if (text_to_u64(port, &number) < 0 || number > UINT16_MAX)
		return error_set(err, -EINVAL, "no port from 0 to 65535; write HOST:PORT or :PORT");
	if (host_len == 0) {
		int fd = listen_at("::", port, err);

		return fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL ? listen_at("0.0.0.0", port, err)
								   : fd;
	}

	auto_free char *host =
		bracketed ? strndup(address + 1, host_len - 2) : strndup(address, host_len);
	return host ? listen_at(host, port, err) : error_no_memory(err);
}

static unsigned find_port(int fd)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { 0 } };

	getsockname(fd, &address.any, &(socklen_t){ sizeof(address) });
	return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

int health_server_new(struct loop *loop, const struct health_config *config,
		      struct health_server **ret, struct error *err)
{
	auto_close int fd = open_listener(config->listen, err);
	if (fd < 0)
		return error_wrap(err, fd, "listen on \"%s\"", config->listen);
	auto_free struct health_server *server = calloc(1, sizeof(*server));
	if (!server)
		return error_no_memory(err);

	*server = (struct health_server){ .loop = loop, .config = *config, .port = find_port(fd) };
	server->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, serve, server, MHD_OPTION_LISTEN_SOCKET, fd_take(&fd),
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_CONNECTION_TIMEOUT,
		HEALTH_TIMEOUT_SECONDS, MHD_OPTION_END);
	if (!server->daemon)
		return error_set(err, -EIO, "start the HTTP server on \"%s\"", config->listen);

	int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	int r = loop_watcher_start(loop, &server->watcher, epoll_fd, EPOLLIN, on_ready, server,
				   err);
	if (r < 0) {
		health_server_free(pointer_take(&server));
		return r;
	}
	*ret = pointer_take(&server);
	return 0;
}

void health_server_free(struct health_server *server)
{
	if (!server)
		return;
	loop_watcher_stop(&server->watcher);
	loop_timer_stop(&server->timer);
	MHD_stop_daemon(server->daemon);
	free(server);
}

unsigned health_server_port(const struct health_server *server)
{
	return server->port;
}
