/* What `why` found. */
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "report/next_command.h"
#include "report/phrase.h"
#include "report/report.h"
#include "report/streams.h"

enum { LABEL_COLUMN = 10, TEXT_COLUMN = 21, TAIL_BYTES = 160 };

static void add_foreign(struct page *page, enum colour colour, const char *text)
{
	char *shown = redacted(text).data;

	page_add_line(page, colour, shown);
	free(shown);
}

static void add_tail(struct page *page, const char *whole)
{
	char *text = redacted(whole).data;
	size_t len = strlen(text), start = utf8_floor(text, len - MIN(len, TAIL_BYTES));

	page_add(page, COLOUR_DIM, "%s", start ? "…" : "");
	page_add_line(page, COLOUR_PLAIN, text + start);
	free(text);
}

static void add_field(struct page *page, const char *name, const char *text)
{
	page_pad(page, LABEL_COLUMN);
	page_add(page, COLOUR_DIM, "%s", name);
	page_pad(page, TEXT_COLUMN);
	if (text && *text)
		add_tail(page, text);
	else
		page_add(page, COLOUR_DIM, "(none)");
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_raw(struct page *page, const struct why_result *result)
{
	page_label(page, LABEL_COLUMN, "raw");
	add_tail(page, buf_str(&result->failure.tokens.text));
	page_add(page, COLOUR_PLAIN, "▌");
	add_foreign(page, COLOUR_RED, text_or(result->eos_token, ""));
	page_add(page, COLOUR_PLAIN, "\n");
	if (result->alternative_count)
		page_label(page, LABEL_COLUMN, "at ▌");
	for (size_t i = 0; i < result->alternative_count; i++) {
		page_add(page, COLOUR_PLAIN, "'");
		add_foreign(page, COLOUR_PLAIN, result->alternatives[i].token);
		page_add(page, COLOUR_PLAIN, "' %s%s",
		         format_percent(result->alternatives[i].probability).s,
		         i + 1 < result->alternative_count ? " · " : "\n");
	}
}

static void add_received(struct page *page, const struct reply *reply)
{
	page_add(page, COLOUR_BOLD, "received");
	if (reply->error) {
		add_field(page, "error", reply->error);
		return;
	}
	add_field(page, "thinking", reply->reasoning.data);
	add_field(page, "answer", reply->content.data);
	if (!reply->call_count)
		add_field(page, "calls", NULL);
	for (size_t i = 0; i < reply->call_count; i++) {
		char *text = xasprintf("%s %s", buf_str(&reply->calls[i].name),
		                       buf_str(&reply->calls[i].arguments));

		add_field(page, "call", text);
		free(text);
	}
	add_field(page, "finish", reply->finish_reason);
}

/* A choice made earlier can make EOS likely, and healthy replies are those that did not make it. */
static bool stopped_elsewhere(const struct why_result *result)
{
	double closest =
		result->eos_risk.position_count ? result->eos_risk.positions->probability : 0;

	return result->verdict.layer == LAYER_MODEL && result->eos_probability > 2 * closest;
}

static void add_eos_risk(struct page *page, const struct why_result *result)
{
	const struct eos_risk *risk = &result->eos_risk;
	struct buf text = { 0 };

	buf_addf(
		&text,
		"%s of replies stop before their answer, going by the odds of EOS along %s healthy "
		"one%s at temperature %g%s.",
		format_percent(risk->rate_sum / (double)risk->replies).s,
		format_count(risk->replies).s, plural(risk->replies), result->sampler.temperature,
		result->sampler.assumed ? " (assumed: the server does not tell its own)" : "");
	if (stopped_elsewhere(result))
		buf_adds(&text,
		         " It is more: none of them came near the point where this one stopped.");
	if (result->sampler.penalised)
		buf_adds(&text, " Penalties are not allowed for.");
	if (risk->unmeasured)
		buf_addf(&text, " It may be more: %s tokens came without odds, as drafted ones do.",
		         format_count(risk->unmeasured).s);
	page_label(page, LABEL_COLUMN, "estimate");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text.data);
	for (size_t i = 0; i < risk->position_count; i++) {
		page_pad(page, LABEL_COLUMN);
		page_add(page, COLOUR_PLAIN, "EOS %s at token %s, after '",
		         format_percent(risk->positions[i].probability).s,
		         format_count(risk->positions[i].position).s);
		add_foreign(page, COLOUR_DIM, risk->positions[i].before);
		page_add(page, COLOUR_PLAIN, "'\n");
	}
	page_add(page, COLOUR_PLAIN, "\n");
	buf_release(&text);
}

static void add_route(struct page *page, const struct why_route *route)
{
	struct buf text = { 0 };

	buf_addf(&text,
	         "Raw tokens come only from chat completions, so the request was translated to "
	         "that: "
	         "the failure came in %lld of %lld replays there",
	         (long long)route->chat.failed, (long long)route->chat.trials);
	if (route->own.trials)
		buf_addf(&text, ", and in %lld of %lld on %s", (long long)route->own.failed,
		         (long long)route->own.trials, route->api->title);
	buf_addf(
		&text,
		". The routes may differ in prompt and settings; 'run --vary api=chat,%s' compares "
		"them.",
		route->api->name);
	page_label(page, LABEL_COLUMN, "route");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text.data);
	page_add(page, COLOUR_PLAIN, "\n");
	buf_release(&text);
}

static void add_cost(struct page *page, const struct why_result *result)
{
	report_streams(page, LABEL_COLUMN, result->access.settings);
	page_label(page, LABEL_COLUMN, "used");
	page_add(page, COLOUR_PLAIN, "%s replay%s and %s tokens in %s",
	         format_count(result->replays).s, plural(result->replays),
	         format_count(result->tokens).s, format_seconds(result->seconds).s);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (result->modes[mode])
			page_add(page, COLOUR_DIM, " · %lld %s", (long long)result->modes[mode],
			         modes[mode].name);
	if (result->capped)
		page_add(page, COLOUR_DIM, " · %s cut off at the cap",
		         format_count(result->capped).s);
	if (result->stop == STOP_BUDGET)
		page_add(page, COLOUR_YELLOW, " · the budget ran out");
	if (result->stop == STOP_INTERRUPTED)
		page_add(page, COLOUR_YELLOW, " · interrupted");
	page_add(page, COLOUR_PLAIN, "\n");
}

/* To be freed; NULL if a bisect would not help. */
static char *bisect_command(const struct why_result *result, const char *program)
{
	if (!result->scenario_to_bisect)
		return NULL;

	struct buf line = next_command_begin(program, "bisect");

	quote_argument(&line, result->scenario_to_bisect);
	next_command_add(&line, "--context", result->context);
	next_command_add_server(&line, result->access);
	return line.data;
}

void report_why_text(struct page *page, const struct why_result *result, const char *program)
{
	const struct layer_verdict *verdict = &result->verdict;
	char *next = bisect_command(result, program);

	report_server(page, result->access.server);
	page_add(page, COLOUR_PLAIN, "\n");
	if (result->mode != MODE_COUNT) {
		page_label(page, LABEL_COLUMN, "failure");
		page_add(page, COLOUR_PLAIN, "%s\n", modes[result->mode].name);
	}
	page_label(page, LABEL_COLUMN, "layer");
	page_add(page, verdict->layer ? COLOUR_RED : COLOUR_YELLOW, "%s\n",
	         layer_name(verdict->layer));
	page_label(page, LABEL_COLUMN, "evidence");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, buf_str(&verdict->evidence));
	page_add(page, COLOUR_PLAIN, "\n");
	if (result->route.api && result->route.chat.trials)
		add_route(page, &result->route);
	if (result->failure.tokens.complete)
		add_raw(page, result);
	if (result->failure.request) {
		add_received(page, &result->failure.reply);
		page_add(page, COLOUR_PLAIN, "\n");
	}
	if (result->eos_risk.replies)
		add_eos_risk(page, result);
	page_label(page, LABEL_COLUMN, "advice");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, verdict->advice);
	add_cost(page, result);
	if (next) {
		page_label(page, LABEL_COLUMN, "next");
		page_add(page, COLOUR_PLAIN, "%s\n", next);
	}
	free(next);
}

static cJSON *received_json(const struct reply *reply)
{
	cJSON *json = json_new_object();

	json_set_string(json, "reasoning", buf_str(&reply->reasoning));
	json_set_string(json, "content", buf_str(&reply->content));

	cJSON *calls = json_set(json, "calls", json_new_array());

	for (size_t i = 0; i < reply->call_count; i++) {
		cJSON *call = json_push(calls, json_new_object());

		json_set_string(call, "name", buf_str(&reply->calls[i].name));
		json_set_string(call, "arguments", buf_str(&reply->calls[i].arguments));
	}
	json_set_string(json, "finish_reason", reply->finish_reason);
	json_set_string(json, "error", reply->error);
	json_set_bool(json, "streamed", reply->streamed);
	return json;
}

static cJSON *eos_risk_json(const struct eos_risk *risk, const struct sampler *sampler)
{
	if (!risk->replies)
		return xcheck(cJSON_CreateNull());

	cJSON *json = json_new_object(), *used = json_set(json, "sampler", json_new_object());
	cJSON *positions = json_set(json, "spots", json_new_array());

	json_set_integer(json, "replies", risk->replies);
	json_set_number(json, "rate", risk->rate_sum / (double)risk->replies);
	json_set_integer(json, "unmeasured", risk->unmeasured);
	json_set_number(used, "temperature", sampler->temperature);
	json_set_number(used, "top_p", sampler->top_p);
	json_set_integer(used, "top_k", sampler->top_k);
	json_set_number(used, "min_p", sampler->min_p);
	json_set_bool(used, "assumed", sampler->assumed);
	json_set_bool(used, "penalised", sampler->penalised);
	for (size_t i = 0; i < risk->position_count; i++) {
		cJSON *position = json_push(positions, json_new_object());

		json_set_integer(position, "position", risk->positions[i].position);
		json_set_string(position, "before", risk->positions[i].before);
		json_set_number(position, "probability", risk->positions[i].probability);
		json_set_number(position, "sampled", risk->positions[i].sampled);
	}
	return json;
}

static void add_eos(cJSON *json, const struct why_result *result)
{
	const struct layer_verdict *verdict = &result->verdict;
	bool is_placed = verdict->by_eos && verdict->layer == LAYER_MODEL;

	json_set_number(json, "eos_probability", result->eos_probability);
	json_set(json, "thinking_open",
	         is_placed ? cJSON_CreateBool(verdict->thinking_open) : cJSON_CreateNull());

	cJSON *list = json_set(json, "alternatives", json_new_array());

	for (size_t i = 0; i < result->alternative_count; i++) {
		cJSON *entry = json_push(list, json_new_object());

		json_set_string(entry, "token", result->alternatives[i].token);
		json_set_number(entry, "probability", result->alternatives[i].probability);
	}
	json_set_string(json, "eos_token", result->eos_token);
}

static void add_tally(cJSON *json, const struct protocol *api, struct tally tally)
{
	cJSON *entry = json_push_to(json, "routes", json_new_object());

	json_set_string(entry, "api", api->name);
	json_set_integer(entry, "trials", tally.trials);
	json_set_integer(entry, "failed", tally.failed);
}

cJSON *report_why_json(const struct why_result *result, const char *program)
{
	const struct replay *failure = &result->failure;
	char *next = bisect_command(result, program);
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "mode", result->mode == MODE_COUNT ? NULL : modes[result->mode].name);
	json_set_string(json, "layer", layer_name(result->verdict.layer));
	json_set_bool(json, "reproduced", failure->request != NULL);
	json_set_string(json, "evidence", buf_str(&result->verdict.evidence));
	json_set_string(json, "advice", result->verdict.advice);
	add_eos(json, result);
	json_set_string(json, "raw",
	                failure->tokens.complete ? buf_str(&failure->tokens.text) : NULL);
	json_set(json, "received",
	         failure->request ? received_json(&failure->reply) : cJSON_CreateNull());
	json_set(json, "hazard", eos_risk_json(&result->eos_risk, &result->sampler));
	json_set_integer(json, "trials", result->replays);
	json_set(json, "modes", mode_counts_to_json(result->modes));
	if (result->route.api) {
		add_tally(json, result->route.api, result->route.own);
		add_tally(json, protocol_default(), result->route.chat);
	}
	json_set_integer(json, "capped", result->capped);
	json_set_integer(json, "tokens", result->tokens);
	report_streams_json(json, result->access.settings);
	json_set_number(json, "seconds", result->seconds);
	json_set_string(json, "stopped", stop_names[result->stop]);
	json_set(json, "server", record_write(map_server, result->access.server));
	json_set(json, "next", next_commands_json(next));
	free(next);
	return json;
}
