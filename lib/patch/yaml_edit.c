#include "patch/yaml_edit.h"

#include <stdlib.h>

#include "base/diff.h"
#include "base/json.h"
#include "base/text.h"

static size_t line_start(const struct yaml_text *y, size_t at)
{
	while (at && y->text.data[at - 1] != '\n')
		at--;
	return at;
}

static size_t line_end(const struct yaml_text *y, size_t at)
{
	return at + strcspn(y->text.data + at, "\n");
}

static int column(const struct yaml_text *y, size_t at)
{
	return (int)(at - line_start(y, at));
}

static bool starts_line(const struct yaml_text *y, size_t at)
{
	return text_is_blank(y->text.data + line_start(y, at), (size_t)column(y, at));
}

/* Does no more than a comma and a comment follow on the line? */
static bool ends_line(const struct yaml_text *y, size_t at)
{
	char next = y->text.data[at + strspn(y->text.data + at, " \t,")];

	return !next || is_among(next, "#\n");
}

static bool is_json(const struct yaml_text *y)
{
	cJSON *json = json_parse(y->text.data, y->text.len, JSON_STRICT, NULL);

	cJSON_Delete(json);
	return json != NULL;
}

/* With a value, the change is made only if the node then has it. */
static bool splice_for(struct yaml_text *y, size_t start, size_t end, const char *source,
                       size_t node, const char *value)
{
	char *text = xasprintf("%.*s%s%s", (int)start, y->text.data, source, y->text.data + end);
	struct yaml_text changed = { 0 };
	bool is_right = yaml_text_set(&changed, text) &&
	                (!value || (changed.count == y->count &&
	                            text_equal(changed.nodes[node].value, value)));

	yaml_text_release(is_right ? y : &changed);
	if (is_right)
		*y = changed;
	free(text);
	return is_right;
}

static bool splice(struct yaml_text *y, size_t start, size_t end, const char *source)
{
	return splice_for(y, start, end, source, 0, NULL);
}

/* Would some version of YAML take it, unquoted, for other than text? */
static bool is_typed(const char *s)
{
	char *end;

	(void)strtod(s, &end);
	return !*end || !s[strspn(s, "0123456789:_-")] ||
	       text_is_one_of(s, "true True TRUE false False FALSE yes Yes YES no No NO on On ON "
	                         "off Off OFF y Y n N null Null NULL ~");
}

static bool may_be_plain(const char *s, bool in_flow)
{
	return (is_alnum(*s) || is_among(*s, "/._$") || (*s == '-' && s[1] && s[1] != ' ')) &&
	       !is_typed(s) && !strpbrk(s, in_flow ? "\n\t,[]{}?" : "\n\t") && !strstr(s, ": ") &&
	       !strstr(s, " #") && !text_ends(s, ":") && !text_ends(s, " ");
}

static void add_escaped(struct buf *out, const char *s, char style)
{
	struct buf text = { 0 };

	if (style == '"') {
		json_write_string(&text, s);
		buf_add(out, text.data + 1, text.len - 2);
	} else {
		buf_adds(&text, s);
		if (style == '\'')
			buf_replace(&text, "'", "''");
		buf_adds(out, buf_str(&text));
	}
	buf_release(&text);
}

/* usual is the quote that its neighbours have, or 0. */
static void add_scalar(struct buf *out, const struct yaml_text *y, size_t parent, const char *s,
                       char usual)
{
	bool likes_single = usual == '\'' ? !strchr(s, '\'') : strpbrk(s, "\"\\") != NULL;
	char quote = likes_single && !strchr(s, '\n') && !is_json(y) ? '\'' : '"';

	if (!usual && may_be_plain(s, y->nodes[parent].style) && !is_json(y)) {
		buf_adds(out, s);
		return;
	}
	buf_addc(out, quote);
	add_escaped(out, s, quote);
	buf_addc(out, quote);
}

/* Each word has a gap before it, and one more gap follows the last. */
struct words {
	struct strlist words, gaps;
};

static struct words split(const char *p, const char *end, bool has_escapes)
{
	struct words w = { 0 };

	for (bool in_gap = true; in_gap || p < end; in_gap = !in_gap) {
		const char *start = p;

		while (p < end) {
			bool is_escape = has_escapes && *p == '\\' && p + 1 < end;

			if ((is_escape ? is_among(p[1], "nt\n") : is_space(*p)) != in_gap)
				break;
			p += 1 + is_escape;
		}
		strlist_take(in_gap ? &w.gaps : &w.words, xstrndup(start, (size_t)(p - start)));
	}
	return w;
}

static void words_release(struct words *w)
{
	strlist_release(&w->words);
	strlist_release(&w->gaps);
}

/* A scalar as it is typed, what that means, and what it should mean. */
struct rewording {
	struct words typed, old, new;
	char style;
	char *line_break; /* with the indentation */
};

/* Of the old gaps from `first` to `last` that mean this, the longest as typed; or NULL. */
static const char *old_gap(const struct rewording *r, size_t first, size_t last, const char *gap)
{
	const char *best = NULL;

	for (size_t i = MAX(first, 1); i <= last; i++)
		if (text_equal(r->old.gaps.items[i], gap) &&
		    (!best || strlen(r->typed.gaps.items[i]) > strlen(best)))
			best = r->typed.gaps.items[i];
	return best;
}

static void add_gap(struct buf *out, const struct rewording *r, const char *typed, const char *gap)
{
	if (typed)
		buf_adds(out, typed);
	else if (r->style == '"')
		add_escaped(out, gap, r->style);
	for (const char *p = gap; !typed && r->style != '"' && *p; p++) {
		if (*p == '\n' && p[1] != '\n')
			buf_adds(out, r->line_break);
		else
			buf_addc(out, *p);
	}
}

/* Folded lines stay folded where they were, and a new option is set off like the last old one. */
static char *reworded(const struct rewording *r)
{
	char *steps = diff_steps(&r->old.words, &r->new.words);
	struct buf out = { 0 };
	size_t i = 0, j = 0, unused = 0, last_option = 0;

	for (size_t k = 0; k < r->old.words.count; k++)
		last_option = text_starts(r->old.words.items[k], "-") ? k : last_option;
	buf_adds(&out, r->typed.gaps.items[0]);
	for (const char *step = steps; *step; i += *step != '+', j += *step++ != '-') {
		const char *gap = r->new.gaps.items[j], *typed = NULL;

		if (*step == '-')
			continue;
		if (*step == ' ' || unused < i) {
			typed = old_gap(r, unused, *step == ' ' ? i : unused, gap);
			unused = (*step == ' ' ? i : unused) + 1;
		} else if (text_starts(r->new.words.items[j], "-")) {
			typed = old_gap(r, last_option, last_option, gap);
		}
		if (j)
			add_gap(&out, r, typed, gap);
		if (*step == ' ')
			buf_adds(&out, r->typed.words.items[i]);
		else
			add_escaped(&out, r->new.words.items[j], r->style);
	}
	if (r->old.words.count)
		buf_adds(&out, r->typed.gaps.items[r->old.words.count]);
	free(steps);
	return buf_detach(&out);
}

static bool reword(struct yaml_text *y, size_t node, const char *value)
{
	const struct yaml_node *n = &y->nodes[node];
	bool is_quoted = is_among(n->style, "\"'"), is_block = is_among(n->style, "|>");
	size_t start = is_block ? MIN(line_end(y, n->start), n->end) : n->start + is_quoted;
	size_t end = n->end - is_quoted;
	struct rewording r = { split(y->text.data + start, y->text.data + end, n->style == '"'),
		               split(n->value, n->value + strlen(n->value), false),
		               split(value, value + strlen(value), false), n->style };
	const char *indentation = strrchr(r.typed.gaps.items[0], '\n');
	bool is_done = false;

	/* Except between a block's literal lines, it takes two line breaks to mean one. */
	for (int more = 0; more < 2 && !is_done && r.typed.words.count == r.old.words.count;
	     more++) {
		r.line_break = xasprintf("%s%s", more ? "\n" : "", text_or(indentation, "\n"));

		char *source = reworded(&r);

		is_done = splice_for(y, start, end, source, node, value);
		free(source);
		free(r.line_break);
	}
	words_release(&r.typed);
	words_release(&r.old);
	words_release(&r.new);
	return is_done;
}

bool yaml_replace(struct yaml_text *y, size_t node, const char *source)
{
	size_t start = y->nodes[node].start, end = y->nodes[node].end;
	bool is_block = y->nodes[node].count && !y->nodes[node].style;

	/* What stood on lines of its own, or was left empty, now follows its key. */
	size_t before = start;

	while ((is_block || *source == '\n') && before && is_space(y->text.data[before - 1]))
		before--;
	if (!memchr(y->text.data + line_start(y, before), '#', (size_t)column(y, before)))
		start = before;

	char *spaced =
		xasprintf("%s%s", *source != '\n' && (is_block || start == end) ? " " : "", source);
	bool is_done = splice(y, start, end, spaced);

	free(spaced);
	return is_done;
}

bool yaml_set(struct yaml_text *y, size_t node, const char *value)
{
	const struct yaml_node *n = &y->nodes[node];
	struct buf source = { 0 };

	if (text_equal(yaml_value(y, node), value))
		return true;

	/* A number may stay a number, but a text must not become one. */
	bool keeps_type = n->style || (n->value && *n->value && !is_json(y) &&
	                               (is_typed(n->value) || !is_typed(value)));
	bool needs_escapes = n->style == '"' && strchr(value, '"') && !strchr(n->value, '"') &&
	                     !memchr(y->text.data + n->start, '\n', n->end - n->start);

	if (n->kind == NODE_SCALAR && keeps_type && !needs_escapes && reword(y, node, value))
		return true;
	add_scalar(&source, y, n->parent, value, is_among(n->style, "\"'") ? n->style : '\0');

	bool is_done = yaml_replace(y, node, source.data);

	buf_release(&source);
	return is_done;
}

bool yaml_remove(struct yaml_text *y, size_t node)
{
	const struct yaml_node *n = &y->nodes[node], *parent = &y->nodes[n->parent];
	size_t before = y->nodes[n->previous].end, start = line_start(y, n->head);
	/* JSON allows no comma after the last entry, and has no comments to lose. */
	char after = *text_skip_space(y->text.data + n->end);
	bool takes_comma = parent->style && !n->next && !is_among(after, ",#") &&
	                   !memchr(y->text.data + before, '#', n->head - before);

	if (parent->count == 1)
		return yaml_replace(y, n->parent, parent->kind == NODE_MAP ? "{}" : "[]");
	if (starts_line(y, n->head) && ends_line(y, n->end) && !takes_comma)
		return splice(y, start, MIN(line_end(y, n->end) + 1, y->text.len), "");
	if (n->next && (!n->previous || starts_line(y, n->head)))
		return splice(y, n->head, y->nodes[n->next].head, "");
	if (!n->next && memchr(y->text.data + before, '#', n->head - before))
		return splice(y, n->head, n->end, "");
	return splice(y, before, n->end, "");
}

static bool is_option(const char *word)
{
	return text_starts(word, "-") && !is_digit(word[1]);
}

/* The entry whose layout a new one takes: the last of its sort, or else the last. */
static size_t model_for(const struct yaml_text *y, size_t parent, const char *value)
{
	size_t model = 0, last = 0;

	yaml_foreach(child, y, parent) {
		last = child;
		if (is_option(yaml_value(y, child)) == is_option(value))
			model = child;
	}
	return model ? model : last;
}

static bool insert_entry(struct yaml_text *y, size_t parent, size_t index, size_t model,
                         const char *entry)
{
	const struct yaml_node *p = &y->nodes[parent], *like = &y->nodes[model];
	const char *text = y->text.data, *dash = p->kind == NODE_LIST && !p->style ? "- " : "";
	size_t at =
		index ? y->nodes[yaml_child(y, parent, index - 1)].end : y->nodes[p->first].head;
	struct buf gap = { 0 }, source = { 0 };
	bool has_own_line = !p->style || (model && starts_line(y, like->head));
	size_t end = at;

	if (!model)
		return splice(y, p->start + 1, p->start + 1, entry);
	if (has_own_line)
		buf_addc(&gap, '\n');
	for (size_t i = line_start(y, like->head); has_own_line && i < like->head; i++)
		buf_addc(&gap, text[i] == '\t' ? '\t' : ' ');
	if (!has_own_line && text[like->head - 1] != ',')
		buf_addc(&gap, ' ');
	if (!index) {
		buf_addf(&source, "%s%s%s%s", dash, entry, p->style ? "," : "", buf_str(&gap));
	} else if (has_own_line && ends_line(y, at)) {
		/* A comment stays on its line. */
		bool has_comma = text[at + strspn(text + at, " \t")] == ',';

		end = line_end(y, at);
		buf_addf(&source, "%s%.*s%s%s%s%s", p->style && !has_comma ? "," : "",
		         (int)(end - at), text + at, gap.data, dash, entry, has_comma ? "," : "");
	} else {
		buf_addf(&source, ",%s%s", buf_str(&gap), entry);
	}

	bool is_done = splice(y, at, end, source.data);

	buf_release(&gap);
	buf_release(&source);
	return is_done;
}

static void add_key(struct buf *entry, const struct yaml_text *y, size_t map, const char *key)
{
	char first = y->text.data[y->nodes[y->nodes[map].first].head];

	add_scalar(entry, y, map, key, is_among(first, "\"'") ? first : '\0');
	buf_addc(entry, ':');
}

bool yaml_insert(struct yaml_text *y, size_t parent, size_t index, const char *key,
                 const char *value)
{
	size_t model = model_for(y, parent, value);
	char usual = y->nodes[model].style;
	struct buf entry = { 0 };

	if (y->nodes[parent].kind != (key ? NODE_MAP : NODE_LIST))
		return false;
	/* Quotes are the custom only if nothing goes without them. */
	yaml_foreach(child, y, parent)
		if (!is_among(usual, "\"'") || (y->nodes[child].value && !y->nodes[child].style))
			usual = '\0';
	if (key) {
		add_key(&entry, y, parent, key);
		buf_addc(&entry, ' ');
	}
	if (value)
		add_scalar(&entry, y, parent, value, usual);
	else
		buf_adds(&entry, "null");

	bool is_done = insert_entry(y, parent, index, model, entry.data);

	buf_release(&entry);
	return is_done;
}

/* source starts with a blank or a line break. Frees it. */
static bool set_member(struct yaml_text *y, size_t map, const char *key, char *source)
{
	size_t own = yaml_own(y, map, key), count = y->nodes[map].count;
	struct buf entry = { 0 };

	add_key(&entry, y, map, key);
	buf_adds(&entry, source);

	bool is_done = own ? yaml_replace(y, own, source + (*source == ' '))
	                   : insert_entry(y, map, count, yaml_child(y, map, count - 1), entry.data);

	buf_release(&entry);
	free(source);
	return is_done;
}

size_t yaml_add_list(struct yaml_text *y, size_t map, const char *key, const char *item)
{
	const struct yaml_node *m = &y->nodes[map];
	int indentation = column(y, m->start), step = indentation - column(y, m->head);
	struct buf source = { 0 };

	yaml_foreach(child, y, map)
		if (y->nodes[child].kind == NODE_LIST && !y->nodes[child].style)
			step = column(y, y->nodes[child].start) - indentation;
	if (m->style)
		buf_adds(&source, " [");
	else
		buf_addf(&source, "\n%*s- ", indentation + step, "");
	add_scalar(&source, y, map, item, '\0');
	buf_adds(&source, m->style ? "]" : "");
	return set_member(y, map, key, buf_detach(&source)) ? yaml_own(y, map, key) : 0;
}

bool yaml_copy(struct yaml_text *y, size_t map, const char *key, const struct yaml_text *from,
               size_t node)
{
	const struct yaml_node *n = &from->nodes[node];
	int shift = column(y, y->nodes[map].start) - column(from, n->head);
	const char *p = from->text.data + n->start, *end = from->text.data + n->end;
	struct buf source = { 0 };

	if (n->count && !n->style)
		buf_addf(&source, "\n%*s", column(from, n->start) + shift, "");
	else
		buf_addc(&source, ' ');
	while (p < end) {
		buf_addc(&source, *p);
		if (*p++ != '\n' || *p == '\n')
			continue;

		int blanks = (int)strspn(p, " ");

		buf_addf(&source, "%*s", MAX(blanks + shift, 0), "");
		p += blanks;
	}
	return set_member(y, map, key, buf_detach(&source));
}
