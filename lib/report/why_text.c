#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/run_report.h"
#include "report/why_report.h"

enum { LABEL_COLUMN = 10, TEXT_COLUMN = 21, TAIL_BYTES = 160 };

static void add_tail(struct page *page, const char *text)
{
	size_t len = strlen(text), start = utf8_floor(text, len - MIN(len, TAIL_BYTES));

	page_add(page, COLOUR_DIM, "%s", start ? "…" : "");
	page_add_line(page, COLOUR_PLAIN, text + start);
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

static void add_raw(struct page *page, const cJSON *result)
{
	const cJSON *alternatives = json_array(result, "alternatives");

	if (!json_string(result, "raw"))
		return;
	page_label(page, LABEL_COLUMN, "raw");
	add_tail(page, json_string(result, "raw"));
	page_add(page, COLOUR_PLAIN, "▌");
	page_add_line(page, COLOUR_RED, json_string_or(result, "eos_token", ""));
	page_add(page, COLOUR_PLAIN, "\n");
	json_foreach(choice, alternatives) {
		if (choice == json_first(alternatives))
			page_label(page, LABEL_COLUMN, "at ▌");
		page_add(page, COLOUR_PLAIN, "'");
		page_add_line(page, COLOUR_PLAIN, json_string_or(choice, "token", ""));
		page_add(page, COLOUR_PLAIN, "' %s%s",
		         format_percent(json_number(choice, "probability", 0)).s,
		         choice->next ? " · " : "\n");
	}
}

static void add_received(struct page *page, const cJSON *received)
{
	page_add(page, COLOUR_BOLD, "received");
	if (json_string(received, "error")) {
		add_field(page, "error", json_string(received, "error"));
		return;
	}
	add_field(page, "thinking", json_string(received, "reasoning"));
	add_field(page, "answer", json_string(received, "content"));
	if (!json_first(json_array(received, "calls")))
		add_field(page, "calls", NULL);
	json_foreach(call, json_array(received, "calls")) {
		char *text = xasprintf("%s %s", json_string(call, "name"),
		                       json_string(call, "arguments"));

		add_field(page, "call", text);
		free(text);
	}
	add_field(page, "finish", json_string(received, "finish_reason"));
}

/* A choice made earlier can make EOS likely, and healthy replies are those that did not make it. */
static bool stopped_elsewhere(const cJSON *result)
{
	double closest = json_number(json_at(result, "hazard.spots.0"), "probability", 0);

	return text_equal(json_string(result, "layer"), "model") &&
	       json_number(result, "eos_probability", 0) > 2 * closest;
}

static void add_eos_risk(struct page *page, const cJSON *result)
{
	const cJSON *eos_risk = json_get(result, "hazard"),
		    *sampler = json_get(eos_risk, "sampler");
	int64_t replies = json_integer(eos_risk, "replies", 0);
	struct buf text = { 0 };

	buf_addf(
		&text,
		"%s of replies stop before their answer, going by the odds of EOS along %s healthy "
		"one%s at temperature %g%s.",
		format_percent(json_number(eos_risk, "rate", 0)).s, format_count(replies).s,
		plural(replies), json_number(sampler, "temperature", 1),
		json_true(sampler, "assumed") ? " (assumed: the server does not tell its own)"
					      : "");
	if (stopped_elsewhere(result))
		buf_adds(&text,
		         " It is more: none of them came near the point where this one stopped.");
	if (json_true(sampler, "penalised"))
		buf_adds(&text, " Penalties are not allowed for.");
	if (json_integer(eos_risk, "unmeasured", 0))
		buf_addf(&text, " It may be more: %s tokens came without odds, as drafted ones do.",
		         format_count(json_integer(eos_risk, "unmeasured", 0)).s);
	page_label(page, LABEL_COLUMN, "estimate");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, text.data);
	json_foreach(position, json_array(eos_risk, "spots")) {
		page_pad(page, LABEL_COLUMN);
		page_add(page, COLOUR_PLAIN, "EOS %s at token %s, after '",
		         format_percent(json_number(position, "probability", 0)).s,
		         format_count(json_integer(position, "position", 0)).s);
		page_add_line(page, COLOUR_DIM, json_string_or(position, "before", ""));
		page_add(page, COLOUR_PLAIN, "'\n");
	}
	page_add(page, COLOUR_PLAIN, "\n");
	buf_release(&text);
}

static void add_cost(struct page *page, const cJSON *result)
{
	int64_t trials = json_integer(result, "trials", 0),
		capped = json_integer(result, "capped", 0);

	page_label(page, LABEL_COLUMN, "used");
	page_add(page, COLOUR_PLAIN, "%s replay%s and %s tokens in %s", format_count(trials).s,
	         plural(trials), format_count(json_integer(result, "tokens", 0)).s,
	         format_seconds(json_number(result, "seconds", 0)).s);
	json_foreach(count, json_get(result, "modes"))
		page_add(page, COLOUR_DIM, " · %d %s", count->valueint, count->string);
	if (capped)
		page_add(page, COLOUR_DIM, " · %s cut off at the cap", format_count(capped).s);
	if (text_equal(json_string(result, "stopped"), "budget"))
		page_add(page, COLOUR_YELLOW, " · the budget ran out");
	if (text_equal(json_string(result, "stopped"), "interrupted"))
		page_add(page, COLOUR_YELLOW, " · interrupted");
	page_add(page, COLOUR_PLAIN, "\n");
}

void why_report_text(struct page *page, const cJSON *result)
{
	const char *layer = json_string(result, "layer");
	bool known = !text_equal(layer, "unknown");

	report_server(page, json_get(result, "server"));
	page_add(page, COLOUR_PLAIN, "\n");
	if (json_string(result, "mode")) {
		page_label(page, LABEL_COLUMN, "failure");
		page_add(page, COLOUR_PLAIN, "%s\n", json_string(result, "mode"));
	}
	page_label(page, LABEL_COLUMN, "layer");
	page_add(page, known ? COLOUR_RED : COLOUR_YELLOW, "%s\n", layer);
	page_label(page, LABEL_COLUMN, "evidence");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, json_string(result, "evidence"));
	page_add(page, COLOUR_PLAIN, "\n");
	if (json_true(result, "reproduced")) {
		add_raw(page, result);
		add_received(page, json_get(result, "received"));
		page_add(page, COLOUR_PLAIN, "\n");
	}
	if (json_present(json_get(result, "hazard")))
		add_eos_risk(page, result);
	page_label(page, LABEL_COLUMN, "advice");
	page_wrap(page, COLOUR_PLAIN, LABEL_COLUMN, json_string(result, "advice"));
	add_cost(page, result);
	json_foreach(command, json_array(result, "next")) {
		page_label(page, LABEL_COLUMN, "next");
		page_add(page, COLOUR_PLAIN, "%s\n", cJSON_GetStringValue(command));
	}
}
