/* From a value that a service should have, back to a text with the user's variables in it. */
#include <stdlib.h>

#include "base/diff.h"
#include "base/text.h"
#include "config/compose_file.h"
#include "input/dotenv.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

#define GONE SIZE_MAX

static cJSON *variables_of(struct compose_project *p)
{
	struct places files = compose_dotenvs(p);
	cJSON *variables = json_new_object();

	for (size_t i = files.count; i-- > 0;)
		compose_read_variables(variables, buf_str(&files.items[i].file->now.text));
	free(files.items);
	return variables;
}

/* One character of a text, or one variable. */
struct piece {
	const char *written, *written_end;
	size_t start, end; /* in the value */
	bool is_variable;
};

struct pieces {
	struct piece *items;
	size_t count;
	struct buf value;
};

static struct pieces pieces_of(struct compose_project *p, const char *written)
{
	cJSON *variables = variables_of(p);
	struct pieces all = { 0 };

	while (*written) {
		struct piece piece = { written, NULL, all.value.len };

		piece.written_end = compose_read_piece(&all.value, written, variables);
		piece.end = all.value.len;
		piece.is_variable = piece.written_end > written + 1 && written[1] != '$';
		*PUSH(all.items, all.count) = piece;
		written = piece.written_end;
	}
	cJSON_Delete(variables);
	return all;
}

char *compose_expand(struct compose_project *p, const char *written)
{
	struct pieces all = pieces_of(p, written);

	free(all.items);
	return buf_detach(&all.value);
}

char *compose_escape(const char *value)
{
	struct buf text = { 0 };

	buf_adds(&text, value);
	buf_replace(&text, "$", "$$");
	return buf_detach(&text);
}

static void add_escaped(struct buf *out, const char *value, size_t len)
{
	for (size_t i = 0; i < len; i++)
		buf_add(out, value[i] == '$' ? "$$" : value + i, value[i] == '$' ? 2 : 1);
}

static char *name_of(const struct piece *variable)
{
	const char *start = variable->written + 1 + (variable->written[1] == '{'), *end = start;

	while (is_alnum(*end) || *end == '_')
		end++;
	return xstrndup(start, (size_t)(end - start));
}

/* Adds a ${NAME:-default} with another default. False if it is not of that form. */
static bool add_with_default(struct buf *out, const struct piece *variable, const char *value)
{
	char *name = name_of(variable);
	const char *sign = variable->written + strlen("${") + strlen(name);
	bool has_default = variable->written[1] == '{' && (text_starts(sign, ":-") || *sign == '-');

	if (has_default) {
		buf_addf(out, "${%s%s", name, *sign == ':' ? ":-" : "-");
		add_escaped(out, value, strlen(value));
		buf_addc(out, '}');
	}
	free(name);
	return has_default;
}

static bool is_exported(struct compose_project *p, const char *name)
{
	if (getenv(name))
		xreplace(&p->exported, name);
	return getenv(name) != NULL;
}

static bool assign_in_dotenv(struct compose_project *p, const char *name, const char *value)
{
	struct places files = compose_dotenvs(p);
	bool is_set = compose_assign(p, files, name, value);

	if (is_set)
		json_set_string(p->turned, name, value);
	free(files.items);
	return is_set;
}

/* Adds the variable, and sees to it that it gives this value. */
static bool add_turned(struct buf *out, struct compose_project *p, const struct piece *variable,
                       const char *value)
{
	char *name = name_of(variable);
	bool is_turned = !is_exported(p, name);

	if (is_turned && assign_in_dotenv(p, name, value))
		buf_add(out, variable->written,
		        (size_t)(variable->written_end - variable->written));
	else if (is_turned)
		is_turned = add_with_default(out, variable, value);
	free(name);
	return is_turned;
}

/* Adds what takes the place of the pieces from `first` up to `end`. */
static void add_changed(struct buf *out, struct compose_project *p, const struct pieces *all,
                        size_t first, size_t end, const char *value, size_t len)
{
	const struct piece *variable = NULL;
	size_t variables = 0;

	for (size_t i = first; i < end; i++)
		if (all->items[i].is_variable && !variables++)
			variable = &all->items[i];
	if (variables != 1 || p->way != WAY_VARIABLE) {
		add_escaped(out, value, len);
		return;
	}

	const char *old = buf_str(&all->value);
	size_t head = variable->start - all->items[first].start;
	size_t tail = all->items[end - 1].end - variable->end;
	bool is_within = head + tail <= len && !memcmp(value, old + variable->start - head, head) &&
	                 !memcmp(value + len - tail, old + variable->end, tail);
	size_t done = 0;

	if (is_within) {
		char *middle = xstrndup(value + head, len - head - tail);

		add_escaped(out, value, head);
		done = add_turned(out, p, variable, middle) ? len - tail : head;
		free(middle);
	}
	add_escaped(out, value + done, len - done);
}

static bool is_word_char(char c)
{
	return is_alnum(c) || is_among(c, "_.-") || (unsigned char)c > 127;
}

static struct strlist tokens_of(const char *text)
{
	struct strlist tokens = { 0 };

	for (size_t len; *text; text += len) {
		for (len = 1; is_word_char(*text) && is_word_char(text[len]);)
			len++;
		strlist_take(&tokens, xstrndup(text, len));
	}
	return tokens;
}

/* For each byte of the old text, and its end, where it is in the new; or GONE. To be freed. */
static size_t *follow_bytes(const char *old, const char *new)
{
	struct strlist from = tokens_of(old), to = tokens_of(new);
	size_t *where = xcalloc(strlen(old) + 1, sizeof(*where)), *next = where;
	char *steps = diff_steps(&from, &to);
	size_t i = 0, j = 0, at = 0;

	for (const char *step = steps; *step; step++) {
		size_t len = *step == '+' ? 0 : strlen(from.items[i++]);

		for (size_t k = 0; k < len; k++)
			*next++ = *step == ' ' ? at + k : GONE;
		at += *step == '-' ? 0 : strlen(to.items[j++]);
	}
	*next = at;
	free(steps);
	strlist_release(&from);
	strlist_release(&to);
	return where;
}

/* A variable that gives nothing is concerned only if the word that it is part of is. */
static bool is_intact(const struct piece *piece, const char *old, const size_t *where)
{
	size_t at = piece->start;

	if (at == piece->end)
		return *old && !(at && where[at - 1] == GONE && !is_space(old[at - 1])) &&
		       !(where[at] == GONE && !is_space(old[at]));
	for (; at < piece->end; at++)
		if (where[at] == GONE || where[at] - where[piece->start] != at - piece->start)
			return false;
	return true;
}

char *compose_respell(struct compose_project *p, const char *written, const char *value)
{
	struct pieces all = pieces_of(p, written);
	const char *old = buf_str(&all.value);
	size_t *where = follow_bytes(old, value), first = 0, at = 0;
	struct buf out = { 0 };

	for (size_t i = 0; i < all.count; i++) {
		const struct piece *piece = &all.items[i];
		bool is_empty = piece->start == piece->end;

		if (!is_intact(piece, old, where))
			continue;

		size_t next = where[piece->start] == GONE ? at : where[piece->start];

		add_changed(&out, p, &all, first, i, value + at, next - at);
		at = next + piece->end - piece->start;
		first = i + 1;
		/* One that stood alone must still do so on the day that it is set. */
		if (is_empty && i && is_space(piece->written[-1]) && out.len &&
		    !is_space(out.data[out.len - 1]))
			buf_addc(&out, ' ');
		buf_add(&out, piece->written, (size_t)(piece->written_end - piece->written));
		if (is_empty && is_space(*piece->written_end) && value[at] && !is_space(value[at]))
			buf_addc(&out, ' ');
	}
	add_changed(&out, p, &all, first, all.count, value + at, strlen(value + at));
	free(where);
	free(all.items);
	buf_release(&all.value);
	return buf_detach(&out);
}

bool compose_set_scalar(struct compose_project *p, struct yaml_text *y, size_t node,
                        const char *value)
{
	char *written = compose_respell(p, text_or(yaml_value(y, node), ""), value);
	bool is_set = yaml_set(y, node, written);

	free(written);
	return is_set;
}

static void assign(struct draft_file *file, const char *name, const char *written)
{
	char *text = dotenv_with(buf_str(&file->now.text), name, written);

	yaml_text_set(&file->now, text);
	free(text);
}

bool compose_assign(struct compose_project *p, struct places files, const char *name,
                    const char *value)
{
	enum way way = p->way;
	bool is_set = false;

	/* Variables may be defined by each other, even in a circle. */
	p->way = WAY_LITERAL;
	for (size_t i = 0; i < files.count && !(is_set && value); i++) {
		char *old = dotenv_get(buf_str(&files.items[i].file->now.text), name);
		char *written = old && value ? compose_respell(p, old, value) : NULL;

		if (old)
			assign(files.items[i].file, name, written);
		is_set |= old != NULL;
		free(written);
		free(old);
	}
	p->way = way;
	return is_set;
}

/* Counts the uses of a variable in a scalar. With a value, gives each that as its default. */
static size_t visit_uses(struct compose_project *p, struct yaml_text *y, size_t node,
                         const char *name, const char *value)
{
	const char *written = text_or(y->nodes[node].value, "");
	struct pieces all = pieces_of(p, strstr(written, name) ? written : "");
	struct buf out = { 0 };
	size_t uses = 0;

	for (const struct piece *piece = all.items; piece && piece < all.items + all.count;
	     piece++) {
		char *its = piece->is_variable ? name_of(piece) : NULL;

		uses += text_equal(its, name);
		if (!(value && text_equal(its, name) && add_with_default(&out, piece, value)))
			buf_add(&out, piece->written,
			        (size_t)(piece->written_end - piece->written));
		free(its);
	}
	if (uses && value)
		yaml_set(y, node, out.data);
	buf_release(&out);
	buf_release(&all.value);
	free(all.items);
	return uses;
}

static size_t visit_all_uses(struct compose_project *p, const char *name, const char *value)
{
	size_t uses = 0;

	for (struct draft_file *f = p->draft.files; f; f = f->next)
		for (size_t node = 1;
		     yaml_get(&f->now, f->now.nodes->first, "services") && node < f->now.count;
		     node++)
			uses += visit_uses(p, &f->now, node, name, value);
	return uses;
}

bool compose_set_variable(struct compose_project *p, const char *name, const char *value)
{
	if (is_exported(p, name))
		return false;
	if (assign_in_dotenv(p, name, value) || !value)
		return true;
	/* A single default is one line to change, and needs no second file. */
	if (p->way == WAY_VARIABLE)
		return visit_all_uses(p, name, NULL) == 1 && visit_all_uses(p, name, value);

	struct places files = compose_dotenvs(p);
	char *written = compose_escape(value);

	assign(files.items[0].file, name, written);
	json_set_string(p->turned, name, value);
	free(written);
	free(files.items);
	return true;
}
