/*
 * A service's edits, in the user's compose files. Each part that differs from the edited launch is
 * changed in one way after another, until Compose reads the copies as they should be read.
 */
#include <stdlib.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "config/service.h"
#include "input/script.h"
#include "launch/compose_launcher.h"
#include "patch/compose_project.h"
#include "patch/kinds.h"

/* A project is compared by its parts, which have these names or start with them. */
#define WORDS "command"
#define VARIABLE "environment "
#define VOLUME "volumes "
#define REST "rest"

struct search {
	struct compose_project project;
	struct launcher *l;
	cJSON *config, *now; /* with the changes that were kept; and its parts */
	cJSON *goal;
	cJSON *expected;      /* the parts once the edits' variables are put in */
	struct strlist tried; /* drafts */
	bool met_sharing;
};

static const cJSON *service_in(const struct search *s, const cJSON *config)
{
	return json_get(json_get(config, "services"), s->project.service);
}

static cJSON *read_draft(struct search *s, struct error *err)
{
	struct draft *draft = &s->project.draft;

	return draft_mirror(draft, err) < 0
	               ? NULL
	               : launcher_compose_config(s->l, draft->root, &(struct strlist){ 0 }, err);
}

static void set_part(cJSON *parts, const char *prefix, const char *name, const char *value)
{
	char *key = xasprintf("%s%s", prefix, name);

	if (value)
		json_set_string(parts, key, value);
	free(key);
}

static void add_launch(cJSON *parts, const struct launch_config *launch)
{
	struct strlist words = { 0 };

	set_part(parts, "", "image", launch->image);
	script_words(launch->command, &words);

	size_t unseen = words.count && text_equal(words.items[0], UNSEEN_PROGRAM);

	json_set(parts, WORDS,
	         json_new_strings(&(struct strlist){ words.items + unseen, words.count - unseen }));
	json_foreach(variable, launch->env)
		set_part(parts, VARIABLE, variable->string, cJSON_GetStringValue(variable));
	json_foreach(volume, launch->volumes) {
		const char *target = json_string_or(volume, "target", "");
		char *text = xasprintf("%s:%s%s", json_string_or(volume, "source", ""), target,
		                       json_true(volume, "read_only") ? ":ro" : "");

		set_part(parts, VOLUME, target, text);
		free(text);
	}
	strlist_release(&words);
}

/* The rest is all that no edit may change. launch, if given, stands for the config's service. */
static cJSON *parts_of(const struct search *s, const cJSON *config,
                       const struct launch_config *launch)
{
	cJSON *parts = json_new_object(), *rest = json_set(parts, REST, json_copy(config));
	cJSON *others = json_get(rest, "services");
	cJSON *own = json_set(parts, "settings", json_copy(service_in(s, config)));
	struct launch_config read;

	service_read(&read, own, NULL);
	add_launch(parts, launch ? launch : &read);
	/* Compose would be free to build the old image under the new name. */
	if (json_get(own, "build") && (!launch || text_equal(launch->image, read.image)))
		json_set(parts, "build", json_copy(json_get(own, "build")));
	json_foreach_safe(member, own)
		if (text_is_one_of(member->string,
		                   "image build entrypoint command environment volumes"))
			json_delete(own, member);
	json_remove(others, s->project.service);
	/* These hold anchors, and volumes are listed only while they are used. */
	json_foreach_safe(member, rest)
		if (text_starts(member->string, "x-") || text_equal(member->string, "volumes"))
			json_delete(rest, member);
	launch_config_release(&read);
	return parts;
}

/* In a script, a variable that gives nothing leaves a blank more. */
static bool is_same_script(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (*a == ' ' && (!a[1] || is_space(a[1])))
			a++;
		while (*b == ' ' && (!b[1] || is_space(b[1])))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool is_same_part(const cJSON *a, const cJSON *b, const char *key)
{
	const cJSON *x = json_get(a, key), *y = json_get(b, key);

	if (!x || !y)
		return x == y;
	if (!text_equal(key, WORDS))
		return json_equal(x, y);

	bool is_script = false;

	for (x = x->child, y = y->child; x && y; x = x->next, y = y->next) {
		if (!(is_script ? is_same_script : text_equal)(x->valuestring, y->valuestring))
			return false;
		is_script = *x->valuestring == '-' && text_ends(x->valuestring, "c");
	}
	return !x && !y;
}

/* A .env that is the service's env_file too passes on what was changed in it. */
static bool only_echoes_dotenv(const struct search *s, const cJSON *parts, const char *key)
{
	const char *name = text_starts(key, VARIABLE) ? key + strlen(VARIABLE) : "";

	return text_equal(json_string(s->project.turned, name), json_string(parts, key)) &&
	       !variable_is_servers(s->l->base.dialect, name);
}

/* Is each part as it was, or as it should be? */
static bool harms_nothing(struct search *s, const cJSON *parts, const cJSON *goal)
{
	bool is_harmless = true;

	s->met_sharing |= !is_same_part(parts, s->now, REST);
	for (int side = 0; side < 2; side++)
		json_foreach(part, side ? parts : s->now)
			is_harmless &= is_same_part(parts, s->now, part->string) ||
			               is_same_part(parts, goal, part->string) ||
			               is_same_part(parts, s->goal, part->string) ||
			               only_echoes_dotenv(s, parts, part->string);
	return is_harmless;
}

/* Keeps the draft's changes if they do no harm, and bring this part, or with NULL any, to its goal.
 */
static bool settle(struct search *s, bool is_made, const cJSON *goal, const char *key)
{
	char *pending = draft_pending(&s->project.draft);
	bool is_new = is_made && *pending && !strlist_has(&s->tried, pending);
	cJSON *config = is_new ? read_draft(s, &(struct error){ 0 }) : NULL;
	cJSON *parts = service_in(s, config) ? parts_of(s, config, NULL) : NULL;
	bool keeps = parts && harms_nothing(s, parts, goal) &&
	             (key ? is_same_part(parts, goal, key) : !json_equal(parts, s->now));

	json_foreach(part, keeps ? parts : NULL)
		if (only_echoes_dotenv(s, parts, part->string))
			json_set(s->goal, part->string, json_copy(part));
	cJSON_Delete(keeps ? s->config : config);
	cJSON_Delete(keeps ? s->now : parts);
	if (keeps) {
		s->config = config;
		s->now = parts;
	}
	if (is_new)
		strlist_add(&s->tried, pending);
	draft_settle(&s->project.draft, keeps);
	cJSON_Delete(s->project.turned);
	s->project.turned = json_new_object();
	free(pending);
	return keeps;
}

/* The variables that the edits set, where Compose itself puts them into the files. */
static void turn_variable(struct search *s, const char *edit, const struct launch_config *goal)
{
	struct compose_project *p = &s->project;
	const char *text = strchr(edit, ':') + 1, *equals = strchr(text, '=');
	char *name = xstrndup(text, strcspn(text, "=")), *key = xasprintf(VARIABLE "%s", name);
	bool is_turned = false, is_used = false;

	/* A name alone in `environment` uses it too, but there the shell can be overruled. */
	for (const struct draft_file *f = p->draft.files; f; f = f->next)
		is_used |= getenv(name) ? script_uses_variable(f->original, name)
		                        : strstr(f->original, name) != NULL;
	/* To unset the container's variable, its own entry goes, whatever fills that. */
	is_used &= equals || !json_get(s->now, key);
	for (p->way = WAY_VARIABLE; p->way <= WAY_LITERAL && is_used && !is_turned; p->way++)
		is_turned = settle(s, compose_set_variable(p, name, equals ? equals + 1 : NULL),
		                   s->expected, NULL);
	/* The container needs it only if something in there reads it. */
	if (is_turned && !json_get(s->now, key) && !variable_is_servers(goal->dialect, name) &&
	    !json_get(launch_reading(goal)->variables, name))
		json_remove(s->goal, key);
	free(key);
	free(name);
}

static bool set_words(struct search *s)
{
	struct strlist old = { 0 }, new = { 0 };
	const cJSON *entrypoint = json_array(service_in(s, s->config), "entrypoint");

	json_strings(json_get(s->now, WORDS), &old);
	json_strings(json_get(s->goal, WORDS), &new);

	bool is_set =
		compose_set_words(&s->project, &old, (size_t)cJSON_GetArraySize(entrypoint), &new);

	strlist_release(&old);
	strlist_release(&new);
	return is_set;
}

static bool set(struct search *s, const char *key)
{
	const char *value = json_string(s->goal, key);

	if (text_starts(key, VARIABLE))
		return compose_set_env(&s->project, key + strlen(VARIABLE), value);
	if (text_starts(key, VOLUME))
		return compose_set_volume(&s->project, key + strlen(VOLUME), value);
	if (text_equal(key, WORDS))
		return set_words(s);
	return text_is_one_of(key, "image build") && compose_set_member(&s->project, key, value);
}

static bool reach(struct search *s, const char *key)
{
	struct compose_project *p = &s->project;
	char *member = xstrndup(key, strcspn(key, " "));
	bool is_reached = is_same_part(s->now, s->goal, key);

	/* Each bit copies a member that other services may share: this one, then the entrypoint. */
	for (int copies = 0; copies < (text_equal(key, WORDS) ? 4 : 2); copies++) {
		for (p->way = WAY_VARIABLE; p->way <= WAY_OUTRANK && !is_reached; p->way++) {
			bool is_made = (!(copies & 1) || compose_unshare(p, member)) &&
			               (!(copies & 2) || compose_unshare(p, "entrypoint")) &&
			               set(s, key);

			is_reached = settle(s, is_made && !p->exported, s->goal, key);
		}
	}
	free(member);
	return is_reached;
}

static bool reach_all(struct search *s)
{
	struct strlist keys = { 0 };
	bool is_reached = true;

	for (int side = 0; side < 2; side++)
		json_foreach(part, side ? s->now : s->goal)
			strlist_add(&keys, part->string);
	for (size_t i = 0; i < keys.count && is_reached; i++)
		is_reached = reach(s, keys.items[i]);
	strlist_release(&keys);
	return is_reached;
}

/* An edit writes JSON without blanks, where the user may have had some. */
static void respace_json(struct search *s)
{
	const cJSON *old = json_get(s->now, WORDS);

	json_foreach(word, json_get(s->goal, WORDS)) {
		json_foreach(option, word->next ? old : NULL) {
			char *respaced = option->next && json_equal(option, word)
			                         ? json_respaced(option->next->valuestring,
			                                         word->next->valuestring)
			                         : NULL;

			if (respaced)
				xtake(&word->next->valuestring, respaced);
		}
	}
}

static bool has_options_of(const struct args *args, const struct args *other)
{
	for (struct arg arg = { 0 }; args_next(other, &arg);) {
		if (!arg.value && !strlist_has(&args->words, arg.word))
			return false;
		if (!arg.value || text_equal(args_get(args, arg.word), args_get(other, arg.word)))
			continue;

		cJSON *a = args_get_json(args, arg.word), *b = args_get_json(other, arg.word);
		bool is_same = a && b && json_equal(a, b);

		cJSON_Delete(a);
		cJSON_Delete(b);
		if (!is_same)
			return false;
	}
	return true;
}

/* Compose does not read the mounted files, so the server's options are followed through them. */
static bool starts_alike(struct search *s, const struct launch_config *edited, struct error *err)
{
	struct launch_config launch;

	if (draft_mirror(&s->project.draft, err) < 0)
		return false;
	service_read(&launch, service_in(s, s->config), NULL);
	launch.dialect = edited->dialect;
	json_foreach(volume, launch.volumes) {
		char *source = xasprintf("%s%s", s->project.draft.root,
		                         json_string_or(volume, "source", ""));

		if (text_starts(json_string(volume, "source"), "/"))
			json_set_string(volume, "source", source);
		free(source);
	}

	struct args got = launch_config_all_args(&launch), wanted = launch_config_all_args(edited);
	bool is_alike = has_options_of(&got, &wanted) && has_options_of(&wanted, &got);

	strlist_release(&got.words);
	strlist_release(&wanted.words);
	launch_config_release(&launch);
	return is_alike;
}

static void explain(const struct search *s, struct error *err)
{
	if (s->project.exported)
		error_setup(err,
		            "your shell sets the variable %s, and no file can override that; run "
		            "'unset %s', and take it out of your shell's start-up files",
		            s->project.exported, s->project.exported);
	else if (s->met_sharing)
		error_setup(err, "another service shares these lines, and would change with them");
	else
		error_setup(err, "no small change of the compose files does exactly this");
}

static int advise(const struct search *s, const struct launch_config *edited, struct error *err)
{
	struct strlist lines = { 0 };
	struct buf advice = { 0 };

	launch_config_diff(&s->l->base, edited, &lines);
	for (size_t i = 0; i < lines.count; i++) {
		buf_separate(&advice, ", and ");
		buf_addf(&advice, "%s %s", *lines.items[i] == '-' ? "take out" : "put in",
		         lines.items[i] + strlen("- "));
	}
	secret_redact_settings(&advice);
	if (advice.len)
		error_append(err, "; to change the service '%s' by hand, %s", s->project.service,
		             advice.data);
	buf_release(&advice);
	strlist_release(&lines);
	return -1;
}

static bool sets_variable(const char *edit)
{
	return text_starts(edit, "env:") || text_starts(edit, "unset-env:");
}

static int search(struct search *s, const struct strlist *edits, const struct launch_config *edited,
                  struct error *err)
{
	struct launch_config goal;
	bool has_variables = false;

	for (size_t i = 0; i < edits->count; i++)
		has_variables |= sets_variable(edits->items[i]);
	s->config = read_draft(s, err);
	if (!s->config)
		return -1;

	cJSON *expected = has_variables ? launcher_compose_config(s->l, "", edits, err)
	                                : json_copy(s->config);

	if (!expected)
		return -1;
	/* That registers the secrets of every service, which may stand near a changed line. */
	json_foreach(service, json_get(s->config, "services")) {
		service_read(&goal, service, NULL);
		launch_config_release(&goal);
	}
	launch_config_copy(&goal, edited);

	int rc = compose_edit_mounted(&s->project, s->config, &s->l->base, &goal, err);

	draft_settle(&s->project.draft, true);
	s->now = parts_of(s, s->config, NULL);
	s->expected = parts_of(s, expected, NULL);
	s->goal = parts_of(s, expected, &goal);
	/* The test started only this service anew, whatever else its variables reach. */
	json_set(s->expected, REST, json_copy(json_get(s->now, REST)));
	json_set(s->goal, REST, json_copy(json_get(s->now, REST)));
	for (size_t i = 0; i < edits->count && rc == 0; i++)
		if (sets_variable(edits->items[i]) && !json_equal(s->now, s->expected))
			turn_variable(s, edits->items[i], edited);
	respace_json(s);
	if (rc == 0 && !(reach_all(s) && starts_alike(s, edited, err))) {
		explain(s, err);
		rc = -1;
	}
	launch_config_release(&goal);
	cJSON_Delete(expected);
	return rc < 0 ? advise(s, edited, err) : 0;
}

/* Reads the files that the service comes from. */
static void open_project(struct compose_project *p, const struct launcher *l)
{
	const char *first = text_or(cJSON_GetStringValue(json_at(l->project, "files.0")), ".");
	const char *folder = json_string(l->project, "folder");

	*p = (struct compose_project){ .given = l->project,
		                       .service = launcher_compose_service(l),
		                       .folder = folder ? xstrdup(folder) : path_dir(first),
		                       .turned = json_new_object() };
	free(compose_env_files(p).items);
	free(compose_dotenvs(p).items);
}

static void close_project(struct compose_project *p)
{
	draft_release(&p->draft);
	cJSON_Delete(p->turned);
	free(p->folder);
	free(p->exported);
}

static void sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths)
{
	struct compose_project p;

	(void)spec;
	if (!launcher_compose_service(l))
		return;
	open_project(&p, l);
	for (const struct draft_file *f = p.draft.files; f; f = f->next)
		if (file_exists(f->path))
			strlist_add(paths, f->path);
	compose_mounted_files(&l->base, paths);
	close_project(&p);
}

static int make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                const struct strlist *edits, struct error *err)
{
	struct search s = { .l = l };
	struct launch_config edited;
	int rc = launcher_prepare(l, edits, &edited, err);

	(void)spec;
	open_project(&s.project, l);
	if (rc == 0)
		rc = search(&s, edits, &edited, err);
	for (const struct draft_file *f = s.project.draft.files; f && rc == 0; f = f->next)
		if (!text_equal(f->original, f->kept))
			rc = file_patch_add(patch, f->path, f->kept, err);
	if (rc == 0 && !patch->count)
		rc = error_setup(err, "the compose files say this already");
	launch_config_release(&edited);
	close_project(&s.project);
	strlist_release(&s.tried);
	cJSON_Delete(s.config);
	cJSON_Delete(s.now);
	cJSON_Delete(s.goal);
	cJSON_Delete(s.expected);
	return rc;
}

const struct patch_kind compose_patches = { sources, make };
