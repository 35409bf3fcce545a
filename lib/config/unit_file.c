#include "config/unit_file.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/drafts.h"
#include "input/doc.h"
#include "input/script.h"
#include "input/text_file.h"
#include "input/unit_syntax.h"

enum { UNIT_MAX_BYTES = 256 << 10 };

void unit_init(struct unit *unit, const char *name, enum unit_scope scope)
{
	*unit = (struct unit){
		.name = xstrdup(name),
		.scope = scope,
		.inherited = json_new_object(),
		.commands = json_new_array(),
		.assigned = json_new_object(),
		.env = json_new_object(),
		.env_file_of = json_new_object(),
	};
}

void unit_release(struct unit *unit)
{
	free(unit->name);
	strlist_release(&unit->paths);
	cJSON_Delete(unit->inherited);
	cJSON_Delete(unit->commands);
	cJSON_Delete(unit->assigned);
	strlist_release(&unit->env_files);
	strlist_release(&unit->unset);
	free(unit->folder);
	buf_release(&unit->unknown_specifiers);
	cJSON_Delete(unit->env);
	cJSON_Delete(unit->env_file_of);
	strlist_release(&unit->unread);
	*unit = (struct unit){ 0 };
}

/* Those that come from the name, as in PREFIX@INSTANCE.service. */
static char *name_specifier(const char *name, char letter)
{
	if (!text_ends(name, ".service") || text_ends(name, "@.service"))
		return NULL;

	char *stem = xstrndup(name, strlen(name) - strlen(".service"));
	size_t at = strcspn(stem, "@");
	const char *instance = stem + at + (stem[at] == '@');
	bool is_instance = letter == 'i' || (letter == 'I' && !strpbrk(instance, "-\\"));
	char *value = is_instance     ? xstrdup(instance)
	              : letter == 'p' ? xstrndup(stem, at)
	              : letter == 'N' ? xstrdup(stem)
	                              : xstrdup(letter == 'n' ? name : NULL);

	free(stem);
	return value;
}

/* NULL if it is not known. These describe the manager, whatever User= says. */
static char *specifier(const struct unit *unit, char letter)
{
	static const struct {
		char letter;
		const char *of_system, *variable;
	} table[] = {
		{ 'h', "/root", "HOME" },
		{ 'u', "root", "USER" },
		{ 't', "/run", "XDG_RUNTIME_DIR" },
		{ 'E', "/etc", "XDG_CONFIG_HOME" },
	};

	for (size_t i = 0; i < ARRAY_LEN(table); i++)
		if (letter == table[i].letter)
			return xstrdup(unit->scope == SCOPE_SYSTEM
			                       ? table[i].of_system
			                       : json_string(unit->inherited, table[i].variable));
	return name_specifier(unit->name, letter);
}

/* unknown, unless it is NULL, gets the letters of those that stay. */
static char *with_specifiers(const struct unit *unit, const char *s, struct buf *unknown)
{
	struct buf out = { 0 };

	for (; *s; s++) {
		bool is_specifier = *s == '%' && is_alnum(s[1]);
		char *value = is_specifier ? specifier(unit, s[1]) : NULL;

		if (is_specifier && !value && unknown)
			buf_addc(unknown, s[1]);
		buf_add(&out, value ? value : s, value ? strlen(value) : 1);
		s += value || text_starts(s, "%%");
		free(value);
	}
	return buf_detach(&out);
}

static void add_word(struct unit *unit, cJSON *command, const char *word)
{
	const char *prefix = json_string(command, "prefix");
	char *text = with_specifiers(unit, word, &unit->unknown_specifiers);

	if (strchr(prefix, '@') && json_get(command, "words") && !json_get(command, "argv0"))
		json_set_string(command, "argv0", text);
	else
		json_push_to(command, "words", json_new_string(text));
	free(text);
}

/* False if a quote is never closed. */
static bool add_commands(struct unit *unit, const char *text)
{
	for (cJSON *command = NULL; text && *text;) {
		bool ends = *text == ';' && (!text[1] || is_space(text[1]));
		struct buf word = { 0 };
		size_t skipped = 0;

		text += text_starts(text, "\\;") && (!text[2] || is_space(text[2]));
		text = unit_word(text, ESCAPES_KEPT, &word);
		if (!command && !ends) {
			char *prefix = xstrndup(buf_str(&word), strspn(buf_str(&word), "@-:+!|"));

			command = json_push(unit->commands, json_new_object());
			json_set_string(command, "prefix", prefix);
			skipped = strlen(prefix);
			free(prefix);
		}
		if (ends)
			command = NULL;
		else
			add_word(unit, command, buf_str(&word) + skipped);
		buf_release(&word);
	}
	return text != NULL;
}

/* At a fault, systemd keeps the words before it. */
static void add_list(const struct unit *unit, const char *text, struct strlist *words)
{
	while (text && *text) {
		struct buf word = { 0 };

		text = unit_word(text, ESCAPES_STRICT, &word);
		if (text)
			strlist_take(words, with_specifiers(unit, buf_str(&word), NULL));
		buf_release(&word);
	}
}

static void assign(struct unit *unit, const char *text)
{
	struct strlist words = { 0 };

	add_list(unit, text, &words);
	for (size_t i = 0; i < words.count; i++) {
		char *word = words.items[i];
		size_t len = assignment_name(word);

		word[len] = '\0';
		if (len)
			json_set_string(unit->assigned, word, word + len + 1);
	}
	strlist_release(&words);
}

static void empty(cJSON *container)
{
	while (container->child)
		json_delete(container, container->child);
}

/* An empty value forgets the earlier ones. False if a command's quote is never closed. */
static bool take_setting(struct unit *unit, const char *key, const char *value)
{
	if (text_equal(key, "ExecStart")) {
		if (!*value)
			empty(unit->commands);
		return add_commands(unit, value);
	}
	if (text_equal(key, "Environment")) {
		if (!*value)
			empty(unit->assigned);
		assign(unit, value);
	} else if (text_equal(key, "UnsetEnvironment")) {
		if (!*value)
			strlist_release(&unit->unset);
		add_list(unit, value, &unit->unset);
	} else if (text_equal(key, "EnvironmentFile")) {
		if (*value)
			strlist_take(&unit->env_files, with_specifiers(unit, value, NULL));
		else
			strlist_release(&unit->env_files);
	} else if (text_equal(key, "WorkingDirectory")) {
		xtake(&unit->folder,
		      *value ? with_specifiers(unit, value + (*value == '-'), NULL) : NULL);
	} else if (text_equal(key, "Type")) {
		unit->is_oneshot = text_equal(value, "oneshot");
	}
	return true;
}

static bool take_line(struct unit *unit, const char *line)
{
	const char *equals = strchr(line, '=');
	size_t len = equals ? (size_t)(equals - line) : 0;

	text_trim(&line, &len);

	char *key = xstrndup(line, len);
	bool is_sound = !equals || take_setting(unit, key, text_skip_space(equals + 1));

	free(key);
	return is_sound;
}

/* `systemctl cat` heads each file with its path, as a comment. */
int unit_add_file(struct unit *unit, const char *path, const char *text, struct error *err)
{
	const struct doc doc = { path, err };
	bool is_listing = text_starts(text, "# /"), in_service = false, is_ours = false;
	int rc = strlen(text) > UNIT_MAX_BYTES
	                 ? error_input(err, "%s: this is too long for a unit file", path)
	                 : 0;

	strlist_add(&unit->paths, path);
	for (const char *start = text, *next; *start && rc == 0; start = next) {
		struct buf joined = { 0 };

		next = unit_line(start, &joined);

		const char *line = buf_str(&joined);

		if (is_listing && text_starts(line, "# /") && strstr(line, "service.d/") &&
		    text_ends(line, ".conf")) {
			in_service = false;
			is_ours = text_ends(line, "/" UNIT_DROP_IN);
		} else if (*line == '[') {
			in_service = text_equal(line, "[Service]") && !is_ours;
		} else if (in_service && !take_line(unit, line)) {
			rc = doc_fail_at(&doc, text_line_at(text, (size_t)(start - text)),
			                 "a quote in ExecStart= is never closed; close it, or end "
			                 "the line with a backslash");
		}
		buf_release(&joined);
	}
	return rc;
}

static void read_env_file(struct unit *unit, const char *path)
{
	cJSON *variables = json_new_object();
	char *text = drafts_read(unit->drafts, path, UNIT_MAX_BYTES);

	if (text)
		unit_read_variables(text, variables);
	else
		strlist_add(&unit->unread, path);
	json_merge(unit->env, variables);
	json_foreach(variable, variables)
		json_set_string(unit->env_file_of, variable->string, path);
	cJSON_Delete(variables);
	free(text);
}

/* A leading dash lets the files be missing. One in a closed folder may well be there. */
static void read_env_files(struct unit *unit, const char *given)
{
	const char *pattern = given + (*given == '-');
	glob_t found = { 0 };
	struct stat st;

	if (*pattern == '/' && glob(pattern, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			read_env_file(unit, found.gl_pathv[i]);
	else if (pattern == given || !unit->is_here || strchr(pattern, '%') ||
	         (stat(pattern, &st) < 0 && errno != ENOENT))
		strlist_add(&unit->unread, pattern);
	globfree(&found);
}

static void resolve_variables(struct unit *unit)
{
	bool lacks_needed_file = false;

	json_merge(unit->env, unit->inherited);
	json_merge(unit->env, unit->assigned);
	for (size_t i = 0; i < unit->env_files.count; i++) {
		read_env_files(unit, unit->env_files.items[i]);
		lacks_needed_file |= strlist_has(&unit->unread, unit->env_files.items[i]);
	}
	/* A file outranks Environment=. A unit of this machine is still started with those values.
	 */
	json_foreach(variable, lacks_needed_file && !unit->is_here ? unit->assigned : NULL) {
		char *unknown = xasprintf("${%s}", variable->string);

		if (!json_get(unit->env_file_of, variable->string))
			json_set_string(unit->env, variable->string, unknown);
		free(unknown);
	}
	json_foreach_safe(variable, unit->env) {
		char *assignment = xasprintf("%s=%s", variable->string, variable->valuestring);

		command_note_secrets(variable->valuestring);
		if (strlist_has(&unit->unset, variable->string) ||
		    strlist_has(&unit->unset, assignment))
			json_delete(unit->env, variable);
		free(assignment);
	}
}

static bool is_name(const char *text)
{
	char *assignment = xasprintf("%s=", text);
	bool is = *text && assignment_name(assignment) == strlen(text);

	free(assignment);
	return is;
}

/* A word $NAME. Unlike a shell, systemd heeds quotes in the value, and matches no files. */
static void add_split(struct buf *out, const char *name, const cJSON *env)
{
	const char *value = text_skip_space(json_string_or(env, name, ""));

	if (!strpbrk(value, "'\"\\*?[")) {
		if (is_name(name))
			buf_addf(out, " $%s", name);
		return;
	}
	while (*value) {
		struct buf word = { 0 };

		value = unit_word(value, ESCAPES_NONE, &word);
		quote_argument(out, buf_str(&word));
		buf_release(&word);
	}
}

/* Would a shell that runs this script make of a ${NAME} here what systemd does? */
static bool shell_agrees(const char *script, const char *here, const char *name, const cJSON *env)
{
	const char *value = json_string(env, name);
	char *assignment = xasprintf("%s=", name);
	bool is_quoted = false;

	for (const char *p = script; p < here; p++)
		is_quoted ^= *p == '\'';

	bool agrees = value && !is_quoted && !strstr(script, assignment) &&
	              !strpbrk(value, "'\"\\$`;&|<>(){}#~\n");

	free(assignment);
	return agrees;
}

static void flush(struct buf *out, struct buf *literal)
{
	if (literal->len)
		quote_shell(out, literal->data);
	buf_release(literal);
}

/* A script stays in one piece where it can, so that it can be read and edited. */
static void add_joined(struct buf *out, const char *word, bool is_script, const cJSON *env)
{
	struct buf literal = { 0 };

	buf_addc(out, ' ');

	size_t start = out->len;

	for (const char *p = word; *p; p++) {
		size_t len = text_starts(p, "${") ? strcspn(p, ":}") : 0;

		/* systemd leaves ${NAME:-default} alone, and empties ${array[@]}. */
		if (p[len] != '}' || !len) {
			len = len ? len - !p[len] : 0;
			buf_add(&literal, p, len + 1);
			p += len + (!len && text_starts(p, "$$"));
			continue;
		}

		char *name = xstrndup(p + 2, len - 2);

		if (is_name(name) && is_script && shell_agrees(word, p, name, env)) {
			buf_add(&literal, p, len + 1);
		} else if (is_name(name)) {
			flush(out, &literal);
			buf_addf(out, "\"${%s}\"", name);
		}
		free(name);
		p += len;
	}
	flush(out, &literal);
	if (out->len == start)
		buf_adds(out, "''");
}

char *unit_command(const struct unit *unit, const cJSON *env)
{
	struct buf out = { 0 };

	json_foreach(command, unit->commands) {
		const cJSON *program = json_first(json_get(command, "words"));
		bool expands = !strchr(json_string(command, "prefix"), ':');
		bool is_shell = text_is_one_of(path_base(program->valuestring), "sh bash dash");

		buf_separate(&out, "\n");
		quote_shell(&out, program->valuestring);
		for (const cJSON *item = program->next; item; item = item->next) {
			const char *word = item->valuestring, *before = item->prev->valuestring;
			bool is_script = is_shell && *before == '-' && text_ends(before, "c");

			if (!expands)
				quote_argument(&out, word);
			else if (*word == '$' && !is_among(word[1], "{$"))
				add_split(&out, word + 1, env);
			else
				add_joined(&out, word, is_script, env);
		}
	}
	return buf_detach(&out);
}

static int check_commands(const struct unit *unit, struct error *err)
{
	const cJSON *first = json_first(unit->commands);

	if (!first)
		return error_input(err, "there is no ExecStart= under [Service]; give the whole "
		                        "unit, as 'systemctl cat UNIT' prints it");
	if (first->next && !unit->is_oneshot)
		return error_input(err, "there are several ExecStart=, which systemd refuses; put "
		                        "an empty one before the one that counts");
	if (strchr(json_string(first, "prefix"), '|'))
		return error_input(err, "the prefix | of ExecStart= is not understood; write "
		                        "/bin/sh -c '...' instead");
	return 0;
}

static const char *folder_of(const struct unit *unit)
{
	if (unit->folder ? text_equal(unit->folder, "~") : unit->scope == SCOPE_USER)
		return json_string(unit->inherited, "HOME");
	return text_or(unit->folder, unit->scope == SCOPE_SYSTEM ? "/" : NULL);
}

int unit_resolve(struct unit *unit, struct launch_config *launch, struct error *err)
{
	if (check_commands(unit, err) < 0)
		return -1;
	resolve_variables(unit);

	char *command = unit_command(unit, unit->env), *files = strlist_join(&unit->unread, ", ");
	struct script script = script_read(command);
	bool fits = strlen(command) <= COMMAND_MAX_BYTES && script.count <= COMMAND_MAX_TOKENS;

	if (fits) {
		launch_config_init(launch, CONFIG_UNIT, command);
		json_merge(launch->env, unit->env);
		launch->folder = xstrdup(folder_of(unit));
		launch->drafts = unit->drafts;
		launch->unread = *files ? xasprintf("the EnvironmentFile= %s", files) : NULL;
		command_note_environment(command, NULL, launch->env);
	}
	script_release(&script);
	free(command);
	free(files);
	return fits ? 0 : error_input(err, "ExecStart= is too long; move the rest into a script");
}

/* Those beside the file, where `systemctl edit` puts them. */
static int add_drop_ins(struct unit *unit, const char *path, struct error *err)
{
	char *folder = xasprintf("%s.d", path);
	struct strlist names = { 0 };
	int rc = 0;

	dir_list(folder, &names);
	strlist_sort(&names);
	for (size_t i = 0; i < names.count && rc == 0; i++) {
		char *file = path_join(folder, names.items[i]);
		struct buf text = { 0 };

		if (text_ends(file, ".conf") &&
		    (rc = file_read_within(file, UNIT_MAX_BYTES, &text, err)) == 0)
			rc = unit_add_file(unit, file, buf_str(&text), err);
		buf_release(&text);
		free(file);
	}
	strlist_release(&names);
	free(folder);
	return rc;
}

int unit_file_read(struct launch_config *launch, const char *path, const char *text,
                   struct error *err)
{
	char *heading = xstrndup(text, strcspn(text, "\r\n")), *absolute = path_absolute(path);
	const char *place = text_starts(heading, "# /") && text_ends(heading, ".service")
	                            ? heading + strlen("# ")
	                            : absolute;
	const char *own = strstr(place, "/.config/systemd/user/");
	struct unit unit;

	unit_init(&unit, path_base(place),
	          strstr(place, "/systemd/user/")     ? SCOPE_USER
	          : strstr(place, "/systemd/system/") ? SCOPE_SYSTEM
	                                              : SCOPE_UNKNOWN);
	if (own) {
		char *home = xstrndup(place, (size_t)(own - place));

		json_set_string(unit.inherited, "HOME", home);
		free(home);
	}

	int rc = unit_add_file(&unit, path_shown(path), text, err);

	if (rc == 0 && place == absolute)
		rc = add_drop_ins(&unit, path, err);
	if (rc == 0 && unit_resolve(&unit, launch, err) < 0)
		rc = error_prefix(err, "%s: ", path_shown(path));
	unit_release(&unit);
	free(heading);
	free(absolute);
	return rc;
}
