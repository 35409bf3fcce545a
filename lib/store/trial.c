#include "store/trial.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "stats/fleet.h"
#include "store/record.h"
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

/* A name that is no mode's reads as MODE_COUNT. */
static void map_mode(struct mapper *m, const char *key, enum mode *mode, const char *absent)
{
	struct error unknown;

	if (m->direction == MAP_WRITE)
		json_set_string(m->object, key, modes[*mode].name);
	else if (mode_parse(json_string_or(m->object, key, absent), mode, &unknown) < 0)
		*mode = MODE_COUNT;
}

static void map_finding(struct mapper *m, struct finding *f)
{
	map_mode(m, "mode", &f->mode, "");
	if (!map_when(m, f->mode != MODE_OK))
		return;
	if (m->direction == MAP_WRITE)
		json_set_string(m->object, "where", field_name(f->where));
	else
		f->where = field_named(json_string(m->object, "where"));
	map_mode_set(m, "also", &f->also, 0);
	map_chars(m, "evidence", f->evidence);
	map_chars(m, "tail", f->tail);
}

static void map_trial(struct mapper *m, void *record)
{
	struct trial *t = record;

	map_chars(m, "scenario", t->task);
	map_chars(optional(m), "config", t->config);
	map_count(m, "trial", &t->number);
	map_count(optional(m), "launch", &t->launch);
	map_bounded(optional(m), "slot", &t->slot, 0, FLEET_MAX - 1);
	map_count(optional(m), "sequence", &t->sequence);
	map_count(optional(m), "overlap", &t->overlap);
	map_bool(optional(m), "may_be_copy", &t->may_be_copy);
	map_finding(m, &t->finding);
	map_chars(m, "finish_reason", t->finish_reason);
	map_count(m, "turn", &t->turn);
	map_count(m, "step", &t->step);
	map_count(m, "prompt_tokens", &t->prompt_tokens);
	map_count(m, "output_tokens", &t->output_tokens);
	map_count(m, "total_prompt_tokens", &t->total_prompt_tokens);
	map_count(m, "total_output_tokens", &t->total_output_tokens);
	map_number(m, "seconds", &t->seconds, 0);
	map_bool(m, "thought", &t->thought);
	map_count(optional(m), "nudges", &t->nudges);
	map_count(optional(m), "recovered", &t->recovered);
	if (map_when(m, t->nudges || t->recovered) && t->finding.mode != MODE_COUNT)
		map_mode(m, "delivered", &t->delivered, modes[t->finding.mode].name);
	map_chars(optional(m), "saved", t->saved);
}

cJSON *trial_to_json(const struct trial *t)
{
	return record_write(map_trial, t);
}

bool trial_from_json(struct trial *t, const cJSON *json)
{
	*t = (struct trial){ 0 };
	record_read(map_trial, t, json);
	t->seconds = fmin(fmax(t->seconds, 0), INT32_MAX);
	return t->number >= 1 && t->number <= TRIALS_MAX && t->finding.mode != MODE_COUNT &&
	       t->delivered != MODE_COUNT;
}
