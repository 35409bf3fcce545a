/*
 * The body of a response, which may follow a line such as "HTTP/1.1 500". However it is cut, it
 * gives the same reply and finding; and a reply is cut short only if that finding is decay.
 */
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "protocol/assembler.h"
#include "protocol/scrub.h"
#include "why/layer.h"

#define SECRET "sk-fuzz-0123"

static const char request_with_tools[] =
	"{\"messages\": [{\"role\": \"user\", \"content\": \"Go.\"}], \"max_tokens\": 512,"
	" \"tools\": [{\"function\": {\"name\": \"read_file\", \"parameters\":"
	" {\"type\": \"object\", \"required\": [\"path\"], \"properties\":"
	" {\"path\": {\"type\": \"string\"}, \"limit\": {\"type\": \"integer\"}}}}}]}";

struct response {
	int status;
	struct span body;
	cJSON *request; /* may be NULL */
	struct rng rng;
};

/* As an exchange does it. With a lookout, the reply may be cut short. */
static struct reply receive(struct response *r, size_t most, struct stream_monitor *stream_monitor)
{
	struct reply reply = { .status = r->status };
	struct assembler assembler = { .reply = &reply };
	struct span rest = r->body;

	for (bool more = true; more && rest.len;) {
		size_t len;
		char *piece = fuzz_piece(&rest, most, &r->rng, &len);

		more = assembler_feed(&assembler, piece, len);
		free(piece);
		if (more && stream_monitor && !reply.finish_reason &&
		    stream_monitor_sees_degeneration(stream_monitor, &reply)) {
			reply.ending = ENDING_CUT_SHORT;
			more = false;
		}
	}
	assembler_finish(&assembler);
	return reply;
}

static struct finding judge(const struct response *r, const struct reply *reply)
{
	struct finding finding;

	classify(&(struct facts){ reply, r->request }, &finding);
	require_sound_finding(&finding);
	return finding;
}

static void add_text(struct buf *out, const char *s)
{
	buf_addf(out, " [%s]", s ? s : "none");
}

static void add_field(struct buf *out, const struct buf *field)
{
	REQUIRE(strlen(buf_str(field)) == field->len);
	add_text(out, buf_str(field));
}

/* All that the reply and its finding hold. To be freed. */
static char *describe(const struct reply *reply, const struct finding *f)
{
	const struct usage *u = &reply->usage;
	struct buf out = { 0 };

	buf_addf(&out, "%s %d %llx [%s] [%s]", modes[f->mode].name, f->where,
	         (unsigned long long)f->also, f->evidence, f->tail);
	buf_addf(&out, " %s %d%d%d%d%d%d %zu %zu %d", ending_name(reply->ending), reply->streamed,
	         reply->has_choice, reply->done, reply->two_ids_at_one_index, reply->null_logprob,
	         reply->closed_thinking, reply->pieces, reply->text_bytes, reply->error_code);
	buf_addf(&out, " %lld %lld %lld %lld", (long long)u->prompt, (long long)u->completion,
	         (long long)u->reasoning, (long long)u->cached);
	add_text(&out, reply->unreadable);
	add_text(&out, reply->reasoning_field);
	add_text(&out, reply->finish_reason);
	add_text(&out, reply->stop_string);
	add_text(&out, reply->error);
	add_text(&out, reply->error_type);
	add_field(&out, &reply->reasoning);
	add_field(&out, &reply->content);
	for (size_t i = 0; i < reply->call_count; i++) {
		buf_addf(&out, " %lld", (long long)reply->calls[i].index);
		add_text(&out, reply->calls[i].id);
		add_field(&out, &reply->calls[i].name);
		add_field(&out, &reply->calls[i].arguments);
	}
	return buf_detach(&out);
}

static void check_chunking(struct response *r, const struct replay *whole)
{
	char *expected = describe(&whole->reply, &whole->finding);
	struct reply reply = receive(r, (size_t)1 << rng_below(&r->rng, 10), NULL);
	struct finding finding = judge(r, &reply);
	char *got = describe(&reply, &finding);

	require_same_text("a reply that came in pieces", got, expected);
	free(got);
	free(expected);
	reply_release(&reply);
}

static void check_cutting_short(struct response *r)
{
	struct reply reply = receive(r, 256, &(struct stream_monitor){ 0 });

	REQUIRE(reply.ending != ENDING_CUT_SHORT ||
	        mode_has(judge(r, &reply).mode, TRAIT_DEGENERATE));
	reply_release(&reply);
}

static void check_json(struct span text)
{
	cJSON *strict = json_parse(text.text, text.len, JSON_STRICT, NULL);
	struct json_error problem = { 0 };
	cJSON *lenient = json_parse(text.text, text.len, JSON_LENIENT, &problem);

	REQUIRE(lenient || (problem.why && problem.offset <= text.len));
	if (lenient)
		require_json_round_trip(lenient);
	if (strict)
		require_same_json("strict JSON, read leniently", strict, lenient);
	REQUIRE(json_extent(text.text, text.len) <= text.len);
	cJSON_Delete(strict);
	cJSON_Delete(lenient);
}

static void check_tokens(const struct tokens *t)
{
	for (size_t i = 0; i < t->count; i++) {
		const struct raw_token *token = &t->items[i];

		REQUIRE(token->offset + token_length_at(t, i) <= t->text.len);
		REQUIRE(isnan(token->probability) ||
		        (token->probability >= 0 && token->probability <= 1));
		REQUIRE(token->choice_count <= TOKEN_CHOICES_MAX);
		for (size_t j = 1; j < token->choice_count; j++)
			REQUIRE(token->choices[j].probability <= token->choices[j - 1].probability);
	}
	REQUIRE(!strstr(buf_str(&t->text), SECRET));
}

/* What `why` does with a whole reply. */
static void check_why(struct replay *sample, const struct buf *body, const struct dialect *dialect)
{
	struct loop *loop = loop_new();
	/* libcurl knows no such scheme, so asking the server to spell tokens opens no socket. */
	struct endpoint nowhere = { http_new(loop), { "none", "", "none", 1, "none", "/v1", "" } };
	struct sampler sampler = sampler_of(sample->request, NULL, dialect);
	struct eos_risk eos_risk = { 0 };

	tokens_read(&sample->tokens, body, &sample->reply,
	            &(struct server){ dialect, .model = "m" }, &nowhere);
	check_tokens(&sample->tokens);
	if (sample->finding.mode == MODE_OK) {
		eos_risk_add(&eos_risk, &sample->tokens, &sample->reply, &sampler);
		REQUIRE(eos_risk.rate_sum >= 0 && eos_risk.rate_sum <= 1);
	} else if (MODE_BIT(sample->finding.mode) & MODES_FAILING) {
		struct layer_verdict verdict = layer_find(
			&(struct layer_evidence){ sample, .dialect = dialect, .sampler = sampler });

		REQUIRE(verdict.evidence.len);
		buf_release(&verdict.evidence);
	}
	eos_risk_release(&eos_risk);
	http_free(nowhere.http);
	loop_free(loop);
}

/* What is saved of a reply must not add up to a secret. */
static void check_scrubbing(const struct response *r, struct buf *raw)
{
	struct response saved = *r;

	scrub_reply(raw);
	secret_redact(raw);
	saved.body = (struct span){ buf_str(raw), raw->len };

	struct reply reply = receive(&saved, SIZE_MAX, NULL);

	REQUIRE(!strstr(buf_str(&reply.reasoning), SECRET) &&
	        !strstr(buf_str(&reply.content), SECRET));
	reply_release(&reply);
}

void fuzz_reply(const struct buf *input)
{
	struct response r = { 200, { input->data, input->len }, .rng = fuzz_rng(input) };
	struct buf body = { 0 };

	if (text_starts(input->data, "HTTP/1.1 ") && strstr(input->data, "\n\n")) {
		r.status = (int)(strtoul(input->data + strlen("HTTP/1.1 "), NULL, 10) % 1000);
		r.body.text = strstr(input->data, "\n\n");
		r.body.len -= (size_t)(r.body.text - input->data);
	}
	if (rng_below(&r.rng, 4))
		r.request = json_parse(request_with_tools, sizeof(request_with_tools) - 1,
		                       JSON_STRICT, NULL);
	secret_add(SECRET);
	buf_add(&body, r.body.text, r.body.len);

	struct replay whole = { r.request, receive(&r, SIZE_MAX, NULL) };

	whole.finding = judge(&r, &whole.reply);
	check_chunking(&r, &whole);
	if (whole.reply.streamed)
		check_cutting_short(&r);
	else
		check_json(r.body);
	if (!whole.reply.streamed && whole.reply.has_choice)
		check_why(&whole, &body, &dialect_list()[rng_below(&r.rng, dialect_count())]);
	if (strstr(buf_str(&whole.reply.reasoning), SECRET) ||
	    strstr(buf_str(&whole.reply.content), SECRET))
		check_scrubbing(&r, &body);
	replay_release(&whole);
	buf_release(&body);
}
