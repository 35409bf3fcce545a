#include "model.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "speech.h"

#define MODEL "Qwen/Qwen3.5-27B-FP8"
#define ID "chatcmpl-8c1f4e7ab0d94f6c9e2d53a17b68c0f4"
#define STREAM_HEAD                                                                                \
	"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"

enum { CREATED = 1798171601, TOKENS_A_SECOND = 50, PROMPT_TOKENS = 310 };

const char model_request[] =
	"{\"model\":\"" MODEL "\",\"stream\":true,\"stream_options\":{\"include_usage\":true},"
	"\"messages\":[{\"role\":\"system\",\"content\":\"You are a coding agent.\"},"
	"{\"role\":\"user\",\"content\":\"Work out how the server uses its buffers, tell me, and "
	"save your notes in notes.md.\"}],"
	"\"tools\":[{\"type\":\"function\",\"function\":{\"name\":\"write\","
	"\"description\":\"Create or replace a file.\",\"parameters\":{\"type\":\"object\","
	"\"properties\":{\"path\":{\"type\":\"string\"},\"content\":{\"type\":\"string\"}},"
	"\"required\":[\"path\",\"content\"]}}}]}";

/* A response as it goes on the wire: each event is an HTTP chunk of its own. */
struct response {
	const struct script *script;
	struct buf bytes;
	size_t *ends; /* of each event in the bytes */
	size_t events, body_bytes;
};

static void add_event(struct response *r, char *data)
{
	size_t len = strlen("data: \n\n") + strlen(data);

	r->body_bytes += len;
	buf_addf(&r->bytes, "%zx\r\ndata: %s\n\n\r\n", len, data);
	*PUSH(r->ends, r->events) = r->bytes.len;
	free(data);
}

static void add_chunk(struct response *r, const char *choice, const char *more)
{
	if (r->script->wording == AS_VLLM)
		add_event(r, xasprintf("{\"id\":\"" ID "\",\"object\":\"chat.completion.chunk\","
		                       "\"created\":%d,\"model\":\"" MODEL "\",\"choices\":[%s]%s}",
		                       CREATED, choice, more));
	else
		add_event(r,
		          xasprintf("{\"choices\":[%s],\"created\":%zu,\"id\":\"" ID "\","
		                    "\"model\":\"" MODEL "\",\"system_fingerprint\":\"b1-3c585b3\","
		                    "\"object\":\"chat.completion.chunk\"%s}",
		                    choice, CREATED + r->events / TOKENS_A_SECOND, more));
}

/* The delta's members and the finish reason are JSON. */
static void add_delta(struct response *r, const char *delta, const char *finish)
{
	char *choice = r->script->wording == AS_VLLM
	                       ? xasprintf("{\"index\":0,\"delta\":{%s},\"logprobs\":null,"
	                                   "\"finish_reason\":%s,\"token_ids\":null}",
	                                   delta, finish)
	                       : xasprintf("{\"finish_reason\":%s,\"index\":0,\"delta\":{%s}}",
	                                   finish, delta);

	add_chunk(r, choice, "");
	free(choice);
}

static void add_text(struct response *r, const char *before, const char *text, const char *after)
{
	struct buf delta = { 0 };

	buf_adds(&delta, before);
	json_write_string(&delta, text);
	buf_adds(&delta, after);
	add_delta(r, delta.data, "null");
	buf_release(&delta);
}

static void add_arguments(struct response *r, const char *text)
{
	add_text(r, "\"tool_calls\":[{\"index\":0,\"function\":{\"arguments\":", text, "}}]");
}

static void add_call(struct response *r, struct speech *speech, int tokens)
{
	add_delta(
		r,
		"\"tool_calls\":[{\"id\":\"chatcmpl-tool-9b1d07c2e45fa386\",\"type\":\"function\","
		"\"index\":0,\"function\":{\"name\":\"write\",\"arguments\":\"\"}}]",
		"null");
	add_arguments(r, "{\"path\":\"notes.md\",\"content\":\"");
	while (tokens--) {
		struct buf quoted = { 0 };

		json_write_string(&quoted, speech_next(speech));
		buf_truncate(&quoted, quoted.len - 1);
		add_arguments(r, quoted.data + 1);
		buf_release(&quoted);
	}
	add_arguments(r, "\"}");
}

static void compose(struct response *r, bool healthy)
{
	const char *thinking =
		r->script->wording == AS_VLLM ? "\"reasoning\":" : "\"reasoning_content\":";
	int tokens = r->script->tokens, used = healthy ? tokens : tokens / 2;
	struct speech speech = { 0 };
	char *usage = xasprintf(",\"usage\":{\"prompt_tokens\":%d,\"total_tokens\":%d,"
	                        "\"completion_tokens\":%d}",
	                        PROMPT_TOKENS, PROMPT_TOKENS + used, used);

	buf_adds(&r->bytes, STREAM_HEAD);
	add_text(r, "\"role\":\"assistant\",\"content\":", "", "");
	for (int i = 0; i < tokens / 2; i++)
		add_text(r, thinking, speech_next(&speech), "");
	for (int i = 0; healthy && i < tokens / 4; i++)
		add_text(r, "\"content\":", speech_next(&speech), "");
	if (healthy)
		add_call(r, &speech, tokens / 4);
	add_delta(r, "", healthy ? "\"tool_calls\"" : "\"stop\"");
	add_chunk(r, "", usage);
	add_event(r, xstrdup("[DONE]"));
	buf_adds(&r->bytes, "0\r\n\r\n");
	free(usage);
}

static void send_response(int fd, const struct response *r)
{
	size_t sent = 0;

	for (size_t i = 0; r->script->pause_us && i + 1 < r->events; sent = r->ends[i++]) {
		usleep((useconds_t)r->script->pause_us);
		file_write_fd(fd, r->bytes.data + sent, r->ends[i] - sent);
	}
	file_write_fd(fd, r->bytes.data + sent, r->bytes.len - sent);
}

static void answer_probe(int fd, const struct script *script, const char *request)
{
	bool known = text_starts(request, "GET /v1/models ");
	char *body = !known ? xstrdup("")
	                    : xasprintf("{\"data\":[{\"id\":\"" MODEL "\",\"owned_by\":\"%s\"}]}",
	                                script->wording == AS_VLLM ? "vllm" : "llamacpp");
	char *response = xasprintf("HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s",
	                           known ? "200 OK" : "404 Not Found", strlen(body), body);

	send_text(fd, response);
	free(response);
	free(body);
}

/* False once the client has closed the connection, which it may keep for as long as it likes. */
static bool read_request(int fd, struct buf *request)
{
	const char *body;

	buf_truncate(request, 0);
	while (!(body = strstr(buf_str(request), "\r\n\r\n")))
		if (!receive(fd, request))
			return false;

	const char *field = text_find_nocase(request->data, "content-length:");
	size_t len = (size_t)(body + 4 - request->data) +
	             (field ? strtoul(strchr(field, ':') + 1, NULL, 10) : 0);

	while (request->len < len)
		if (!receive(fd, request))
			return false;
	return true;
}

static _Noreturn void serve(int listener, const struct response *healthy,
                            const struct response *failing, int count)
{
	const struct script *script = healthy->script;
	struct buf request = { 0 };
	pid_t parent = getppid();

	while (getppid() == parent) {
		/* The wait ends now and then, so that a worker notices if it is left behind. */
		int fd = accept(listener, NULL, NULL);

		if (fd < 0)
			continue;
		socket_tuned(fd);

		while (read_request(fd, &request)) {
			if (!text_starts(request.data, "POST /v1/chat/completions ") &&
			    !text_starts(request.data, "POST /v1/chat/completions?"))
				answer_probe(fd, script, request.data);
			else if (script->fail_every && ++count % script->fail_every == 0)
				send_response(fd, failing);
			else
				send_response(fd, healthy);
		}
		socket_reset(fd);
	}
	_exit(0);
}

static void response_release(struct response *r)
{
	buf_release(&r->bytes);
	free(r->ends);
}

struct model model_start(const struct script *script)
{
	struct response healthy = { script }, failing = { script };
	struct model model;
	int listener = socket_listen(4 * MODEL_WORKERS, &model.port);

	compose(&healthy, true);
	compose(&failing, false);
	model.chunks = (int64_t)healthy.events - 1;
	model.body_bytes = (int64_t)healthy.body_bytes;
	/* They start their counts apart, or they would all fail at once. */
	for (int i = 0; i < MODEL_WORKERS; i++)
		if (!(model.workers[i] = child_fork()))
			serve(listener, &healthy, &failing, i);
	close(listener);
	response_release(&healthy);
	response_release(&failing);
	return model;
}

void model_stop(const struct model *model)
{
	for (int i = 0; i < MODEL_WORKERS; i++) {
		kill(model->workers[i], SIGKILL);
		child_wait(model->workers[i]);
	}
}
