#include "config/follow.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "config/apptainer.h"
#include "config/command.h"
#include "config/drafts.h"

#define UNKNOWN_FOLDER "$PWD"

/* Programs that run the rest of their words. */
static const char wrappers[] = "exec command env sudo nohup setsid time nice ionice stdbuf taskset "
			       "numactl srun tini dumb-init";

/* A command, and what the words before `at` have made of its surroundings. */
struct command {
	struct follower *f;
	const struct invocation *call;
	const struct strlist *words;
	size_t at;
	struct server_start place;
};

static const char *word(const struct command *c, size_t ahead)
{
	return c->at + ahead < c->words->count ? c->words->items[c->at + ahead] : "";
}

static struct strlist words_from(const struct command *c, size_t ahead)
{
	size_t first = MIN(c->at + ahead, c->words->count);

	return (struct strlist){ c->words->items + first, c->words->count - first };
}

static void add_texts(struct strlist *texts, struct strlist words)
{
	for (size_t i = 0; i < words.count; i++)
		strlist_take(texts, walk_text(words.items[i]));
}

static char *read_file(const struct follower *f, const struct server_start *place, const char *name)
{
	char *path = walk_knows(name) ? start_host_path(place, name) : NULL;
	char *text = path ? drafts_read(f->drafts, path, COMMAND_MAX_BYTES) : NULL;

	free(path);
	return text;
}

static void note_unread(struct follower *f, const char *name)
{
	strlist_take(&f->unread, walk_text(name));
}

/* The arguments start `ahead` of the program. */
static void offer(struct command *c, enum likelihood likelihood, const struct dialect *dialect,
                  size_t ahead)
{
	struct server_start *best = &c->f->best;
	struct strlist args = words_from(c, ahead);

	if (likelihood < c->f->likelihood || strlist_has(&args, "--version") ||
	    strlist_has(&args, "--help") || strlist_has(&args, "--list-devices"))
		return;
	c->f->likelihood = likelihood;
	c->f->known_servers += likelihood == KNOWN_SERVER;
	start_release(best);
	start_copy(best, &c->place);
	best->dialect = dialect ? dialect : image_dialect(best->image);
	best->program = walk_text(word(c, 0));
	best->is_direct =
		dialect || (text_equal(best->program, UNSEEN_PROGRAM) &&
	                    data_mentions(dialects_gather("launch.direct_images"), best->image));
	add_texts(&best->args, args);
	strlist_extend(&best->patches, &c->f->patches);
	json_foreach(variable, best->env)
		if (variable->valuestring && !walk_knows(variable->valuestring))
			xtake(&variable->valuestring, walk_text(variable->valuestring));
}

static void run_text(struct command *c, const char *text, struct strlist params)
{
	const struct server_start *outer = c->f->place;
	char *plain = walk_text(text), *name = "sh";

	c->f->place = &c->place;
	walk_script(&c->f->walk, plain, params.count ? &params : &(struct strlist){ &name, 1 },
	            c->place.env, text_or(c->place.folder, UNKNOWN_FOLDER));
	c->f->place = outer;
	free(plain);
}

/* shell is NULL if the file's first line must name one. */
static bool run_file(struct command *c, const char *shell)
{
	char *text =
		shell || strchr(word(c, 0), '/') ? read_file(c->f, &c->place, word(c, 0)) : NULL;
	char *line = xstrndup(text_or(text, ""), strcspn(text_or(text, ""), "\n"));
	struct strlist opening = { 0 };

	if (text_starts(line, "#!"))
		strlist_split(&opening, line + 2, ' ');
	for (size_t i = 0; i < opening.count && !shell; i++)
		shell = is_shell(opening.items[i]) ? opening.items[i] : NULL;

	bool runs = text && shell;

	if (runs && !c->place.script_name) {
		c->place.script_name = xstrdup(word(c, 0));
		c->place.script_text = xstrdup(text);
		c->place.script_shell = xstrdup(shell);
	}
	if (runs)
		run_text(c, text, words_from(c, 0));
	strlist_release(&opening);
	free(line);
	free(text);
	return runs;
}

static bool run_shell(struct command *c)
{
	const char *shell = word(c, 0);
	bool has_text = false;

	for (c->at++; is_among(*word(c, 0), "-+") && word(c, 0)[1]; c->at++) {
		has_text |= word(c, 0)[1] != '-' && strchr(word(c, 0), 'c');
		c->at += text_ends(word(c, 0), "o");
	}
	if (has_text)
		run_text(c, word(c, 0), words_from(c, 1));
	return has_text || run_file(c, shell);
}

/* NAME alone passes on a variable from outside. */
static void set_variable(cJSON *env, const char *setting, const cJSON *outside)
{
	char *name = xstrndup(setting, strcspn(setting, "="));
	const char *value =
		setting[strlen(name)] ? setting + strlen(name) + 1 : json_string(outside, name);

	if (value)
		json_set_string(env, name, value);
	free(name);
}

static void read_env_file(struct command *c, const char *name, cJSON *env)
{
	char *text = read_file(c->f, &c->place, name);
	struct strlist lines = { 0 };

	if (!text)
		note_unread(c->f, name);
	c->f->walk.has_unread_variables |= !text;
	strlist_split(&lines, text_or(text, ""), '\n');
	for (size_t i = 0; i < lines.count; i++)
		if (*lines.items[i] != '#' && !json_get(env, lines.items[i]))
			set_variable(env, lines.items[i], c->place.env);
	strlist_release(&lines);
	free(text);
}

static void add_mount(struct server_start *inside, const struct server_start *outside, char *mount)
{
	if (!mount)
		return;
	if (*mount == '.' && outside->folder)
		xtake(&mount, path_join(outside->folder, mount + (mount[1] == '/' ? 2 : 0)));
	strlist_take(&inside->mounts, walk_text(mount));
	free(mount);
}

static void scan(struct command *c);

static void run_container(struct command *c, size_t from)
{
	struct strlist words = { 0 };
	struct command inside = {
		c->f, c->call, &words, 0, { .env = json_new_object(), .in_container = true }
	};
	struct server_start *place = &inside.place;
	struct run_option o = { 0 };

	strlist_add(&words, UNSEEN_PROGRAM);
	/* --env outranks --env-file, wherever it stands. */
	while (run_option_next(c->words, from, &o))
		if (text_equal(o.name, "--env-file"))
			read_env_file(c, o.value, place->env);
	for (o = (struct run_option){ 0 }; run_option_next(c->words, from, &o);) {
		if (text_equal(o.name, "--env"))
			set_variable(place->env, o.value, c->place.env);
		else if (text_equal(o.name, "--workdir"))
			xreplace(&place->folder, o.value);
		else if (text_equal(o.name, "--entrypoint"))
			xreplace(&words.items[0], *o.value ? o.value : "exec");
		add_mount(place, &c->place, docker_run_mount(&o));
	}
	c->at = MIN(o.start, c->words->count);
	add_texts(&place->run_options, (struct strlist){ c->words->items + from, c->at - from });
	place->image = walk_text(word(c, 0));
	place->script_name = xstrdup(c->place.script_name);
	place->script_text = xstrdup(c->place.script_text);
	place->script_shell = xstrdup(c->place.script_shell);

	struct strlist rest = words_from(c, 1);

	strlist_extend(&words, &rest);
	scan(&inside);
	start_release(place);
	strlist_release(&words);
}

/* Whether an image has an entrypoint cannot be seen, but words that name a program need none. */
static bool names_program(const struct command *c)
{
	const char *first = path_base(word(c, 1));
	size_t count;

	return server_program(first, word(c, 2), &count) || is_shell(first) ||
	       text_is_one_of(first, wrappers) || text_starts(first, "python") ||
	       text_is_one_of(first, "uv uvx") || text_ends(first, ".sh") ||
	       (text_equal(first, "-m") && server_program(word(c, 2), word(c, 3), &count));
}

static bool run_image(struct command *c)
{
	if (names_program(c))
		return false;
	if (text_is_one_of(word(c, 1), "-c -lc") && command_dialect(word(c, 2)))
		return run_shell(c);
	offer(c, image_dialect(c->place.image) ? KNOWN_SERVER : ANY_PROGRAM, NULL,
	      1 + text_equal(word(c, 1), "serve"));
	return true;
}

/* It shares the host's network and files, so it is a wrapper, but for an image's own command. */
static bool run_apptainer(struct command *c)
{
	struct apptainer a = apptainer_read(c->words, c->at);

	if (!a.image)
		return false;
	apptainer_pass_variables(&a, c->place.env);
	c->place.env_prefix = a.is_clean ? a.prefix : NULL;
	for (; c->at < a.image; c->at++)
		if (assignment_name(word(c, 0)))
			set_variable(c->place.env, word(c, 0), NULL);

	const char *image = strstr(word(c, 0), "://") ? word(c, 0) : path_base(word(c, 0));
	const struct dialect *dialect = image_dialect(image);

	if (!a.runs_image || !dialect || names_program(c))
		return false;
	offer(c, KNOWN_SERVER, dialect, 1 + text_equal(word(c, 1), "serve"));
	c->f->best.is_direct = data_mentions(dialects_gather("launch.direct_images"), image);
	xreplace(&c->f->best.program, UNSEEN_PROGRAM);
	return true;
}

/* Says whether the word belongs to a wrapper, and does to the environment what that would. */
static bool pass_wrapper(struct command *c)
{
	const char *first = word(c, 0), *name = path_base(first);

	if ((text_equal(name, "sudo") && !text_starts(word(c, 1), "-E")) ||
	    text_equal(name, "ssh") || (text_equal(name, "env") && text_equal(word(c, 1), "-i"))) {
		cJSON_Delete(c->place.env);
		c->place.env = json_new_object();
	}
	if (text_is_one_of(first, "-u --unset"))
		json_remove(c->place.env, word(c, 1));
	c->at += text_is_one_of(first, "-u --unset");
	return text_is_one_of(name, wrappers) || text_equal(name, UNSEEN_PROGRAM) ||
	       *first == '-' || is_digit(*first);
}

/* Says whether the word starts a server, a container or a script that can be read. */
static bool run_word(struct command *c, bool is_program)
{
	const char *first = word(c, 0);
	size_t count, from = docker_run_start(c->words, c->at);
	const struct dialect *dialect = server_program(first, word(c, 1), &count);

	if (from)
		run_container(c, from);
	else if (dialect && (is_program || *word(c, count)))
		offer(c, KNOWN_SERVER, dialect, count);
	else if (strstr(first, " -") && command_dialect(first))
		run_text(c, first, (struct strlist){ 0 });
	else if (text_equal(first, UNSEEN_PROGRAM))
		return run_image(c);
	else if (is_apptainer(first))
		return run_apptainer(c);
	else
		return is_shell(first) ? run_shell(c) : is_program && run_file(c, NULL);
	return true;
}

static void scan(struct command *c)
{
	size_t program = NONE;

	for (; c->at < c->words->count; c->at++) {
		size_t first = c->at;

		if (assignment_name(word(c, 0))) {
			set_variable(c->place.env, word(c, 0), NULL);
			continue;
		}
		if (run_word(c, program == NONE))
			return;
		c->at = first;
		if (program == NONE && starts_no_server(word(c, 0), word(c, 1)))
			return;
		if (program == NONE && !pass_wrapper(c))
			program = first;
		c->at += text_is_one_of(word(c, 0), "--name --job-name -J");
	}
	c->at = program;
	if (program != NONE && !c->call->is_piped_to) {
		struct strlist words = words_from(c, 0);

		offer(c, likelihood_of_unknown(&words), NULL, 1);
	}
}

/* A file that changes the server's code, or code that is changed. */
static bool names_patch(const char *text)
{
	return path_is_server_code(text) ||
	       (strpbrk(text, "/.") && !strpbrk(text, " =:") &&
	        data_mentions(dialects_gather("launch.patch_words"), text));
}

static bool is_patch(const struct invocation *call)
{
	const char *program = call->words.items[0];
	bool names = text_equal(program, "patch") || path_is_server_code(call->input) ||
	             (text_equal(program, "git") && strlist_has(&call->words, "apply"));

	for (size_t i = 0; i < call->words.count; i++)
		names |= names_patch(call->words.items[i]);
	return names && !text_is_one_of(program, "grep ls cat find stat diff cmp chmod sha256sum");
}

static struct server_start place_of(const struct follower *f, const struct invocation *call)
{
	struct server_start place;

	start_copy(&place, f->place);
	cJSON_Delete(place.env);
	place.env = json_copy(call->env);
	xreplace(&place.folder, *call->folder == '/' ? call->folder : NULL);
	return place;
}

static bool run(struct walk *walk, const struct invocation *call)
{
	struct follower *f = (struct follower *)walk;
	struct command c = { f, call, &call->words, 0, place_of(f, call) };
	size_t patches = f->patches.count;
	int servers = f->known_servers;
	enum likelihood likelihood = f->likelihood;

	scan(&c);
	start_release(&c.place);
	if (f->known_servers > servers)
		return true;
	strlist_take(&f->others, strlist_join(&call->words, " "));

	/* A script that installs patches is dropped whole. */
	bool holds_patches =
		f->patches.count > patches && f->likelihood <= MAX(likelihood, ANY_PROGRAM);

	while (f->patches.count > patches)
		free(f->patches.items[--f->patches.count]);
	if (f->place->in_container && (holds_patches || is_patch(call)))
		strlist_add(&f->patches, call->typed);
	return false;
}

static char *read_sourced(struct walk *walk, const struct invocation *call)
{
	struct follower *f = (struct follower *)walk;
	struct server_start place = place_of(f, call);
	const char *name = call->words.items[1];
	bool is_toolkit = data_mentions(json_get(data_file("processes"), "toolkits"), name);
	char *text = is_toolkit ? xstrdup("") : read_file(f, &place, name);

	if (!text)
		note_unread(f, name);
	start_release(&place);
	return text;
}

/* A port is often computed from the job's id, which is neither 0 nor that of a job that we are in.
 */
static void add_job_variables(cJSON *env)
{
	static const char *const names[] = { "$SLURM_JOB_ID", "$SLURM_JOBID" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		char *value = walk_unknown(names[i]);

		json_set_string(env, names[i] + 1, value);
		free(value);
	}
}

struct server_start follow_origin(const struct launch_config *launch)
{
	struct server_start origin = { .in_container = launch_config_has_own_container(launch),
		                       .image = xstrdup(launch->image) };

	origin.env = launch_config_has_own_env(launch) ? json_copy(launch->env)
	             : launch->inherited               ? json_copy(launch->inherited)
	             : launch->kind == CONFIG_SHELL    ? proc_own_environment()
	                                               : json_new_object();
	if (launch->is_job)
		add_job_variables(origin.env);
	origin.folder =
		launch->folder || origin.in_container ? xstrdup(launch->folder) : getcwd(NULL, 0);
	/* A file's reader leaves a variable as it is written if it cannot tell its value. */
	json_foreach(variable, launch_config_has_own_env(launch) ? origin.env : NULL)
		if (text_starts(variable->valuestring, "${") ||
		    text_starts(variable->valuestring, "$("))
			xtake(&variable->valuestring, walk_unknown(variable->valuestring));
	json_foreach(volume, launch->volumes)
		strlist_addf(&origin.mounts, "%s:%s", json_string_or(volume, "source", ""),
		             json_string_or(volume, "target", ""));
	return origin;
}

void follow(struct follower *f, const struct launch_config *launch)
{
	struct command c = { f, .place = follow_origin(launch) };
	const char *params[] = { text_or(launch->script, "sh"), f->argument };

	f->drafts = launch->drafts;
	f->walk.run = run;
	f->walk.read = read_sourced;
	f->walk.has_unread_variables = launch->unread != NULL;
	run_text(&c, launch->command, (struct strlist){ (char **)params, f->argument ? 2 : 1 });
	start_release(&c.place);
}

void follower_release(struct follower *f)
{
	walk_release(&f->walk);
	strlist_release(&f->patches);
	strlist_release(&f->unread);
	strlist_release(&f->others);
	start_release(&f->best);
}
