/*
 * Measures `qwendiag watch`, and checks it against its targets. $QWENDIAG names the program.
 *
 *	proxy [FILTER]
 *
 * FILTER keeps the parts whose name, such as "latency", contains it. One thread plays both the
 * client and the upstream, in lockstep, so one clock times a chunk from end to end.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"
#include "rig.h"
#include "speech.h"

#define MAX_P99_US 1000.0
#define MAX_GROWTH_MB 1.0

#define EVENT(choice) "data: {\"choices\":[{\"index\":0," choice "}]}\n\n"
#define STREAM_HEAD                                                                                \
	"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
#define STREAM_END EVENT("\"delta\":{\"content\":\".\"},\"finish_reason\":\"stop\"") DONE
#define DONE "data: [DONE]\n\n"
#define MODELS "{\"data\":[{\"id\":\"bench\"}]}"

enum {
	LATENCY_CHUNKS = 10000,
	PAUSE_US = 200, /* lets the proxy fall asleep, as it does between a model's tokens */
	STREAMS = 256,
	ROUNDS = 200,
	REQUESTS = 100000,
	WARM_REQUESTS = 10000,
	LARGE_REQUESTS = 5,
	LARGE_BYTES = 20 * 1000 * 1000,
	SMALL_BYTES = 200,
	OPEN_FILES = 8 * STREAMS,
};

/* An upstream's port, and the proxy in front of it, if there is one. */
struct proxy {
	int listener, port;
	pid_t pid;
	FILE *messages;
};

/* The two ends of one request. */
struct stream {
	int client, upstream;
};

static struct proxy proxy;

/* The proxy */

static void answer_probe(void)
{
	int fd = socket_tuned(accept(proxy.listener, NULL, NULL));
	struct buf request = { 0 };

	receive_until(fd, &request, "\r\n\r\n");
	send_text(fd, text_starts(request.data, "GET /v1/models ")
	                      ? "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" MODELS
	                      : "HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n");
	close(fd);
	buf_release(&request);
}

static void listen_as_upstream(void)
{
	proxy.listener = socket_listen(STREAMS, &proxy.port);
}

static void proxy_begin(const char *option)
{
	char line[256] = "";
	int ends[2];

	listen_as_upstream();
	need(pipe(ends) == 0, "make a pipe");

	char *url = xasprintf("http://127.0.0.1:%d/v1", proxy.port), *out = scratch_path("run");

	proxy.pid = child_start((char *[]){ (char *)variable("QWENDIAG", "build/qwendiag"), "watch",
	                                    "--json", "--url", url, "--out", out, (char *)option,
	                                    NULL },
	                        ends[1]);
	free(url);
	free(out);
	close(ends[1]);
	proxy.messages = xcheck(fdopen(ends[0], "r"));

	struct pollfd fds[] = { { proxy.listener, POLLIN }, { ends[0], POLLIN } };

	while (poll(fds, ARRAY_LEN(fds), PATIENCE_SECONDS * 1000) > 0 && fds[0].revents)
		answer_probe();
	need(fds[1].revents && fgets(line, sizeof(line), proxy.messages), "start the proxy");
	if (!text_starts(line, "http://"))
		fputs(line, stderr);
	need(text_starts(line, "http://"), "start the proxy");
	proxy.port = (int)strtol(strrchr(line, ':') + 1, NULL, 10);
}

/* The cost is of the proxy's whole life, with its start and its closing summary. */
static struct cost proxy_end(int requests)
{
	kill(proxy.pid, SIGTERM);

	struct cost cost = child_wait(proxy.pid);
	cJSON *result = child_json();

	/* A proxy that skipped its judging would be fast for the wrong reason. */
	need(json_integer(result, "trials", -1) == requests &&
	             json_integer(result, "failed", -1) == 0,
	     "find every request judged healthy");
	cJSON_Delete(result);
	fclose(proxy.messages);
	close(proxy.listener);
	return cost;
}

static double resident_mb(void)
{
	char *pid = xasprintf("%ld", (long)proxy.pid);
	struct strlist argv = { (char *[]){ "ps", "-o", "rss=", "-p", pid }, 5 };
	struct loop *loop = loop_new();
	struct buf out = { 0 };

	need(proc_run(loop, &argv, NULL, PATIENCE_SECONDS, &out, NULL) == 0, "run ps");

	double kib = strtod(buf_str(&out), NULL);

	buf_release(&out);
	loop_free(loop);
	free(pid);
	return kib * 1024 / 1e6;
}

/* Traffic */

static struct buf request_body(size_t text_bytes)
{
	struct buf body = { 0 };

	buf_adds(&body, "{\"model\":\"bench\",\"stream\":true,");
	buf_adds(&body, "\"messages\":[{\"role\":\"user\",\"content\":\"");
	for (int line = 1; body.len < text_bytes; line++)
		buf_addf(&body, "This is line %d of the file.\\n", line);
	buf_adds(&body, "\"}]}");
	return body;
}

/* The proxy reads a request whole before it sends it on, so one thread can write and then read. */
static struct stream stream_open(const struct buf *body)
{
	struct stream s = { socket_connect(proxy.port) };
	struct buf bytes = { 0 };

	buf_addf(&bytes,
	         "POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nConnection: close\r\n"
	         "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
	         proxy.port, body->len);
	send_text(s.client, bytes.data);
	send_text(s.client, body->data);

	s.upstream = socket_tuned(accept(proxy.listener, NULL, NULL));
	buf_truncate(&bytes, 0);
	receive_until(s.upstream, &bytes, "\r\n\r\n");

	size_t head_len = (size_t)(strstr(bytes.data, "\r\n\r\n") - bytes.data) + 4;

	while (bytes.len < head_len + body->len)
		need(receive(s.upstream, &bytes), "receive the whole request");
	need(text_equal(bytes.data + head_len, body->data), "receive the request unchanged");
	send_text(s.upstream, STREAM_HEAD);
	buf_release(&bytes);
	return s;
}

static void stream_close(struct stream s)
{
	struct buf rest = { 0 };

	send_text(s.upstream, STREAM_END);
	shutdown(s.upstream, SHUT_WR);
	while (receive(s.client, &rest))
		;
	need(strstr(buf_str(&rest), DONE), "receive the end of a stream");
	socket_reset(s.client);
	socket_reset(s.upstream);
	buf_release(&rest);
}

static char *next_event(struct speech *speech)
{
	struct buf token = { 0 };

	json_write_string(&token, speech_next(speech));

	char *event = xasprintf(EVENT("\"delta\":{\"content\":%s}"), token.data);

	buf_release(&token);
	return event;
}

static void expect_event(struct stream s, const char *event)
{
	struct buf bytes = { 0 };

	receive_until(s.client, &bytes, event);
	buf_release(&bytes);
}

/* The parts */

/* Prints the spread of the time from the upstream's write to the client's read; returns its p99. */
static double time_chunks(const char *label)
{
	static double us[LATENCY_CHUNKS];
	struct buf body = request_body(SMALL_BYTES);
	struct stream s = stream_open(&body);
	struct speech speech = { 0 };

	for (int i = 0; i < LATENCY_CHUNKS; i++) {
		char *event = next_event(&speech);

		usleep(PAUSE_US);

		double start = clock_seconds();

		send_text(s.upstream, event);
		expect_event(s, event);
		us[i] = (clock_seconds() - start) * 1e6;
		free(event);
	}
	stream_close(s);
	buf_release(&body);
	sort_doubles(us, LATENCY_CHUNKS);

	double p99 = us[LATENCY_CHUNKS * 99 / 100];

	printf("latency   %-7s  %d chunks: p50 %.0f us, p99 %.0f us", label, LATENCY_CHUNKS,
	       us[LATENCY_CHUNKS / 2], p99);
	return p99;
}

static bool measure_latency(const char *label, const char *option)
{
	listen_as_upstream();

	double direct = time_chunks("direct");

	putchar('\n');
	close(proxy.listener);
	proxy_begin(option);

	double added = time_chunks(label) - direct;

	printf(" (%.0f us added); CPU %.0f us a chunk", added,
	       proxy_end(1).cpu_seconds * 1e6 / LATENCY_CHUNKS);
	return verdict(added < MAX_P99_US);
}

static bool measure_streams(const char *label, const char *option)
{
	struct stream streams[STREAMS];
	char *events[STREAMS];
	struct speech speeches[STREAMS] = { 0 };

	proxy_begin(option);

	struct buf body = request_body(SMALL_BYTES);

	for (int i = 0; i < STREAMS; i++)
		streams[i] = stream_open(&body);

	double start = clock_seconds();

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < STREAMS; i++) {
			events[i] = next_event(&speeches[i]);
			send_text(streams[i].upstream, events[i]);
		}
		for (int i = 0; i < STREAMS; i++) {
			expect_event(streams[i], events[i]);
			free(events[i]);
		}
	}

	double seconds = clock_seconds() - start;

	for (int i = 0; i < STREAMS; i++)
		stream_close(streams[i]);
	buf_release(&body);

	struct cost cost = proxy_end(STREAMS);

	printf("streams   %-7s  %d at once: %.0f chunks/s; CPU %.0f us a chunk; peak %.0f MB\n",
	       label, STREAMS, STREAMS * ROUNDS / seconds,
	       cost.cpu_seconds * 1e6 / (STREAMS * ROUNDS), cost.peak_bytes / 1e6);
	return true;
}

/* Returns the seconds that each took. */
static double send_requests(int count, size_t text_bytes)
{
	struct buf body = request_body(text_bytes);
	double start = clock_seconds();

	for (int i = 0; i < count; i++) {
		struct stream s = stream_open(&body);

		send_text(s.upstream, EVENT("\"delta\":{\"content\":\"The file is in order\"}"));
		stream_close(s);
	}
	buf_release(&body);
	return (clock_seconds() - start) / count;
}

static bool measure_requests(const char *label, const char *option)
{
	proxy_begin(option);
	send_requests(WARM_REQUESTS, SMALL_BYTES);

	double warm = resident_mb();
	double each = send_requests(REQUESTS - WARM_REQUESTS, SMALL_BYTES);
	double last = resident_mb();
	struct cost cost = proxy_end(REQUESTS);

	printf("requests  %-7s  %.1f MB after %d, %.1f MB after %d, peak %.0f MB; %.0f a second",
	       label, warm, WARM_REQUESTS, last, REQUESTS, cost.peak_bytes / 1e6, 1 / each);
	return verdict(last - warm < MAX_GROWTH_MB);
}

static bool measure_large(const char *label, const char *option)
{
	proxy_begin(option);

	double each = send_requests(LARGE_REQUESTS, LARGE_BYTES);

	printf("large     %-7s  %d requests of %d MB: %.0f ms each; peak %.0f MB\n", label,
	       LARGE_REQUESTS, LARGE_BYTES / 1000000, each * 1e3,
	       proxy_end(LARGE_REQUESTS).peak_bytes / 1e6);
	return true;
}

/* --nudge takes the longer path, so the slow parts run only with it. */
static const struct part {
	const char *name;
	bool (*measure)(const char *label, const char *option);
	const char *option;
} parts[] = {
	{ "latency", measure_latency },
	{ "latency", measure_latency, "--nudge" },
	{ "streams", measure_streams },
	{ "streams", measure_streams, "--nudge" },
	{ "requests", measure_requests, "--nudge" },
	{ "large", measure_large, "--nudge" },
};

int main(int argc, char **argv)
{
	struct rlimit files;
	bool met = true;

	rig_begin();
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < OPEN_FILES) {
		files.rlim_cur = MIN((rlim_t)OPEN_FILES, files.rlim_max);
		setrlimit(RLIMIT_NOFILE, &files);
	}
	for (const struct part *p = parts; p < parts + ARRAY_LEN(parts); p++)
		if (argc < 2 || strstr(p->name, argv[1]))
			met &= p->measure(p->option ? p->option : "plain", p->option);
	return met ? 0 : 1;
}
