#include "classify/mode.h"

#include "base/text.h"
#include "classify/detector.h"
#include "input/data.h"

/* clang-format off */
const struct mode_info modes[MODE_COUNT] = {
	[MODE_GARBAGE] = { "garbage", detect_garbage, TRAIT_DEGENERATE },
	[MODE_LOOP] = { "loop", detect_loop, TRAIT_DEGENERATE },
	[MODE_WORD_SALAD] = { "word-salad", detect_word_salad, TRAIT_DEGENERATE },
	[MODE_CONTEXT_OVERFLOW] = { "context-overflow", detect_context_overflow, TRAIT_UNSERVED | TRAIT_REFUSAL | TRAIT_LIMIT },
	[MODE_REQUEST_REJECTED] = { "request-rejected", detect_request_rejected, TRAIT_UNSERVED | TRAIT_REFUSAL },
	[MODE_SERVER_PARSE_ERROR] = { "server-parse-error", detect_server_parse_error, TRAIT_UNSERVED },
	[MODE_SERVER_ERROR] = { "server-error", detect_server_error, TRAIT_UNSERVED | TRAIT_OUTAGE },
	[MODE_HANG] = { "hang", detect_hang, TRAIT_CUT_OFF | TRAIT_OUTAGE | TRAIT_STREAMED },
	[MODE_STREAM_CUT] = { "stream-cut", detect_stream_cut, TRAIT_UNSERVED | TRAIT_OUTAGE | TRAIT_STREAMED },
	[MODE_TOKEN_LIMIT] = { "token-limit", detect_token_limit, TRAIT_LIMIT },
	[MODE_CALL_IN_THINKING] = { "call-in-thinking", detect_call_in_thinking, TRAIT_LOST_CALL | TRAIT_CALL_AS_TEXT },
	[MODE_CALL_IN_ANSWER] = { "call-in-answer", detect_call_in_answer, TRAIT_LOST_CALL | TRAIT_CALL_AS_TEXT },
	[MODE_BAD_CALL_STREAM] = { "bad-call-stream", detect_bad_call_stream, TRAIT_BAD_CALL | TRAIT_STREAMED },
	[MODE_BAD_CALL_NAME] = { "bad-call-name", detect_bad_call_name, TRAIT_BAD_CALL },
	[MODE_BAD_CALL_JSON] = { "bad-call-json", detect_bad_call_json, TRAIT_BAD_CALL },
	[MODE_BAD_CALL_ARGS] = { "bad-call-args", detect_bad_call_args, TRAIT_BAD_CALL },
	[MODE_FINISH_MISMATCH] = { "finish-mismatch", detect_finish_mismatch, TRAIT_LOST_CALL },
	[MODE_STOP_STRING] = { "stop-string", detect_stop_string, TRAIT_EARLY_STOP | TRAIT_SILENT },
	[MODE_OUTPUT_SWALLOWED] = { "output-swallowed", detect_output_swallowed, TRAIT_EARLY_STOP | TRAIT_SILENT },
	[MODE_ANSWER_IN_THINKING] = { "answer-in-thinking", detect_answer_in_thinking, TRAIT_EARLY_STOP },
	[MODE_STOP_IN_THINKING] = { "stop-in-thinking", detect_stop_in_thinking, TRAIT_EARLY_STOP | TRAIT_SILENT },
	[MODE_EMPTY_TURN] = { "empty-turn", detect_empty_turn, TRAIT_SILENT },
	[MODE_TOOL_CHOICE_IGNORED] = { "tool-choice-ignored", detect_tool_choice_ignored, TRAIT_UNENFORCED },
	[MODE_MARKUP_LEAK] = { "markup-leak", detect_markup_leak },
	[MODE_BAD_FORMAT] = { "bad-format", detect_bad_format, TRAIT_UNENFORCED },
	[MODE_TOOL_LOOP] = { "tool-loop", detect_tool_loop },
	[MODE_STOP_MID_TASK] = { "stop-mid-task", detect_stop_mid_task },
	[MODE_CONTEXT_TRUNCATED] = { "context-truncated", detect_context_truncated, TRAIT_LIMIT },
	[MODE_CONTENT_FILTER] = { "content-filter", detect_content_filter, TRAIT_CUT_OFF },
	[MODE_SETUP_ERROR] = { "setup-error", detect_setup_error, TRAIT_UNSERVED | TRAIT_REFUSAL },
	[MODE_WRONG_ANSWER] = { "wrong-answer", detect_wrong_answer, TRAIT_HEALTHY },
	[MODE_OK] = { "ok", NULL, TRAIT_HEALTHY },
};
/* clang-format on */

const char *mode_text(enum mode mode, const char *key)
{
	return data_text(json_get(json_get(data_file("modes"), modes[mode].name), key));
}

void mode_suspects(enum mode mode, struct strlist *flags)
{
	json_strings(json_get(json_get(data_file("modes"), modes[mode].name), "flags"), flags);
}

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

bool modes_completed(const int64_t counts[MODE_COUNT])
{
	return counts[MODE_OK] || counts[MODE_WRONG_ANSWER];
}

bool modes_show_inability(const int64_t counts[MODE_COUNT])
{
	return !modes_completed(counts) && (counts[MODE_STOP_MID_TASK] || counts[MODE_TOOL_LOOP]);
}
