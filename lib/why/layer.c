#include "why/layer.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "classify/format.h"
#include "protocol/markup.h"
#include "protocol/protocol.h"
#include "why/raw_call.h"
#include "why/tagged_call.h"

/* Even 100,000 tokens give a sound sampler one chance in 1,000 of an EOS this unlikely. */
#define IMPOSSIBLE_EOS 1e-8
/* Any token: a whole vocabulary of these adds up to less than one in a million. */
#define IMPOSSIBLE_TOKEN 1e-12
/* Rounding and batching can swap two close rivals, so a probability must fall by both. */
#define CACHE_SHIFT 0.5
#define CACHE_FACTOR 10

enum { IMPOSSIBLE_TOKENS = 3, MARKUP_BYTES = 48 };

static const char see_log[] = "The server's log should say more: give it to qwendiag doctor --log.";
static const char check_path[] = "Try the server without any proxy, gateway or tunnel between, and "
				 "check their timeouts and the server's log.";
static const char fix_engine[] = "Suspect the KV cache's type, speculative decoding, the prefix "
				 "cache and the quantisation; bisect finds which.";
static const char fix_parser[] = "Try another version of the server, or another tool or reasoning "
				 "parser. Sampling settings will not repair a parser.";
static const char fix_lost_call[] =
	"Try another version of the server, or another tool or reasoning parser. Until then, "
	"qwendiag watch --recover-calls can hand such calls to your agent.";
static const char fix_stop[] =
	"Switch thinking off, or put qwendiag watch --nudge before the server; SGLang's "
	"--enable-strict-thinking bans EOS inside thinking. Another parser will not help. A lossy "
	"cache or quantisation can raise these odds, which bisect would show.";
static const char fix_late_stop[] = "Put qwendiag watch --nudge before the server, or try with "
				    "thinking off. Another parser will not help.";
static const char fix_model[] =
	"Use the sampling settings that the model's maker advises, a more precise quantisation or "
	"another model; qwendiag watch --nudge rescues some such turns.";
static const char fix_call[] =
	"Use the model's own chat template and the sampling settings that its maker "
	"advises, or a more precise quantisation. A more lenient parser may still take such a "
	"call.";
static const char need_tokens[] =
	"Replay it straight on vLLM, SGLang or llama.cpp, which give the raw tokens; a gateway may "
	"drop them.";
static const char need_no_draft[] = "Start the server without speculative decoding, and ask again.";
static const char need_bisect[] = "Compare the raw text with what was received, and let bisect "
				  "try the server's settings.";

const char *layer_name(enum layer layer)
{
	static const char *const names[] = { "unknown", "transport", "engine",
		                             "request", "parser",    "model" };

	return names[layer];
}

PRINTF(4)
static bool conclude(struct layer_verdict *v, enum layer layer, const char *advice,
                     const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vaddf(&v->evidence, format, args);
	va_end(args);
	v->layer = layer;
	v->advice = advice;
	return true;
}

static bool reports_death(const struct reply *reply)
{
	return text_mentions(reply->error, "EngineCore|EngineDead|CUDA error|out of memory");
}

static bool blame_transport(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct finding *f = &e->failure->finding;
	const struct dialect *route =
		dialect_on(e->dialect, protocol_of_request(e->failure->request));
	int status = e->failure->reply.status;

	if (f->mode != MODE_STREAM_CUT &&
	    !(f->mode == MODE_SERVER_ERROR && (status == 502 || status == 504)))
		return false;
	if (reports_death(&e->failure->reply))
		return false;
	if (e->server_down)
		return conclude(v, LAYER_UNKNOWN, see_log,
		                "%s: either it died, or the way to it did", f->evidence);
	if (dialect_has(e->dialect, "errors_look_like_cuts") &&
	    e->failure->reply.ending == ENDING_COMPLETE && f->mode == MODE_STREAM_CUT)
		return conclude(v, LAYER_UNKNOWN, see_log,
		                "%s, which is also how %s ends on an error or a repeated token",
		                f->evidence, e->dialect->title);
	if (dialect_has(route, "errors_break_streams") && e->failure->reply.streamed)
		return conclude(v, LAYER_UNKNOWN, see_log,
		                "%s, which is also how %s ends on an error", f->evidence,
		                dialect_route_title(route));
	return conclude(v, LAYER_TRANSPORT, check_path, "%s; the server still answers",
	                f->evidence);
}

bool reply_shows_nan(const struct reply *reply)
{
	return reply->null_logprob || text_equal(reply->stop_string, "NaN happened") ||
	       text_mentions(reply->error, "unsupported value: NaN") ||
	       /* Python names the value only from 3.12 on. */
	       (text_mentions(reply->error, "not JSON compliant") &&
	        !text_mentions(reply->error, "compliant: inf|compliant: -inf"));
}

static double eos_probability(const struct tokens *t)
{
	return t->eos == EOS_SHOWN && t->count ? t->items[t->count - 1].probability : NAN;
}

static bool is_degenerate(const struct replay *s)
{
	return mode_has(s->finding.mode, TRAIT_DEGENERATE);
}

/* Only up to the first call, from where a grammar may force any token. */
static int count_impossible(const struct tokens *t)
{
	const char *text = buf_str(&t->text), *call = call_markup_start(text);
	int count = 0;

	for (size_t i = 0; i < t->count && (!call || text + t->items[i].offset < call); i++)
		count += t->items[i].probability < IMPOSSIBLE_TOKEN;
	return count;
}

/* The most that the probability of a's token can be in b, at the same position. */
static double odds_in(const struct tokens *a, const struct tokens *b, size_t index, bool same)
{
	const struct raw_token *there = &b->items[index];
	const char *text = buf_str(&a->text) + a->items[index].offset;
	size_t len = token_length_at(a, index);
	double rest = 1;

	if (same)
		return there->probability;
	for (size_t i = 0; i < there->choice_count; i++) {
		const struct token_choice *c = &there->choices[i];

		if (len ? strlen(c->text) == len && memcmp(c->text, text, len) == 0 : c->is_eos)
			return c->probability;
		rest -= c->probability;
	}
	return there->choice_count ? fmax(rest, 0) : NAN;
}

static bool fell_far(const struct layer_evidence *e, double warm, double cold)
{
	double temperature = e->sampler.temperature;
	/* A low temperature magnifies small differences, and a cut makes them infinite. */
	bool tempered = e->failure->tokens.tempered;
	double power = tempered && temperature > 0 ? fmin(temperature, 1) : 1;

	return warm - cold > CACHE_SHIFT &&
	       (cold > 0 ? pow(warm / cold, power) > CACHE_FACTOR : !tempered);
}

/* Two replies may part by chance, so what counts is the odds after the very same text. */
static bool blame_cache(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct tokens *warm = &e->failure->tokens, *cold = &e->cold->tokens;
	bool same = mode_has(e->cold->finding.mode, TRAIT_HEALTHY);

	for (size_t i = 0; same && i < MIN(warm->count, cold->count); i++) {
		const struct raw_token *token = &warm->items[i];
		const char *text = buf_str(&warm->text) + token->offset;
		size_t len = token_length_at(warm, i);

		same = len == token_length_at(cold, i) &&
		       memcmp(text, buf_str(&cold->text) + token->offset, len) == 0;

		double odds = odds_in(warm, cold, i, same);

		/* A masked secret or part of a character cannot be looked up among the choices. */
		if (!same && (len ? *text == '*' || (*text & 0x80) : i + 1 < warm->count))
			break;
		if (fell_far(e, token->probability, odds))
			return conclude(
				v, LAYER_ENGINE,
				"Switch the prefix cache off, or try another version of the "
				"server; bisect can confirm it.",
				"after the same text, token %zu has probability %.2f, but %.2f "
				"with the prefix cache bypassed, and that reply is healthy",
				i + 1, token->probability, odds);
	}
	return false;
}

/* An unknown server may write null for what it did not measure. */
static bool broke_down(const struct layer_evidence *e, const struct replay *s)
{
	if (!s || !reply_shows_nan(&s->reply))
		return false;
	if (!s->reply.null_logprob || !e->dialect->is_generic)
		return true;

	struct reply text_only = s->reply;
	struct finding f;

	text_only.null_logprob = false;
	classify(&(struct facts){ &text_only, s->request }, &f);
	return mode_has(f.mode, TRAIT_DEGENERATE);
}

static bool blame_engine(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	double eos = eos_probability(&s->tokens);

	if (broke_down(e, s) || broke_down(e, e->whole))
		return conclude(
			v, LAYER_ENGINE, fix_engine,
			"the log-probabilities are NaN: the computation broke down, and the "
			"tokens are no choice of the model's");
	if (s->finding.mode == MODE_SERVER_ERROR && reports_death(&s->reply))
		return conclude(v, LAYER_ENGINE, see_log, "%s", s->finding.evidence);
	/* A grammar may force any token, within a call or at its end. */
	if (eos < IMPOSSIBLE_EOS && !s->reply.call_count &&
	    !call_markup_start(buf_str(&s->tokens.text))) {
		v->by_eos = true;
		if (e->sampler.bent)
			return conclude(
				v, LAYER_UNKNOWN,
				"Replay it at temperature 1 or less, without penalties, a logit "
				"bias or a grammar.",
				"the model gave EOS a probability of only %.1e, but these "
				"sampling settings may have lifted it",
				eos);
		return conclude(
			v, LAYER_ENGINE, fix_engine,
			"the reply ended on an EOS to which the model gave a probability of "
			"only %.1e",
			eos);
	}
	if (is_degenerate(s) && !e->sampler.bent && !s->reply.call_count &&
	    count_impossible(&s->tokens) >= IMPOSSIBLE_TOKENS)
		return conclude(v, LAYER_ENGINE, fix_engine,
		                "%d tokens came to which the model gave next to no probability",
		                count_impossible(&s->tokens));
	return e->cold && blame_cache(e, v);
}

static bool blame_request(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const struct finding *f = &s->finding;
	static const char drop_stop[] = "Take the stop string out of the request.";

	if (mode_has(f->mode, TRAIT_LIMIT))
		return conclude(
			v, LAYER_REQUEST,
			"Fit the prompt and max_tokens to the server's context, or raise the "
			"limit that was met.",
			"%s", f->evidence);
	if (f->mode == MODE_REQUEST_REJECTED)
		return conclude(v, LAYER_REQUEST, "Change what the server objects to.", "%s",
		                f->evidence);
	if (is_degenerate(s) || reply_finish(&s->reply) != FINISH_STOP || s->tokens.eos)
		return false;
	if (s->reply.stop_string && !text_starts(s->reply.stop_string, "<|"))
		return conclude(v, LAYER_REQUEST, drop_stop, "the stop string '%s' ended the reply",
		                s->reply.stop_string);
	return dialect_has(e->dialect, "tokens.hides_stop_string") && s->tokens.count &&
	       request_view(s->request).has_stop_strings &&
	       conclude(v, LAYER_REQUEST, drop_stop,
	                "the last token is no EOS, so one of the request's stop strings ended the "
	                "reply");
}

static bool is_blank(const char *text)
{
	return !*text_skip_space(text);
}

/* The text in which a call would stand: the raw one if there is one, else the reply's. */
static const char *last_text(const struct replay *s)
{
	const char *after = tokens_after_thinking(&s->tokens);

	if (s->tokens.complete)
		return after && !is_blank(after) ? after : buf_str(&s->tokens.text);
	return buf_str(s->finding.where == FIELD_THINKING ? &s->reply.reasoning
	                                                  : &s->reply.content);
}

/* A parser that repairs a broken call in a whole reply is not at fault where it does not. */
static bool blame_stream(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const char *text = s->tokens.complete ? last_text(s) : "";

	return e->same_generation && mode_has(e->whole->finding.mode, TRAIT_HEALTHY) &&
	       !is_degenerate(s) && s->reply.finish_reason && !breaks_off_in_call(text) &&
	       !(ends_in_call(text, NULL) && call_flaw(text)) &&
	       conclude(v, LAYER_PARSER,
	                "Ask for whole replies, or try another version of the server or another "
	                "parser.",
	                "the same %s tokens give a healthy reply when it is not "
	                "streamed; streamed, %s",
	                format_count(e->whole->reply.usage.completion).s, s->finding.evidence);
}

/* For a text that ends in a sound call. */
static bool changed_call(const struct replay *s, const char *text)
{
	if (s->finding.mode == MODE_BAD_CALL_NAME)
		return s->reply.call_count == 1 && !wrote_name(text, &s->reply.calls[0].name);
	if (s->finding.mode == MODE_BAD_CALL_ARGS)
		return tagged_calls_compare(text, &s->reply, s->request) == TAGS_CHANGED;
	/* From tags it is the server that makes the JSON. */
	return s->finding.mode == MODE_BAD_CALL_JSON &&
	       (text_mentions(text, "<parameter|<arg_key>") || cut_arguments(text, &s->reply));
}

static bool blame_parser(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const char *text = last_text(s), *after = tokens_after_thinking(&s->tokens);
	enum mode mode = s->finding.mode;

	if (is_degenerate(s) || s->reply.error)
		return false;
	if (mode == MODE_BAD_CALL_STREAM)
		return conclude(v, LAYER_PARSER, fix_parser, "%s", s->finding.evidence);
	if (mode == MODE_MARKUP_LEAK && s->tokens.complete && s->reply.reasoning.len && after &&
	    !strpbrk(after, "<["))
		return conclude(v, LAYER_PARSER, fix_parser,
		                "the model wrote no markup after its thinking, but %s",
		                s->finding.evidence);
	/* What stays in the thinking was never held against the tools. */
	if (ends_in_call(text, mode == MODE_CALL_IN_THINKING ? NULL : s->request) &&
	    call_is_closed(text) && !call_flaw(text)) {
		if (!s->reply.call_count && !call_markup_start(text))
			return conclude(v, LAYER_UNKNOWN,
			                "If bare JSON is this model's format for calls, choose the "
			                "parser that "
			                "is meant for it. If not, the model left its format.",
			                "the model wrote a call as bare JSON, and the reply has no "
			                "tool_calls");
		if (!s->reply.call_count)
			return conclude(
				v, LAYER_PARSER,
				mode_has(mode, TRAIT_CALL_AS_TEXT) ? fix_lost_call : fix_parser,
				"the model wrote a complete call%s, and the reply has no "
				"tool_calls",
				mode == MODE_CALL_IN_THINKING ? " inside its thinking" : "");
		if (s->tokens.complete && changed_call(s, text))
			return conclude(v, LAYER_PARSER, fix_parser,
			                "the raw text holds a complete call, but %s",
			                s->finding.evidence);
	}
	return s->tokens.complete && after && !is_blank(after) && !s->reply.call_count &&
	       is_blank(buf_str(&s->reply.content)) && !ends_in_call(after, NULL) &&
	       !strchr("<[{", *text_skip_space(after)) &&
	       conclude(v, LAYER_PARSER, fix_parser,
	                "the model closed its thinking and wrote an answer, which the reply lacks");
}

static bool is_in_format(const struct replay *s, const char *raw)
{
	struct buf why = { 0 };
	cJSON *copy;
	bool is = format_allows(format_asked(request_as_chat(s->request, &copy)),
	                        (struct span){ raw, strlen(raw) }, &why);

	cJSON_Delete(copy);
	buf_release(&why);
	return is;
}

/* Whatever the model would write, it is for the server's grammar to allow only what was asked. */
static bool blame_grammar(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const char *evidence = s->finding.evidence;
	bool of_format = s->finding.mode == MODE_BAD_FORMAT;
	const char *field = of_format ? "response_format" : "tool_choice";
	const struct dialect *route = dialect_on(e->dialect, protocol_of_request(s->request));

	if (!mode_has(s->finding.mode, TRAIT_UNENFORCED))
		return false;
	if (dialect_ignores(route, field))
		return conclude(v, LAYER_REQUEST,
		                "Use a route or a server that takes the field, or do without it.",
		                "%s ignores %s: %s", dialect_route_title(route), field, evidence);
	if (of_format && s->tokens.complete && is_in_format(s, last_text(s)))
		return conclude(v, LAYER_PARSER, fix_parser,
		                "the raw text is in the format; as delivered, %s", evidence);
	if (!of_format && !s->reply.call_count)
		return conclude(v, LAYER_MODEL, "Leave the tools out of such a request.",
		                "the server passed on what the model wrote: %s", evidence);
	return conclude(
		v, LAYER_ENGINE,
		"Try with thinking off, without speculative decoding, or on another version "
		"of the server; bisect finds which.",
		"the server did not enforce the request: %s", evidence);
}

static bool blame_eos(const struct layer_evidence *e, struct layer_verdict *v, const char *where)
{
	const struct tokens *t = &e->failure->tokens;
	double probability = eos_probability(t);

	if (!t->eos ||
	    (t->eos == EOS_COUNTED && request_view(e->failure->request).has_stop_strings))
		return false;
	v->by_eos = true;
	/* Whether the model or the drafting put it there is the very question. */
	if (t->eos == EOS_SHOWN && t->count && isnan(probability))
		return conclude(
			v, LAYER_UNKNOWN, need_no_draft,
			"the reply ended on EOS %s, but the server gives no probability for it, as "
			"for any token that it accepts from a draft",
			where);
	if (t->eos == EOS_SHOWN && t->count &&
	    sampler_bars_eos(&e->sampler, &t->items[t->count - 1], t->tempered))
		return conclude(
			v, LAYER_UNKNOWN,
			"Either the server ignores these sampling settings, or its speculative "
			"decoding gets round them; bisect can try without.",
			"the reply ended on EOS %s, with probability %.2g, though the sampling "
			"settings rule that token out",
			where, probability);
	/* A grammar may have forced it. */
	if (probability < IMPOSSIBLE_EOS)
		return false;
	conclude(v, LAYER_MODEL, v->thinking_open ? fix_stop : fix_late_stop,
	         "the model sampled %s %s", t->eos_text && *t->eos_text ? t->eos_text : "EOS",
	         where);
	if (t->eos == EOS_COUNTED)
		buf_adds(&v->evidence, ", going by the token count: Ollama shows every token but "
		                       "that one, so its probability is not known");
	else if (isnan(probability))
		buf_adds(&v->evidence, "; the server gave no probabilities");
	else
		buf_addf(&v->evidence, ", with probability %.2g%s", probability,
		         t->tempered ? " after the temperature" : "");
	return true;
}

static bool wrote_calls_verbatim(const struct replay *s)
{
	const char *raw = buf_str(&s->tokens.text);

	for (size_t i = 0; i < s->reply.call_count; i++) {
		const struct call *call = &s->reply.calls[i];
		const struct buf *part =
			s->finding.mode == MODE_BAD_CALL_NAME ? &call->name : &call->arguments;

		if (part == &call->name ? !wrote_name(raw, part)
		                        : part->len <= strlen("{}") || !strstr(raw, part->data))
			return false;
	}
	return s->reply.call_count > 0 &&
	       (s->finding.mode != MODE_BAD_CALL_JSON || !cut_arguments(raw, &s->reply));
}

static bool blame_loop(const struct replay *s, struct layer_verdict *v)
{
	if (s->finding.mode != MODE_LOOP || !s->tokens.count || count_impossible(&s->tokens))
		return false;
	if (!tokens_mostly_measured(&s->tokens))
		return conclude(
			v, LAYER_UNKNOWN, need_no_draft,
			"the repetition is in the raw tokens, but most have no probability, as "
			"when they are accepted from a draft: %s",
			s->finding.evidence);
	return conclude(
		v, LAYER_MODEL, fix_model,
		"the repetition is in the raw tokens, and none of them is NaN or out of the "
		"model's reach: %s",
		s->finding.evidence);
}

/* For a call that the client did not get, or not intact. */
static bool blame_call(const struct replay *s, const char *text, struct layer_verdict *v)
{
	if (!ends_in_call(text, NULL) || !call_is_closed(text))
		return false;
	if (call_flaw(text))
		return conclude(v, LAYER_MODEL, fix_call, "the model wrote a malformed call: %s",
		                call_flaw(text));
	return !ends_in_call(text, s->request) &&
	       conclude(v, LAYER_MODEL,
	                "Declare the tool, or see that the prompt does not ask for it.",
	                "the model called a tool that the request does not offer");
}

static bool blame_leak(const char *text, const char *after_thinking, struct layer_verdict *v)
{
	if (after_thinking && stands_outside_calls(after_thinking, markup_think_end()))
		return conclude(v, LAYER_MODEL, fix_model, "the model closed its thinking twice");
	/* After an end of turn it would be the server that failed to stop. */
	return stands_outside_calls(text, "<|im_start|>") && !strstr(text, "<|im_end|>") &&
	       !strstr(text, "<|endoftext|>") &&
	       conclude(v, LAYER_MODEL, fix_model,
	                "the model began another turn without ending its own");
}

static bool blame_model(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const char *text = last_text(s), *after = tokens_after_thinking(&s->tokens);
	enum mode mode = s->finding.mode;
	bool bad_call = mode_has(mode, TRAIT_BAD_CALL) && !mode_has(mode, TRAIT_STREAMED);

	/* llama.cpp quotes what it could not parse, but perhaps not from the start of the call. */
	if (mode == MODE_SERVER_PARSE_ERROR && s->reply.error) {
		const char *quoted = strstr(s->reply.error, "<tool_call>");

		return quoted && blame_call(s, quoted, v);
	}
	if (!s->tokens.complete)
		return false;
	if (is_degenerate(s))
		return blame_loop(s, v);
	v->thinking_open = !after && s->finding.where == FIELD_THINKING;
	if (breaks_off_in_call(text))
		return blame_eos(e, v, "in the middle of a call");
	if ((!s->reply.call_count || (bad_call && call_flaw(text))) && blame_call(s, text, v))
		return true;
	if (bad_call)
		return (wrote_calls_verbatim(s) ||
		        (mode == MODE_BAD_CALL_ARGS &&
		         tagged_calls_compare(text, &s->reply, s->request) == TAGS_KEPT)) &&
		       conclude(v, LAYER_MODEL, fix_model, "the raw text has the same fault: %s",
		                s->finding.evidence);
	if (mode == MODE_MARKUP_LEAK)
		return blame_leak(text, after, v);
	/* A stop is the model's only if the client got all that came before it. */
	if (s->tokens.text.len > s->reply.text_bytes + MARKUP_BYTES)
		return false;
	if (mode == MODE_STOP_MID_TASK)
		return blame_eos(e, v, "after its answer, without beginning a call");
	if (mode != MODE_STOP_IN_THINKING && mode != MODE_EMPTY_TURN)
		return false;
	if (after)
		return is_blank(after) && blame_eos(e, v, "right after it closed its thinking");
	v->thinking_open = mode == MODE_STOP_IN_THINKING;
	return blame_eos(e, v,
	                 v->thinking_open ? "while its thinking was still open"
	                                  : "before it had written anything");
}

static bool blame_nothing(const struct layer_evidence *e, struct layer_verdict *v)
{
	const struct replay *s = e->failure;
	const char *evidence = s->finding.evidence;

	if (s->finding.mode == MODE_SERVER_PARSE_ERROR)
		return conclude(
			v, LAYER_UNKNOWN,
			"Read the output that the error or the server's log quotes: if that is a "
			"sound call to a declared tool, it is the parser, and otherwise the model.",
			"%s", evidence);
	if (s->reply.error || s->finding.mode == MODE_HANG || s->finding.mode == MODE_SERVER_ERROR)
		return conclude(v, LAYER_UNKNOWN, see_log, "%s; no raw tokens came with that",
		                evidence);
	if (protocol_of_request(s->request) != protocol_default())
		return conclude(
			v, LAYER_UNKNOWN,
			"See whether the route is at fault with 'run --vary api=...', or allow "
			"more replays with -n.",
			"%s; it came only on %s, where no raw tokens can be had", evidence,
			protocol_of_request(s->request)->title);
	if (e->whole && e->whole->tokens.complete)
		return conclude(
			v, LAYER_UNKNOWN, "Allow more replays with -n.",
			"%s; it came only in a stream, which has no raw tokens, and the same seed "
			"gave another reply when not streamed",
			evidence);
	if (!s->tokens.complete)
		return conclude(v, LAYER_UNKNOWN, need_tokens, "%s; the server gave %s raw tokens",
		                evidence, s->tokens.count ? "only some of the" : "no");
	return conclude(v, LAYER_UNKNOWN, need_bisect,
	                "%s; the raw tokens do not single out a layer", evidence);
}

struct layer_verdict layer_find(const struct layer_evidence *e)
{
	static bool (*const suspects[])(const struct layer_evidence *, struct layer_verdict *) = {
		blame_transport, blame_engine, blame_request, blame_stream,
		blame_grammar,   blame_parser, blame_model,   blame_nothing,
	};
	struct layer_verdict v = { 0 };

	for (size_t i = 0; !suspects[i](e, &v);)
		i++;
	return v;
}
