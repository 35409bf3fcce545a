/* What `test`, [[ ]] and `case` decide. Files are never looked at: they may be on another machine.
 */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/pattern.h"
#include "shell/state.h"

enum { MOST_CONSTANTS = 24, LONGEST_CONSTANT = 32, MOST_FILES = 64 };

struct test {
	struct shell *sh;
	const struct strlist *words;
	bool has_patterns;
	size_t at;
};

static void note_constant(struct shell *sh, const char *word)
{
	struct strlist *constants = &sh->walk->constants;

	if (walk_knows(word) && !strpbrk(word, "*?[\\ ") && *word != '-' &&
	    strlen(word) <= LONGEST_CONSTANT && constants->count < MOST_CONSTANTS &&
	    !strlist_has(constants, word))
		strlist_add(constants, word);
}

static bool compares_numbers(const char *a, const char *relation, const char *b)
{
	char *a_end, *b_end;
	long long first = strtoll(a, &a_end, 10), second = strtoll(b, &b_end, 10);

	if (!*a || !*b || *a_end || *b_end)
		return false;
	return text_is_one_of(relation, first < second   ? "-lt -le -ne"
	                                : first > second ? "-gt -ge -ne"
	                                                 : "-eq -le -ge");
}

static bool matches_regex(const char *text, const char *source)
{
	struct pattern *pattern = pattern_new(source, &(struct error){ 0 });
	bool matches = pattern && pattern_matches(pattern, text, strlen(text));

	if (pattern)
		pattern_free(pattern);
	return matches;
}

static bool relation_holds(const char *a, const char *relation, const char *b, bool has_patterns)
{
	if (text_equal(relation, "=~"))
		return matches_regex(a, b);
	/* In [[ ]] an empty operand counts as 0. */
	if (*relation == '-')
		return compares_numbers(*a || !has_patterns ? a : "0", relation, b);
	return (has_patterns ? fnmatch(b, a, 0) == 0 : text_equal(a, b)) == (*relation != '!');
}

/* Such a guess is reversed only on the way to the server. */
static bool guess_about_unset(struct shell *sh, const char *word, bool usual)
{
	bool holds = shell_guess(sh, usual, true);

	sh->walk->needs_argument |=
		holds != usual && sh->is_outermost &&
		(text_starts(word, MARK_UNSET "$1") || text_starts(word, MARK_UNSET "${1"));
	return holds;
}

static bool compare(struct shell *sh, const char *a, const char *relation, const char *b,
                    bool has_patterns)
{
	char *first = without_unset(a), *second = without_unset(b);
	bool holds = relation_holds(first, relation, second, has_patterns);

	note_constant(sh, b);
	if (!walk_knows(first) || !walk_knows(second))
		holds = shell_guess(sh, text_is_one_of(relation, "!= -ne -gt -ge =~"), false);
	else if (!walk_knows(a) || !walk_knows(b))
		holds = guess_about_unset(sh, a, holds);
	free(first);
	free(second);
	return holds;
}

bool condition_matches(struct shell *sh, const char *word, const char *pattern)
{
	return text_equal(pattern, "*") || compare(sh, word, "=", pattern, true);
}

static const char *peek(const struct test *t, size_t ahead)
{
	return t->at + ahead < t->words->count ? t->words->items[t->at + ahead] : NULL;
}

static bool take(struct test *t, const char *words)
{
	bool is = text_is_one_of(peek(t, 0), words);

	t->at += is;
	return is;
}

static bool either(struct test *t);

static bool term(struct test *t)
{
	const char *first = text_or(peek(t, 0), ""), *second = peek(t, 1), *third = peek(t, 2);

	if (third && text_is_one_of(second, "= == != =~ -eq -ne -lt -le -gt -ge")) {
		t->at += 3;
		return compare(t->sh, first, second, third, t->has_patterns);
	}
	if (second && t->at < WALK_MAX_DEPTH && take(t, "! (")) {
		bool holds = *first == '!' ? !term(t) : either(t);

		t->at += *first == '(';
		return holds;
	}
	if (!second || text_is_one_of(second, "&& || -a -o )")) {
		t->at++;
		return compare(t->sh, first, "!=", "", false);
	}
	t->at += *first == '-' ? 2 : 3;
	if (text_is_one_of(first, "-n -z"))
		return compare(t->sh, second, first[1] == 'n' ? "!=" : "=", "", false);
	if (text_equal(first, "-v"))
		return json_get(t->sh->variables, second) != NULL;
	if (!strlist_has(&t->sh->walk->tested_files, second) &&
	    t->sh->walk->tested_files.count < MOST_FILES)
		strlist_add(&t->sh->walk->tested_files, second);
	return compare(t->sh, second, "!=", "", false) && shell_guess(t->sh, true, false);
}

static bool both(struct test *t)
{
	bool holds = term(t);

	while (take(t, "&& -a"))
		holds &= term(t);
	return holds;
}

static bool either(struct test *t)
{
	bool holds = both(t);

	while (take(t, "|| -o"))
		holds |= both(t);
	return holds;
}

bool condition_holds(struct shell *sh, const struct strlist *words, bool has_patterns)
{
	return either(&(struct test){ sh, words, has_patterns });
}
