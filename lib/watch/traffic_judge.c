#include "watch/traffic_judge.h"

#include <math.h>

#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/request.h"

enum { TYPICAL_BYTES_PER_TOKEN = 4 };

void traffic_judge_init(struct traffic_judge *w, const struct proxy_config *config,
                        const struct buf *body)
{
	*w = (struct traffic_judge){ config, body, .started_at = clock_seconds() };
	traffic_judge_next_attempt(w);
}

const cJSON *traffic_judge_request(struct traffic_judge *w)
{
	if (w->parsed)
		return w->request;
	w->parsed = true;
	w->request = json_parse(buf_str(w->body), w->body->len, JSON_LENIENT, NULL);
	if (cJSON_IsObject(w->request))
		json_mark_verbatim(w->request);
	json_foreach(field, cJSON_IsObject(w->request) ? w->request : NULL)
		if (text_is_one_of(field->string, "api_key apiKey access_token"))
			secret_add_foreign(cJSON_GetStringValue(field));
	return w->request;
}

void traffic_judge_next_attempt(struct traffic_judge *w)
{
	reply_release(&w->reply);
	spool_release(&w->raw);
	w->assembler = (struct assembler){ .reply = &w->reply };
	w->stream_monitor = (struct stream_monitor){ 0 };
	w->last_text_at = clock_seconds();
}

void traffic_judge_note(struct traffic_judge *w, const char *bytes, size_t len, size_t text_before)
{
	if (!w->attempts && w->raw.filed + w->raw.tail.len < REPLY_MAX_BYTES)
		spool_add(&w->raw, bytes, len);
	if (w->reply.text_bytes > text_before)
		w->last_text_at = clock_seconds();
}

static void locate(struct trial *t, const cJSON *request)
{
	t->step = 1;
	json_foreach(message, json_array(request, "messages")) {
		t->turn += message_is(message, "user");
		t->step = message_is(message, "user") ? 1
		                                      : t->step + message_is(message, "assistant");
	}
}

/* The trial is about the first attempt: what the server would have given without us. */
static void record_first(struct traffic_judge *w, const struct facts *facts, int64_t prompt_tokens)
{
	struct trial *t = &w->trial;
	struct reply choice = reply_choice(&w->reply, w->finding.choice);

	trial_note_reply(t, &choice, facts->request);
	t->finding = w->finding;
	t->prompt_tokens = prompt_tokens;
	locate(t, facts->request);
	/* What is no conversation could not be repeated. */
	if (!(MODE_BIT(w->finding.mode) & MODES_FAILING) || !json_array(facts->request, "messages"))
		return;
	buf_add(&w->raw_exchange.request, w->body->data, w->body->len);
	spool_read(&w->raw, &w->raw_exchange.reply);
	w->raw_exchange.facts = facts_to_json(facts);
	w->raw_exchange.streamed = w->reply.streamed;
}

void traffic_judge_attempt(struct traffic_judge *w, enum ending ending, const char *detail)
{
	const struct server *server = w->config->server;
	const cJSON *request = traffic_judge_request(w);
	struct reply *reply = &w->reply;
	struct facts facts = { reply, request };

	if (reply->ending == ENDING_COMPLETE &&
	    !reply_is_finished(reply, request_choices(request))) {
		reply->ending = ending;
		reply->ending_detail = xstrdup(detail);
	}
	assembler_finish(&w->assembler);
	if (text_equal(json_string(request, "model"), server->model))
		facts.context = server->context;
	classify(&facts, &w->finding);

	/* llama.cpp answers a client's broken JSON with 500, which is no fault of the server. */
	if (!request && w->finding.mode == MODE_SERVER_ERROR && reply->status >= 400)
		w->finding.mode = MODE_SETUP_ERROR;

	int64_t prompt_tokens = reply->usage.prompt ? reply->usage.prompt
	                                            : (int64_t)request_prompt_bytes(request) /
	                                                      TYPICAL_BYTES_PER_TOKEN;

	w->trial.total_prompt_tokens += prompt_tokens;
	w->trial.total_output_tokens += reply_output_tokens(reply);
	if (!w->attempts++)
		record_first(w, &facts, prompt_tokens);
}

bool traffic_judge_abandoned(struct traffic_judge *w)
{
	double silence = clock_seconds() - w->last_text_at;

	traffic_judge_attempt(
		w, silence >= w->config->hang_seconds ? ENDING_TIMEOUT : ENDING_CUT_SHORT,
		format_seconds(silence).s);

	/* People press Escape on a loop; and clients hang up as soon as they have the finish. */
	return w->attempts > 1 || w->finding.mode != MODE_OK || w->reply.done ||
	       reply_is_finished(&w->reply, request_choices(w->request));
}

void traffic_judge_report(struct traffic_judge *w)
{
	w->trial.seconds = round((clock_seconds() - w->started_at) * 1e4) / 1e4;
	w->trial.nudges = w->attempts - 1;
	w->trial.delivered = w->finding.mode;
	w->config->judged(w->config->arg, &w->trial, &w->raw_exchange);
}

void traffic_judge_release(struct traffic_judge *w)
{
	assembler_finish(&w->assembler);
	reply_release(&w->reply);
	spool_release(&w->raw);
	raw_exchange_release(&w->raw_exchange);
	cJSON_Delete(w->request);
}
