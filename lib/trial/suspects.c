#include "trial/suspects.h"

#include "base/text.h"
#include "protocol/request.h"

static bool has_later_turn(const struct task *task, const cJSON *request)
{
	struct request_view view = request_view(request);
	bool answered = false;

	message_foreach(m, &view) {
		if (answered && m.role == ROLE_USER)
			return true;
		answered |= m.role == ROLE_ASSISTANT;
	}
	return !task->scenario->is_request && json_at(task->scenario->doc, "turns.1");
}

cJSON *suspects_describe_plan(struct flag_context *context, struct trial_context *ctx,
                              const struct plan *plan)
{
	cJSON *first = NULL;

	for (size_t i = 0; i < plan->count; i++) {
		struct task *task = &plan->tasks[i];

		if (task->skipped)
			continue;

		cJSON *request = trial_first_request(ctx, (struct trial_spec){ task, 1 });

		context->has_later_turn |= has_later_turn(task, request);
		context->offers_tools |=
			request_view(request).offers_tools || json_first(task->scenario->tools);
		context->prompt_tokens = MAX(context->prompt_tokens, task->prompt_tokens);
		if (first)
			cJSON_Delete(request);
		else
			context->request = first = request;
	}
	return first;
}

static bool only_adds(const struct flag *flag)
{
	for (size_t i = 0; i < flag->edits.count; i++)
		if (text_starts(flag->edits.items[i], "drop-") ||
		    text_starts(flag->edits.items[i], "unset-"))
			return false;
	return true;
}

void suspects_resolve(struct flag_list *flags, const struct flag_context *context, bool by_program)
{
	for (struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		flag_resolve(flag, context);
		if (by_program && context->launch->kind == CONFIG_UNSEEN && !only_adds(flag))
			flag_cannot(flag, "the hooks do not show the command from which to remove "
			                  "that; add 'server:' to qwendiag.yaml");
	}
}

static struct flag work_out(const char *name, const char *value, const struct flag_context *context)
{
	struct flag flag = { xstrdup(name), xstrdup(value) };

	flag_resolve(&flag, context);
	return flag;
}

void suspects_of(const int64_t counts[MODE_COUNT], mode_set counted, struct strlist *names)
{
	for (enum mode mode; (mode = mode_commonest(counts, counted)) != MODE_OK;
	     counted &= ~MODE_BIT(mode)) {
		struct strlist flags = { 0 };

		mode_suspects(mode, &flags);
		strlist_merge(names, &flags);
		strlist_release(&flags);
	}
}

void suspects_not_tried(struct dict *reasons, const struct flag_list *flags,
                        const struct strlist *suspects, const struct flag_context *context,
                        bool can_restart, bool tries_all)
{
	for (const struct flag_info *info = flag_infos(); info->name; info++) {
		if (flag_find(flags, info->name))
			continue;

		bool is_suspect = strlist_has(suspects, info->name);
		bool is_due = tries_all && !json_true(info->entry, "suspect_only");

		if (info->needs_value || (!is_suspect && !is_due)) {
			dict_set(reasons, info->name,
			         is_suspect ? "suspected, but only --flags can give a value to try"
			         : is_due   ? "only --flags can give a value to try"
			                    : "not suspected of the failures seen");
			continue;
		}

		struct flag flag = work_out(info->name, NULL, context);

		dict_set(reasons, info->name,
		         flag.untested ? flag.untested
		         : flag.doubt  ? flag.doubt
		         : can_restart || !edits_need_restart(&flag.edits)
		                 ? "suspected, but not in --flags"
		         : is_suspect ? "suspected, but only a restart can try it"
		                      : "only a restart can try it");
		flag_release(&flag);
	}
}

void suspects_add(struct flag_list *flags, const struct strlist *names,
                  const struct flag_context *context, bool can_restart, size_t most,
                  struct strlist *out_of_reach)
{
	/* Only garbage makes dtype a suspect. In llama.cpp it is the f16 cache that overflows. */
	bool suspects_f16 = strlist_has(names, "dtype") &&
	                    dialect_has(context->launch->dialect, "launch.cache_may_overflow");

	for (size_t i = 0; i < names->count && flags->count < most; i++) {
		const char *name = names->items[i];

		if (flag_find(flags, name) || flag_info(name)->needs_value)
			continue;

		struct flag flag =
			work_out(name, suspects_f16 && text_equal(name, "kv-cache") ? "bf16" : NULL,
		                 context);
		bool applies = !flag.untested && !flag.doubt;

		if (applies && (can_restart || !edits_need_restart(&flag.edits))) {
			*PUSH(flags->flags, flags->count) = flag;
			continue;
		}
		if (applies && out_of_reach && !strlist_has(out_of_reach, name))
			strlist_add(out_of_reach, name);
		flag_release(&flag);
	}
}
