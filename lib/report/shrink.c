/* What `shrink` found. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/units.h"
#include "report/next_command.h"
#include "report/report.h"
#include "report/repro.h"
#include "report/streams.h"
#include "stats/interval.h"

enum { LABEL_COLUMN = 8 };

static char *bisect_command(const struct shrink_result *result, const char *program)
{
	struct buf line = next_command_begin(program, "bisect");
	struct server_access access = result->access;
	struct settings settings = *access.settings;

	/* The file has what --set gave it. */
	settings.set = NULL;
	access.settings = &settings;
	quote_argument(&line, result->file);
	next_command_add_server(&line, access);
	return line.data;
}

/* NULL for the simulation, which ends with the program. */
static char *curl_loop(const struct shrink_result *result)
{
	const struct server_record *server = result->access.server;
	struct tally tally = result->after.tally;
	struct repro repro = { server->url,
		               &server->headers,
		               result->file,
		               repro_repeats(wilson_interval(tally.failed, tally.trials).low),
		               result->access.settings->concurrency,
		               server->ca_file,
		               server->api };
	struct buf loop = { 0 };

	if (!server->simulated)
		repro_curl(&loop, &repro);
	return loop.data;
}

static void add_size(struct page *page, const char *name, const struct shrink_size *size)
{
	page_label(page, LABEL_COLUMN, name);
	if (size->messages)
		page_add(page, COLOUR_PLAIN, "%lld message%s, %lld tool%s, %s tokens · ",
		         (long long)size->messages, plural(size->messages), (long long)size->tools,
		         plural(size->tools), format_count(size->prompt_tokens).s);
	report_rate_interval(page, size->tally.failed, size->tally.trials);
	page_add(page, COLOUR_PLAIN, "\n");
}

static const char *headline(const struct shrink_result *result)
{
	if (result->verdict == SHRINK_NOT_REPRODUCED)
		return "not reproduced: the request fails too rarely to be shrunk, or only by a "
		       "scenario's expectations";
	if (result->verdict == SHRINK_CONFIRMED)
		return result->before.bytes == result->after.bytes
		               ? "nothing could be removed"
		               : "shrunk, and confirmed on fresh trials";
	if (result->stop == STOP_DONE)
		return "inconclusive: on fresh trials even the original failed much less often";
	return result->file ? "stopped early: this is the best so far, and is not confirmed"
	                    : "stopped before there was a failing request to save";
}

static void add_commands(struct page *page, const struct shrink_result *result, const char *program)
{
	char *next = bisect_command(result, program), *curl = curl_loop(result);

	page_label(page, LABEL_COLUMN, "saved");
	page_add_line(page, COLOUR_PLAIN, result->file);
	page_add(page, COLOUR_PLAIN, "\n");
	page_label(page, LABEL_COLUMN, "next");
	page_add(page, COLOUR_PLAIN, "%s\n", next);
	if (curl) {
		page_add(page, COLOUR_DIM, "\n# the same without qwendiag\n");
		page_add(page, COLOUR_PLAIN, "%s", curl);
	}
	free(curl);
	free(next);
}

void report_shrink_text(struct page *page, const struct shrink_result *result, const char *program)
{
	bool has_mode = result->mode != MODE_OK;

	report_server(page, result->access.server);
	page_add(page, COLOUR_BOLD, "\n%s%s", has_mode ? modes[result->mode].name : "",
	         has_mode ? ": " : "");
	page_add(page, result->verdict == SHRINK_CONFIRMED ? COLOUR_GREEN : COLOUR_YELLOW, "%s\n\n",
	         headline(result));
	add_size(page, "before", &result->before);
	if (result->file)
		add_size(page, "after", &result->after);
	if (result->needs_only_length) {
		page_label(page, LABEL_COLUMN, "note");
		page_wrap(page, COLOUR_YELLOW, LABEL_COLUMN,
		          "The failure needs only length: it also comes with one message of filler "
		          "and no tools, and goes when that is short. The file holds that filler.");
	}
	report_streams(page, LABEL_COLUMN, result->access.settings);
	page_label(page, LABEL_COLUMN, "used");
	page_add(page, COLOUR_PLAIN, "%s trials and %s tokens in %s\n",
	         format_count(result->trials).s, format_count(result->tokens).s,
	         format_seconds(result->seconds).s);
	if (result->file)
		add_commands(page, result, program);
}

static cJSON *size_json(const struct shrink_size *size, bool has_request)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "failed", size->tally.failed);
	json_set_integer(json, "trials", size->tally.trials);
	if (has_request) {
		json_set_integer(json, "messages", size->messages);
		json_set_integer(json, "tools", size->tools);
		json_set_integer(json, "bytes", size->bytes);
		json_set_integer(json, "prompt_tokens", size->prompt_tokens);
	}
	return json;
}

cJSON *report_shrink_json(const struct shrink_result *result, const char *program)
{
	static const char *const verdicts[] = { "inconclusive", "shrunk", "not-reproduced" };
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict", verdicts[result->verdict]);
	json_set_string(json, "stopped", stop_names[result->stop]);
	json_set_string(json, "mode", result->mode == MODE_OK ? NULL : modes[result->mode].name);
	json_set(json, "before", size_json(&result->before, result->file != NULL));
	json_set(json, "after",
	         result->file ? size_json(&result->after, true) : cJSON_CreateNull());
	json_set_bool(json, "needs_only_length", result->needs_only_length);
	json_set_integer(json, "trials", result->trials);
	json_set_integer(json, "tokens", result->tokens);
	report_streams_json(json, result->access.settings);
	json_set_number(json, "seconds", result->seconds);
	json_set(json, "server", record_write(map_server, result->access.server));
	json_set_string(json, "file", result->file);
	if (!result->file)
		return json;

	char *next = bisect_command(result, program), *curl = curl_loop(result);

	if (curl)
		json_set_string(json, "curl", curl);
	json_set(json, "next", next_commands_json(next));
	free(curl);
	free(next);
	return json;
}
