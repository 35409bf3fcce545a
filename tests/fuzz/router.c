/*
 * A router's file, of either kind. It is refused, or else a changed copy of it gives one model the
 * change and leaves the other models as they were.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/command.h"
#include "config/router.h"

#define VALUE "it's \"x\""

enum { MODELS_COMPARED = 4 };

static void require_same_settings(const struct launch_config *a, const struct launch_config *b)
{
	struct strlist diff = { 0 };

	launch_config_diff(a, b, &diff);
	if (diff.count)
		fuzz_fail("another model has changed: %s", diff.items[0]);
}

static void check_copy(enum router_kind kind, const struct router *r, const struct strlist *models,
                       const char *copy)
{
	for (size_t i = 0; i < MIN(models->count, MODELS_COMPARED); i++) {
		struct launch_config before, after;
		struct error err;
		bool was_read = router_read(r, models->items[i], &before, &err) == 0;

		if (router_file_read(&after, kind, "copy", copy, models->items[i], &err) < 0) {
			if (was_read)
				fuzz_fail("the copy is refused: %s\n%s", err.message, copy);
		} else if (i && was_read) {
			require_same_settings(&before, &after);
		} else if (!i && command_dialect(before.command) && !strchr(before.command, '$')) {
			struct args args = launch_config_args(&after);

			require_same_text("the change", args_get(&args, "--chat-template"), VALUE);
			strlist_release(&args.words);
		}
		launch_config_release(&before);
		launch_config_release(&after);
	}
}

static void check(enum router_kind kind, const char *command)
{
	struct strlist models = { 0 }, edits = { 0 };
	struct router_change change = { 0 };
	struct launch_config outer;
	struct error err = { 0 };

	launch_config_init(&outer, CONFIG_SHELL, command);
	outer.inherited = json_new_object();
	strlist_add(&edits, "drop-args:--flash-attn");
	strlist_add(&edits, "args:--chat-template 'it'\\''s \"x\"'");

	struct router *r = router_open(&outer, &err);

	if (r)
		router_models(r, &models);
	else
		REQUIRE(*err.message);
	if (models.count && router_change(r, models.items[0], &edits, &change, &err) == 0 &&
	    change.file.len)
		check_copy(kind, r, &models, change.file.data);
	router_change_release(&change);
	router_free(r);
	launch_config_release(&outer);
	strlist_release(&models);
	strlist_release(&edits);
}

void fuzz_router(const struct buf *input)
{
	fuzz_write("file", buf_str(input), input->len);
	check(ROUTER_PRESETS, "llama-server --models-preset file");
	check(ROUTER_SWAP, "llama-swap -config file");
}
