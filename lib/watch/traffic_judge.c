#include "watch/traffic_judge.h"

#include <math.h>

#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/translate.h"

enum { TYPICAL_BYTES_PER_TOKEN = 4 };

void traffic_judge_init(struct traffic_judge *j, const struct proxy_config *config,
                        const struct protocol *protocol, const struct buf *body)
{
	*j = (struct traffic_judge){ config, protocol, body, .started_at = clock_seconds() };
	traffic_judge_next_attempt(j);
}

const cJSON *traffic_judge_request(struct traffic_judge *j)
{
	if (j->parsed)
		return j->request;
	j->parsed = true;
	j->request = json_parse(buf_str(j->body), j->body->len, JSON_LENIENT, NULL);
	if (cJSON_IsObject(j->request))
		json_mark_verbatim(j->request);
	protocol_mark(j->protocol, j->request);
	json_foreach(field, cJSON_IsObject(j->request) ? j->request : NULL)
		if (text_is_one_of(field->string, "api_key apiKey access_token"))
			secret_add_foreign(cJSON_GetStringValue(field));
	return j->request;
}

void traffic_judge_next_attempt(struct traffic_judge *j)
{
	reply_release(&j->reply);
	j->reply.protocol = j->protocol;
	spool_release(&j->raw);
	j->assembler = (struct assembler){ .reply = &j->reply };
	j->stream_monitor = (struct stream_monitor){ 0 };
	j->last_text_at = clock_seconds();
}

void traffic_judge_note(struct traffic_judge *j, const char *bytes, size_t len, size_t text_before)
{
	if (!j->attempts && j->raw.filed + j->raw.tail.len < REPLY_MAX_BYTES)
		spool_add(&j->raw, bytes, len);
	if (j->reply.text_bytes > text_before)
		j->last_text_at = clock_seconds();
}

/* Agents open with user messages of their own, which belong to the first turn. */
static void count_turns(struct trial *t, const cJSON *request)
{
	cJSON *copy = NULL;
	struct request_view view = request_view(request_as_chat(request, &copy));
	bool has_replied = false;

	t->step = 1;
	message_foreach(m, &view) {
		has_replied |= m.role == ROLE_ASSISTANT;
		t->turn += m.role == ROLE_USER && (has_replied || !t->turn);
		t->step = m.role == ROLE_USER ? 1 : t->step + (m.role == ROLE_ASSISTANT);
	}
	cJSON_Delete(copy);
}

/* The trial is about the first attempt: what the server would have given without nudges. */
static void record_first(struct traffic_judge *j, const struct facts *facts, int64_t prompt_tokens)
{
	struct trial *t = &j->trial;
	struct request_view view = request_view(facts->request);
	struct reply choice = reply_choice(&j->reply, j->finding.choice);

	trial_note_reply(t, &choice, facts->request);
	t->finding = j->finding;
	t->prompt_tokens = prompt_tokens;
	count_turns(t, facts->request);
	/* A request without messages could not be replayed, so it is not saved. */
	if (!(MODE_BIT(j->finding.mode) & MODES_FAILING) || !view.history)
		return;
	buf_add(&j->raw_exchange.request, j->body->data, j->body->len);
	spool_read(&j->raw, &j->raw_exchange.reply);
	j->raw_exchange.facts = facts_to_json(facts);
	j->raw_exchange.streamed = j->reply.streamed;
}

static struct facts facts_of(struct traffic_judge *j)
{
	const struct server *server = j->config->server;
	struct facts facts = { &j->reply, traffic_judge_request(j) };

	if (text_equal(json_string(facts.request, "model"), server->model))
		facts.context = server->context;
	return facts;
}

void traffic_judge_attempt(struct traffic_judge *j, enum ending ending, const char *detail)
{
	const cJSON *request = traffic_judge_request(j);
	struct reply *reply = &j->reply;
	struct facts facts = facts_of(j);

	if (reply->ending == ENDING_COMPLETE &&
	    !reply_is_finished(reply, request_view(request).choices)) {
		reply->ending = ending;
		reply->ending_detail = xstrdup(detail);
	}
	assembler_finish(&j->assembler);
	classify(&facts, &j->finding);

	/* llama.cpp answers a client's broken JSON with 500, which is no fault of the server. */
	if (!request && j->finding.mode == MODE_SERVER_ERROR && reply->status >= 400)
		j->finding.mode = MODE_SETUP_ERROR;

	int64_t prompt_tokens = reply->usage.prompt ? reply->usage.prompt
	                                            : (int64_t)request_prompt_bytes(request) /
	                                                      TYPICAL_BYTES_PER_TOKEN;

	j->trial.total_prompt_tokens += prompt_tokens;
	j->trial.total_output_tokens += reply_output_tokens(reply);
	if (!j->attempts++)
		record_first(j, &facts, prompt_tokens);
}

void traffic_judge_recovered(struct traffic_judge *j, size_t calls)
{
	struct facts facts = facts_of(j);

	j->trial.recovered = (int64_t)calls;
	classify(&facts, &j->finding);
}

bool traffic_judge_abandoned(struct traffic_judge *j)
{
	double silence = clock_seconds() - j->last_text_at;

	traffic_judge_attempt(
		j, silence >= j->config->hang_seconds ? ENDING_TIMEOUT : ENDING_CUT_SHORT,
		format_seconds(silence).s);

	/* People press Escape on a loop; and clients hang up as soon as they have the finish. */
	return j->attempts > 1 || j->finding.mode != MODE_OK || j->reply.done ||
	       reply_is_finished(&j->reply, request_view(j->request).choices);
}

void traffic_judge_report(struct traffic_judge *j)
{
	j->trial.seconds = round((clock_seconds() - j->started_at) * 1e4) / 1e4;
	j->trial.nudges = j->attempts - 1;
	j->trial.delivered = j->finding.mode;
	j->config->judged(j->config->arg, &j->trial, &j->raw_exchange);
}

void traffic_judge_release(struct traffic_judge *j)
{
	assembler_finish(&j->assembler);
	reply_release(&j->reply);
	spool_release(&j->raw);
	raw_exchange_release(&j->raw_exchange);
	cJSON_Delete(j->request);
}
