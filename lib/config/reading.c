/* Walks a launch until its server starts, and then once more for each guess that the walk made. */
#include "config/reading.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/command.h"
#include "config/follow.h"

enum { MOST_DETOURS = 16, MOST_VARIANTS = 32 };

struct flips {
	struct guess guesses[MOST_DETOURS + 1];
	size_t count;
};

static bool is_flipped(const struct flips *flips, const struct guess *guess)
{
	for (size_t i = 0; i < flips->count; i++)
		if (flips->guesses[i].place == guess->place)
			return true;
	return false;
}

static struct follower walk_with(const struct launch_config *launch, const struct flips *flips)
{
	struct follower f = { .walk = { .flipped = flips->guesses,
		                        .flipped_count = flips->count } };

	follow(&f, launch);
	return f;
}

/* A script that ends before its server has guessed wrongly, most likely at its last guess. */
static struct follower reach_server(const struct launch_config *launch, enum likelihood wanted,
                                    struct flips *flips)
{
	struct follower f = walk_with(launch, flips);

	while (f.likelihood < wanted && !f.walk.gave_up && flips->count < MOST_DETOURS) {
		size_t i = f.walk.guess_count;

		while (i && is_flipped(flips, &f.walk.guesses[i - 1]))
			i--;
		if (!i)
			break;
		flips->guesses[flips->count++] = f.walk.guesses[i - 1];
		follower_release(&f);
		f = walk_with(launch, flips);
	}
	return f;
}

static bool same_settings(const struct server_start *a, const struct server_start *b)
{
	bool same = strlist_equal(&a->args, &b->args);

	for (int side = 0; side < 2 && a->dialect; side++)
		json_foreach(variable, (side ? a : b)->env)
			same &= !variable_is_servers(a->dialect, variable->string) ||
			        json_equal(variable,
			                   json_get((side ? b : a)->env, variable->string));
	return same;
}

static void take_start(struct reading *r, struct follower *f)
{
	bool is_new = true;

	for (size_t i = 0; i < r->count; i++)
		is_new &= !same_settings(&r->starts[i], &f->best);
	/* A patch that is installed only if it is missing is still a patch. */
	if (r->count)
		strlist_merge(&r->starts[0].patches, &f->best.patches);
	if (is_new)
		start_copy(PUSH(r->starts, r->count), &f->best);
	strlist_merge(&r->unread, &f->unread);
	strlist_merge(&r->others, &f->others);
	strlist_merge(&r->constants, &f->walk.constants);
	json_foreach(variable, f->walk.variables)
		if (!json_get(r->variables, variable->string))
			json_set(r->variables, variable->string, json_copy(variable));
}

static void add_variants(struct reading *r, const struct launch_config *launch,
                         const struct follower *usual, struct flips *flips)
{
	size_t detours = flips->count, walks = 0;

	for (size_t i = usual->walk.guess_count; i-- > 0 && walks < MOST_VARIANTS;) {
		const struct guess *guess = &usual->walk.guesses[i];

		flips->count = detours;
		if (guess->is_likely || is_flipped(flips, guess))
			continue;
		flips->guesses[flips->count++] = *guess;
		walks++;

		struct follower f = walk_with(launch, flips);

		if (f.likelihood == usual->likelihood && f.best.dialect == usual->best.dialect)
			take_start(r, &f);
		follower_release(&f);
	}
	flips->count = detours;
}

static bool passes_arguments_on(const struct launch_config *launch, const struct flips *flips)
{
	struct follower f = { { .flipped = flips->guesses, .flipped_count = flips->count },
		              "--any-option" };

	follow(&f, launch);

	bool passes = strlist_has(&f.best.args, f.argument);

	follower_release(&f);
	return passes;
}

static void read_as_typed(struct reading *r, const struct launch_config *launch)
{
	struct server_start *start = PUSH(r->starts, r->count);

	*start = follow_origin(launch);
	json_foreach(variable, start->env)
		if (variable->valuestring)
			xtake(&variable->valuestring, walk_text(variable->valuestring));
	start->dialect = command_dialect(launch->command);
	start->program = xstrdup("");
	if (!start->image)
		start->image = command_image(launch->command);
	command_args(launch->command, &start->args);
	r->is_as_typed = true;
}

static struct reading *read_launch(const struct launch_config *launch)
{
	struct reading *r = xcalloc(1, sizeof(*r));
	enum likelihood wanted = command_dialect(launch->command) ? KNOWN_SERVER : ANY_PROGRAM;
	struct flips flips = { 0 };
	struct follower f = reach_server(launch, wanted, &flips);

	r->variables = json_new_object();
	/* In an image that is known, an entrypoint that cannot be read stands for the server. */
	if (f.likelihood == KNOWN_SERVER ||
	    (f.likelihood && !f.walk.gave_up && (wanted != KNOWN_SERVER || f.best.dialect))) {
		take_start(r, &f);
		r->detours = flips.count;
		if (f.likelihood > ANY_PROGRAM)
			add_variants(r, launch, &f, &flips);
		r->uses_arguments = f.walk.uses_arguments && passes_arguments_on(launch, &flips);
		r->needs_argument = f.walk.needs_argument;
		r->repeats_server = f.walk.repeats_server;
		r->starts_several = f.known_servers > 1;
	} else {
		read_as_typed(r, launch);
	}
	follower_release(&f);
	return r;
}

static char *key_of(const struct launch_config *launch)
{
	struct buf key = { 0 };

	buf_addf(&key, "%d %p %p %s\n%s\n%s\n%s\n", launch->kind, (void *)launch->inherited,
	         (void *)launch->drafts, text_or(launch->folder, ""), text_or(launch->script, ""),
	         text_or(launch->image, ""), launch->command);
	json_write(&key, launch->env);
	json_write(&key, launch->volumes);
	return buf_detach(&key);
}

const struct reading *launch_reading(const struct launch_config *launch)
{
	/* The reading is a cache, and no part of the launch's value. */
	struct reading **cached = &((struct launch_config *)launch)->reading;
	char *key = key_of(launch);

	if (!*cached || !text_equal((*cached)->key, key)) {
		reading_free(*cached);
		*cached = read_launch(launch);
	}
	xtake(&(*cached)->key, key);
	return *cached;
}

void reading_free(struct reading *reading)
{
	if (!reading)
		return;
	for (size_t i = 0; i < reading->count; i++)
		start_release(&reading->starts[i]);
	free(reading->starts);
	cJSON_Delete(reading->variables);
	strlist_release(&reading->constants);
	strlist_release(&reading->unread);
	strlist_release(&reading->others);
	free(reading->key);
	free(reading);
}
