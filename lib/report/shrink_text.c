#include "base/text.h"
#include "base/units.h"
#include "report/run_report.h"
#include "report/shrink_report.h"

enum { LABEL_COLUMN = 8 };

static void add_side(struct page *page, const char *name, const cJSON *side)
{
	int64_t messages = json_integer(side, "messages", 0),
		tools = json_integer(side, "tools", 0);

	page_label(page, LABEL_COLUMN, name);
	if (messages)
		page_add(page, COLOUR_PLAIN, "%lld message%s, %lld tool%s, %s tokens · ",
		         (long long)messages, plural(messages), (long long)tools, plural(tools),
		         format_count(json_integer(side, "prompt_tokens", 0)).s);
	report_rate_interval(page, json_integer(side, "failed", 0),
	                     json_integer(side, "trials", 0));
	page_add(page, COLOUR_PLAIN, "\n");
}

static const char *headline(const cJSON *result)
{
	const char *verdict = json_string(result, "verdict");

	if (text_equal(verdict, "not-reproduced"))
		return "not reproduced: the request fails too rarely to be shrunk, or only by a "
		       "scenario's expectations";
	if (text_equal(verdict, "shrunk"))
		return json_equal(json_at(result, "before.bytes"), json_at(result, "after.bytes"))
		               ? "nothing could be removed"
		               : "shrunk, and confirmed on fresh trials";
	if (text_equal(json_string(result, "stopped"), "done"))
		return "inconclusive: on fresh trials even the original failed much less often";
	return json_string(result, "file")
	               ? "stopped early: this is the best so far, and is not confirmed"
	               : "stopped before there was a failing request to save";
}

void shrink_report_text(struct page *page, const cJSON *result)
{
	const char *mode = json_string(result, "mode"), *file = json_string(result, "file");

	report_server(page, json_get(result, "server"));
	page_add(page, COLOUR_BOLD, "\n%s%s", mode ? mode : "", mode ? ": " : "");
	page_add(page,
	         text_equal(json_string(result, "verdict"), "shrunk") ? COLOUR_GREEN
	                                                              : COLOUR_YELLOW,
	         "%s\n\n", headline(result));
	add_side(page, "before", json_get(result, "before"));
	if (file)
		add_side(page, "after", json_get(result, "after"));
	if (json_true(result, "needs_only_length")) {
		page_label(page, LABEL_COLUMN, "note");
		page_wrap(page, COLOUR_YELLOW, LABEL_COLUMN,
		          "The failure needs only length: it also comes with one message of filler "
		          "and no tools, and goes when that is short. The file holds that filler.");
	}
	page_label(page, LABEL_COLUMN, "used");
	page_add(page, COLOUR_PLAIN, "%s trials and %s tokens in %s\n",
	         format_count(json_integer(result, "trials", 0)).s,
	         format_count(json_integer(result, "tokens", 0)).s,
	         format_seconds(json_number(result, "seconds", 0)).s);
	if (!file)
		return;
	page_label(page, LABEL_COLUMN, "saved");
	page_add_line(page, COLOUR_PLAIN, file);
	page_add(page, COLOUR_PLAIN, "\n");
	page_label(page, LABEL_COLUMN, "next");
	page_add(page, COLOUR_PLAIN, "%s\n", cJSON_GetStringValue(json_at(result, "next.0")));
	if (json_string(result, "curl")) {
		page_add(page, COLOUR_DIM, "\n# the same without qwendiag\n");
		page_add(page, COLOUR_PLAIN, "%s", json_string(result, "curl"));
	}
}

void shrink_report_preview(struct page *page, const char *name, const cJSON *request)
{
	struct buf text = { 0 };

	json_write_pretty(&text, request);
	page_add(page, COLOUR_BOLD, "%s: ", name);
	page_add(page, COLOUR_PLAIN,
	         "the trials that measure the failure open with this request\n%s", text.data);
	buf_release(&text);
}
