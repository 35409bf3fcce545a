/* Integer expressions, as in $((N + 1)). Assignments within them only make their names unknown. */
#include <stdlib.h>

#include "shell/state.h"

#define LARGEST INT32_MAX /* of an operand, so that no product overflows */

struct expression {
	struct shell *sh;
	const char *p;
	int depth;
	bool is_unknown;
};

static int64_t unknown(struct expression *e)
{
	e->is_unknown = true;
	return 0;
}

static bool take(struct expression *e, const char *sign)
{
	e->p = text_skip_space(e->p);
	if (!text_starts(e->p, sign))
		return false;
	e->p += strlen(sign);
	return true;
}

static size_t word_length(const char *p)
{
	size_t len = 0;

	while (is_alnum(p[len]) || p[len] == '_')
		len++;
	return len;
}

static int64_t number_or_variable(struct expression *e)
{
	char *word = xstrndup(e->p, word_length(e->p)), *end;
	char *raw = xasprintf(is_digit(*word) ? "%s" : "${%s:-0}", word);
	char *text = expand_text(e->sh, raw, strlen(raw));
	int64_t value = strtoll(text, &end, 0);

	e->is_unknown |= !*word || *end;
	e->p += strlen(word);
	free(text);
	free(raw);
	free(word);
	return value < -LARGEST || value > LARGEST ? unknown(e) : value;
}

static int64_t conditional(struct expression *e);

static int64_t operand(struct expression *e)
{
	int64_t value;

	if (++e->depth > WALK_MAX_DEPTH || take(e, "++") || take(e, "--")) {
		value = unknown(e);
	} else if (take(e, "(")) {
		value = conditional(e);
		e->is_unknown |= !take(e, ")");
	} else if (take(e, "!")) {
		value = !operand(e);
	} else if (take(e, "-")) {
		value = -operand(e);
	} else {
		value = number_or_variable(e);
	}
	e->depth--;
	return value;
}

/* The loosest first. A sign comes before any other that starts it. */
static const char *const levels[][4] = {
	{ "||" },     { "&&" },          { "==", "!=" }, { "<=", ">=", "<", ">" },
	{ "+", "-" }, { "*", "/", "%" },
};

static int64_t apply(struct expression *e, const char *sign, int64_t a, int64_t b)
{
	if (llabs(a) > LARGEST || llabs(b) > LARGEST || (!b && strchr("/%", *sign)))
		return unknown(e);
	switch (*sign) {
	case '|':
		return a || b;
	case '&':
		return a && b;
	case '=':
		return a == b;
	case '!':
		return a != b;
	case '<':
		return a < b || (sign[1] && a == b);
	case '>':
		return a > b || (sign[1] && a == b);
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	default:
		return *sign == '/' ? a / b : a % b;
	}
}

static const char *take_any(struct expression *e, size_t level)
{
	for (size_t i = 0; i < ARRAY_LEN(levels[0]) && levels[level][i]; i++)
		if (take(e, levels[level][i]))
			return levels[level][i];
	return NULL;
}

static int64_t binary(struct expression *e, size_t level)
{
	if (level == ARRAY_LEN(levels))
		return operand(e);

	int64_t value = binary(e, level + 1);

	for (const char *sign; !e->is_unknown && (sign = take_any(e, level));)
		value = apply(e, sign, value, binary(e, level + 1));
	return value;
}

static int64_t conditional(struct expression *e)
{
	int64_t test = binary(e, 0);

	if (e->is_unknown || !take(e, "?"))
		return test;

	int64_t yes = binary(e, 0);

	e->is_unknown |= !take(e, ":");

	int64_t no = binary(e, 0);

	return test ? yes : no;
}

static void forget_assigned(struct shell *sh, const char *text)
{
	for (const char *p = text; *p; p += MAX(word_length(p), 1)) {
		char *name = xstrndup(p, word_length(p));
		const char *next = text_skip_space(p + strlen(name));
		bool is_assigned = (*next == '=' && next[1] != '=') ||
		                   (is_among(*next, "+-*/") && is_among(next[1], "+-=")) ||
		                   (p > text + 1 && is_among(p[-1], "+-") && p[-2] == p[-1]);

		if (*name && !is_digit(*name) && is_assigned)
			shell_set_opaque(sh, name);
		free(name);
	}
}

bool arithmetic_value(struct shell *sh, const char *expression, int64_t *value)
{
	char *text = expand_text(sh, expression, strlen(expression));
	struct expression e = { sh, text };

	*value = conditional(&e);
	e.is_unknown |= *text_skip_space(e.p) != '\0';
	if (e.is_unknown)
		forget_assigned(sh, text);
	free(text);
	return !e.is_unknown;
}
