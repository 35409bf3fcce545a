/* The commands that change a shell's state, and those whose output is known without running them.
 */
#include <stdlib.h>

#include "base/file.h"
#include "input/script.h"
#include "shell/state.h"

struct builtin_call {
	struct shell *sh;
	const struct invocation *call;
	const char *name, *here_string;
	struct strlist args; /* borrowed */
};

/* Says whether the letter is among the options, which this steps over. */
static bool skip_options(struct builtin_call *b, char letter)
{
	bool has = false;

	for (; b->args.count && *b->args.items[0] == '-'; b->args.items++, b->args.count--)
		has |= strchr(b->args.items[0], letter) != NULL;
	return has;
}

static const char *first_arg(const struct builtin_call *b)
{
	return b->args.count ? b->args.items[0] : "";
}

static void print(struct shell *sh, const char *text)
{
	if (sh->output)
		buf_adds(sh->output, text);
}

static void nothing(struct builtin_call *b)
{
	b->sh->status = text_equal(b->name, "false") ? STATUS_FALSE : STATUS_TRUE;
}

static void test(struct builtin_call *b)
{
	b->args.count -= b->args.count && *b->name == '[';
	b->sh->status = condition_holds(b->sh, &b->args, false) ? STATUS_TRUE : STATUS_FALSE;
}

static void leave(struct builtin_call *b)
{
	b->sh->flow = text_equal(b->name, "break")      ? FLOW_BREAK
	              : text_equal(b->name, "continue") ? FLOW_CONTINUE
	              : text_equal(b->name, "return")   ? FLOW_RETURN
	                                                : FLOW_EXIT;
	if (b->args.count && !text_equal(first_arg(b), "0"))
		b->sh->status = walk_knows(first_arg(b)) ? STATUS_FALSE : STATUS_UNKNOWN;
}

static void set_params(struct shell *sh, char *const *words, size_t count)
{
	struct strlist params = { 0 };

	strlist_add(&params, sh->params.items[0]);
	for (size_t i = 0; i < count; i++)
		strlist_add(&params, words[i]);
	strlist_release(&sh->params);
	sh->params = params;
}

static void shift(struct builtin_call *b)
{
	struct strlist *params = &b->sh->params;
	size_t count = b->args.count ? strtoul(first_arg(b), NULL, 10) : 1;

	if (count < params->count)
		set_params(b->sh, params->items + 1 + count, params->count - 1 - count);
	else
		b->sh->status = STATUS_FALSE;
}

static void set(struct builtin_call *b)
{
	for (size_t i = 0; i < b->args.count; i++) {
		const char *word = b->args.items[i];
		bool ends_options = text_equal(word, "--");

		if (ends_options || !is_among(*word, "-+")) {
			i += ends_options;
			set_params(b->sh, b->args.items + i, b->args.count - i);
			return;
		}
		i += text_ends(word, "o");
		if (strchr(word, 'a') ||
		    (i < b->args.count && text_equal(b->args.items[i], "allexport")))
			b->sh->exports_all = *word == '-';
	}
}

static void source(struct builtin_call *b)
{
	struct walk *walk = b->sh->walk;
	char *text = b->args.count ? walk->read(walk, b->call) : NULL;

	if (text)
		shell_run_text(b->sh, text);
	else if (!strlist_has(&walk->tested_files, first_arg(b)))
		shell_doubt_variables(b->sh);
	if (b->sh->flow == FLOW_RETURN)
		b->sh->flow = FLOW_ON;
	free(text);
}

/* An assignment that is written out has been made already, and has left only its name. */
static void declare(struct builtin_call *b)
{
	bool exports = skip_options(b, 'x') || text_equal(b->name, "export");

	/* As in export $(xargs <.env). */
	if (*first_arg(b) == *MARK_OPAQUE) {
		source(b);
		return;
	}
	for (size_t i = 0; i < b->args.count; i++) {
		const char *word = b->args.items[i];
		char *name = xstrndup(word, strcspn(word, "="));

		if (assignment_name(word))
			shell_set_one(b->sh, name, word + strlen(name) + 1);
		if (exports)
			json_set_bool(b->sh->exported, name, true);
		free(name);
	}
}

static void unset(struct builtin_call *b)
{
	bool is_function = skip_options(b, 'f');

	for (size_t i = 0; i < b->args.count; i++) {
		const char *word = b->args.items[i];
		char *name = xstrndup(word, strcspn(word, "["));

		if (word[strlen(name)])
			shell_set_opaque(b->sh, name);
		else
			json_remove(is_function ? b->sh->functions : b->sh->variables, name);
		json_remove(b->sh->exported, name);
		free(name);
	}
}

static char *resolve(const struct shell *sh, const char *path)
{
	if (text_equal(path, "."))
		return xstrdup(sh->folder);
	return *path == '/' || !walk_knows(path) ? xstrdup(path) : path_join(sh->folder, path);
}

static void change_folder(struct builtin_call *b)
{
	skip_options(b, 'P');
	xtake(&b->sh->folder, resolve(b->sh, first_arg(b)));
}

static void print_path(struct builtin_call *b)
{
	skip_options(b, 'f');

	const char *path = text_equal(b->name, "pwd") ? "." : first_arg(b);
	char *text = !walk_knows(path) || b->args.count > 1 ? xstrdup(MARK_OPAQUE MARK_END)
	             : text_equal(b->name, "dirname")       ? path_dir(path)
	             : text_equal(b->name, "basename")      ? xstrdup(path_base(path))
	                                                    : resolve(b->sh, path);

	print(b->sh, text);
	print(b->sh, "\n");
	free(text);
}

static void echo(struct builtin_call *b)
{
	bool joins = text_equal(first_arg(b), "-n");

	for (size_t i = joins; i < b->args.count; i++) {
		print(b->sh, i > (size_t)joins ? " " : "");
		print(b->sh, b->args.items[i]);
	}
	print(b->sh, joins ? "" : "\n");
}

static void format(struct builtin_call *b)
{
	bool assigns = text_equal(first_arg(b), "-v") && b->args.count > 2;
	size_t next = assigns ? 3 : 1;
	struct buf text = { 0 };

	for (const char *p = b->args.count ? b->args.items[next - 1] : ""; *p; p++) {
		if (*p == '%' && is_among(p[1], "sd"))
			buf_adds(&text, next < b->args.count ? b->args.items[next++] : "");
		else if (text_starts(p, "\\n"))
			buf_addc(&text, '\n');
		else if (strchr("%\\", *p))
			buf_adds(&text, MARK_OPAQUE MARK_END);
		else
			buf_addc(&text, *p);
		p += strchr("%\\", *p) && p[1];
	}
	buf_adds(&text, next < b->args.count ? MARK_OPAQUE MARK_END : "");
	if (!assigns)
		print(b->sh, text.data);
	else if (strstr(text.data, MARK_OPAQUE MARK_END))
		shell_set_opaque(b->sh, b->args.items[1]);
	else
		shell_set_one(b->sh, b->args.items[1], text.data);
	buf_release(&text);
}

/* Only `read -a NAME <<< TEXT` is followed. */
static void read_input(struct builtin_call *b)
{
	bool splits = skip_options(b, 'a') && b->here_string && b->args.count == 1 &&
	              !json_get(b->call->env, "IFS") && !strchr(b->here_string, *MARK_OPAQUE);
	struct strlist words = { 0 };

	for (size_t i = 0; i < b->args.count; i++)
		shell_set_opaque(b->sh, b->args.items[i]);
	if (splits) {
		strlist_split(&words, b->here_string, ' ');
		shell_set(b->sh, first_arg(b), &words);
	}
	b->sh->status = splits ? STATUS_TRUE : STATUS_UNKNOWN;
	strlist_release(&words);
}

static void get_options(struct builtin_call *b)
{
	b->sh->status = STATUS_FALSE;
	if (b->sh->params.count > 1 && b->args.count > 1) {
		shell_set_opaque(b->sh, b->args.items[1]);
		shell_set_opaque(b->sh, "OPTARG");
		b->sh->status = STATUS_UNKNOWN;
	}
}

static void eval(struct builtin_call *b)
{
	char *joined = strlist_join(&b->args, " "), *text = walk_text(joined);

	/* An unknown piece alone would be evaluated again and again. */
	if (*joined != *MARK_OPAQUE)
		shell_run_text(b->sh, text);
	free(text);
	free(joined);
}

bool builtin_run(struct shell *sh, const struct invocation *call, const char *here_string)
{
	static const struct {
		const char *names;
		void (*run)(struct builtin_call *b);
	} builtins[] = {
		{ ": true false trap ulimit umask shopt wait sleep mkdir", nothing },
		{ "[ test", test },
		{ "exit return break continue", leave },
		{ "shift", shift },
		{ "set", set },
		{ "export local declare typeset readonly", declare },
		{ "unset", unset },
		{ "cd pushd", change_folder },
		{ "pwd dirname basename realpath readlink", print_path },
		{ "echo", echo },
		{ "printf", format },
		{ "read mapfile readarray", read_input },
		{ "getopts", get_options },
		{ "eval", eval },
		{ "source .", source },
	};
	struct builtin_call b = { sh,
		                  call,
		                  call->words.items[0],
		                  here_string,
		                  { call->words.items + 1, call->words.count - 1 } };

	for (size_t i = 0; i < ARRAY_LEN(builtins); i++) {
		if (!text_is_one_of(b.name, builtins[i].names))
			continue;
		/* A bare `return` passes on the last command's status. */
		if (builtins[i].run != leave || b.args.count)
			sh->status = STATUS_TRUE;
		builtins[i].run(&b);
		return true;
	}
	return false;
}
