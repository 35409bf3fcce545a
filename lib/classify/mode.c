#include "classify/mode.h"

#include "base/text.h"
#include "classify/detector.h"

/* clang-format off */
const struct mode_info modes[MODE_COUNT] = {
	[MODE_GARBAGE] = {
		"garbage", detect_garbage, TRAIT_DEGENERATE,
		"The output is not language, which usually means NaN inside the engine.",
		"One token (!, ?, /, <pad>) runs on to the end; or scripts mix into junk; or a "
		"token's log-probability is null; or SGLang reports \"NaN happened\".",
		"Rules, dot leaders, base64 and real multilingual text.",
		"Suspect numerics before the model: an f16 or quantised cache, a poisoned prefix "
		"cache, a patched kernel. If it stays until a restart, it is the cache.",
		"prefix-cache kv-cache spec dtype attention patches",
	},
	[MODE_LOOP] = {
		"loop", detect_loop, TRAIT_DEGENERATE,
		"The model repeats itself and never gets out.",
		"The tail of the thinking, the answer or a call is periodic, or nearly so.",
		"Boards, grids, tables and lists that end properly; a draft repeated once.",
		"Try the model maker's temperature and a repetition penalty near 1.1, then look "
		"for word-salad: penalties trade one for the other.",
		"repetition-penalty temperature spec kv-cache",
	},
	[MODE_WORD_SALAD] = {
		"word-salad", detect_word_salad, TRAIT_DEGENERATE,
		"The prose decays into an endless run of ever new words.",
		"A long stretch without punctuation, in which few words recur.",
		"Word lists, CJK text and minified code.",
		"A penalty is keeping the model from words that it has used. Lower it.",
		"presence-penalty repetition-penalty",
	},
	[MODE_CONTEXT_OVERFLOW] = {
		"context-overflow", detect_context_overflow, TRAIT_UNSERVED | TRAIT_REFUSAL | TRAIT_LIMIT,
		"The request does not fit the server's context.",
		"An error, under any HTTP status, that names the context length.",
		NULL,
		"Raise the context size, or lower max_tokens (vLLM and SGLang count it in) or the "
		"concurrency (llama.cpp's slots share one cache).",
		"max-tokens",
	},
	[MODE_REQUEST_REJECTED] = {
		"request-rejected", detect_request_rejected, TRAIT_UNSERVED | TRAIT_REFUSAL,
		"The server refused the conversation before it generated anything.",
		"A template, role-order, history or grammar error before any token.",
		"A refused key, an unknown model or a rate limit: see setup-error.",
		"Read the server's message. The usual causes are a chat template that forbids what "
		"agents send, and an earlier call whose arguments are not JSON.",
		"template",
	},
	[MODE_SERVER_PARSE_ERROR] = {
		"server-parse-error", detect_server_parse_error, TRAIT_UNSERVED,
		"The server could not parse what its own model wrote.",
		"A 500 or an error frame that comes from the server's output parser.",
		"A crash: see server-error.",
		"Check that the template and the tool parser match the model.",
		"template tool-parser",
	},
	[MODE_SERVER_ERROR] = {
		"server-error", detect_server_error, TRAIT_UNSERVED | TRAIT_OUTAGE,
		"The server failed while it was answering.",
		"Any other 5xx status, error frame or abort; a frame that is not JSON; a reply "
		"past 64 MiB.",
		NULL,
		"Read the server's log at that moment, and look for an out-of-memory kill.",
		"spec attention memory",
	},
	[MODE_HANG] = {
		"hang", detect_hang, TRAIT_CUT_OFF | TRAIT_OUTAGE | TRAIT_STREAMED,
		"The server stopped sending text but kept the connection open.",
		"No new text for the timeout. Keep-alives are not progress.",
		"A long prefill, a call that the server holds back until it is whole, and waiting "
		"behind qwendiag's other requests.",
		"If the server is merely slow, raise --timeout. If even a tiny request then fails, "
		"the engine is stuck and needs a restart.",
		"spec attention",
	},
	[MODE_STREAM_CUT] = {
		"stream-cut", detect_stream_cut, TRAIT_UNSERVED | TRAIT_OUTAGE | TRAIT_STREAMED,
		"The connection ended before the reply did.",
		"The reply ends with neither a finish reason nor [DONE].",
		"A reply that qwendiag itself cut short.",
		"Look for a crash in the server's log, and for a timeout in any proxy on the way.",
		"spec",
	},
	[MODE_TOKEN_LIMIT] = {
		"token-limit", detect_token_limit, TRAIT_LIMIT,
		"The reply ran out of tokens before it was finished.",
		"finish_reason is length, or the tokens reach the cap whatever it says: vLLM "
		"labels a cut call tool_calls.",
		NULL,
		"Thinking counts against max_tokens. Raise that, or the context size if the "
		"context is what filled up.",
		"max-tokens thinking",
	},
	[MODE_CALL_IN_THINKING] = {
		"call-in-thinking", detect_call_in_thinking, TRAIT_LOST_CALL,
		"The model called a tool inside its thinking, so the agent never got the call.",
		"No call was parsed, and the reasoning ends in call markup.",
		"A call that is drafted in the thinking and then really made.",
		"Newer reasoning parsers end the thinking at a call; otherwise turn thinking off.",
		"thinking reasoning-parser image",
	},
	[MODE_CALL_IN_ANSWER] = {
		"call-in-answer", detect_call_in_answer, TRAIT_LOST_CALL,
		"A tool call arrived as plain text, so the agent never ran it.",
		"No call was parsed, and the answer ends in a call to a declared tool, in any "
		"model family's markup; or a fenced call is the whole answer.",
		"Markup that is quoted in an explanation.",
		"Check that the server has a tool parser, and that it is this model's.",
		"stream tool-parser thinking",
	},
	[MODE_BAD_CALL_STREAM] = {
		"bad-call-stream", detect_bad_call_stream, TRAIT_BAD_CALL | TRAIT_STREAMED,
		"The streamed pieces of a tool call do not add up.",
		"Two ids at one index, a call that is never named, or arguments sent twice.",
		"A whole call in one delta; interleaved calls.",
		"Streaming parsers often break when speculation hands them several tokens at once.",
		"stream spec",
	},
	[MODE_BAD_CALL_NAME] = {
		"bad-call-name", detect_bad_call_name, TRAIT_BAD_CALL,
		"The call names a tool that does not exist.",
		"The name was not declared, or has markup inside it.",
		NULL,
		"Markup in the name points to the parser; a plausible name, to the model.",
		"spec tool-parser",
	},
	[MODE_BAD_CALL_JSON] = {
		"bad-call-json", detect_bad_call_json, TRAIT_BAD_CALL,
		"The call's arguments are not JSON.",
		"The joined arguments do not parse.",
		"Empty arguments for a tool that needs none.",
		"An agent that replays such a call has its next request rejected, too.",
		"spec stream tool-parser",
	},
	[MODE_BAD_CALL_ARGS] = {
		"bad-call-args", detect_bad_call_args, TRAIT_BAD_CALL,
		"The call's arguments are not what the tool or the task demands.",
		"They break the tool's schema (type, required, enum, items, anyOf, $ref), or "
		"differ from an exact value that the scenario demands.",
		"1.0 for an integer.",
		"Lost white space and numbers turned into strings point to the parser.",
		"spec stream preserve-thinking",
	},
	[MODE_FINISH_MISMATCH] = {
		"finish-mismatch", detect_finish_mismatch, TRAIT_LOST_CALL,
		"The server says that a tool was called, but sent no call.",
		"finish_reason is tool_calls, and there is no call.",
		"finish_reason stop with a good call.",
		"The tool parser saw a call begin and then lost it.",
		"stream tool-parser",
	},
	[MODE_STOP_STRING] = {
		"stop-string", detect_stop_string, TRAIT_EARLY_STOP | TRAIT_SILENT,
		"A stop string ended the reply before any answer.",
		"The server names the stop string that fired, and nothing but thinking came first.",
		"A stop string after the answer.",
		"Stop strings also match inside thinking. Remove the request's stop field.",
		"",
	},
	[MODE_OUTPUT_SWALLOWED] = {
		"output-swallowed", detect_output_swallowed, TRAIT_EARLY_STOP | TRAIT_SILENT,
		"The server generated far more than it delivered.",
		"More tokens are counted than the text that arrived could hold.",
		"Reasoning that is hidden on purpose; a reply without usage.",
		"A parser that takes text for the start of a call may drop all that follows.",
		"stream tool-parser",
	},
	[MODE_ANSWER_IN_THINKING] = {
		"answer-in-thinking", detect_answer_in_thinking, TRAIT_EARLY_STOP,
		"Thinking was off, yet the whole reply was filed as reasoning.",
		"Only reasoning came, though the request switched thinking off.",
		NULL,
		"The reasoning parser waits for a </think> that the prompt has already supplied.",
		"reasoning-parser stream",
	},
	[MODE_STOP_IN_THINKING] = {
		"stop-in-thinking", detect_stop_in_thinking, TRAIT_EARLY_STOP | TRAIT_SILENT,
		"The reply ended inside its thinking, so an agent sees an empty turn.",
		"Only reasoning came, or a <think> is never closed, with finish_reason stop and "
		"tokens to spare. Without raw tokens this includes a stop just after </think>.",
		"Null content beside a tool call.",
		"The model's end-of-turn token came too early. The model may do that by itself, or "
		"speculation or a lossy cache may push it there.",
		"thinking spec kv-cache preserve-thinking",
	},
	[MODE_EMPTY_TURN] = {
		"empty-turn", detect_empty_turn, TRAIT_SILENT,
		"The reply holds no answer and no call.",
		"Nothing but white space came, or the raw text shows </think> and then the end.",
		NULL,
		"A wrong chat template does this every time; numerical trouble or a stop just "
		"after the thinking, now and then.",
		"kv-cache spec thinking",
	},
	[MODE_MARKUP_LEAK] = {
		"markup-leak", detect_markup_leak, 0,
		"Template markup reached the answer.",
		"An unquoted think tag or special token stands in the answer.",
		"Quoted tags; a leading think block, which is reasoning.",
		"Check the reasoning parser, and that the server knows the model's stop tokens.",
		"stream reasoning-parser",
	},
	[MODE_TOOL_LOOP] = {
		"tool-loop", detect_tool_loop, 0,
		"The model keeps making calls that get it nowhere.",
		"The same call after the same result, three times running or as A-B-A-B; a flood "
		"of calls in one reply; or no answer within the scenario's max_steps.",
		"Paging through a file; a test run again after an edit.",
		"A model that is not shown its earlier reasoning forgets why it made a call.",
		"preserve-thinking repetition-penalty",
	},
	[MODE_STOP_MID_TASK] = {
		"stop-mid-task", detect_stop_mid_task, 0,
		"The model ended its turn with work left to do.",
		"Tools were offered and none was called, while the scenario's files or calls are "
		"unmet, a call was required, or the answer ends by announcing an action.",
		"A final answer, or a question. Work that was done, but badly, is wrong-answer.",
		"This is the stall that typing \"continue\" cures.",
		"thinking preserve-thinking template",
	},
	[MODE_CONTEXT_TRUNCATED] = {
		"context-truncated", detect_context_truncated, TRAIT_LIMIT,
		"The server silently dropped part of the prompt.",
		"prompt_tokens stops growing with the prompt, or is far too small for it.",
		"Cached tokens.",
		"Raise the context size. On Ollama that is OLLAMA_CONTEXT_LENGTH or num_ctx.",
		"",
	},
	[MODE_CONTENT_FILTER] = {
		"content-filter", detect_content_filter, TRAIT_CUT_OFF,
		"A content filter ended the reply.",
		"finish_reason is content_filter.",
		NULL,
		"The filter belongs to the provider or to a gateway, not to the model.",
		"",
	},
	[MODE_SETUP_ERROR] = {
		"setup-error", detect_setup_error, TRAIT_UNSERVED | TRAIT_REFUSAL,
		"Nothing could be tested. This is neither a pass nor a failure.",
		"A refused key, no credit, an unknown model, a rate limit, nothing listening, or a "
		"request field that the server does not take.",
		NULL,
		"qwendiag waits out a rate limit or a loading server for a while, then exits with 3.",
		"",
	},
	[MODE_WRONG_ANSWER] = {
		"wrong-answer", detect_wrong_answer, TRAIT_HEALTHY,
		"The reply is well formed but wrong. That is no fault of the server.",
		"A complete reply misses the scenario's expectation.",
		NULL,
		"It is counted and shown, but fails a run only if --fail-on names it.",
		"",
	},
	[MODE_OK] = {
		"ok", NULL, TRAIT_HEALTHY,
		"Nothing is wrong with the reply.",
		"No other mode matches.",
		NULL,
		NULL,
		"",
	},
};
/* clang-format on */

int mode_parse(const char *name, enum mode *mode, struct error *err)
{
	struct strlist names = { 0 };
	struct buf word = { 0 }, hint = { 0 };
	int rc = -1;

	buf_adds(&word, name);
	buf_replace(&word, "_", "-");
	for (enum mode m = 0; m < MODE_COUNT && rc < 0; m++) {
		strlist_add(&names, modes[m].name);
		if (text_equal_nocase(word.data, modes[m].name)) {
			*mode = m;
			rc = 0;
		}
	}
	if (rc < 0) {
		if (!text_suggest(&hint, word.data, &names))
			buf_adds(&hint, "; see 'qwendiag list modes'");
		error_input(err, "unknown mode '%s'%s", name, hint.data);
	}
	strlist_release(&names);
	buf_release(&word);
	buf_release(&hint);
	return rc;
}

int mode_set_parse(const char *names, mode_set *set, struct error *err)
{
	struct strlist words = { 0 };
	enum mode mode = MODE_OK;

	strlist_split(&words, names, ',');

	int rc = words.count ? 0 : error_input(err, "no mode is named; see 'qwendiag list modes'");

	*set = 0;
	for (size_t i = 0; i < words.count && rc == 0; i++) {
		rc = mode_parse(words.items[i], &mode, err);
		*set |= MODE_BIT(mode);
	}
	strlist_release(&words);
	return rc;
}

cJSON *mode_set_to_json(mode_set set)
{
	cJSON *names = json_new_array();

	for (enum mode m = 0; m < MODE_COUNT; m++)
		if (set & MODE_BIT(m))
			json_push(names, json_new_string(modes[m].name));
	return names;
}

mode_set mode_set_from_json(const cJSON *names)
{
	mode_set set = 0;

	json_foreach(name, names)
		for (enum mode m = 0; m < MODE_COUNT; m++)
			if (text_equal(cJSON_GetStringValue(name), modes[m].name))
				set |= MODE_BIT(m);
	return set;
}

mode_set modes_with(unsigned traits)
{
	mode_set set = 0;

	for (enum mode m = 0; m < MODE_COUNT; m++)
		if (mode_has(m, traits))
			set |= MODE_BIT(m);
	return set;
}

/* How far a reply gets. */
enum reach { REACH_NOTHING, REACH_TEXT, REACH_STOP, REACH_ANSWER };

/* qwendiag cuts degenerate text off, so such a reply does not reach its end either. */
enum { UNFINISHED = TRAIT_UNSERVED | TRAIT_CUT_OFF | TRAIT_DEGENERATE };

/* An empty turn may have had no text at all. */
static enum reach reach_of(enum mode mode)
{
	if (mode_has(mode, UNFINISHED) || mode == MODE_EMPTY_TURN)
		return REACH_NOTHING;
	if (mode == MODE_TOKEN_LIMIT)
		return REACH_TEXT;
	return mode_has(mode, TRAIT_EARLY_STOP) ? REACH_STOP : REACH_ANSWER;
}

/* How far a reply must get to show that it is free of the mode. */
static enum reach reach_to_exclude(enum mode mode)
{
	if (mode_has(mode, UNFINISHED))
		return REACH_TEXT;
	return mode_has(mode, TRAIT_EARLY_STOP) || mode == MODE_TOKEN_LIMIT ? REACH_STOP
	                                                                    : REACH_ANSWER;
}

mode_set modes_ending_early(mode_set counted)
{
	enum reach needed = REACH_NOTHING;
	mode_set early = 0;

	for (enum mode m = 0; m < MODE_COUNT; m++)
		if (counted & MODE_BIT(m))
			needed = MAX(needed, reach_to_exclude(m));
	for (enum mode m = 0; m < MODE_COUNT; m++)
		if (reach_of(m) < needed)
			early |= MODE_BIT(m);
	return early & ~counted;
}

enum mode mode_commonest(const int64_t counts[MODE_COUNT], mode_set among)
{
	enum mode best = MODE_OK;
	int64_t most = 0;

	for (enum mode m = 0; m < MODE_COUNT; m++) {
		if (among & MODE_BIT(m) && counts[m] > most) {
			best = m;
			most = counts[m];
		}
	}
	return best;
}

cJSON *mode_counts_to_json(const int64_t counts[MODE_COUNT])
{
	cJSON *json = json_new_object();

	for (enum mode m = 0; m < MODE_COUNT; m++)
		if (counts[m])
			json_set_integer(json, modes[m].name, counts[m]);
	return json;
}
