/* The changes that are worth trying on a text. They may be wrong, since each is read back. */
#include <stdlib.h>

#include "base/quote.h"
#include "config/command.h"
#include "config/server_command.h"
#include "config/word_list.h"
#include "input/shell.h"
#include "patch/lines.h"
#include "patch/mend.h"

#define WORD_ENDS " \t\n\"')};"

static bool is_name_char(char c)
{
	return is_alnum(c) || c == '_';
}

/* The next place from p on where the word stands, and not as a piece of a longer one; or NULL. */
static const char *find_word(const char *text, const char *p, const char *word)
{
	for (; *word && (p = strstr(p, word)); p++) {
		const char *after = p + strlen(word);

		if ((p == text || !(is_name_char(p[-1]) || p[-1] == '.')) &&
		    !is_name_char(*after) && *skip_blanks(line_start(text, p)) != '#')
			return p;
	}
	return NULL;
}

/* Where a word ends, if it stands in the open and if it stands within quotes. */
static const char *word_end(const char *p, bool is_within)
{
	struct shell_text word = { 0 };
	const char *end = is_within && !is_among(*p, "\"'$") ? NULL : shell_script_word(p, &word);

	buf_release(&word.value);
	return end ? end : p + strcspn(p, WORD_ENDS);
}

static bool try_value(struct mender *m, const char *path, const char *start, const char *end,
                      const char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);

	bool is_kept = (!text_equal(quoted.data, value) &&
	                mend_try_range(m, path, start, end, quoted.data)) ||
	               mend_try_quoted(m, path, start, end, value);

	buf_release(&quoted);
	return is_kept;
}

/* Past any ${OTHER:- that opens a value, since that leaves the last word to its default. */
static const char *skip_defaults(const char *p)
{
	while (text_starts(p, "${")) {
		const char *sign = p + 2;

		while (is_name_char(*sign))
			sign++;
		sign += *sign == ':';
		if (!is_among(*sign, "-="))
			break;
		p = sign + 1;
	}
	return p;
}

bool move_variable(struct mender *m, const char *path, const char *name, const char *value)
{
	const char *text = mend_text(m, path);

	for (const char *p = text; (p = find_word(text, p, name)); p++) {
		const char *sign = p + strlen(name) + (p[strlen(name)] == ':');

		if (!is_among(*sign, "-="))
			continue;

		const char *open = sign + 1 + is_among(sign[1], "\"'"),
			   *start = skip_defaults(open);
		const char *ends = start > open                   ? "}"
		                   : open > sign + 1 || p == text ? "\"'\n"
		                                                  : "\"'}\n";

		if (*start != '$' &&
		    (try_value(m, path, start, start + strcspn(start, WORD_ENDS), value) ||
		     try_value(m, path, start, start + strcspn(start, ends), value)))
			return true;
	}
	return false;
}

/* To change what a test or a `case` compares with might give the right result, but by accident. */
static bool is_compared(const char *text, const char *start, const char *end)
{
	const char *line = line_start(text, start);
	const char *open = text_find_last(line, (size_t)(start - line), "[ ");
	const char *sum = text_find_last(line, (size_t)(start - line), "((");

	end = skip_blanks(end + is_among(*end, "\"'"));
	return (open && !text_find(open, (size_t)(start - open), " ]")) ||
	       (sum && !text_find(sum, (size_t)(start - sum), "))")) ||
	       (is_among(*end, ")|") && strcspn(skip_blanks(line), "=(") > (size_t)(start - line) &&
	        !memchr(skip_blanks(line), '-', (size_t)(start - skip_blanks(line))));
}

static bool replace_word(struct mender *m, const char *path, const char *old, const char *new)
{
	const char *text = mend_text(m, path);

	for (const char *p = text; (p = find_word(text, p, old)); p++)
		if (!is_compared(text, p, p + strlen(old)) &&
		    try_value(m, path, p, p + strlen(old), new))
			return true;
	return false;
}

static char *bare_value(const struct part *part)
{
	return *part->key && *part->value == '"'
	               ? xstrndup(part->value + 1, strlen(part->value) - 2)
	               : xstrdup(part->value);
}

bool move_value(struct mender *m, const char *path, const struct part *old, const struct part *new)
{
	char *opposite = args_opposite(m->dialect, new->name);
	bool is_opposite = old->kind == PART_OPTION && text_equal(old->name, opposite);

	free(opposite);
	/* Without its dashes, it is the key of a --config file too. */
	if (is_opposite)
		return replace_word(m, path, old->name + 2, new->name + 2);
	if (!part_is_rival(old, new))
		return false;

	char *from = bare_value(old), *to = bare_value(new);
	bool is_kept = replace_word(m, path, from, to);

	/* A folder or an image's name may come from one variable, and the rest from another. */
	for (size_t i = 0; !is_kept && from[i] && from[i] == to[i]; i++)
		is_kept =
			is_among(from[i], "/:") && replace_word(m, path, from + i + 1, to + i + 1);
	free(from);
	free(to);
	return is_kept;
}

bool move_key(struct mender *m, const char *path, const struct part *part)
{
	const char *text = mend_text(m, path), *gap = strstr(text, "\": ") ? " " : "";
	struct buf member = { 0 };
	bool is_kept = false, is_new = *part->key;

	for (size_t i = 0; i < m->now.count; i++)
		is_new &= !part_is_rival(&m->now.parts[i], part);
	buf_addf(&member, ",%s", gap);
	json_write_string(&member, part->key);
	buf_addf(&member, ":%s%s", gap, part->value);
	for (const char *p = text; is_new && !is_kept && (p = strchr(p, '}')); p++) {
		const char *last = p;

		while (last > text && is_space(last[-1]))
			last--;

		bool is_first = last > text && last[-1] == '{';

		is_kept = mend_try_quoted(m, path, last, last,
		                          member.data + (is_first ? 1 + strlen(gap) : 0));
	}
	buf_release(&member);
	return is_kept;
}

/* The next place from p on where the option is spelled in any way; or NULL. */
static const char *find_option(const struct mender *m, const char *text, const char *p,
                               const char *name)
{
	for (; (p = strchr(p, '-')); p++) {
		if (p > text && !is_among(p[-1], " \t\n\"'(=+") &&
		    !(p > text + 1 && text_starts(p - 2, ":-")))
			continue;

		char *word = xstrndup(p, strcspn(p, WORD_ENDS "="));
		bool spells = args_spells(m->dialect, word, name);

		free(word);
		if (spells && *skip_blanks(line_start(text, p)) != '#')
			return p;
	}
	return NULL;
}

static bool is_switch(const struct part *part)
{
	return !*part->value && part->words.count < 2;
}

struct stretch {
	const char *start, *values, *end;
};

static struct stretch option_at(const char *text, const char *p, const struct part *part,
                                bool is_within)
{
	const char *after = p + strcspn(p, WORD_ENDS "=");
	bool is_quoted = p > text && is_among(p[-1], "\"'") &&
	                 (*after == p[-1] || (*after == '=' && !is_within));
	size_t values = *after == '=' || is_switch(part) ? 0 : MAX(part->words.count, 2) - 1;
	struct stretch s = { p - is_quoted };

	s.end = word_end(s.start, is_within);
	if (*after == '=' && is_within && !is_quoted)
		s.end = word_end(after + 1, true);
	s.values = *after == '=' ? after + 1 : shell_skip(s.end);
	while (values--)
		s.end = word_end(shell_skip(s.end), is_within);
	return s;
}

/* For a value that cannot be changed where it comes from. */
bool move_option(struct mender *m, const char *path, const struct part *old, const struct part *new)
{
	const char *text = mend_text(m, path);

	if (old->kind != PART_OPTION || !text_equal(old->name, new->name) || is_switch(old))
		return false;
	for (const char *p = text; (p = find_option(m, text, p, old->name)); p++) {
		for (int is_within = 0; is_within < 2; is_within++) {
			struct stretch s = option_at(text, p, old, is_within);
			bool is_json = *new->key || text_equal(new->value, "{}");

			if (s.values <= s.end &&
			    try_value(m, path, s.values, s.end,
			              is_json ? new->words.items[1] : new->value))
				return true;
		}
	}
	return false;
}

static bool remove_variable(struct mender *m, const char *path, const char *name)
{
	const char *text = mend_text(m, path);

	for (const char *p = text; (p = find_word(text, p, name)); p++) {
		const char *sign = p + strlen(name);

		if (*sign == '=' &&
		    (mend_try(m, path, cut_words(text, p, word_end(sign + 1, true))) ||
		     mend_try(m, path, cut_words(text, p, word_end(p, false))) ||
		     mend_try(m, path, cut_words(text, p, sign + strcspn(sign, "\"'\n")))))
			return true;
	}
	return false;
}

/* In a --config file. */
static bool remove_key(struct mender *m, const char *path, const char *name)
{
	bool is_kept = false;

	for (const char *line = mend_text(m, path); *line; line = line_next(line)) {
		int len = (int)strcspn(line, ": \n");
		char *word = xasprintf("--%.*s", len, line);

		is_kept = line[len] == ':' && args_spells(m->dialect, word, name) &&
		          mend_try_range(m, path, line, block_end(line), "");
		free(word);
		if (is_kept)
			break;
	}
	return is_kept;
}

/* A mount is known by its target, since its source is often written with a variable. */
static bool remove_mount(struct mender *m, const char *path, const char *mount)
{
	const char *text = mend_text(m, path);

	for (const char *p = text; (p = strchr(p, '-')); p++) {
		if (!text_starts(p, "-v ") && !text_starts(p, "--volume") &&
		    !text_starts(p, "--mount"))
			continue;

		const char *end = word_end(shell_skip(p + strcspn(p, " =")), false);

		if (text_find(p, (size_t)(end - p), mount_target(mount)) &&
		    mend_try(m, path, cut_words(text, p, end)))
			return true;
	}
	return false;
}

static bool remove_command(struct mender *m, const char *path, const char *command)
{
	const char *text = mend_text(m, path);

	for (const char *p = text; (p = find_word(text, p, command)); p++) {
		const char *end = p + strlen(command), *next = skip_blanks(end);

		if (text_starts(next, "&& ") ? mend_try_range(m, path, p, skip_blanks(next + 2), "")
		                             : mend_try(m, path, cut_statement(text, p, end)))
			return true;
	}
	return false;
}

bool move_out(struct mender *m, const char *path, const struct part *part)
{
	const char *text = mend_text(m, path);
	struct strlist variables = { 0 };
	bool is_kept = false;

	if (part->kind == PART_VARIABLE)
		return remove_variable(m, path, part->name);
	if (part->kind == PART_OTHER)
		return (text_equal(part->name, PART_VOLUME) &&
		        remove_mount(m, path, part->value)) ||
		       (text_equal(part->name, PART_COMMAND) &&
		        remove_command(m, path, part->value));
	for (const char *p = text; (p = find_option(m, text, p, part->name)); p++) {
		for (int is_within = 0; is_within < 2; is_within++) {
			struct stretch s = option_at(text, p, part, is_within);

			if (mend_try(m, path, cut_words(text, s.start, s.end)))
				return true;
		}
	}
	if (remove_key(m, path, part->name))
		return true;
	args_variables(m->dialect, part->name, &variables);
	for (size_t i = 0; i < variables.count && !is_kept; i++)
		is_kept = remove_variable(m, path, variables.items[i]);
	strlist_release(&variables);
	return is_kept;
}

static bool append_words(struct word_list *list, const void *words)
{
	if (list->starts_server)
		strlist_extend(&list->words, words);
	return list->starts_server;
}

/* On a line of its own before the server's, if that is where a statement can stand. */
static char *with_export(const char *text, const struct part *part)
{
	struct server_command cmd = server_command_find(text);
	const char *first = text + cmd.script.tokens[cmd.first].start,
		   *line = line_start(text, first);
	const char *above = line;
	char *assignment = part_as_typed(part), *changed = NULL;

	while (above > text && is_space(above[-1]))
		above--;
	if (cmd.end && skip_blanks(line) == first && !cmd.script.tokens[cmd.first].in_array &&
	    (above == text || !is_among(above[-1], "&|\\")))
		changed =
			xasprintf("%.*sexport %s\n%s", (int)(first - text), text, assignment, line);
	free(assignment);
	script_release(&cmd.script);
	return changed;
}

static bool try_stretch(struct mender *m, const char *path, const char *start, const char *end,
                        char *with)
{
	bool is_kept = with && mend_try_range(m, path, start, end, with);

	free(with);
	return is_kept;
}

bool move_in(struct mender *m, const char *path, const char *start, const char *end,
             const struct part *part)
{
	char *text = xstrndup(start, (size_t)(end - start));
	bool is_whole = start == mend_text(m, path), is_kept = false;

	if (part->kind == PART_VARIABLE)
		is_kept = (is_whole && try_stretch(m, path, start, end, with_export(text, part))) ||
		          try_stretch(m, path, start, end,
		                      command_with_env(text, part->name, part->value));
	for (size_t skip = 0; part->kind == PART_OPTION && !is_kept; skip++) {
		char *longer = word_list_edit(text, skip, append_words, &part->words);

		if (!longer)
			break;
		is_kept = try_stretch(m, path, start, end, longer);
	}
	free(text);
	return is_kept;
}
