#include "config/public_launch.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "config/server_command.h"

#define NEXT_LINE " \\\n "
#define SYSTEM_FOLDERS "/dev/ /etc/ /lib/ /run/ /sys/ /usr/ /var/run/"

enum { MOST_FOLDERS_KEPT = 3 };

struct writer {
	const struct launch_config *launch;
	const struct server_start *start;
	const struct launch_sighting *seen;
	struct public_launch *result;
	struct buf text;
	struct strlist private_paths, public_paths; /* in pairs: within a container */
	struct strlist sources;                     /* the names that mounts have been given */
};

static const cJSON *known(const char *key)
{
	return json_get(data_file("bug-report"), key);
}

static bool starts_with_any(const char *text, const cJSON *prefixes)
{
	json_foreach(prefix, prefixes)
		if (text_starts(text, prefix->valuestring))
			return true;
	return false;
}

/* Paths */

/* "/home/me/patches/pad/a.py" gives "patches/pad/a.py", and "/home/me/a.py" only "a.py". */
static void add_short_path(struct buf *out, const char *path, size_t len)
{
	char *whole = xstrndup(path, len);
	struct strlist parts = { 0 };

	strlist_split(&parts, whole, '/');

	size_t first = parts.count - MIN(parts.count, MOST_FOLDERS_KEPT + 1);

	while (first + 1 < parts.count &&
	       !starts_with_any(parts.items[first], known("telling_folders")))
		first++;
	buf_addc(out, '.');
	/* A home folder is named after its user. */
	if (parts.count == 2 && text_is_one_of(parts.items[0], "home Users"))
		first = parts.count;
	for (size_t i = first; i < parts.count; i++)
		buf_addf(out, "/%s", parts.items[i]);
	strlist_release(&parts);
	free(whole);
}

/* Of the path that starts here, or 0. It may hold spaces, unless another word seems to follow. */
static size_t path_length(const char *p)
{
	size_t len = 0, slashes = 0;

	if (text_starts(p, "//") || text_starts(p, "/dev/") || text_starts(p, "/v1/") ||
	    !(*p == '/' || text_starts(p, "~/") || text_starts(p, "./") || text_starts(p, "../")))
		return 0;
	for (; p[len] && !strchr("\",;:\n", p[len]); len++) {
		if ((p[len] == ' ' && is_among(p[len + 1], "/-")) ||
		    (p[len] == '\'' && !is_alpha(p[len + 1])))
			break;
		slashes += p[len] == '/';
	}
	return slashes > 1 || *p == '~' ? len : 0;
}

static void add_without_folders(struct buf *out, const char *text)
{
	for (const char *p = text; *p;) {
		size_t len = p == text || strchr(" \n\"'=,;:([", p[-1]) ? path_length(p) : 0;

		if (len)
			add_short_path(out, p, len);
		else
			buf_addc(out, *p);
		p += MAX(len, 1);
	}
}

static bool is_system_path(const char *path)
{
	char *slashed = xasprintf("%s/", path);
	struct strlist folders = { 0 };
	bool is = false;

	strlist_split(&folders, SYSTEM_FOLDERS, ' ');
	for (size_t i = 0; i < folders.count; i++)
		is |= text_starts(slashed, folders.items[i]);
	strlist_release(&folders);
	free(slashed);
	return is;
}

static char *mount_source(const char *mount)
{
	const char *target = mount_target(mount);

	return xstrndup(mount, *target ? (size_t)(target - mount) - 1 : strlen(mount));
}

/* A container's paths are its image's, except where a folder is mounted under its own name. */
static void find_private_paths(struct writer *w)
{
	const char *home = text_or(getenv("HOME"), "");

	for (size_t i = 0; i < w->start->mounts.count; i++) {
		const char *mount = w->start->mounts.items[i];
		char *source = mount_source(mount);

		if (text_equal(source, mount_target(mount)) && strchr(source + 1, '/') &&
		    !is_system_path(source)) {
			strlist_add(&w->private_paths, source);
			strlist_addf(&w->public_paths, "/mnt/%zu%s", w->private_paths.count,
			             text_ends(source, "/") ? "/" : "");
		}
		free(source);
	}
	if (*home && strchr(home + 1, '/')) {
		strlist_add(&w->private_paths, home);
		strlist_add(&w->public_paths, "/home/user");
	}
}

/* A text of the server's, as it may be shown. To be freed. */
static char *public_text(const struct writer *w, const char *text)
{
	struct buf plain = { 0 }, out = { 0 };

	buf_adds(&plain, text);
	secret_redact_settings(&plain);
	for (size_t i = 0; i < w->private_paths.count; i++)
		buf_replace(&plain, w->private_paths.items[i], w->public_paths.items[i]);
	if (w->start->in_container)
		return buf_detach(&plain);
	add_without_folders(&out, buf_str(&plain));
	buf_release(&plain);
	return buf_detach(&out);
}

/* The command */

static void add_word(struct writer *w, const char *word)
{
	char *shown = public_text(w, word);

	quote_argument(&w->text, shown);
	free(shown);
}

static void next_line(struct writer *w)
{
	buf_separate(&w->text, NEXT_LINE);
}

static void note_unknown(struct writer *w, const char *phrase)
{
	struct buf shown = { 0 };

	add_without_folders(&shown, phrase);
	secret_redact_settings(&shown);
	if (!strlist_has(&w->result->unknown, buf_str(&shown)))
		strlist_add(&w->result->unknown, buf_str(&shown));
	buf_release(&shown);
}

static void note_if_unknown(struct writer *w, const char *name, const char *value)
{
	char *phrase = value_is_unknown(value) ? xasprintf("the value of %s", name) : NULL;

	if (phrase)
		note_unknown(w, phrase);
	free(phrase);
}

static bool variable_matters(const struct writer *w, const char *name)
{
	if (secret_is_named(name) || starts_with_any(name, known("ignored_variables")) ||
	    (!w->start->in_container && starts_with_any(name, known("host_variables"))))
		return false;
	return variable_is_servers(w->launch->dialect, name) ||
	       starts_with_any(name, dialect_get(dialect_generic(), "launch.public_variables")) ||
	       starts_with_any(name, known("more_variables"));
}

static void add_variables(struct writer *w)
{
	/* Without the image's own variables, a process's could not be told from them. */
	bool is_seen = w->seen->env && (!w->start->in_container || w->seen->image_env);
	const cJSON *env = is_seen ? w->seen->env : w->start->env;
	struct strlist names = { 0 };

	json_foreach(variable, env)
		if (cJSON_IsString(variable) && variable_matters(w, variable->string))
			strlist_add(&names, variable->string);
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *value = json_string(env, name);
		char *setting = xasprintf("%s=%s", name, value), *shown = public_text(w, value);

		if (!data_has(w->seen->image_env, setting) && assignment_name(setting)) {
			buf_separate(&w->text, w->start->in_container ? NEXT_LINE " " : " \\\n");
			buf_addf(&w->text, "%s%s=", w->start->in_container ? "-e " : "", name);
			quote_shell(&w->text, shown);
			note_if_unknown(w, name, is_seen ? NULL : value);
		}
		free(shown);
		free(setting);
	}
	strlist_release(&names);
}

static bool gives_secret(const char *word)
{
	char *name = args_written_name(word);
	bool gives = secret_is_named(name) && !text_mentions(name, "file|path|dir");

	free(name);
	return gives;
}

static void add_arguments(struct writer *w)
{
	struct args args = launch_config_all_args(w->launch);

	for (struct arg arg = { 0 }; args_next(&args, &arg);) {
		if (arg.value && gives_secret(arg.word))
			continue;
		if (arg.value)
			next_line(w);
		for (size_t i = arg.start; i < arg.start + arg.count; i++) {
			add_word(w, args.words.items[i]);
			note_if_unknown(w, arg.value && i > arg.start ? arg.word : "an argument",
			                w->launch->seen_in ? NULL : args.words.items[i]);
		}
	}
	strlist_release(&args.words);
}

/* llama.cpp's images keep the server in a folder that is not. */
static bool is_on_path(const struct writer *w, const char *program)
{
	char *folder = path_dir(program);
	struct strlist folders = { 0 };

	json_foreach(setting, w->seen->image_env)
		if (text_starts(setting->valuestring, "PATH="))
			strlist_split(&folders, setting->valuestring + strlen("PATH="), ':');

	bool is = strlist_has(&folders, folder);

	strlist_release(&folders);
	free(folder);
	return is;
}

/* The words that start the server, less its arguments; none if only its image knows them. */
static void program_words(const struct writer *w, const char *program, struct strlist *words)
{
	const cJSON *programs = dialect_get(w->launch->dialect, "launch.programs");
	const char *name = path_base(program), *usual = NULL;
	bool is_unseen = text_equal(program, UNSEEN_PROGRAM);

	json_foreach(entry, programs)
		if (strcspn(entry->valuestring, " ") == strlen(name) &&
		    text_starts(entry->valuestring, name))
			usual = entry->valuestring;

	bool is_named = usual != NULL;
	bool is_module = is_named && strchr(name, '.') && !text_ends(name, ".exe");

	/* Final arguments are the server's own, whatever wrapper or image passed them on. */
	if (!usual && (w->launch->seen_in || w->start->is_direct))
		usual = cJSON_GetStringValue(json_first(programs));
	if (!usual && is_unseen)
		return;
	if (is_module)
		strlist_split(words, "python3 -m", ' ');
	if (usual)
		strlist_split(words, usual, ' ');
	else
		strlist_add(words, program);
	if (is_named && !is_module && w->start->in_container && !is_on_path(w, program))
		xreplace(&words->items[0], program);
}

static void add_mounts(struct writer *w)
{
	struct strlist patches = { 0 }, commands = { 0 };

	launch_config_patches(w->launch, &patches, &commands);
	for (size_t i = 0; i < w->start->mounts.count; i++) {
		const char *mount = w->start->mounts.items[i];
		char *source = mount_source(mount), *target = public_text(w, mount_target(mount));
		bool is_patch = strlist_has(&patches, mount);
		const char *name = is_patch ? source : target;
		struct buf shown = { 0 };

		if (is_system_path(source) && text_equal(source, target))
			buf_adds(&shown, source);
		else
			add_short_path(&shown, name, strlen(name));
		if (strlist_has(&w->sources, shown.data))
			buf_addf(&shown, ".%zu", i + 1);
		strlist_add(&w->sources, shown.data);
		buf_addf(&shown, ":%s", target);
		secret_redact_settings(&shown);
		buf_adds(&w->text, NEXT_LINE " -v");
		quote_argument(&w->text, shown.data);
		if (is_patch)
			strlist_add(&w->result->patch_mounts, shown.data);
		buf_release(&shown);
		free(source);
		free(target);
	}
	for (size_t i = 0; i < commands.count; i++)
		strlist_take(&w->result->patch_commands, public_text(w, commands.items[i]));
	strlist_release(&patches);
	strlist_release(&commands);
}

static void add_run_options(struct writer *w)
{
	int inside = launch_config_port(w->launch), port = w->seen->port;
	bool uses_host_network = false;

	for (struct run_option o = { 0 }; run_option_next(&w->start->run_options, 0, &o);) {
		bool is_gpu = data_has(known("gpu_options"), o.name);
		bool is_host = text_equal(o.name, "--network") && text_equal(o.value, "host");
		const char *words[] = { o.name, o.value };

		uses_host_network |= is_host;
		if (!is_gpu && !is_host && !data_has(known("run_options"), o.name))
			continue;
		for (size_t i = 0; i < ARRAY_LEN(words) && words[i]; i++) {
			add_word(w, words[i]);
			if (is_gpu)
				strlist_take(&w->result->gpu_options, public_text(w, words[i]));
		}
		note_if_unknown(w, o.name, o.value);
	}
	if (!uses_host_network && inside)
		buf_addf(&w->text, " -p 127.0.0.1:%d:%d", port ? port : inside, inside);
	if (launch_config_has_own_container(w->launch))
		note_unknown(w, "the container's GPUs and limits");
}

static void add_container(struct writer *w, const struct strlist *program)
{
	struct public_launch *p = w->result;

	find_private_paths(w);
	p->image = w->start->image ? public_text(w, w->start->image) : NULL;
	p->program = program->count ? public_text(w, program->items[0]) : NULL;
	buf_adds(&w->text, "docker run --rm");
	add_run_options(w);
	add_variables(w);
	add_mounts(w);
	if (p->program) {
		buf_adds(&w->text, NEXT_LINE " --entrypoint");
		quote_argument(&w->text, p->program);
	}
	next_line(w);
	quote_argument(&w->text, text_or(p->image, "IMAGE"));
	note_if_unknown(w, "the image", text_or(p->image, "$IMAGE"));
	for (size_t i = 1; i < program->count; i++)
		add_word(w, program->items[i]);
}

static void add_process(struct writer *w, const struct strlist *program)
{
	char *first = public_text(w, program->items[0]);

	add_variables(w);
	buf_separate(&w->text, " \\\n");
	quote_shell(&w->text, first);
	for (size_t i = 1; i < program->count; i++)
		add_word(w, program->items[i]);
	free(first);
}

static void note_gaps(struct writer *w)
{
	struct strlist gaps = { 0 };

	launch_config_gaps(w->launch, &gaps);
	if (w->launch->seen_in && !w->start->is_direct && (w->start->in_container || !w->seen->env))
		strlist_add(&gaps, "what a script or the image's entrypoint does before it starts "
		                   "the server");
	for (size_t i = 0; i < gaps.count; i++)
		note_unknown(w, gaps.items[i]);
	strlist_release(&gaps);
}

void public_launch_make(struct public_launch *p, const struct launch_config *launch,
                        const struct launch_sighting *seen)
{
	struct writer w = { launch, launch_reading(launch)->starts, seen, p };
	struct strlist program = { 0 };

	program_words(&w, text_or(seen->program, text_or(w.start->program, UNSEEN_PROGRAM)),
	              &program);
	if (w.start->in_container)
		add_container(&w, &program);
	else if (program.count)
		add_process(&w, &program);
	if (w.text.len) {
		add_arguments(&w);
		note_gaps(&w);
		secret_redact_settings(&w.text);
		p->command = buf_detach(&w.text);
		p->seen_in = xstrdup(launch->seen_in);
	}
	strlist_release(&program);
	strlist_release(&w.private_paths);
	strlist_release(&w.public_paths);
	strlist_release(&w.sources);
}
