/* The parts of the bug report that are about versions or commits. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "config/placeholder.h"
#include "report/markdown.h"
#include "report/phrase.h"
#include "report/version_view.h"

static void add_name(struct buf *out, const struct version_view *v, const char *version)
{
	char *name = version_name(v->history, version);

	md_code(out, name);
	free(name);
}

void md_version_title(struct buf *out, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;

	if (v->failing) {
		buf_addc(out, ' ');
		add_name(out, v, v->failing);
	}
	if (v->good) {
		buf_adds(out,
		         v->good == v->sides[0].version ? ", a regression since " : ", fixed by ");
		add_name(out, v, v->good);
	}
}

static void add_version(struct buf *out, const struct version_view *v, const char *label,
                        const char *version)
{
	const char *reported = version_reported(v->history, version);
	char *subject = version_subject(v->history, version);

	buf_addf(out, "- %c%s %s: ", *label & ~0x20, label + 1, v->noun);
	md_code(out, version);
	if (subject) {
		buf_adds(out, ", ");
		md_code(out, subject);
	}
	if (reported) {
		buf_adds(out, ", whose server calls itself ");
		md_code(out, reported);
	}
	buf_addc(out, '\n');
	free(subject);
}

void md_version_facts(struct buf *out, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;

	buf_addf(out, "- Searched: %zu %ss", v->history->count, v->noun);
	if (v->history->count) {
		buf_adds(out, ", from ");
		add_name(out, v, v->history->versions->name);
		buf_adds(out, " to ");
		add_name(out, v, v->history->versions[v->history->count - 1].name);
	}
	buf_addc(out, '\n');
	if (!v->good) {
		if (v->failing)
			add_version(out, v, "failing", v->failing);
		return;
	}

	size_t between = view->found.versions->boundary->between.count;

	add_version(out, v, v->sides[0].label, v->sides[0].version);
	if (between)
		buf_addf(out, "- Between these: %zu %s%s that could not be tested\n", between,
		         v->noun, plural((int64_t)between));
	add_version(out, v, v->sides[1].label, v->sides[1].version);
}

static const char *shown_version(const struct version_view *v)
{
	return text_or(v->failing, v->newest);
}

/* Only the tag differs between the launches. */
static void retag(struct environment *e, const char *image)
{
	struct buf command = { 0 }, old = { 0 }, new = { 0 };

	quote_argument(&old, e->launch.image);
	quote_argument(&new, image);
	buf_adds(&command, text_or(e->launch.command, ""));
	buf_replace(&command, buf_str(&old), buf_str(&new));
	if (e->launch.command)
		xreplace(&e->launch.command, buf_str(&command));
	buf_release(&command);
	buf_release(&old);
	buf_release(&new);
}

char *md_version_image(struct environment *e, const struct bisect_view *view)
{
	const struct launch_spec *launcher = view->summary->dir->manifest.launcher;
	const char *base = text_or(view->found.versions->image,
	                           text_or(launcher ? launcher->image : NULL, e->launch.image));
	char *image = view->versions->of_images && base
	                      ? version_as_image(base, shown_version(view->versions))
	                      : NULL;

	if (!text_equal(image, e->launch.image))
		xreplace(&e->image_digest, NULL);
	if (image && e->launch.image)
		retag(e, image);
	else if (image || e->launch.image)
		xreplace(&e->launch.command, NULL);
	return image;
}

static void add_filled(struct buf *script, const struct bisect_view *view, const char *before,
                       const char *text, const char *after)
{
	char *filled =
		version_fill(&view->summary->dir->manifest, text, shown_version(view->versions),
	                     view->versions->history->repository ? "." : NULL);

	buf_addf(script, "%s%s%s\n", before, filled, after);
	free(filled);
}

static void add_start(struct buf *out, const struct bisect_view *view, const char *command)
{
	const struct version_view *v = view->versions;
	const char *build = v->history->build;
	bool moves = build && strstr(build, "cd ");
	struct buf script = { 0 };

	buf_adds(out, "This is the command as it was written, for ");
	add_name(out, v, shown_version(v));
	buf_adds(out, v->history->repository ? ". Run it in a clone of the server's source" : "");
	if (command_is_excerpt(command))
		buf_adds(out, ". It is part of a script, whose other lines may choose the version");
	buf_adds(out, ".\n\n");
	if (v->history->repository)
		add_filled(&script, view, "", "git checkout {version}", "");
	if (build && !text_equal(build, "true"))
		add_filled(&script, view, moves ? "(" : "", build, moves ? ")" : "");
	add_filled(&script, view, "", command, "");
	md_setting(out, "sh", script.data);
	buf_release(&script);
}

bool md_version_launch(struct buf *out, const struct bisect_view *view,
                       const struct public_launch *seen)
{
	const struct launch_spec *launcher = view->summary->dir->manifest.launcher;
	const char *command = launcher ? text_or(launcher->start, launcher->command) : NULL;

	if (view->versions->of_images || !command)
		return false;
	add_start(out, view, command);
	if (seen->command && seen->seen_in) {
		buf_adds(out,
		         "<details><summary>The server's final arguments, as seen on whichever "
		         "version started first</summary>\n\n");
		md_command(out, "sh", seen->command);
		buf_adds(out, "</details>\n\n");
	}
	return true;
}

void md_version_proof(struct buf *out, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;

	buf_adds(out, "**Proof:** in fresh trials, ");
	for (size_t i = 0; i < ARRAY_LEN(v->sides); i++) {
		buf_addf(out, "%s%lld of %lld failed with ", i ? ", and " : "",
		         (long long)v->sides[i].proof.failed, (long long)v->sides[i].proof.trials);
		add_name(out, v, v->sides[i].version);
	}
	buf_adds(out, ".\n\n");
}

static void add_row(struct buf *out, const struct bisect_view *view, const struct rate_line *line)
{
	const struct configuration_record *config = line->config;

	buf_adds(out, "| ");
	md_cell(out, line->name);
	if (line->mark)
		buf_addf(out, " **%s**", line->mark);
	if (config && config->tally.trials) {
		char *rate = phrase_rate(view->summary, config->tally.failed, config->tally.trials);

		buf_addf(out, " | %lld/%lld | %s | ", (long long)config->tally.failed,
		         (long long)config->tally.trials, rate);
		free(rate);
	} else {
		buf_adds(out, " | | | ");
	}
	if (config)
		md_modes(out, view->summary, config->modes);
	if (view->versions->history->repository)
		buf_adds(out, " | ");
	if (line->subject && view->versions->history->repository)
		md_cell(out, line->subject);
	buf_adds(out, " |\n");
}

void md_version_table(struct buf *out, const struct bisect_view *view)
{
	if (!view->rate_count || !md_has_room(out))
		return;
	buf_adds(out,
	         view->versions->history->repository
	                 ? "| Commit | Failed | Rate | Modes | Subject |\n|---|--:|---|---|---|\n"
	                 : "| Version | Failed | Rate | Modes |\n|---|--:|---|---|\n");
	for (size_t i = 0; i < view->rate_count && md_has_room(out); i++)
		add_row(out, view, &view->rates[i]);
	buf_addc(out, '\n');
}
