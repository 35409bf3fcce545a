#include "server/router.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/shell.h"

#define POLL_SECONDS 0.02

enum {
	ANSWER_MAX_BYTES = 1 << 20,
	ASK_TIMEOUT_SECONDS = 30,
	LOG_SECONDS = 3, /* the route sends what it has at once, and then stays open */
};

const cJSON *router_recognise(const cJSON *list)
{
	const cJSON *first = json_at(list, "data.0");

	json_foreach(router, data_file("routers"))
		if (text_equal(json_string(first, "owned_by"), json_string(router, "owner")) &&
		    json_at(first, json_string(router, "mark")))
			return router;
	return NULL;
}

/* llama.cpp takes the keys above the first section, such as `version`, for a model's. */
bool router_lists_nothing(const cJSON *router, const cJSON *entry)
{
	if (!text_equal(json_string(entry, "id"), json_string(router, "placeholder")))
		return false;

	const cJSON *args = json_at(entry, json_string(json_get(router, "states"), "args"));

	return !data_has(args, "--model") && !data_has(args, "--hf-repo");
}

static const char *state_key(const struct server *s, const char *key)
{
	return json_string_or(json_get(s->router, "states"), key, "");
}

static const char *state_text(const struct server *s, const cJSON *entry, const char *key)
{
	return cJSON_GetStringValue(json_at(entry, state_key(s, key)));
}

static cJSON *fetch_states(const struct server *s, const struct endpoint *e)
{
	return endpoint_fetch(e, url_route(&e->url, state_key(s, "path")), NULL,
	                      ASK_TIMEOUT_SECONDS, NULL);
}

static const cJSON *own_state(const struct server *s, const cJSON *states)
{
	json_foreach(entry, json_array(states, state_key(s, "list")))
		if (text_equal(state_text(s, entry, "name"), s->model) ||
		    data_has(json_array(entry, "aliases"), s->model))
			return entry;
	return NULL;
}

char *router_model_in_use(const struct server *s, const struct endpoint *e)
{
	cJSON *states = fetch_states(s, e);
	char *name = NULL;
	int count = 0;

	json_foreach(entry, json_array(states, state_key(s, "list"))) {
		const char *state = state_text(s, entry, "state");

		if (state && !data_has(json_at(s->router, "states.idle"), state))
			xreplace(&name, count++ ? NULL : state_text(s, entry, "name"));
	}
	cJSON_Delete(states);
	return name;
}

bool router_has_loaded(const struct server *s, const struct endpoint *e)
{
	cJSON *states = fetch_states(s, e);
	bool loaded =
		text_equal(state_text(s, own_state(s, states), "state"), state_key(s, "ready"));

	cJSON_Delete(states);
	return loaded;
}

/* If the log shows that the model's server has exited, adds that server's lines from it. */
static bool has_exited(const struct server *s, const struct endpoint *e, const struct buf *log,
                       struct buf *own)
{
	const cJSON *last_words = json_get(s->router, "last_words");
	struct strlist args = { 0 }, lines = { 0 };
	char *mark = NULL;

	if (!data_mentions(last_words, buf_str(log)))
		return false;
	strlist_split(&lines, buf_str(log), '\n');
	router_command(s, e, &args);
	for (size_t i = 1; i < args.count; i++)
		if (text_equal(args.items[i - 1], "--port"))
			xtake(&mark, xasprintf("[%5s]", args.items[i]));
	for (size_t i = 0; mark && i < lines.count; i++)
		if (text_starts(lines.items[i], mark))
			buf_addf(own, "%s\n", lines.items[i]);
	if (!data_mentions(last_words, buf_str(own)))
		buf_truncate(own, 0);
	strlist_release(&lines);
	strlist_release(&args);
	free(mark);
	return own->len > 0;
}

static void unload(const struct server *s, const struct endpoint *e)
{
	cJSON *body = json_new_object();

	json_set_string(body, "model", s->model);
	cJSON_Delete(endpoint_fetch(e, url_root(&e->url, json_string(s->router, "unload_path")),
	                            body, ASK_TIMEOUT_SECONDS, NULL));
	cJSON_Delete(body);
}

static void fetch_log(const struct server *s, const struct endpoint *e, struct buf *log)
{
	char *url = url_root(&e->url, json_string(s->router, "log_path"));
	struct http_request request = { url, &e->headers, e->ca_file, NULL, LOG_SECONDS };

	if (http_fetch(e->http, &request, log).status >= 300)
		buf_truncate(log, 0);
	free(url);
}

struct load {
	struct buf answer;
	struct http_result result;
	bool is_over;
};

static bool keep_answer(void *load, int status, const char *bytes, size_t len)
{
	struct buf *answer = &((struct load *)load)->answer;

	(void)status;
	buf_add(answer, bytes, len);
	return answer->len < ANSWER_MAX_BYTES;
}

static void end_load(void *arg, const struct http_result *result)
{
	struct load *load = arg;

	load->result = *result;
	load->is_over = true;
}

cJSON *router_load(struct server *s, const struct endpoint *e, double timeout_seconds,
                   const struct buf *log, struct http_result *result)
{
	char *url = server_url(s, e, json_string(s->router, "load_path"));
	struct http_request request = { url, &e->headers, e->ca_file, NULL, timeout_seconds };
	struct buf own_log = { 0 };
	struct load load = { .result = { HTTP_BROKEN, .detail = "interrupted" } };
	struct transfer *transfer = http_start(
		e->http, &request, (struct http_receiver){ keep_answer, end_load, &load });

	/* llama.cpp's router often misses such an exit, and waits until it is told to unload. */
	while (!load.is_over && loop_sleep(http_loop(e->http), POLL_SECONDS))
		if (log && !load.is_over && !own_log.len && has_exited(s, e, log, &own_log))
			unload(s, e);
	if (!load.is_over)
		http_cancel(transfer);
	if (load.result.outcome != HTTP_DONE || load.result.status >= 500) {
		if (json_get(s->router, "log_path"))
			fetch_log(s, e, &own_log);
		else if (log && !own_log.len)
			has_exited(s, e, log, &own_log);
		s->load_log = buf_detach(&own_log);
	}

	cJSON *answer = json_parse(buf_str(&load.answer), load.answer.len, JSON_LENIENT, NULL);

	*result = load.result;
	buf_release(&load.answer);
	buf_release(&own_log);
	free(url);
	return answer;
}

void router_command(const struct server *s, const struct endpoint *e, struct strlist *words)
{
	cJSON *states = fetch_states(s, e);
	const cJSON *entry = own_state(s, states);
	const char *text = state_text(s, entry, "command");

	if (!text)
		json_strings(json_at(entry, state_key(s, "args")), words);
	else if (!swap_command_words(text, words))
		strlist_release(words);
	cJSON_Delete(states);
}

char *swap_command_clean(const char *text)
{
	struct buf clean = { 0 };

	while (*text) {
		size_t whole = strcspn(text, "\n"), len = whole;
		const char *line = text;

		text_trim(&line, &len);
		if (!len || *line != '#') {
			bool continues = len && line[len - 1] == '\\';

			buf_separate(&clean, "\n");
			buf_add(&clean, continues ? line : text, continues ? len - 1 : whole);
		}
		text += whole + (text[whole] != '\0');
	}
	return buf_detach(&clean);
}

bool swap_command_words(const char *text, struct strlist *words)
{
	char *clean = swap_command_clean(text);
	const char *rest = clean;

	while (rest && *(rest = shell_skip(rest))) {
		struct buf word = { 0 };

		rest = shell_word(rest, &word);
		strlist_take(words, buf_detach(&word));
	}

	bool closed = rest != NULL;

	free(clean);
	return closed;
}
