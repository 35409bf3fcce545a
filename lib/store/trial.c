#include "store/trial.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "store/settings.h"

const struct finding server_went_away = { MODE_SERVER_ERROR,
	                                  .evidence = "the server went away between two requests" };

void trial_note_reply(struct trial *t, const struct reply *reply, const cJSON *request)
{
	const char *reason = reply->ending == ENDING_CUT_SHORT ? FINISH_CUT_SHORT : FINISH_NONE;
	struct span thinking = reply_split(reply, request).thinking;

	snprintf(t->finish_reason, sizeof(t->finish_reason), "%s",
	         reply->finish_reason ? reply->finish_reason : reason);
	t->output_tokens = reply_output_tokens(reply);
	t->thought |= !text_is_blank(thinking.text, thinking.len) || reply->usage.reasoning;
}

cJSON *trial_to_json(const struct trial *t)
{
	const struct finding *f = &t->finding;
	cJSON *json = json_new_object();

	json_set_string(json, "scenario", t->task);
	if (t->config[0])
		json_set_string(json, "config", t->config);
	json_set_integer(json, "trial", t->number);
	if (t->launch)
		json_set_integer(json, "launch", t->launch);
	if (t->sequence)
		json_set_integer(json, "sequence", t->sequence);
	if (t->overlap)
		json_set_integer(json, "overlap", t->overlap);
	if (t->may_be_copy)
		json_set_bool(json, "may_be_copy", true);
	json_set_string(json, "mode", modes[f->mode].name);
	if (f->mode != MODE_OK) {
		json_set_string(json, "where", field_name(f->where));
		json_set(json, "also", mode_set_to_json(f->also));
		json_set_string(json, "evidence", f->evidence);
		json_set_string(json, "tail", f->tail);
	}
	json_set_string(json, "finish_reason", t->finish_reason);
	json_set_integer(json, "turn", t->turn);
	json_set_integer(json, "step", t->step);
	json_set_integer(json, "prompt_tokens", t->prompt_tokens);
	json_set_integer(json, "output_tokens", t->output_tokens);
	json_set_integer(json, "total_prompt_tokens", t->total_prompt_tokens);
	json_set_integer(json, "total_output_tokens", t->total_output_tokens);
	json_set_number(json, "seconds", t->seconds);
	json_set_bool(json, "thought", t->thought);
	if (t->nudges) {
		json_set_integer(json, "nudges", t->nudges);
		json_set_string(json, "delivered", modes[t->delivered].name);
	}
	if (t->saved[0])
		json_set_string(json, "saved", t->saved);
	return json;
}

#define READ_TEXT(field, json, key)                                                                \
	snprintf(field, sizeof(field), "%s", json_string_or(json, key, ""))

static int64_t read_count(const cJSON *json, const char *key)
{
	return MIN(MAX(json_integer(json, key, 0), 0), INT32_MAX);
}

bool trial_from_json(struct trial *t, const cJSON *json)
{
	struct finding *f = &t->finding;
	struct error unknown;

	*t = (struct trial){
		.number = read_count(json, "trial"),
		.launch = read_count(json, "launch"),
		.sequence = read_count(json, "sequence"),
		.overlap = read_count(json, "overlap"),
		.may_be_copy = json_true(json, "may_be_copy"),
		.nudges = read_count(json, "nudges"),
		.thought = json_true(json, "thought"),
		.finding.where = field_named(json_string(json, "where")),
		.finding.also = mode_set_from_json(json_array(json, "also")),
		.turn = read_count(json, "turn"),
		.step = read_count(json, "step"),
		.prompt_tokens = read_count(json, "prompt_tokens"),
		.output_tokens = read_count(json, "output_tokens"),
		.total_prompt_tokens = read_count(json, "total_prompt_tokens"),
		.total_output_tokens = read_count(json, "total_output_tokens"),
		.seconds = fmin(fmax(json_number(json, "seconds", 0), 0), INT32_MAX),
	};
	READ_TEXT(t->task, json, "scenario");
	READ_TEXT(t->config, json, "config");
	READ_TEXT(t->finish_reason, json, "finish_reason");
	READ_TEXT(t->saved, json, "saved");
	READ_TEXT(f->evidence, json, "evidence");
	READ_TEXT(f->tail, json, "tail");
	return t->number >= 1 && t->number <= TRIALS_MAX &&
	       mode_parse(json_string_or(json, "mode", ""), &f->mode, &unknown) == 0 &&
	       mode_parse(json_string_or(json, "delivered", modes[f->mode].name), &t->delivered,
	                  &unknown) == 0;
}
