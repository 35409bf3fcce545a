#include "doctor/logged_start.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/args.h"
#include "config/logged_args.h"

#define ENGINE_LINE " LLM engine (v" /* vLLM's, before its version */

static const char *model_in(const struct args *args)
{
	bool is_first = args->words.count && *args->words.items[0] != '-';

	return is_first ? args->words.items[0] : args_get(args, "--model-path");
}

void logged_start_read(struct logged_start *start, const char *line)
{
	struct args args = { logged_args_dialect(line) };
	const char *engine = start->dialect && !start->version ? strstr(line, ENGINE_LINE) : NULL;

	if (engine) {
		engine += strlen(ENGINE_LINE);
		start->version = xstrndup(engine, strcspn(engine, ")"));
	}
	if (!args.dialect)
		return;

	bool is_whole = logged_args_read(line, &args.words);
	const char *model = model_in(&args);
	bool is_another = model && start->model && !text_equal(model, start->model);

	start->has_other_models |= is_another;
	if (is_another && text_equal(start->model, start->favoured)) {
		strlist_release(&args.words);
		return;
	}
	xreplace(&start->model, model);
	xreplace(&start->version, NULL);
	strlist_release(&start->args);
	start->args = args.words;
	start->dialect = is_whole ? args.dialect : NULL;
	start->is_cut = !is_whole;
}

void logged_start_note_gaps(const struct logged_start *start, struct doctor_findings *findings)
{
	if (start->is_cut)
		unchecked(findings,
		          "the arguments in the server's log: their line is cut short or wrapped");
	else if (start->has_other_models)
		unchecked(findings,
		          "the arguments of the log's other starts, which load other models");
}

void logged_start_release(struct logged_start *start)
{
	strlist_release(&start->args);
	free(start->model);
	free(start->version);
}
