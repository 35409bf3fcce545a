#include "report/remedy.h"

#include <math.h>
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "report/phrase.h"

enum { FEWEST_TO_COMPARE = 3 };

char *remedy_symptom(enum mode mode, struct tally seen)
{
	const char *meaning = mode_text(mode, "meaning");

	return xasprintf("In %lld of %lld trials, %c%s", (long long)seen.failed,
	                 (long long)seen.trials, to_lower(*meaning), meaning + 1);
}

char *remedy_action(const struct fix_record *fix, const struct flag_list *flags)
{
	for (size_t i = 0; i < fix->flags.count; i++)
		if (!flag_info(fix->flags.items[i]))
			return xasprintf("make this change: %s",
			                 text_or(fix->change.description, ""));
	return flags_in_words(flags, &fix->flags);
}

void remedy_paragraph(struct page *page, const char *label, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	page_label(page, REMEDY_COLUMN, label);
	page_wrap(page, COLOUR_PLAIN, REMEDY_COLUMN, buf_str(&text));
	buf_release(&text);
}

void remedy_add_diff(struct page *page, const char *diff)
{
	for (const char *line = diff; *line;) {
		int len = (int)strcspn(line, "\r\n");
		enum colour colour = text_starts(line, "--- ") || text_starts(line, "+++ ")
		                             ? COLOUR_BOLD
		                     : *line == '+' ? COLOUR_GREEN
		                     : *line == '-' ? COLOUR_RED
		                                    : COLOUR_DIM;

		page_add(page, colour, "%.*s\n", len, line);
		line += len + strspn(line + len, "\r\n");
	}
}

static void add_measured(struct buf *text, const struct fix_trials *before,
                         const struct fix_trials *after)
{
	if (MIN(before->completed, after->completed) < FEWEST_TO_COMPARE ||
	    isnan(before->tokens_per_second + after->tokens_per_second)) {
		buf_adds(text, "Too few trials ran to their end to compare speed or answers.");
		return;
	}
	buf_addf(text, "In these trials the speed went from %s to %s tokens a second",
	         format_count(llround(before->tokens_per_second)).s,
	         format_count(llround(after->tokens_per_second)).s);
	if (before->right_answers == 1 && after->right_answers == 1)
		buf_adds(text, ".");
	else if (before->right_answers > 0 || after->right_answers > 0)
		buf_addf(text, ", and the share of right answers from %s to %s.",
		         format_percent(before->right_answers).s,
		         format_percent(after->right_answers).s);
	else
		buf_adds(text, ". The model got the scenario's answer wrong either way.");
}

void remedy_add_cost(struct page *page, const struct fix_record *fix, const struct flag_list *flags)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < fix->flags.count; i++)
		if (flag_usual_text(flags, fix->flags.items[i], "cost"))
			buf_addf(&text, "%s ", flag_usual_text(flags, fix->flags.items[i], "cost"));
	add_measured(&text, &fix->before, &fix->after);
	remedy_paragraph(page, "cost", "%s", text.data);
	for (size_t i = 0; i < fix->warnings.count; i++)
		remedy_paragraph(page, "warning", "%s", fix->warnings.items[i]);
	buf_release(&text);
}

char *remedy_patch_command(const char *patch, const char *folder)
{
	struct buf line = { 0 };

	buf_adds(&line, "patch -b -p1 -d");
	quote_argument(&line, folder);
	buf_adds(&line, " <");
	quote_argument(&line, patch);
	return buf_detach(&line);
}

const char *remedy_restart(const struct launch_spec *launcher)
{
	if (launcher && launcher->systemd)
		return "run 'systemctl daemon-reload', and restart the unit";
	if (launcher && launcher->slurm)
		return "cancel any job that runs the script as it was";
	if (launcher && launcher->compose.count)
		return "bring the service up again with 'docker compose up -d --force-recreate'";
	return "stop the server, and start it as you usually do";
}

void remedy_add_client(struct page *page, const struct lasting_change *change,
                       const struct server_record *server)
{
	for (size_t i = 0; i < change->defaulted.count; i++) {
		struct strlist sentences = { 0 };

		strlist_addf(&sentences,
		             "This sets the server's default. A client that sends '%s' itself "
		             "overrides it.",
		             change->defaulted.items[i]);
		if (!server->api)
			clients_overriding(change->defaulted.items[i], &sentences);

		char *text = strlist_join(&sentences, " ");

		remedy_paragraph(page, "client", "%s", text);
		free(text);
		strlist_release(&sentences);
	}
	if (!change->client_edits.count)
		return;

	struct client_setting *settings;
	size_t count =
		client_settings(&settings, &change->client_edits, server->api, server->model);
	char *what = edits_describe(&change->client_edits);

	remedy_paragraph(page, "client", "This change has to come from your agent: %s.", what);
	for (const struct client_setting *s = settings; s < settings + count; s++) {
		if (s->text) {
			remedy_paragraph(page, s->client, "%s:", s->place);
			page_add(page, COLOUR_PLAIN, "%s%s", s->text,
			         text_ends(s->text, "\n") ? "" : "\n");
		} else {
			remedy_paragraph(page, s->client, "It has no setting for that.");
		}
		free(s->text);
	}
	free(settings);
	free(what);
}

cJSON *remedy_client_json(const struct lasting_change *change, const struct server_record *server)
{
	struct client_setting *settings = NULL;
	size_t count = change->client_edits.count
	                       ? client_settings(&settings, &change->client_edits, server->api,
	                                         server->model)
	                       : 0;
	cJSON *json = json_new_array();

	for (size_t i = 0; i < count; i++) {
		cJSON *entry = json_push(json, json_new_object());

		json_set_string(entry, "client", settings[i].client);
		json_set_string(entry, "place", settings[i].place);
		json_set_string(entry, "text", settings[i].text);
		free(settings[i].text);
	}
	free(settings);
	return json;
}
