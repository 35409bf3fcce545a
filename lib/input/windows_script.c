#include "input/windows_script.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "input/script.h"
#include "input/shell.h"

/* Stands for a value that only running the script would tell. No shell can work it out. */
#define UNSURE "$(unknown)"

struct translation {
	struct buf out;
	cJSON *variables;        /* by their names in capitals */
	struct strlist bypassed; /* those that a goto may jump over */
	bool has_goto;
	bool is_in_branch; /* the rest of this line may or may not run */
	int depth;         /* of blocks, which may or may not run */
};

static size_t name_length(const char *s)
{
	size_t len = 0;

	while (is_alnum(s[len]) || s[len] == '_')
		len++;
	return len;
}

/* Windows ignores the case of names. */
static char *capitals(const char *s, size_t len)
{
	char *name = xstrndup(s, len);

	for (char *p = name; *p; p++)
		*p = (char)(is_alpha(*p) ? *p & ~0x20 : *p);
	return name;
}

static bool starts_word(const char *s, const char *words)
{
	char *word = capitals(s, name_length(s));
	bool starts = text_is_one_of(word, words) && !is_among(s[strlen(word)], "-.\\");

	free(word);
	return starts;
}

static void add_word(struct translation *t, const char *word)
{
	if (t->out.len && !is_space(t->out.data[t->out.len - 1]) &&
	    t->out.data[t->out.len - 1] != '=')
		buf_addc(&t->out, ' ');
	for (const char *unsure; (unsure = strstr(word, UNSURE)); word = unsure + strlen(UNSURE)) {
		char *before = xstrndup(word, (size_t)(unsure - word));

		if (*before)
			quote_shell(&t->out, before);
		buf_adds(&t->out, UNSURE);
		free(before);
		if (!unsure[strlen(UNSURE)])
			return;
	}
	quote_shell(&t->out, word);
}

static void end_command(struct translation *t)
{
	if (t->out.len && !is_space(t->out.data[t->out.len - 1]))
		buf_adds(&t->out, "; ");
}

static void assign(struct translation *t, const char *name, const char *value, bool exports)
{
	json_set_string(t->variables, name, value);
	if (!exports || is_digit(*name))
		return;
	end_command(t);
	buf_addf(&t->out, *value ? "export %s=" : "unset %s", name);
	if (*value)
		add_word(t, value);
	buf_adds(&t->out, "; ");
}

static void add_value(const struct translation *t, struct buf *out, const char *s, size_t len)
{
	char *name = capitals(s, len);
	const char *value = json_string_or(t->variables, name, UNSURE);

	buf_adds(out, out->len + strlen(value) <= COMMAND_MAX_BYTES ? value : UNSURE);
	free(name);
}

/* The program's path gets slashes, by which its name is found. */
static void add_command(struct translation *t, struct strlist *words, size_t first)
{
	if (first < words->count)
		end_command(t);
	for (size_t i = first; i < words->count; i++) {
		for (char *p = words->items[i]; i == first && *p; p++)
			*p = (char)(*p == '\\' ? '/' : *p);
		add_word(t, words->items[i]);
	}
}

/* cmd.exe */

/* It puts in %NAME% before it splits a line, so one variable may hold many options. */
static char *cmd_expand(const struct translation *t, const char *s)
{
	struct buf out = { 0 };

	while (*s) {
		size_t len = is_among(*s, "%!") && !is_digit(s[1]) ? name_length(s + 1) : 0;

		if (len && s[1 + len] == *s) {
			add_value(t, &out, s + 1, len);
			s += len + 2;
		} else if (len && *s == '%' && s[1 + len] == ':' && strchr(s + 1, '%')) {
			buf_adds(&out, UNSURE);
			s = strchr(s + 1, '%') + 1;
		} else if (text_starts(s, "%~dp0")) {
			buf_adds(&out, ".\\");
			s += strlen("%~dp0");
		} else if (*s == '%' && (is_digit(s[1]) || is_among(s[1], "*~"))) {
			buf_adds(&out, UNSURE);
			s += 2;
		} else {
			buf_addc(&out, *s);
			s += text_starts(s, "%%") ? 2 : 1;
		}
	}
	return buf_detach(&out);
}

/* What follows the word "set". */
static void cmd_set(struct translation *t, const char *s, bool is_sure)
{
	bool computes = *s == '/';

	s = computes ? text_skip_space(s + 1 + name_length(s + 1)) : s;

	const char *end = *s == '"' ? strrchr(s++, '"') : NULL;
	size_t len = name_length(s);

	if (!len || s[len] != '=')
		return;

	char *name = capitals(s, len);
	char *value = xstrndup(s + len + 1, end && end > s + len ? (size_t)(end - s) - len - 1
	                                                         : strlen(s + len + 1));

	assign(t, name, is_sure && !computes ? value : UNSURE, true);
	if (t->has_goto)
		strlist_add(&t->bypassed, name);
	free(value);
	free(name);
}

static void cmd_program(struct translation *t, const char *s)
{
	struct strlist words = { 0 };
	bool has_title = starts_word(s, "START");
	size_t first = starts_word(s, "START CALL");

	while (s && *(s = text_skip_space(s)) && !is_among(*s, "|<>") && !text_starts(s, "2>")) {
		struct shell_text word = { 0 };
		bool is_quoted = *s == '"';

		s = shell_cmd_word(s, &word);
		/* start takes a window's title, and switches of its own. */
		if (first && first == words.count &&
		    ((has_title && is_quoted) || *buf_str(&word.value) == '/')) {
			has_title &= !is_quoted;
			first++;
		}
		strlist_take(&words, buf_detach(&word.value));
	}

	const char *program = first < words.count ? words.items[first] : "";

	/* Another script may set any variable. */
	if (text_mentions(program, ".bat|.cmd")) {
		end_command(t);
		buf_adds(&t->out, "source " UNSURE);
	}
	if (text_is_one_of(program, "cmd cmd.exe") && words.count == first + 3)
		cmd_program(t, words.items[first + 2]);
	else
		add_command(t, &words, first);
	strlist_release(&words);
}

static void cmd_statement(struct translation *t, const char *typed)
{
	static const char builtins[] =
		"ECHO TITLE CLS PAUSE COLOR CHCP SETLOCAL ENDLOCAL CD PUSHD POPD "
		"EXIT GOTO TIMEOUT TASKKILL CHOICE";
	char *s = cmd_expand(t, typed + (*typed == '@'));
	const char *set = text_find_nocase(s, "set ");
	bool branches = starts_word(s, "IF FOR") || *s == ')';

	if (*s == ':') {
		for (size_t i = 0; i < t->bypassed.count; i++)
			assign(t, t->bypassed.items[i], UNSURE, true);
		strlist_release(&t->bypassed);
	} else if (set && (set == s || branches)) {
		cmd_set(t, text_skip_space(set + strlen("set")),
		        !branches && !t->depth && !t->is_in_branch);
	} else if (!branches && !starts_word(s, builtins) && !text_starts(s, "echo.")) {
		cmd_program(t, s);
	}
	t->has_goto |= starts_word(s, "GOTO") || (branches && text_mentions(s, "goto "));
	t->is_in_branch |= branches;
	if (branches)
		t->depth = MAX(t->depth + text_ends(s, "(") - (*s == ')'), 0);
	free(s);
}

static void cmd_line(struct translation *t, const char *s)
{
	for (bool quoted = false; *s; s = text_skip_space(s + strspn(s, "&"))) {
		size_t len = 0;

		for (; s[len] && (quoted || s[len] != '&' || (len && is_among(s[len - 1], "^>")));
		     len++)
			quoted ^= s[len] == '"';

		char *statement = xstrndup(s, len);

		cmd_statement(t, statement);
		free(statement);
		s += len;
	}
}

/* PowerShell */

/* The name in $NAME or $env:NAME, and its length. */
static const char *powershell_name(const char *s, size_t *len)
{
	s += text_starts(s, "$env:") || text_starts(s, "$Env:") ? strlen("$env:") : 1;
	*len = name_length(s);
	return s;
}

/* Its variables are put in after a word is split off, and not in single quotes. */
static char *powershell_expand(const struct translation *t, const char *s)
{
	struct buf out = { 0 };

	while (*s) {
		size_t len = 0;
		const char *name = *s == '$' ? powershell_name(s, &len) : s;

		if (*s == '$') {
			add_value(t, &out, name, len);
			s = name + len;
		} else {
			buf_addc(&out, *s++);
		}
	}
	return buf_detach(&out);
}

/* Returns what follows them, or NULL after an open quote. */
static const char *powershell_words(const struct translation *t, const char *s,
                                    struct strlist *words)
{
	while (s && *(s = text_skip_space(s)) && !is_among(*s, "#|>;{}") && !text_starts(s, "2>")) {
		struct shell_text word = { 0 };
		bool is_computed = is_among(*s, "@(");

		s = shell_powershell_word(s, &word);
		if (is_computed)
			strlist_add(words, UNSURE);
		else if (word.variable_count)
			strlist_take(words, powershell_expand(t, buf_str(&word.value)));
		else if (word.value.len)
			strlist_add(words, word.value.data);
		buf_release(&word.value);
	}
	return s;
}

static const char *powershell_statement(struct translation *t, const char *s)
{
	struct strlist words = { 0 };
	size_t len = 0;
	const char *name = *s == '$' ? powershell_name(s, &len) : s,
		   *sign = text_skip_space(name + len);
	bool assigns = len && (*sign == '=' || text_starts(sign, "+="));
	const char *start =
		assigns ? text_skip_space(sign + 1) : s + (*s == '&' || text_starts(s, ". "));
	const char *rest = powershell_words(t, start, &words);

	if (assigns) {
		char *variable = capitals(name, len);
		bool is_sure = words.count == 1 && !t->depth &&
		               (is_among(*start, "\"'$") || is_digit(*start));

		assign(t, variable, is_sure ? words.items[0] : UNSURE, name > s + 1);
		free(variable);
	} else if (!is_among(*s, ")\"'") && !text_starts(s, "Write-") &&
	           !starts_word(
			   s, "IF ELSE ELSEIF FOREACH WHILE SWITCH TRY CATCH PARAM FUNCTION CD")) {
		add_command(t, &words, 0);
	}
	strlist_release(&words);
	return rest;
}

static void powershell_line(struct translation *t, const char *line)
{
	int opens = text_ends(line, "(") - (*line == ')');

	for (const char *s = line;
	     (s = powershell_statement(t, text_skip_space(s))) && is_among(*s, ";{}"); s++)
		t->depth = MAX(t->depth + (*s == '{') - (*s == '}'), 0);
	t->depth = MAX(t->depth + opens, 0);
}

/* Both */

/* The length of a comment that starts a line, or 0. */
static size_t comment_length(const char *s)
{
	const char *end = text_starts(s, "<#") ? strstr(s, "#>") : NULL;

	if (end)
		return (size_t)(end - s) + strlen("#>");
	return *s == '#' || text_starts(s, "::") || starts_word(s + (*s == '@'), "REM")
	               ? strcspn(s, "\n")
	               : 0;
}

static char *translate(const char *text, char continuer,
                       void (*read_line)(struct translation *, const char *))
{
	struct translation t = { .variables = json_new_object() };
	struct buf line = { 0 };

	for (size_t ends = 1; *text; ends++) {
		text += strspn(text, " \t");
		for (size_t n = line.len ? 0 : comment_length(text); n; n--)
			ends += *text++ == '\n';

		const char *start = text;
		size_t len = strcspn(text, "\n");

		text += len + (text[len] != '\0');
		text_trim(&start, &len);

		bool goes_on = len && start[len - 1] == continuer;

		buf_separate(&line, " ");
		buf_add(&line, start, len - goes_on);
		if (goes_on && *text)
			continue;
		t.is_in_branch = false;
		read_line(&t, buf_str(&line));
		buf_truncate(&line, 0);
		for (; ends; ends--)
			buf_addc(&t.out, '\n');
	}
	buf_release(&line);
	strlist_release(&t.bypassed);
	cJSON_Delete(t.variables);
	return buf_detach(&t.out);
}

char *windows_cmd_as_posix(const char *text)
{
	return translate(text, '^', cmd_line);
}

char *windows_powershell_as_posix(const char *text)
{
	return translate(text, '`', powershell_line);
}
