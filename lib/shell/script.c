/*
 * The shell's grammar: lists, pipelines, conditions, loops and functions. Each rule steps over its
 * tokens, and also runs them if `live`. A loop goes back to its first token.
 */
#include <stdlib.h>

#include "shell/parser.h"

enum { TOKEN_WORK = 8 };

static bool at_word(const struct parser *p, const char *words)
{
	const struct shell_token *token = current(p);

	return token->kind == TOKEN_WORD && strlen(token->value) == token_length(p) &&
	       text_is_one_of(token->value, words);
}

static bool take_word(struct parser *p, const char *words)
{
	bool is = at_word(p, words);

	advance(p, is);
	return is;
}

/* Each character of an operator is a token. */
static bool take_sign(struct parser *p, const char *sign)
{
	bool is = current(p)->kind == TOKEN_BREAK && text_starts(source_of(p), sign);

	advance(p, is ? strlen(sign) : 0);
	return is;
}

static void expect(struct parser *p, bool found)
{
	p->sh->walk->gave_up |= !found;
}

static void skip_lines(struct parser *p)
{
	while (take_sign(p, "\n"))
		;
}

static bool is_over(const struct parser *p)
{
	return !*source_of(p) || !shell_spend(p->sh, TOKEN_WORK);
}

static bool runs(const struct parser *p, bool live)
{
	return live && p->sh->flow == FLOW_ON && !p->sh->walk->gave_up;
}

static void set_status(struct parser *p, bool holds)
{
	p->sh->status = holds ? STATUS_TRUE : STATUS_FALSE;
}

static void mark_place(struct parser *p)
{
	enum { GUESSES_IN_A_COMMAND = 64 };

	p->sh->place = p->hash + current(p)->start * GUESSES_IN_A_COMMAND;
}

static void list(struct parser *p, bool live);

static void if_clause(struct parser *p, bool live)
{
	bool taken = false;

	do {
		list(p, live && !taken);

		bool holds = runs(p, live) && !taken && shell_succeeded(p->sh);

		expect(p, take_word(p, "then"));
		list(p, holds);
		taken |= holds;
	} while (take_word(p, "elif"));
	if (runs(p, live) && !taken)
		set_status(p, true);
	if (take_word(p, "else"))
		list(p, live && !taken);
	expect(p, take_word(p, "fi"));
}

/* Says whether the loop may go round again. */
static bool loop_body(struct parser *p, bool live)
{
	struct shell *sh = p->sh;

	take_sign(p, ";");
	skip_lines(p);
	expect(p, take_word(p, "do"));
	list(p, live);
	expect(p, take_word(p, "done"));

	bool goes_on = live && (sh->flow == FLOW_ON || sh->flow == FLOW_CONTINUE);

	if (live && (sh->flow == FLOW_BREAK || sh->flow == FLOW_CONTINUE))
		sh->flow = FLOW_ON;
	return goes_on && !sh->walk->gave_up;
}

/* A loop that waits for something would never end here, so one that guesses goes round once. */
static void while_clause(struct parser *p, bool live, bool wanted)
{
	enum { MOST_ROUNDS = 300 };
	struct walk *walk = p->sh->walk;
	size_t first = p->at, guesses = walk->guess_count;
	int servers = walk->servers;

	for (int round = 0;; round++) {
		p->at = first;
		list(p, live);

		bool holds = runs(p, live) && shell_succeeded(p->sh) == wanted;
		bool is_guessed = walk->guess_count > guesses;

		if (!loop_body(p, holds) || walk->servers > servers || round == MOST_ROUNDS ||
		    (is_guessed && p->sh->params.count == 1))
			break;
	}
	walk->repeats_server |= walk->servers > servers;
}

/* The text of (( ... )), to be freed. */
static char *double_brackets(struct parser *p)
{
	const char *start = source_of(p), *end = start;

	for (int depth = 0; *end && (depth += (*end == '(') - (*end == ')')) > 0;)
		end++;
	while (*source_of(p) && source_of(p) <= end)
		advance(p, 1);
	return xstrndup(start + 1, (size_t)(end - start) - 1);
}

static void arithmetic_command(struct parser *p, bool live)
{
	char *text = double_brackets(p);
	int64_t value;

	if (live && arithmetic_value(p->sh, text, &value))
		set_status(p, value != 0);
	else if (live)
		p->sh->status = STATUS_UNKNOWN;
	free(text);
}

static void for_clause(struct parser *p, bool live)
{
	struct shell *sh = p->sh;
	const char *name = current(p)->value;
	struct strlist values = { 0 };

	if (text_starts(source_of(p), "((")) {
		arithmetic_command(p, live);
		loop_body(p, live && shell_guess(sh, true, false));
		return;
	}
	advance(p, 1);
	skip_lines(p);
	if (!take_word(p, "in"))
		strlist_extend(&values,
		               &(struct strlist){ sh->params.items + 1, sh->params.count - 1 });
	for (; current(p)->kind == TOKEN_WORD && !at_word(p, "do"); advance(p, 1))
		if (live)
			expand_words(sh, source_of(p), token_length(p), &values);

	size_t first = p->at;
	bool goes_on = loop_body(p, false) || live;

	for (size_t i = 0; i < values.count && goes_on; i++) {
		p->at = first;
		shell_set_one(sh, name, values.items[i]);
		goes_on = loop_body(p, true);
	}
	strlist_release(&values);
}

static bool case_patterns(struct parser *p, const char *word)
{
	bool matches = false;

	take_sign(p, "(");
	do {
		char *pattern = word && !matches
		                        ? expand_pattern(p->sh, source_of(p), token_length(p))
		                        : NULL;

		mark_place(p);
		matches |= pattern && condition_matches(p->sh, word, pattern);
		free(pattern);
		advance(p, 1);
	} while (take_sign(p, "|"));
	expect(p, take_sign(p, ")"));
	return matches;
}

static void case_clause(struct parser *p, bool live)
{
	char *word = live ? expand_text(p->sh, source_of(p), token_length(p)) : NULL;

	advance(p, 1);
	skip_lines(p);
	expect(p, take_word(p, "in"));
	if (live)
		set_status(p, true);
	for (skip_lines(p); !is_over(p) && !at_word(p, "esac"); skip_lines(p)) {
		bool matches = case_patterns(p, word);

		list(p, matches);
		take_sign(p, ";;");
		if (matches)
			xreplace(&word, NULL);
	}
	expect(p, take_word(p, "esac"));
	free(word);
}

/* A regular expression holds brackets and bars, which are tokens of their own. */
static char *regex_operand(struct parser *p)
{
	const char *start = source_of(p), *end = start;

	for (; *end && source_of(p) == end; advance(p, 1))
		end = p->text + current(p)->end;
	return memchr(start, '\\', (size_t)(end - start))
	               ? xstrndup(start, (size_t)(end - start))
	               : expand_text(p->sh, start, (size_t)(end - start));
}

static void double_test(struct parser *p, bool live)
{
	struct strlist words = { 0 };

	while (!is_over(p) && !at_word(p, "]]")) {
		const char *last = words.count ? words.items[words.count - 1] : "",
			   *raw = source_of(p);
		size_t len = token_length(p);

		if (live && text_equal(last, "=~")) {
			strlist_take(&words, regex_operand(p));
		} else if (take_sign(p, "&&") || take_sign(p, "||")) {
			strlist_take(&words, xstrndup(raw, 2));
		} else {
			if (live && *raw != '\n')
				strlist_take(&words, text_is_one_of(last, "= == !=")
				                             ? expand_pattern(p->sh, raw, len)
				                             : expand_text(p->sh, raw, len));
			advance(p, 1);
		}
	}
	expect(p, take_word(p, "]]"));
	if (live)
		set_status(p, condition_holds(p->sh, &words, true));
	strlist_release(&words);
}

static void subshell(struct parser *p, bool live)
{
	struct shell *parent = p->sh, child = live ? shell_fork(parent) : *parent;

	p->sh = &child;
	list(p, live);
	expect(p, take_sign(p, ")"));
	p->sh = parent;
	parent->status = child.status;
	if (live)
		shell_release(&child);
}

static void command(struct parser *p, bool live);

static bool at_function(const struct parser *p)
{
	const struct shell_token *t = current(p);

	return t->kind == TOKEN_WORD && !t->opens_array && p->text[t[1].start] == '(' &&
	       p->text[t[2].start] == ')';
}

static void define_function(struct parser *p, bool live)
{
	const char *name = current(p)->value;

	advance(p, at_function(p) ? 3 : 1);
	skip_lines(p);

	const char *start = source_of(p);

	command(p, false);

	char *body = xstrndup(start, (size_t)(source_of(p) - start));

	if (live)
		json_set_string(p->sh->functions, name, body);
	free(body);
}

static void command(struct parser *p, bool live)
{
	struct walk *walk = p->sh->walk;
	bool is_until = at_word(p, "until");

	expect(p, ++walk->depth <= WALK_MAX_DEPTH);
	live = runs(p, live);
	if (live)
		mark_place(p);
	if (walk->gave_up) {
		advance(p, p->script.count);
	} else if (take_word(p, "if")) {
		if_clause(p, live);
	} else if (take_word(p, "while until")) {
		while_clause(p, live, !is_until);
	} else if (take_word(p, "for")) {
		for_clause(p, live);
	} else if (take_word(p, "case")) {
		case_clause(p, live);
	} else if (take_word(p, "[[")) {
		double_test(p, live);
	} else if (take_word(p, "{")) {
		list(p, live);
		expect(p, take_word(p, "}"));
	} else if (text_starts(source_of(p), "((")) {
		arithmetic_command(p, live);
	} else if (take_sign(p, "(")) {
		subshell(p, live);
	} else if (take_word(p, "function") || at_function(p)) {
		define_function(p, live);
	} else {
		simple_command(p, live);
	}
	while (current(p)->kind == TOKEN_REDIRECT)
		skip_redirection(p);
	walk->depth--;
}

static void pipeline(struct parser *p, bool live)
{
	struct shell *sh = p->sh;
	bool negates = take_word(p, "!"), was_piped_to = sh->is_piped_to;

	live = runs(p, live);
	command(p, live);
	while (!text_starts(source_of(p), "||") && (take_sign(p, "|&") || take_sign(p, "|"))) {
		skip_lines(p);
		sh->is_piped_to = true;
		command(p, live);
	}
	sh->is_piped_to = was_piped_to;
	if (negates && live)
		set_status(p, !shell_succeeded(sh));
}

static void and_or(struct parser *p, bool live)
{
	pipeline(p, live);
	for (bool is_and; (is_and = take_sign(p, "&&")) || take_sign(p, "||");) {
		skip_lines(p);
		pipeline(p, runs(p, live) && shell_succeeded(p->sh) == is_and);
	}
}

static void list(struct parser *p, bool live)
{
	while (!is_over(p) && !at_word(p, "then elif else fi do done esac }") &&
	       *source_of(p) != ')' && !text_starts(source_of(p), ";;")) {
		size_t first = p->at;

		if (!take_sign(p, "\n") && !take_sign(p, ";") && !take_sign(p, "&"))
			and_or(p, live);
		expect(p, p->at > first);
	}
}

void shell_run_text(struct shell *sh, const char *text)
{
	if (!shell_spend(sh, strlen(text)))
		return;

	struct parser p = { sh, text, script_read(text), .hash = text_hash(text) };

	list(&p, true);
	expect(&p, !*source_of(&p) && !p.script.unclosed);
	script_release(&p.script);
}
