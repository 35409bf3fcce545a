#include "trial/suspects.h"

#include "base/text.h"
#include "protocol/request.h"

enum { MOST_CHOSEN = 8 };

static bool has_later_turn(const struct task *task, const cJSON *request)
{
	bool answered = false;

	json_foreach(message, json_array(request, "messages")) {
		if (answered && message_is(message, "user"))
			return true;
		answered |= message_is(message, "assistant");
	}
	return !task->scenario->is_request && json_at(task->scenario->doc, "turns.1");
}

void scene_init(struct scene *scene, struct trial_context *ctx, const struct plan *plan,
                const struct launch_config *launch, const cJSON *live)
{
	struct flag_context *at = &scene->flag_context;

	*scene = (struct scene){ { launch, ctx->server, live } };
	for (size_t i = 0; i < plan->count; i++) {
		struct task *task = &plan->tasks[i];

		if (task->skipped)
			continue;

		cJSON *request = trial_first_request(ctx, (struct trial_spec){ task, 1 });

		at->has_later_turn |= has_later_turn(task, request);
		at->offers_tools |= request_tools(request) || json_first(task->scenario->tools);
		at->prompt_tokens = MAX(at->prompt_tokens, task->prompt_tokens);
		if (scene->request)
			cJSON_Delete(request);
		else
			at->request = scene->request = request;
	}
}

void scene_release(struct scene *scene)
{
	cJSON_Delete(scene->request);
}

static bool only_adds(const struct flag *flag)
{
	for (size_t i = 0; i < flag->edits.count; i++)
		if (text_starts(flag->edits.items[i], "drop-") ||
		    text_starts(flag->edits.items[i], "unset-"))
			return false;
	return true;
}

void suspects_resolve(struct flag_list *flags, const struct scene *scene, bool by_program)
{
	for (struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		flag_resolve(flag, &scene->flag_context);
		if (by_program && scene->flag_context.launch->kind == CONFIG_UNSEEN &&
		    !only_adds(flag))
			flag_cannot(flag, "the hooks do not show the command from which to remove "
			                  "that; add 'server:' to qwendiag.yaml");
	}
}

static struct flag work_out(const char *name, const char *value, const struct scene *scene)
{
	struct flag flag = { xstrdup(name), xstrdup(value) };

	flag_resolve(&flag, &scene->flag_context);
	return flag;
}

void suspects_of(const int64_t counts[MODE_COUNT], mode_set counted, struct strlist *names)
{
	for (enum mode mode; (mode = mode_commonest(counts, counted)) != MODE_OK;
	     counted &= ~MODE_BIT(mode)) {
		struct strlist flags = { 0 };

		strlist_split(&flags, modes[mode].flags, ' ');
		for (size_t i = 0; i < flags.count; i++)
			if (!strlist_has(names, flags.items[i]))
				strlist_add(names, flags.items[i]);
		strlist_release(&flags);
	}
}

cJSON *suspects_not_tried(const struct flag_list *flags, const struct strlist *suspects,
                          const struct scene *scene, bool can_restart)
{
	cJSON *reasons = json_new_object();

	for (const struct flag_info *info = flag_catalogue; info->name; info++) {
		if (flag_find(flags, info->name))
			continue;
		if (!strlist_has(suspects, info->name) || info->needs_value) {
			json_set_string(
				reasons, info->name,
				strlist_has(suspects, info->name)
					? "suspected, but only --flags can give a value to try"
					: "not suspected of the failures seen");
			continue;
		}

		struct flag flag = work_out(info->name, NULL, scene);

		json_set_string(reasons, info->name,
		                flag.untested ? flag.untested
		                : flag.doubt  ? flag.doubt
		                : !can_restart && edits_need_restart(&flag.edits)
		                        ? "suspected, but only a restart can try it"
		                        : "suspected, but not in --flags");
		flag_release(&flag);
	}
	return reasons;
}

void suspects_add(struct flag_list *flags, const struct strlist *names, const struct scene *scene,
                  bool can_restart, struct strlist *out_of_reach)
{
	/* Only garbage puts dtype among the suspects, and llama.cpp's counterpart is an f16 cache
	 * that overflows. */
	bool suspects_f16 = strlist_has(names, "dtype") &&
	                    scene->flag_context.launch->dialect->id == DIALECT_LLAMA_CPP;

	for (size_t i = 0; i < names->count && flags->count < MOST_CHOSEN; i++) {
		const char *name = names->items[i];

		if (flag_find(flags, name) || flag_info(name)->needs_value)
			continue;

		struct flag flag = work_out(
			name, suspects_f16 && text_equal(name, "kv-cache") ? "bf16" : NULL, scene);
		bool applies = !flag.untested && !flag.doubt;

		if (applies && (can_restart || !edits_need_restart(&flag.edits))) {
			*PUSH(flags->flags, flags->count) = flag;
			continue;
		}
		if (applies)
			strlist_add(out_of_reach, name);
		flag_release(&flag);
	}
}
