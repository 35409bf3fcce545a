/* Turning a word as it is written into the words that a command gets. Globs stay as they are. */
#include <fnmatch.h>
#include <stdlib.h>

#include "input/shell.h"
#include "shell/state.h"

enum { LONGEST_TRIMMED = 1024 }; /* trimming tries each length */

struct expansion {
	struct shell *sh;
	struct strlist *words; /* NULL if all is to be one text */
	bool is_pattern;
	struct buf word;
	bool has_word; /* even an empty one, which quotes make */
};

static void end_word(struct expansion *e)
{
	if (e->has_word || e->word.len)
		strlist_take(e->words, buf_detach(&e->word));
	e->has_word = false;
}

static void add_literal(struct expansion *e, const char *text, size_t len, bool quoted)
{
	for (size_t i = 0; i < len; i++) {
		if (e->is_pattern && quoted && strchr("*?[\\", text[i]))
			buf_addc(&e->word, '\\');
		buf_addc(&e->word, text[i]);
	}
	e->has_word |= quoted;
}

static void add_value(struct expansion *e, const char *value, bool quoted)
{
	const char *separators = text_or(
		cJSON_GetStringValue(json_first(json_get(e->sh->variables, "IFS"))), " \t\n");

	if (!shell_spend(e->sh, strlen(value) + 1))
		return;
	e->has_word |= quoted;
	for (const char *p = value; *p;) {
		size_t len = strchr(MARK_OPAQUE MARK_UNSET, *p) ? strcspn(p, MARK_END) : 1;

		if (e->words && !quoted && strchr(separators, *p))
			end_word(e);
		else
			add_literal(e, p, len, quoted);
		p += len;
	}
}

static void add_unknown(struct expansion *e, const char *mark, const char *from, const char *end)
{
	buf_addf(&e->word, "%s%.*s" MARK_END, mark, (int)(end - from), from);
}

static void add_number(struct expansion *e, int64_t number)
{
	buf_addf(&e->word, "%lld", (long long)number);
}

static void expand(struct expansion *e, const char *p, const char *end, bool quoted);

/* $NAME, or ${NAME...} with all that may follow the name. */
struct parameter {
	const char *start, *end; /* of all of it */
	char *name;
	const char *rest, *rest_end;
	struct strlist values;
	bool is_set, is_list;
};

static size_t name_length(const char *p, bool braced)
{
	size_t len = 0;

	if (is_among(*p, "@*#?!$-") || (is_digit(*p) && !braced))
		return 1;
	while (is_alnum(p[len]) || p[len] == '_')
		len++;
	return len;
}

static void look_up(struct shell *sh, struct parameter *par)
{
	const char *name = text_equal(par->name, "BASH_SOURCE") ? "0" : par->name;
	const cJSON *variable = json_get(sh->variables, name);
	size_t count = sh->params.count - 1;
	bool is_unread = !variable && sh->walk->has_unread_variables && shell_is_setting(name) &&
	                 !text_equal(name, "PWD");

	if (is_among(*name, "@*")) {
		strlist_extend(&par->values, &(struct strlist){ sh->params.items + 1, count });
		par->is_list = true;
		sh->walk->uses_arguments |= sh->is_outermost && !count;
	} else if (*name == '#') {
		strlist_addf(&par->values, "%zu", count);
	} else if (*name == '?' && sh->status != STATUS_UNKNOWN) {
		strlist_addf(&par->values, "%d", sh->status);
	} else if (is_among(*name, "?!$-") || text_is_one_of(name, "RANDOM EUID UID OPTIND") ||
	           is_unread) {
		strlist_addf(&par->values, MARK_OPAQUE "$%s" MARK_END, name);
	} else if (is_digit(*name) && strtoul(name, NULL, 10) <= count) {
		strlist_add(&par->values, sh->params.items[strtoul(name, NULL, 10)]);
	} else if (text_equal(name, "PWD")) {
		strlist_add(&par->values, sh->folder);
	} else {
		json_strings(variable, &par->values);
	}
	par->is_set = variable || par->values.count || par->is_list;
}

/* Keeps `count` of the values from `first` on. */
static void keep_values(struct parameter *par, size_t first, size_t count)
{
	struct strlist kept = { 0 };

	for (size_t i = first; i < par->values.count && kept.count < count; i++)
		strlist_add(&kept, par->values.items[i]);
	strlist_release(&par->values);
	par->values = kept;
}

static bool read_index(struct shell *sh, const char *from, const char *end, size_t *index)
{
	char *text = xstrndup(from, (size_t)(end - from));
	int64_t value;
	bool is_known = arithmetic_value(sh, text, &value) && value >= 0;

	*index = (size_t)value;
	free(text);
	return is_known;
}

static bool read_subscript(struct shell *sh, struct parameter *par)
{
	const char *open = par->rest;
	const char *close = *open == '[' ? memchr(open, ']', (size_t)(par->rest_end - open)) : NULL;
	size_t index = 0;

	if (close) {
		par->rest = close + 1;
		par->is_list = is_among(open[1], "@*");
	}
	if (close && !par->is_list && !read_index(sh, open + 1, close, &index))
		return false;
	if (!par->is_list) {
		keep_values(par, index, 1);
		par->is_set = par->values.count > 0;
	}
	return true;
}

static void add_values(struct expansion *e, const struct parameter *par, bool quoted)
{
	bool joins =
		!e->words || (quoted && memchr(par->start, '*', (size_t)(par->end - par->start)));

	if (!par->is_set)
		add_unknown(e, MARK_UNSET, par->start, par->end);
	e->has_word |= joins && quoted;
	for (size_t i = 0; i < par->values.count; i++) {
		if (i && joins)
			buf_addc(&e->word, ' ');
		else if (i)
			end_word(e);
		add_value(e, par->values.items[i], quoted);
	}
}

static bool has_value(struct shell *sh, const struct parameter *par, bool counts_empty)
{
	char *first = without_unset(par->values.count ? par->values.items[0] : "");
	bool has = par->values.count && (counts_empty || *first);

	if (has && *first == *MARK_OPAQUE && par->rest[!counts_empty] == '+')
		has = shell_guess(sh, true, false);
	free(first);
	return has;
}

static bool note_use(struct shell *sh, const char *name, const char *value)
{
	bool is_new = (is_alpha(*name) || *name == '_') && !json_get(sh->walk->variables, name);

	if (is_new)
		json_set_string(sh->walk->variables, name, value);
	return is_new;
}

/* ${NAME:-other} and its kin. */
static void add_alternative(struct expansion *e, const struct parameter *par, bool quoted)
{
	const char *sign = par->rest + (*par->rest == ':'), *other = sign + 1;
	bool has = has_value(e->sh, par, sign == par->rest);

	if (*sign == '?' && !has && is_digit(*par->name)) {
		e->sh->walk->needs_argument |= e->sh->is_outermost;
		add_unknown(e, MARK_OPAQUE, par->start, par->end);
		return;
	}
	if (*sign == '?' || (has && *sign != '+')) {
		add_values(e, par, quoted);
		return;
	}
	e->has_word |= quoted && !par->is_list;
	if (*sign == '+' && !has)
		return;

	/* In ${A:-${B:-1}}, A is the one that users know, and so is noted first. */
	bool is_first_use = note_use(e->sh, par->name, NULL);
	char *text = expand_text(e->sh, other, (size_t)(par->rest_end - other));

	if (is_first_use && *sign != '+')
		json_set_string(e->sh->walk->variables, par->name, text);
	if (*sign == '=')
		shell_set_one(e->sh, par->name, text);
	/* Quotes within the braces keep words together, which the text no longer shows. */
	if (!quoted && e->words && strpbrk(text, " \t\n"))
		expand(e, other, par->rest_end, false);
	else if (quoted && memchr(other, '\'', (size_t)(par->rest_end - other)))
		expand(e, other, par->rest_end, true);
	else
		add_value(e, text, quoted);
	free(text);
}

/* ${NAME#pattern}, ${NAME%%pattern} and so on. */
static void trim(struct shell *sh, const struct parameter *par, char *value)
{
	bool is_longest = par->rest[1] == par->rest[0], at_start = *par->rest == '#';
	const char *raw = MIN(par->rest + 1 + is_longest, par->rest_end);
	char *pattern = expand_pattern(sh, raw, (size_t)(par->rest_end - raw));
	size_t len = strlen(value);

	for (size_t i = 0; i <= len && shell_spend(sh, len); i++) {
		size_t cut = is_longest ? len - i : i;
		char *part = xstrndup(at_start ? value : value + len - cut, cut);
		bool matches = fnmatch(pattern, part, 0) == 0;

		free(part);
		if (matches) {
			memmove(value, value + (at_start ? cut : 0), len - cut);
			value[len - cut] = '\0';
			break;
		}
	}
	free(pattern);
}

/* Applies what follows the name. False if the result is not known. */
static bool transform(struct shell *sh, struct parameter *par)
{
	char *value = par->values.count == 1 && !par->is_list ? par->values.items[0] : NULL;
	size_t first;

	if (par->rest == par->rest_end || !par->is_set)
		return true;
	if (*par->rest == ':' && par->is_list) {
		if (!read_index(sh, par->rest + 1, par->rest_end, &first))
			return false;
		keep_values(par, first - (first && is_among(*par->name, "@*")), SIZE_MAX);
		return true;
	}
	if (!value || !walk_knows(value) || strlen(value) > LONGEST_TRIMMED)
		return false;
	if (is_among(*par->rest, "#%"))
		trim(sh, par, value);
	for (char *p = value; *p && text_starts(par->rest, ",,}"); p++)
		*p = to_lower(*p);
	return is_among(*par->rest, "#%") || text_starts(par->rest, ",,}");
}

static void add_parameter(struct expansion *e, const char *start, const char *end, bool quoted)
{
	bool braced = start[1] == '{';
	bool is_length = braced && start[2] == '#' && start[3] != '}';
	const char *name = start + 1 + braced + is_length, *rest_end = MAX(end - braced, name);
	size_t len = MIN(name_length(name, braced), (size_t)(rest_end - name));
	struct parameter par = { start, end, xstrndup(name, len), name + len, rest_end };

	look_up(e->sh, &par);

	bool is_known = len && read_subscript(e->sh, &par);
	const char *sign = par.rest + (*par.rest == ':');
	const char *value = par.values.count ? par.values.items[0] : NULL;

	if (value && *value && !par.is_list)
		note_use(e->sh, par.name, value);
	if (is_known && is_length && (par.is_list || !value || walk_knows(value)))
		add_number(e,
		           (int64_t)(par.is_list ? par.values.count : strlen(text_or(value, ""))));
	else if (is_known && sign < rest_end && is_among(*sign, "-=+?"))
		add_alternative(e, &par, quoted);
	else if (is_known && !is_length && transform(e->sh, &par))
		add_values(e, &par, quoted);
	else
		add_unknown(e, MARK_OPAQUE, start, end);
	if (!par.is_list)
		note_use(e->sh, par.name, NULL);
	strlist_release(&par.values);
	free(par.name);
}

static void add_output(struct expansion *e, const char *start, const char *end, bool quoted)
{
	const char *inner = start + (*start == '`' ? 1 : 2);
	char *text = xstrndup(inner, (size_t)(MAX(end - 1, inner) - inner));
	struct shell child = shell_fork(e->sh);
	struct buf output = { 0 };

	child.output = &output;
	shell_run_text(&child, text);
	while (output.len && output.data[output.len - 1] == '\n')
		buf_truncate(&output, output.len - 1);
	/* A lone mark stands for the output of a command that is not known. */
	if (strstr(buf_str(&output), MARK_OPAQUE MARK_END))
		add_unknown(e, MARK_OPAQUE, start, end);
	else
		add_value(e, buf_str(&output), quoted);
	e->sh->status = child.status;
	buf_release(&output);
	shell_release(&child);
	free(text);
}

static void add_arithmetic(struct expansion *e, const char *start, const char *end)
{
	char *text = xstrndup(start + 2, (size_t)(end - start) - 3);
	int64_t value;

	if (arithmetic_value(e->sh, text, &value))
		add_number(e, value);
	else
		add_unknown(e, MARK_OPAQUE, start, end);
	free(text);
}

/* Returns what follows the variable or substitution. */
static const char *add_substitution(struct expansion *e, const char *p, const char *limit,
                                    bool quoted)
{
	bool is_bracketed = *p == '`' || is_among(p[1], "{(");
	const char *end =
		is_bracketed ? shell_piece(p, quoted, NULL) : p + 1 + name_length(p + 1, false);

	end = MIN(end, limit);
	if (text_starts(p, "$((") && end - p >= 5)
		add_arithmetic(e, p, end);
	else if (*p == '`' || p[1] == '(')
		add_output(e, p, end, quoted);
	else
		add_parameter(e, p, end, quoted);
	return end;
}

static void expand(struct expansion *e, const char *p, const char *end, bool quoted)
{
	struct walk *walk = e->sh->walk;
	bool in_quotes = false;

	walk->gave_up |= ++walk->depth > WALK_MAX_DEPTH;
	while (p < end && shell_spend(e->sh, 1)) {
		bool is_quoted = quoted || in_quotes;

		if (*p == '"') {
			/* "$@" makes no word if it is empty, so only an empty pair makes one. */
			e->has_word |= !in_quotes && p[1] == '"';
			in_quotes = !in_quotes;
			p++;
		} else if (shell_starts_variable(p)) {
			p = add_substitution(e, p, end, is_quoted);
		} else if (*p == '\\' || (!is_quoted && (*p == '\'' || text_starts(p, "$'")))) {
			struct buf text = { 0 };
			bool is_quote = *p != '\\';

			p = shell_piece(p, is_quoted, &text);
			add_literal(e, buf_str(&text), text.len, is_quote || text.len);
			buf_release(&text);
		} else if (e->words && !is_quoted && is_space(*p)) {
			end_word(e);
			p++;
		} else {
			add_literal(e, p++, 1, is_quoted);
		}
	}
	walk->depth--;
}

static void expand_whole(struct expansion *e, const char *raw, size_t len)
{
	static const char home[] = "$HOME";
	bool at_home = len && *raw == '~' && (len == 1 || raw[1] == '/');

	if (at_home)
		expand(e, home, home + strlen(home), true);
	expand(e, raw + at_home, raw + len, false);
}

void expand_words(struct shell *sh, const char *raw, size_t len, struct strlist *out)
{
	struct expansion e = { sh, out };

	expand_whole(&e, raw, len);
	end_word(&e);
}

char *expand_text(struct shell *sh, const char *raw, size_t len)
{
	struct expansion e = { sh };

	expand_whole(&e, raw, len);
	return buf_detach(&e.word);
}

char *expand_pattern(struct shell *sh, const char *raw, size_t len)
{
	struct expansion e = { sh, .is_pattern = true };

	expand_whole(&e, raw, len);
	return buf_detach(&e.word);
}
