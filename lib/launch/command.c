#include "launch/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "launch/script.h"

#define NONE SIZE_MAX

enum { COMMAND_MAX_BYTES = 64 << 10, COMMAND_MAX_TOKENS = 4000 };

static const struct program {
	const char *name, *subcommand;
	enum dialect_id dialect;
} programs[] = {
	{ "vllm", "serve", DIALECT_VLLM },
	{ "vllm.entrypoints.cli.main", "serve", DIALECT_VLLM },
	{ "vllm.entrypoints.openai.api_server", NULL, DIALECT_VLLM },
	{ "sglang", "serve", DIALECT_SGLANG },
	{ "sglang.launch_server", NULL, DIALECT_SGLANG },
	{ "llama-server", NULL, DIALECT_LLAMA_CPP },
	{ "llama-server.exe", NULL, DIALECT_LLAMA_CPP },
	{ "ollama", "serve", DIALECT_OLLAMA },
};

/* These may name a server without starting one. */
static const char bystanders[] =
	"echo printf pkill pgrep killall which type test [ [[ grep ls cp mv rm chmod cd pip";

/* Indices are into the tokens. */
struct view {
	const char *text;
	struct script script;
	const struct dialect *dialect;
	size_t first, args,
		end;       /* of the simple command, of the server's arguments, and past those */
	size_t run, image; /* in a `docker run`; else NONE */
	size_t inner;      /* a word that is itself the server's command; else NONE */
};

static const char *word_at(const struct view *v, size_t i)
{
	return i < v->script.count ? v->script.tokens[i].value : "";
}

const struct dialect *image_dialect(const char *image)
{
	if (text_mentions(image, "sglang"))
		return &dialects[DIALECT_SGLANG];
	if (text_mentions(image, "vllm"))
		return &dialects[DIALECT_VLLM];
	if (text_mentions(image, "llama.cpp|llama-cpp|llamacpp"))
		return &dialects[DIALECT_LLAMA_CPP];
	return text_mentions(image, "ollama") ? &dialects[DIALECT_OLLAMA] : NULL;
}

static bool is_image(const struct view *v, size_t i)
{
	static const char valueless[] = "--rm -d -i -t -it -dit --init --privileged --detach";
	const char *word = word_at(v, i), *before = word_at(v, i - 1);
	bool is_option_value =
		*before == '-' && !strchr(before, '=') && !text_is_one_of(before, valueless);

	return v->run != NONE && v->image == NONE && *word != '-' && !is_option_value &&
	       image_dialect(word);
}

static void consider_word(struct view *v, size_t i)
{
	const struct token *token = &v->script.tokens[i];
	const char *word = token->value;

	if (assignment_name(word) && !strchr(word, ' '))
		return;
	if (text_equal(word, "run") && i > v->first &&
	    text_is_one_of(path_base(word_at(v, i - 1)), "docker podman"))
		v->run = i;
	if (i > v->first && is_image(v, i)) {
		v->image = i;
		v->dialect = image_dialect(word);
		v->args = i + 1 + text_equal(word_at(v, i + 1), "serve");
		return;
	}
	if (v->dialect && (v->image == NONE || *word_at(v, v->args) == '-'))
		return;
	for (size_t p = 0; p < ARRAY_LEN(programs); p++) {
		const char *subcommand = programs[p].subcommand;

		if (text_equal(path_base(word), programs[p].name) &&
		    !text_is_one_of(word_at(v, i - 1), "--name --entrypoint") &&
		    (!subcommand || text_equal(word_at(v, i + 1), subcommand))) {
			v->dialect = &dialects[programs[p].dialect];
			v->args = i + 1 + (subcommand != NULL);
			return;
		}
	}

	/* Quoting shortens a word, so this cannot recur for ever. */
	bool is_script =
		strpbrk(word, " \n") && strlen(word) < token->end - token->start && !token->expands;
	const struct dialect *inside = is_script ? command_dialect(word) : NULL;

	if (!inside)
		return;
	v->dialect = inside;
	/* In sh -c 'server "$@"' NAME ARGS..., the arguments are the outer ones. */
	if ((strstr(word, "$@") || strstr(word, "${@}")) && i + 1 < v->end)
		v->args = i + 2;
	else
		v->inner = i;
}

static struct view examine_command(const struct view *whole, size_t first)
{
	struct view v = { whole->text, whole->script, NULL, first, first, first, NONE, NONE, NONE };

	while (v.script.tokens[v.end].kind == TOKEN_WORD)
		v.end++;
	while (v.args < v.end && (assignment_name(word_at(&v, v.args)) ||
	                          text_is_one_of(word_at(&v, v.args), "then else do {")))
		v.first += !assignment_name(word_at(&v, v.args++));
	if (v.args == v.end || text_is_one_of(word_at(&v, v.args), bystanders) ||
	    text_is_one_of(word_at(&v, v.args), "wait fi done esac } exit export"))
		v.end = v.first;
	v.args++;
	for (size_t i = v.first; i < v.end; i++)
		consider_word(&v, i);
	return v;
}

static struct view view_open(const char *text)
{
	struct view best = { text, script_read(text), NULL, 0, 0, 0, NONE, NONE, NONE };

	for (size_t i = 0; i < best.script.count; i++) {
		if (i && best.script.tokens[i - 1].kind != TOKEN_BREAK)
			continue;

		struct view v = examine_command(&best, i);
		bool is_piped_to = i && text[best.script.tokens[i - 1].start] == '|';

		if (v.end > v.first && (v.dialect || (!best.dialect && !is_piped_to)))
			best = v;
	}
	return best;
}

/* The text, with a stretch of it replaced. Closes the view and frees the replacement. */
static char *view_splice(struct view *v, size_t start, size_t end, char *with)
{
	char *text = xasprintf("%.*s%s%s", (int)start, v->text, with, v->text + end);

	free(with);
	script_release(&v->script);
	return text;
}

static char *replace_word(struct view *v, size_t i, char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	free(value);
	return view_splice(v, v->script.tokens[i].start, v->script.tokens[i].end,
	                   buf_detach(&quoted));
}

static char *strip_trailing_blanks(const char *text)
{
	struct buf out = { 0 };

	for (const char *p = text; *p; p++) {
		size_t blanks = *p == '\\' ? strspn(p + 1, " \t\r") : 0;

		if (*p != '\\' || p[1 + blanks])
			buf_addc(&out, *p);
		if (*p == '\\' && (p[1 + blanks] == '\n' || !p[1 + blanks]))
			p += blanks;
	}
	return buf_detach(&out);
}

char *command_mend(const char *text, struct error *err)
{
	size_t len = strlen(text);

	text_trim(&text, &len);

	char *trimmed = text_starts(text, "$ ") && len > 2 ? xstrndup(text + 2, len - 2)
	                                                   : xstrndup(text, len);
	char *mended = strip_trailing_blanks(trimmed);

	free(trimmed);
	for (;;) {
		struct view v = view_open(len > COMMAND_MAX_BYTES ? "" : mended);
		const char *rest = v.text + v.script.tokens[v.end].start, *problem = NULL;

		if (len > COMMAND_MAX_BYTES || v.script.count > COMMAND_MAX_TOKENS)
			problem = "is over 64 KiB or 4,000 words; give only what starts the server";
		else if (v.script.unclosed)
			problem = "has a quote or bracket that is never closed; close it";
		else if (!v.end)
			problem = "runs no program; give the line that starts the server";
		else if (text_mentions(mended, " “| ‘| –| —") && !strchr(mended, '#'))
			problem = "has curly quotes or long dashes; replace them with plain ones";

		if (problem || *rest != '\n' || *text_skip_space(rest) != '-') {
			script_release(&v.script);
			if (!problem)
				return mended;
			error_input(err, "the command %s", problem);
			free(mended);
			return NULL;
		}

		char *joined =
			view_splice(&v, v.script.tokens[v.end - 1].end,
		                    (size_t)(text_skip_space(rest) - mended), xstrdup(" \\\n  "));

		free(mended);
		mended = joined;
	}
}

const struct dialect *command_dialect(const char *text)
{
	struct view v = view_open(text);

	script_release(&v.script);
	return v.dialect;
}

void command_args(const char *text, struct strlist *args)
{
	struct view v = view_open(text);

	if (v.inner != NONE)
		command_args(word_at(&v, v.inner), args);
	for (size_t i = v.args; i < v.end && v.inner == NONE; i++)
		strlist_add(args, word_at(&v, i));
	script_release(&v.script);
}

static void add_gap_before(struct buf *out, const struct view *v, size_t i)
{
	const struct token *token = &v->script.tokens[i];

	buf_add(out, v->text + token[-1].end, token->start - token[-1].end);
}

/* common[i][j] is the length of the longest common subsequence of old[i..] and args[j..]. */
static uint16_t *common_tails(const struct view *v, const struct strlist *args)
{
	size_t rows = v->end - v->args + 1, columns = args->count + 1;
	uint16_t *common = xcalloc(rows * columns, sizeof(*common));

	for (size_t i = rows - 1; i-- > 0;) {
		for (size_t j = columns - 1; j-- > 0;) {
			uint16_t *cell = &common[i * columns + j];

			*cell = text_equal(word_at(v, v->args + i), args->items[j])
			                ? cell[columns + 1] + 1
			                : MAX(cell[columns], cell[1]);
		}
	}
	return common;
}

/* Words that stay keep their quoting and layout; a new option is laid out like the last old one. */
static char *merge_args(const struct view *v, const struct strlist *args)
{
	uint16_t *common = common_tails(v, args);
	size_t columns = args->count + 1, model = NONE, i = v->args;
	struct buf out = { 0 };

	for (size_t k = v->args; k < v->end; k++)
		if (*word_at(v, k) == '-' && !is_digit(word_at(v, k)[1]))
			model = k;
	for (size_t j = 0; j < args->count;) {
		const uint16_t *cell = &common[(i - v->args) * columns + j];
		const struct token *old = &v->script.tokens[i];

		if (i < v->end && text_equal(old->value, args->items[j])) {
			add_gap_before(&out, v, i++);
			buf_add(&out, v->text + old->start, old->end - old->start);
			j++;
		} else if (i < v->end && cell[columns] >= cell[1]) {
			i++;
		} else {
			if (model != NONE && text_starts(args->items[j], "--"))
				add_gap_before(&out, v, model);
			else
				buf_addc(&out, ' ');
			quote_shell(&out, args->items[j++]);
		}
	}
	free(common);
	return buf_detach(&out);
}

char *command_with_args(const char *text, const struct strlist *args)
{
	struct view v = view_open(text);

	if (v.inner != NONE)
		return replace_word(&v, v.inner, command_with_args(word_at(&v, v.inner), args));
	if (!v.end)
		return view_splice(&v, 0, 0, xstrdup(""));
	return view_splice(&v, v.script.tokens[v.args - 1].end, v.script.tokens[v.end - 1].end,
	                   merge_args(&v, args));
}

/* The last assignment before the server's arguments. NAME=${NAME:-1} only sets a default. */
static size_t find_assignment(const struct view *v, const char *name, bool defaults_too)
{
	for (size_t i = MIN(v->args, v->end); i-- > 0;) {
		const char *word = word_at(v, i);

		if (assignment_name(word) == strlen(name) && text_starts(word, name) &&
		    (defaults_too || !script_uses_variable(word, name)))
			return i;
	}
	return NONE;
}

char *command_env(const char *text, const char *name)
{
	struct view v = view_open(text);
	size_t at = find_assignment(&v, name, true);
	char *value = v.inner != NONE ? command_env(word_at(&v, v.inner), name) : NULL;

	if (!value && at != NONE)
		value = xstrdup(word_at(&v, at) + strlen(name) + 1);
	script_release(&v.script);
	return value;
}

static char *unset_env(struct view *v, const char *name)
{
	const struct token *tokens = v->script.tokens;
	size_t at = find_assignment(v, name, true), line = tokens[v->first].start;

	/* One that is exported earlier, or that we have inherited, has to be unset in so many
	 * words. */
	if (at == NONE || at < v->first)
		return view_splice(v, line, line, xasprintf("unset %s; ", name));
	return view_splice(
		v, tokens[at - (at && text_is_one_of(word_at(v, at - 1), "-e --env"))].start,
		tokens[at + 1].start, xstrdup(""));
}

char *command_with_env(const char *text, const char *name, const char *value)
{
	struct view v = view_open(text);
	const struct token *tokens = v.script.tokens;
	size_t at = find_assignment(&v, name, false);
	struct buf word = { 0 };

	if (v.inner != NONE && at == NONE)
		return replace_word(&v, v.inner,
		                    command_with_env(word_at(&v, v.inner), name, value));
	if (!value)
		return unset_env(&v, name);
	buf_addf(&word, "%s=", name);
	quote_shell(&word, value);
	if (at != NONE)
		return view_splice(&v, tokens[at].start, tokens[at].end, buf_detach(&word));

	/* NAME=x before a command does not reach the $NAME in that command's own words. */
	bool used = script_uses_variable(text, name), contained = !used && v.run != NONE;
	size_t place = used        ? 0
	               : contained ? v.run + 1
	                           : v.first + text_equal(word_at(&v, v.first), "sudo");
	char *words = xasprintf(used ? "export %s; " : contained ? "-e %s " : "%s ", word.data);

	while (used && place + 1 < v.script.count && tokens[place].kind == TOKEN_BREAK &&
	       text[tokens[place].start] == '\n')
		place++;
	buf_release(&word);
	return view_splice(&v, tokens[place].start, tokens[place].start, words);
}

char *command_with_image(const char *text, const char *image)
{
	struct view v = view_open(text);

	if (v.image != NONE)
		return replace_word(&v, v.image, xstrdup(image));
	script_release(&v.script);
	return NULL;
}

int command_host_port(const char *text, int port)
{
	struct view v = view_open(text);
	int host_port = port;

	for (size_t i = v.run; i < v.args; i++) {
		const char *mapping = word_at(&v, i + 1), *inside = strrchr(mapping, ':'),
			   *outside = inside;

		if (!text_is_one_of(word_at(&v, i), "-p --publish") || !inside ||
		    strtol(inside + 1, NULL, 10) != port)
			continue;
		while (outside > mapping && outside[-1] != ':')
			outside--;
		host_port = (int)strtol(outside, NULL, 10);
	}
	script_release(&v.script);
	return host_port;
}

/* A variable's name, or the path of a file that holds the key, is no secret. */
static void note_secret(const char *name, const char *value)
{
	const char *fallback = strstr(value, ":-");
	struct strlist keys = { 0 };

	if (!secret_is_named(name) || text_mentions(name, "file|path|dir") || *value == '-')
		return;
	if (*value == '$' && fallback)
		strlist_take(&keys, xstrndup(fallback + 2, strcspn(fallback + 2, "}")));
	else if (*value != '$')
		strlist_split(&keys, value, ',');
	for (size_t i = 0; i < keys.count; i++)
		secret_add(keys.items[i]);
	strlist_release(&keys);
}

void command_note_secrets(const char *text)
{
	struct view v = view_open(text);

	for (size_t i = 0; i < v.script.count; i++) {
		const struct token *token = &v.script.tokens[i];
		const char *word =
			token->value + (text_starts(token->value, "--env=") ? strlen("--env=") : 0);
		size_t len = strcspn(word, "= \n");
		char *name = xstrndup(text_equal(word, "-hft") ? "-key" : word, len);

		if (word[len] == '=')
			note_secret(name, word + len + 1);
		else if (*word == '-' && !word[len])
			note_secret(name, word_at(&v, i + 1));
		if (strpbrk(word, " \n") && strlen(word) < token->end - token->start)
			command_note_secrets(word);
		free(name);
	}
	script_release(&v.script);
}
