/* Cutting a launch script down to what a server's maintainer needs. */
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/server_command.h"

#define NOTICE "# The rest of the script is " REDACTED ".\n"

enum { LONGEST_PLAIN_WORD = 5 };

/* A command line with no other company than these is shown as it is. */
static const char harmless[] =
	"cd source . conda set unset export ulimit sleep wait tee kill pkill true";

bool variable_is_public(const char *name, const char *value)
{
	static const char *const families[] = {
		"VLLM_",   "SGLANG_", "SGL_",  "LLAMA_",        "GGML_",       "OLLAMA_",   "HF_",
		"CUDA_",   "NVIDIA_", "NCCL_", "TORCH",         "PYTORCH_",    "TRITON_",   "RAY_",
		"HIP_",    "ROCM_",   "ROCR_", "HSA_",          "OMP_",        "MKL_",      "LD_",
		"CUBLAS_", "PYTHON",  "GLOO_", "TRANSFORMERS_", "FLASHINFER_", "QWENDIAG_",
	};

	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		if (text_starts(name, families[i]))
			return true;
	return strlen(value) <= LONGEST_PLAIN_WORD || strchr("/~$", *value) ||
	       text_starts(value, "./") ||
	       text_mentions(name, "model|revision|version|commit|image");
}

static char *excerpt_of(const char *text);

struct excerpt {
	struct server_command server;
	struct buf needs; /* the text whose variables matter: the server's arguments, and so on */
};

/* Of a word that is no assignment, NULL. To be freed. */
static char *assigned_name(const struct server_command *v, size_t i)
{
	size_t len = assignment_name(word_at(v, i));

	return len ? xstrndup(word_at(v, i), len) : NULL;
}

static void add_raw(struct buf *out, const struct server_command *v, size_t i)
{
	const struct shell_token *token = &v->script.tokens[i];

	buf_add(out, v->text + token->start, token->end - token->start);
}

static bool is_private_assignment(const struct excerpt *e, size_t i)
{
	char *name = assigned_name(&e->server, i);
	bool is = name && !script_uses_variable(buf_str(&e->needs), name) &&
	          !variable_is_public(name, word_at(&e->server, i) + strlen(name) + 1);

	free(name);
	return is;
}

static size_t command_start(const struct server_command *v, size_t i)
{
	while (i && v->script.tokens[i - 1].kind != TOKEN_BREAK)
		i--;
	return i;
}

/* Comments and here-documents lie between the tokens, or within an array. */
static bool has_comment(const struct server_command *v, size_t i)
{
	const struct shell_token *token = &v->script.tokens[i];
	size_t after = i ? token[-1].end : 0;

	return after + strspn(v->text + after, " \t\r\n\\") < token->start ||
	       (token->kind == TOKEN_BREAK && token->end > token->start + 1) ||
	       (token_holds_words(token) && strstr(token->value, " #"));
}

static bool is_one_command(const struct excerpt *e)
{
	const struct server_command *v = &e->server;

	for (size_t i = 0; i < v->script.count; i++) {
		bool is_servers = i >= v->first && i < v->end;
		size_t first = command_start(v, i);

		while (first < i && assignment_name(word_at(v, first)))
			first++;
		if (has_comment(v, i))
			return false;
		if (is_servers || v->script.tokens[i].kind != TOKEN_WORD)
			continue;
		if (is_private_assignment(e, i) || (i == first && !assignment_name(word_at(v, i)) &&
		                                    !text_is_one_of(word_at(v, i), harmless)))
			return false;
	}
	return true;
}

/* An array is written anew, without the comments in it. */
static void add_assignment(struct buf *out, const struct server_command *v, size_t i)
{
	const struct shell_token *token = &v->script.tokens[i];
	const char *raw = v->text + token->start, *equals = strchr(raw, '=');

	if (!equals || equals[1] != '(') {
		add_raw(out, v, i);
		return;
	}

	const char *list = token->value + assignment_name(token->value) + 1;
	struct server_command items = { list, script_read(list) };

	buf_addf(out, "%.*s(", (int)(equals + 1 - raw), raw);
	for (size_t k = 0; k < items.script.count; k++) {
		if (items.script.tokens[k].kind != TOKEN_WORD)
			continue;
		buf_adds(out, text_ends(out->data, "=(") ? "" : " ");
		add_raw(out, &items, k);
	}
	buf_addc(out, ')');
	script_release(&items.script);
}

/* The line for a word before the server's command that sets or unsets one of its variables. */
static char *variable_line(struct excerpt *e, size_t i)
{
	const struct server_command *v = &e->server;
	size_t first = command_start(v, i);
	char *name = assigned_name(v, i);
	struct buf line = { 0 };

	first += text_is_one_of(word_at(v, first), "then else do {");

	bool is_exported = text_equal(word_at(v, first), "export");
	bool sets = name && (is_exported || assignment_name(word_at(v, first)) ||
	                     text_is_one_of(word_at(v, first), "local readonly declare"));

	if (i > first && text_equal(word_at(v, first), "unset")) {
		buf_adds(&line, "unset ");
		add_raw(&line, v, i);
	} else if (sets && (script_uses_variable(buf_str(&e->needs), name) ||
	                    variable_is_public(name, "any value"))) {
		buf_adds(&line, is_exported ? "export " : "");
		add_assignment(&line, v, i);
		buf_addf(&e->needs, " %s", line.data);
	}
	free(name);
	return line.data;
}

/* From the last to the first, as each may need those before it. */
static void add_variables(struct buf *out, struct excerpt *e)
{
	struct strlist lines = { 0 };

	for (size_t i = e->server.first; i-- > 0;) {
		char *line = variable_line(e, i);

		if (line)
			strlist_take(&lines, line);
	}
	for (size_t i = lines.count; i-- > 0;)
		buf_addf(out, "%s\n", lines.items[i]);
	strlist_release(&lines);
}

static void add_server_word(struct buf *out, const struct excerpt *e, size_t i)
{
	const struct server_command *v = &e->server;
	const char *word = word_at(v, i);
	char *inner = i == v->inner ? excerpt_of(word) : NULL;

	if (inner && !text_equal(inner, word))
		quote_shell(out, inner);
	else if (!inner && i < v->args && is_private_assignment(e, i))
		buf_addf(out, "%.*s=" REDACTED, (int)assignment_name(word), word);
	else
		add_raw(out, v, i);
	free(inner);
}

static void add_server(struct buf *out, const struct excerpt *e)
{
	const struct server_command *v = &e->server;

	for (size_t i = v->first; i < v->end; i++) {
		const struct shell_token *token = &v->script.tokens[i];

		if (i > v->first)
			buf_add(out, v->text + token[-1].end, token->start - token[-1].end);
		add_server_word(out, e, i);
	}
}

static char *excerpt_of(const char *text)
{
	struct excerpt e = { server_command_find(strlen(text) / 2 > COMMAND_MAX_BYTES ? NOTICE
		                                                                      : text) };
	const struct server_command *v = &e.server;
	struct buf out = { 0 };

	for (size_t i = v->first; i < v->end; i++)
		if (i >= v->args || !is_private_assignment(&e, i))
			buf_addf(&e.needs, " %s", word_at(v, i));
	if (v->script.count > COMMAND_MAX_TOKENS) {
		buf_adds(&out, NOTICE);
	} else if (is_one_command(&e)) {
		buf_add(&out, v->text, v->end ? v->script.tokens[v->first].start : 0);
		add_server(&out, &e);
		buf_adds(&out, v->text + (v->end ? v->script.tokens[v->end - 1].end : 0));
	} else {
		buf_adds(&out, NOTICE);
		add_variables(&out, &e);
		add_server(&out, &e);
	}
	secret_redact_settings(&out);
	buf_release(&e.needs);
	script_release(&e.server.script);
	return buf_detach(&out);
}

char *command_excerpt(const char *text)
{
	char *mended = command_repair(text, &(struct error){ 0 });

	command_note_secrets(text);

	char *excerpt = excerpt_of(mended ? mended : text);

	free(mended);
	return excerpt;
}

bool command_is_excerpt(const char *text)
{
	return strstr(text, NOTICE) != NULL;
}
