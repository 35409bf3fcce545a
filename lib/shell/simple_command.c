/* One command: its assignments, and then a function, a builtin or a program. */
#include <stdlib.h>

#include "shell/parser.h"

struct command {
	struct invocation call;
	cJSON *assigned; /* for this command alone */
	struct buf typed;
	char *here_string;
	bool loses_output;
};

bool skip_redirection(struct parser *p)
{
	bool takes_output = is_among(*source_of(p), ">1&");

	advance(p, 1);
	/* <(...) is a command of its own. */
	for (int depth = *source_of(p) == '('; depth && *source_of(p);) {
		advance(p, 1);
		depth += current(p)->kind == TOKEN_BREAK
		                 ? (*source_of(p) == '(') - (*source_of(p) == ')')
		                 : 0;
	}
	advance(p, current(p)->kind == TOKEN_WORD || *source_of(p) == ')');
	return takes_output;
}

static bool declares(const struct command *c, const char *builtins)
{
	return c->call.words.count && text_is_one_of(c->call.words.items[0], builtins);
}

/* Keeps what a local variable hides, for the end of its function. */
static void shadow(struct shell *sh, const char *name)
{
	if (sh->shadowed && !json_get(sh->shadowed, name))
		json_set(sh->shadowed, name, json_copy(json_get(sh->variables, name)));
}

static void read_items(struct parser *p, struct strlist *values)
{
	for (advance(p, 1); current(p)->in_array; advance(p, 1))
		if (values)
			expand_words(p->sh, source_of(p), token_length(p), values);
	advance(p, *source_of(p) == ')');
}

static void read_value(struct parser *p, size_t name_len, struct strlist *values)
{
	size_t skipped = strcspn(source_of(p) + name_len, "=") + name_len + 1;
	char *value = expand_text(p->sh, source_of(p) + skipped, token_length(p) - skipped);

	if (values->count)
		xtake(&values->items[0], xasprintf("%s%s", values->items[0], value));
	else
		strlist_add(values, value);
	free(value);
	advance(p, 1);
}

static void assign(struct parser *p, struct command *c, size_t name_len, bool is_prefix)
{
	struct shell *sh = p->sh;
	char *name = xstrndup(source_of(p), name_len), sign = source_of(p)[name_len];
	struct strlist values = { 0 };

	if (sign == '+')
		json_strings(json_get(sh->variables, name), &values);
	for (size_t i = 0; i < values.count; i++)
		shell_spend(sh, strlen(values.items[i]) + 1);
	if (current(p)->opens_array)
		read_items(p, &values);
	else
		read_value(p, name_len, &values);
	if (declares(c, "local declare typeset"))
		shadow(sh, name);
	if (is_prefix && values.count)
		json_set_string(c->assigned, name, values.items[0]);
	else if (sign == '[')
		shell_set_opaque(sh, name);
	else
		shell_set(sh, name, &values);
	if (c->call.words.count)
		strlist_add(&c->call.words, name);
	strlist_release(&values);
	free(name);
}

/* Does a command follow the assignments that start here? */
static bool has_program(const struct parser *p)
{
	const struct shell_token *token = current(p);

	while (token->kind == TOKEN_WORD && !token->opens_array &&
	       assigned_name(p->text + token->start))
		token++;
	return token->kind == TOKEN_WORD && !token->opens_array;
}

static void read_command(struct parser *p, struct command *c)
{
	bool is_prefix = has_program(p);

	while (current(p)->kind != TOKEN_BREAK) {
		size_t name_len = assigned_name(source_of(p));

		if (text_starts(source_of(p), "<<<") && current(p)[1].kind == TOKEN_WORD) {
			advance(p, 1);
			xtake(&c->here_string, expand_text(p->sh, source_of(p), token_length(p)));
			advance(p, 1);
		} else if (current(p)->kind == TOKEN_REDIRECT) {
			c->loses_output |= skip_redirection(p);
		} else if (name_len && (!c->call.words.count ||
		                        declares(c, "export local declare typeset readonly"))) {
			assign(p, c, name_len, is_prefix && !c->call.words.count);
		} else {
			buf_separate(&c->typed, " ");
			buf_adds(&c->typed, current(p)->value);
			expand_words(p->sh, source_of(p), token_length(p), &c->call.words);
			advance(p, 1);
		}
	}
}

static void call_function(struct shell *sh, const struct strlist *words)
{
	char *body = xstrdup(json_string(sh->functions, words->items[0]));
	struct strlist outer_params = sh->params;
	cJSON *outer_shadowed = sh->shadowed;

	sh->params = (struct strlist){ 0 };
	strlist_extend(&sh->params, words);
	xreplace(&sh->params.items[0], outer_params.items[0]);
	sh->shadowed = json_new_object();
	shell_run_text(sh, body);
	json_foreach(variable, sh->shadowed) {
		if (cJSON_IsNull(variable))
			json_remove(sh->variables, variable->string);
		else
			json_set(sh->variables, variable->string, json_copy(variable));
	}
	if (sh->flow == FLOW_RETURN)
		sh->flow = FLOW_ON;
	cJSON_Delete(sh->shadowed);
	strlist_release(&sh->params);
	sh->shadowed = outer_shadowed;
	sh->params = outer_params;
	free(body);
}

static void call_program(struct shell *sh, struct command *c)
{
	cJSON *env = shell_environment(sh);

	json_merge(env, c->assigned);
	c->call.env = env;

	bool serves = sh->walk->run(sh->walk, &c->call);

	sh->walk->servers += serves;
	sh->status = serves ? STATUS_TRUE : STATUS_UNKNOWN;
	if (sh->output)
		buf_adds(sh->output, MARK_OPAQUE MARK_END);
	if (text_equal(c->call.words.items[0], "exec") && c->call.words.count > 1 &&
	    !sh->is_piped_to)
		sh->flow = FLOW_EXIT;
	cJSON_Delete(env);
}

static void run(struct parser *p, struct command *c)
{
	struct shell *sh = p->sh;
	struct buf *output = sh->output;
	char *input = xstrndup(source_of(p), token_length(p));

	c->call.env = c->assigned;
	c->call.folder = sh->folder;
	c->call.typed = buf_str(&c->typed);
	c->call.input = input;
	c->call.is_piped_to = sh->is_piped_to;
	sh->output = c->loses_output ? NULL : output;
	for (size_t i = 1; i < c->call.words.count && declares(c, "local"); i++)
		shadow(sh, c->call.words.items[i]);
	if (json_get(sh->functions, c->call.words.items[0]))
		call_function(sh, &c->call.words);
	else if (!builtin_run(sh, &c->call, c->here_string))
		call_program(sh, c);
	sh->output = output;
	free(input);
}

void simple_command(struct parser *p, bool live)
{
	if (!live) {
		while (current(p)->kind != TOKEN_BREAK) {
			if (current(p)->opens_array)
				read_items(p, NULL);
			else if (current(p)->kind == TOKEN_REDIRECT)
				skip_redirection(p);
			else
				advance(p, 1);
		}
		return;
	}

	struct command c = { .assigned = json_new_object() };

	/* Assignments alone succeed, unless a command within them fails. */
	if (!has_program(p) && !strstr(current(p)->value, "$?"))
		p->sh->status = STATUS_TRUE;
	read_command(p, &c);
	if (c.call.words.count && !p->sh->walk->gave_up)
		run(p, &c);
	strlist_release(&c.call.words);
	cJSON_Delete(c.assigned);
	buf_release(&c.typed);
	free(c.here_string);
}
