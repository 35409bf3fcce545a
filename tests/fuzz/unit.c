/*
 * A systemd unit, which is also its own EnvironmentFile=. It is refused, or else its drop-in reads
 * back as the change that was meant.
 */
#include "fuzz.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/unit_file.h"
#include "input/script.h"
#include "input/unit_syntax.h"

static void check_quoting(const char *text)
{
	struct buf quoted = { 0 }, word = { 0 }, line = { 0 };
	cJSON *variables = json_new_object();

	unit_quote(&quoted, text);
	require_same_text("what follows a word", unit_word(quoted.data, ESCAPES_STRICT, &word), "");
	require_same_text("a quoted word", buf_str(&word), text);
	unit_write_variable(&line, "NAME", text);
	unit_read_variables(line.data, variables);
	require_same_text("a variable", json_string(variables, "NAME"), text);
	cJSON_Delete(variables);
	buf_release(&quoted);
	buf_release(&word);
	buf_release(&line);
}

/* The unit's own files must stay unread, since they would be this machine's. */
static int read_unit(struct unit *unit, struct launch_config *launch, const char *text,
                     const char *drop_in, struct error *err)
{
	unit_init(unit, "llm@8000.service", SCOPE_USER);
	if (unit_add_file(unit, "unit", text, err) < 0 ||
	    unit_add_file(unit, "drop-in", drop_in, err) < 0)
		return -1;
	strlist_release(&unit->env_files);
	strlist_take(&unit->env_files, path_absolute("variables"));
	return unit_resolve(unit, launch, err);
}

static void check_change(const struct unit *unit, struct launch_config *launch, const char *text)
{
	struct strlist words = { 0 };
	struct launch_config again;
	struct unit changed;
	struct error err;

	xtake(&launch->command, xasprintf("%s 'it'\\''s $5 %% \"new\"'", launch->command));

	char *fix = unit_fix(unit, launch);

	if (read_unit(&changed, &again, text, fix, &err) == 0) {
		script_words(again.command, &words);
		/* What takes a shell is now that shell's script. */
		if (!text_equal(again.command, launch->command))
			require_same_text("the script", words.items[words.count - 1],
			                  launch->command);
		launch_config_release(&again);
	} else {
		REQUIRE(strstr(err.message, "too long"));
	}
	strlist_release(&words);
	unit_release(&changed);
	free(fix);
}

void fuzz_unit(const struct buf *input)
{
	const char *text = buf_str(input);
	struct launch_config launch;
	struct error err = { 0 };
	struct unit unit;

	check_quoting(text);
	fuzz_write("variables", text, strlen(text));
	if (read_unit(&unit, &launch, text, "", &err) == 0) {
		check_change(&unit, &launch, text);
		launch_config_release(&launch);
	} else {
		require_refusal(&err);
	}
	unit_release(&unit);
}
