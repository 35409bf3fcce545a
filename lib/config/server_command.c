#include "config/server_command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"

/* Commands that may name a server without starting one. */
static const char non_starters[] =
	"echo printf pkill pgrep killall which type test [ [[ grep ls cp mv rm chmod cd pip set "
	"sleep curl wget tail trap kill";

/* What may stand before a command, and what follows the last one. */
static const char openers[] = "then else do { time", closers[] = "wait fi done esac } exit export";

/* Of the servers whose words under this key are in the text, the one of the lowest rank. */
static const struct dialect *dialect_by_words(const char *text, const char *key)
{
	const struct dialect *best = NULL;
	int64_t best_rank = INT64_MAX;

	for (const struct dialect *d = dialect_list(); d->name; d++) {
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

static bool is_image(const struct server_command *cmd, size_t i)
{
	static const char valueless[] =
		"--rm -d -i -t -it -ti -dit -itd --init --privileged --detach";
	const char *word = word_at(cmd, i), *before = word_at(cmd, i - 1);
	bool is_option_value =
		*before == '-' && !strchr(before, '=') && !text_is_one_of(before, valueless);

	return cmd->run != NONE && cmd->image == NONE && *word != '-' && !is_option_value &&
	       image_dialect(word);
}

/* Is it what a shell's -c takes? In `bash -e start.sh -c 4096` that option is the script's. */
static bool follows_shell_option(const struct server_command *cmd, size_t i)
{
	const char *option = word_at(cmd, i - 1);

	if (*option != '-' || option[1] == '-' || !text_ends(option, "c"))
		return false;
	for (size_t k = i - 1; k-- > cmd->first;) {
		const char *word = word_at(cmd, k), *before = word_at(cmd, k - 1);

		if (text_is_one_of(path_base(word), "sh bash dash zsh"))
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

/* Says whether the word, with the subcommand after it if one is needed, starts a known server. */
static bool consider_program(struct server_command *cmd, size_t i)
{
	const char *name = path_base(word_at(cmd, i));
	size_t len = strlen(name);

	for (const struct dialect *d = dialect_list(); d->name; d++) {
		json_foreach(program, dialect_get(d, "launch.programs")) {
			const char *known = program->valuestring;

			if (strcspn(known, " ") != len || !text_starts(known, name) ||
			    (known[len] && !text_equal(known + len + 1, word_at(cmd, i + 1))))
				continue;
			cmd->dialect = d;
			cmd->args = i + 1 + (known[len] != '\0');
			return true;
		}
	}
	return false;
}

static void consider_word(struct server_command *cmd, size_t i)
{
	const struct shell_token *token = &cmd->script.tokens[i];
	const char *word = token->value;

	if (assignment_name(word) && !strchr(word, ' '))
		return;
	if (text_equal(word, "run") && i > cmd->first && !cmd->dialect &&
	    text_is_one_of(path_base(word_at(cmd, i - 1)), "docker podman container"))
		cmd->run = i;
	if (i > cmd->first && is_image(cmd, i)) {
		cmd->image = i;
		cmd->dialect = image_dialect(word);
		cmd->args = i + 1 + text_equal(word_at(cmd, i + 1), "serve");
		return;
	}
	if (cmd->inner != NONE || (cmd->dialect && cmd->image == NONE))
		return;
	/* Options after an image are its own server's, unless they are for a shell or Python. */
	if (cmd->dialect && *word_at(cmd, cmd->args) == '-' &&
	    !(i == cmd->args + 1 && text_is_one_of(word_at(cmd, cmd->args), "-c -lc -m")))
		return;
	if (text_is_one_of(word_at(cmd, i - 1), "--name --entrypoint") || !consider_program(cmd, i))
		consider_script(cmd, i);
}

static struct server_command examine_command(const struct server_command *whole, size_t first)
{
	struct server_command cmd = { whole->text, whole->script, NULL, first, first,
		                      first,       NONE,          NONE, NONE };

	while (cmd.script.tokens[cmd.end].kind == TOKEN_WORD)
		cmd.end++;
	while (cmd.args < cmd.end && (assignment_name(word_at(&cmd, cmd.args)) ||
	                              text_is_one_of(word_at(&cmd, cmd.args), openers)))
		cmd.first += !assignment_name(word_at(&cmd, cmd.args++));
	if (cmd.args == cmd.end || text_is_one_of(word_at(&cmd, cmd.args), non_starters) ||
	    text_is_one_of(word_at(&cmd, cmd.args), closers))
		cmd.end = cmd.first;
	cmd.args++;
	for (size_t i = cmd.first; i < cmd.end; i++)
		consider_word(&cmd, i);
	return cmd;
}

enum likelihood { ANY_PROGRAM, TAKES_SERVER_OPTIONS, KNOWN_SERVER };

static enum likelihood likelihood_of(const struct server_command *cmd)
{
	size_t start = cmd->script.tokens[cmd->first].start;
	char *text = xstrndup(cmd->text + start, cmd->script.tokens[cmd->end].start - start);
	bool has_options = (options_dialect(text) && strstr(text, " -")) || strstr(text, " serve ");

	free(text);
	return cmd->dialect ? KNOWN_SERVER : has_options ? TAKES_SERVER_OPTIONS : ANY_PROGRAM;
}

struct server_command server_command_find(const char *text)
{
	struct server_command best = { text, script_read(text), NULL, 0, 0, 0, NONE, NONE, NONE };
	enum likelihood top = ANY_PROGRAM;
	size_t starts = 0;

	for (size_t i = 0; i < best.script.count; i++) {
		if (i && best.script.tokens[i - 1].kind != TOKEN_BREAK)
			continue;

		struct server_command cmd = examine_command(&best, i);
		enum likelihood likelihood = likelihood_of(&cmd);
		bool is_piped_to = i && text[best.script.tokens[i - 1].start] == '|';

		if (cmd.end == cmd.first || likelihood < top || (is_piped_to && !cmd.dialect))
			continue;
		starts += likelihood == KNOWN_SERVER;
		top = likelihood;
		best = cmd;
	}
	best.starts = starts;
	return best;
}
