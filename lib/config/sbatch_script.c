#include "config/sbatch_script.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/script.h"
#include "input/shell.h"

#define DIRECTIVE "#SBATCH"

/* sbatch reads no further than the first line that is neither blank nor a comment. */
static const char *body_of(const char *script)
{
	const char *line = script;

	while (*line && is_among(line[strspn(line, " \t")], "#\n"))
		line = shell_next_line(line);
	return line;
}

static struct strlist directive_words(const char *script)
{
	struct strlist words = { 0 };

	for (const char *line = script, *body = body_of(script); line < body;
	     line = shell_next_line(line)) {
		if (!text_starts(line, DIRECTIVE))
			continue;

		const char *options = line + strlen(DIRECTIVE);
		char *text = xstrndup(options, strcspn(options, "\n"));
		struct script read = script_read(text);

		for (size_t i = 0; i < read.count; i++)
			if (read.tokens[i].kind == TOKEN_WORD)
				strlist_add(&words, read.tokens[i].value);
		script_release(&read);
		free(text);
	}
	return words;
}

char *sbatch_option(const char *script, const char *name, char letter)
{
	struct strlist words = directive_words(script);
	size_t len = strlen(name);
	char *value = NULL;

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		const char *next = i + 1 < words.count ? words.items[i + 1] : "";
		bool is_short = letter && word[0] == '-' && word[1] == letter;

		if (text_equal(word, name) || (is_short && !word[2]))
			xreplace(&value, *next == '-' ? "" : next);
		else if (text_starts(word, name) && word[len] == '=')
			xreplace(&value, word + len + 1);
		else if (is_short)
			xreplace(&value, word + 2);
	}
	strlist_release(&words);
	return value;
}

int sbatch_check(const char *script, struct error *err)
{
	static const struct {
		const char *name;
		char letter;
		const char *why;
	} refused[] = {
		{ "--array", 'a',
		  "would start many servers; remove it, and give bisect --servers" },
		{ "--wait", 'W', "keeps sbatch from returning; remove it" },
		{ "--test-only", 0, "submits nothing; remove it" },
		{ "hetjob", 0, "makes several jobs of it; use start and stop hooks for that" },
	};

	for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
		char *value = sbatch_option(script, refused[i].name, refused[i].letter);
		bool is_given = value != NULL;

		free(value);
		if (is_given)
			return error_input(err, DIRECTIVE " %s %s", refused[i].name,
			                   refused[i].why);
	}
	return 0;
}

static bool is_for_posix_shell(const char *script)
{
	char *line = xstrndup(script, strcspn(script, "\n"));
	bool is = text_mentions(line, "sh") && !text_mentions(line, "csh|fish");

	free(line);
	return is;
}

char *sbatch_text(const char *edited, const char *original, const char *first)
{
	const char *head = body_of(edited) > edited ? edited : original;
	struct buf text = { 0 };

	if (!text_starts(head, "#!"))
		buf_adds(&text, "#!/bin/bash\n");
	buf_add(&text, head, (size_t)(body_of(head) - head));
	if (first && is_for_posix_shell(text.data))
		buf_addf(&text, "%s ", first);
	buf_addf(&text, "%s\n", body_of(edited));
	return buf_detach(&text);
}
