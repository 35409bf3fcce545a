#include "config/server_command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"

/* Commands that may name a server without starting one. */
static const char non_starters[] =
	"echo printf pkill pgrep killall which type test [ [[ grep ls cp mv rm chmod cd pip set "
	"sleep curl wget tail trap kill cat sed ln find stat journalctl systemctl logger";

/* What may stand before a command, and what follows the last one. */
static const char openers[] = "then else do { time", closers[] = "wait fi done esac } exit export";

/* Of the servers whose words under this key are in the text, the one of the lowest rank. */
static const struct dialect *dialect_by_words(const char *text, const char *key)
{
	const struct dialect *best = NULL;
	int64_t best_rank = INT64_MAX;

	for (const struct dialect *d = dialect_list(); d; d = dialect_next_program(d)) {
		const cJSON *words = dialect_get(d, key);
		int64_t rank = json_integer(words, "rank", 0);

		if (rank < best_rank && data_mentions(json_get(words, "any"), text)) {
			best = d;
			best_rank = rank;
		}
	}
	return best;
}

const struct dialect *image_dialect(const char *image)
{
	return dialect_by_words(image, "launch.image_words");
}

const struct dialect *options_dialect(const char *text)
{
	return dialect_by_words(text, "launch.option_words");
}

bool starts_no_server(const char *program, const char *next)
{
	return text_is_one_of(program, non_starters) ||
	       (docker_is_engine(program) && is_alpha(*next) &&
	        !text_is_one_of(next, "run exec container compose"));
}

bool is_shell(const char *program)
{
	return text_is_one_of(path_base(program), "sh bash dash ash zsh");
}

const struct dialect *server_program(const char *word, const char *next, size_t *count)
{
	const char *name = path_base(word);
	size_t len = strcspn(name, "@"); /* uvx takes NAME@VERSION */

	for (const struct dialect *d = dialect_list(); d; d = dialect_next_program(d)) {
		json_foreach(program, dialect_get(d, "launch.programs")) {
			const char *known = program->valuestring;

			if (strcspn(known, " ") != len || strncmp(known, name, len) != 0 ||
			    (known[len] ? !text_equal(known + len + 1, next) : name[len] != '\0'))
				continue;
			*count = 1 + (known[len] != '\0');
			return d;
		}
	}
	return NULL;
}

bool run_option_next(const struct strlist *words, size_t from, struct run_option *option)
{
	while (!docker_run_next(words, from, option)) {
		const char *word = option->start < words->count ? words->items[option->start] : "";

		if (!strchr(word, '$') ||
		    (text_mentions(word, "image|img|/") && !strstr(word, ":+")) ||
		    image_dialect(word) || option->start + 1 == words->count)
			return false;
		option->count = 1;
	}
	return true;
}

static struct strlist words_of(const struct server_command *cmd, size_t first)
{
	struct strlist words = { 0 };

	for (size_t i = first; i < cmd->end; i++)
		strlist_add(&words, word_at(cmd, i));
	return words;
}

/* If the word is an engine that runs a container, returns the index of the image; else its own. */
static size_t consider_engine(struct server_command *cmd, size_t i)
{
	if (!docker_is_engine(word_at(cmd, i)))
		return i;

	struct strlist words = words_of(cmd, i);
	struct run_option option = { 0 };
	size_t from = docker_run_start(&words, 0);

	while (from && run_option_next(&words, from, &option))
		;
	if (from && option.start < words.count) {
		cmd->run = i + from - 1;
		cmd->image = i += option.start;
		cmd->dialect = image_dialect(word_at(cmd, i));
		cmd->args = i + 1 + text_equal(word_at(cmd, i + 1), "serve");
	}
	strlist_release(&words);
	return i;
}

/* Is it what a shell's -c takes? In `bash -e start.sh -c 4096` that option is the script's. */
static bool follows_shell_option(const struct server_command *cmd, size_t i)
{
	const char *option = word_at(cmd, i - 1);

	if (*option != '-' || option[1] == '-' || !text_ends(option, "c"))
		return false;
	for (size_t k = i - 1; k-- > cmd->first;) {
		const char *word = word_at(cmd, k), *before = word_at(cmd, k - 1);

		if (is_shell(word))
			return true;
		/* `-o pipefail` may come between. */
		if (*word != '-' && !(*before == '-' && text_ends(before, "o")))
			return false;
	}
	return false;
}

/* The word may be a command itself, as after `bash -c` or `ssh HOST`. */
static void consider_script(struct server_command *cmd, size_t i)
{
	const char *word = word_at(cmd, i);
	bool is_for_shell = follows_shell_option(cmd, i);
	const struct dialect *inside = is_for_shell || token_holds_words(&cmd->script.tokens[i])
	                                       ? command_dialect(word)
	                                       : NULL;

	if (!inside && !is_for_shell)
		return;
	cmd->dialect = inside ? inside : cmd->dialect;
	/* In sh -c 'server "$@"' NAME ARGS..., the arguments are the outer ones. */
	if ((strstr(word, "$@") || strstr(word, "${@}")) && i + 1 < cmd->end)
		cmd->args = i + 2;
	else
		cmd->inner = i;
}

static void consider_word(struct server_command *cmd, size_t i)
{
	const char *word = word_at(cmd, i);
	size_t count;

	if ((assignment_name(word) && !strchr(word, ' ')) || cmd->inner != NONE ||
	    (cmd->dialect && cmd->image == NONE))
		return;
	/* Options after an image are its own server's, unless they are for a shell or Python. */
	if (cmd->dialect && *word_at(cmd, cmd->args) == '-' &&
	    !(i == cmd->args + 1 && text_is_one_of(word_at(cmd, cmd->args), "-c -lc -m")))
		return;

	const struct dialect *dialect = server_program(word, word_at(cmd, i + 1), &count);

	if (!dialect || text_equal(word_at(cmd, i - 1), "--name") ||
	    (i + count == cmd->end && *word_at(cmd, i - 1) == '-' && i > cmd->first)) {
		consider_script(cmd, i);
	} else {
		cmd->dialect = dialect;
		cmd->args = i + count;
	}
}

struct server_command server_command_at(const struct server_command *whole, size_t first)
{
	struct server_command cmd = { whole->text, whole->script, NULL, first, first,
		                      first,       NONE,          NONE, NONE };

	if (cmd.script.tokens[first].kind == TOKEN_WORD)
		cmd.end = word_run_end(&cmd.script, first);
	while (cmd.args < cmd.end && (assigned_name(word_at(&cmd, cmd.args)) ||
	                              text_is_one_of(word_at(&cmd, cmd.args), openers)))
		cmd.first += !assigned_name(word_at(&cmd, cmd.args++));
	if (cmd.args == cmd.end ||
	    starts_no_server(word_at(&cmd, cmd.args), word_at(&cmd, cmd.args + 1)) ||
	    text_is_one_of(word_at(&cmd, cmd.args), closers))
		cmd.end = cmd.first;
	cmd.args++;
	for (size_t i = cmd.first; i < cmd.end; i++) {
		size_t image = cmd.dialect || cmd.run != NONE ? i : consider_engine(&cmd, i);

		if (image == i)
			consider_word(&cmd, i);
		i = image;
	}
	return cmd;
}

enum likelihood likelihood_of_unknown(const struct strlist *words)
{
	char *text = strlist_join(words, " ");
	bool has_options = (options_dialect(text) && strstr(text, " -")) || strstr(text, " serve ");

	free(text);
	return has_options ? TAKES_SERVER_OPTIONS : ANY_PROGRAM;
}

static bool calls_function(const struct server_command *cmd)
{
	const char *name = word_at(cmd, cmd->args - 1);

	for (size_t i = 0; i + 1 < cmd->script.count; i++)
		if (text_equal(word_at(cmd, i), name) &&
		    (cmd->text[cmd->script.tokens[i + 1].start] == '(' ||
		     text_equal(word_at(cmd, i - 1), "function")))
			return true;
	return false;
}

/* An array is a command only if it names a server. */
static enum likelihood likelihood_of(const struct server_command *cmd, bool is_piped_to)
{
	if (cmd->end == cmd->first || cmd->dialect)
		return cmd->dialect ? KNOWN_SERVER : NO_PROGRAM;
	if (is_piped_to || cmd->script.tokens[cmd->first].in_array)
		return NO_PROGRAM;

	struct strlist words = words_of(cmd, cmd->first);
	enum likelihood likelihood = likelihood_of_unknown(&words);

	strlist_release(&words);
	return likelihood == ANY_PROGRAM && calls_function(cmd) ? NO_PROGRAM : likelihood;
}

struct server_command server_command_find(const char *text)
{
	struct server_command best = { text, script_read(text), NULL, 0, 0, 0, NONE, NONE, NONE };
	enum likelihood top = ANY_PROGRAM;
	size_t starts = 0;

	for (size_t i = 0; i < best.script.count; i++) {
		const struct shell_token *before = i ? &best.script.tokens[i - 1] : NULL;

		if (before && before->kind != TOKEN_BREAK && !before->opens_array)
			continue;

		struct server_command cmd = server_command_at(&best, i);
		enum likelihood likelihood =
			likelihood_of(&cmd, before && text[before->start] == '|');

		if (likelihood < top)
			continue;
		starts += likelihood == KNOWN_SERVER;
		top = likelihood;
		best = cmd;
	}
	best.starts = starts;
	return best;
}
