#include "config/server_command.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"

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
	"echo printf pkill pgrep killall which type test [ [[ grep ls cp mv rm chmod cd pip set "
	"sleep curl wget tail trap kill";

/* What may stand before a command, and what follows the last one. */
static const char openers[] = "then else do { time", closers[] = "wait fi done esac } exit export";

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

const struct dialect *options_dialect(const char *text)
{
	if (text_mentions(text, ".gguf| -ctk | -ngl |--spec-type|--cache-type-"))
		return &dialects[DIALECT_LLAMA_CPP];
	if (text_mentions(text, "--model-path|--mem-fraction-static|--speculative-algo"))
		return &dialects[DIALECT_SGLANG];
	if (text_mentions(
		    text,
		    "--speculative-config|--max-model-len|--gpu-memory-util|--enable-auto-tool"))
		return &dialects[DIALECT_VLLM];
	return NULL;
}

static bool is_image(const struct server_command *v, size_t i)
{
	static const char valueless[] =
		"--rm -d -i -t -it -ti -dit -itd --init --privileged --detach";
	const char *word = word_at(v, i), *before = word_at(v, i - 1);
	bool is_option_value =
		*before == '-' && !strchr(before, '=') && !text_is_one_of(before, valueless);

	return v->run != NONE && v->image == NONE && *word != '-' && !is_option_value &&
	       image_dialect(word);
}

/* Is it what a shell's -c takes? In `bash -e start.sh -c 4096` that option is the script's. */
static bool follows_shell_option(const struct server_command *v, size_t i)
{
	const char *option = word_at(v, i - 1);

	if (*option != '-' || option[1] == '-' || !text_ends(option, "c"))
		return false;
	for (size_t k = i - 1; k-- > v->first;) {
		const char *word = word_at(v, k), *before = word_at(v, k - 1);

		if (text_is_one_of(path_base(word), "sh bash dash zsh"))
			return true;
		/* `-o pipefail` may come between. */
		if (*word != '-' && !(*before == '-' && text_ends(before, "o")))
			return false;
	}
	return false;
}

/* The word may be a command itself, as after `bash -c` or `ssh HOST`. */
static void consider_script(struct server_command *v, size_t i)
{
	const char *word = word_at(v, i);
	bool is_for_shell = follows_shell_option(v, i);
	const struct dialect *inside = is_for_shell || token_holds_words(&v->script.tokens[i])
	                                       ? command_dialect(word)
	                                       : NULL;

	if (!inside && !is_for_shell)
		return;
	v->dialect = inside ? inside : v->dialect;
	/* In sh -c 'server "$@"' NAME ARGS..., the arguments are the outer ones. */
	if ((strstr(word, "$@") || strstr(word, "${@}")) && i + 1 < v->end)
		v->args = i + 2;
	else
		v->inner = i;
}

static void consider_word(struct server_command *v, size_t i)
{
	const struct shell_token *token = &v->script.tokens[i];
	const char *word = token->value;

	if (assignment_name(word) && !strchr(word, ' '))
		return;
	if (text_equal(word, "run") && i > v->first && !v->dialect &&
	    text_is_one_of(path_base(word_at(v, i - 1)), "docker podman container"))
		v->run = i;
	if (i > v->first && is_image(v, i)) {
		v->image = i;
		v->dialect = image_dialect(word);
		v->args = i + 1 + text_equal(word_at(v, i + 1), "serve");
		return;
	}
	if (v->inner != NONE || (v->dialect && v->image == NONE))
		return;
	/* Options after an image are its own server's, unless they are for a shell or Python. */
	if (v->dialect && *word_at(v, v->args) == '-' &&
	    !(i == v->args + 1 && text_is_one_of(word_at(v, v->args), "-c -lc -m")))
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
	consider_script(v, i);
}

static struct server_command examine_command(const struct server_command *whole, size_t first)
{
	struct server_command v = { whole->text, whole->script, NULL, first, first,
		                    first,       NONE,          NONE, NONE };

	while (v.script.tokens[v.end].kind == TOKEN_WORD)
		v.end++;
	while (v.args < v.end && (assignment_name(word_at(&v, v.args)) ||
	                          text_is_one_of(word_at(&v, v.args), openers)))
		v.first += !assignment_name(word_at(&v, v.args++));
	if (v.args == v.end || text_is_one_of(word_at(&v, v.args), bystanders) ||
	    text_is_one_of(word_at(&v, v.args), closers))
		v.end = v.first;
	v.args++;
	for (size_t i = v.first; i < v.end; i++)
		consider_word(&v, i);
	return v;
}

enum likelihood { ANY_PROGRAM, TAKES_SERVER_OPTIONS, KNOWN_SERVER };

static enum likelihood likelihood_of(const struct server_command *v)
{
	size_t start = v->script.tokens[v->first].start;
	char *text = xstrndup(v->text + start, v->script.tokens[v->end].start - start);
	bool has_options = (options_dialect(text) && strstr(text, " -")) || strstr(text, " serve ");

	free(text);
	return v->dialect ? KNOWN_SERVER : has_options ? TAKES_SERVER_OPTIONS : ANY_PROGRAM;
}

struct server_command server_command_find(const char *text)
{
	struct server_command best = { text, script_read(text), NULL, 0, 0, 0, NONE, NONE, NONE };
	enum likelihood top = ANY_PROGRAM;
	size_t starts = 0;

	for (size_t i = 0; i < best.script.count; i++) {
		if (i && best.script.tokens[i - 1].kind != TOKEN_BREAK)
			continue;

		struct server_command v = examine_command(&best, i);
		enum likelihood likelihood = likelihood_of(&v);
		bool is_piped_to = i && text[best.script.tokens[i - 1].start] == '|';

		if (v.end == v.first || likelihood < top || (is_piped_to && !v.dialect))
			continue;
		starts += likelihood == KNOWN_SERVER;
		top = likelihood;
		best = v;
	}
	best.starts = starts;
	return best;
}
