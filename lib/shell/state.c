/* A shell's variables, its unknown values and its guesses. */
#include "shell/state.h"

#include <stdlib.h>

enum {
	MOST_WORK = 4 << 20, /* about a unit for each byte that is read or made */
	VARIABLE_WORK = 32,
};

struct shell shell_fork(const struct shell *sh)
{
	struct shell child = *sh;

	child.variables = json_copy(sh->variables);
	child.exported = json_copy(sh->exported);
	child.functions = json_copy(sh->functions);
	child.shadowed = NULL;
	child.params = (struct strlist){ 0 };
	strlist_extend(&child.params, &sh->params);
	child.folder = xstrdup(sh->folder);
	json_foreach(variable, child.variables)
		json_foreach(item, variable)
			shell_spend(&child, VARIABLE_WORK + strlen(item->valuestring));
	return child;
}

void shell_release(struct shell *sh)
{
	cJSON_Delete(sh->variables);
	cJSON_Delete(sh->exported);
	cJSON_Delete(sh->functions);
	strlist_release(&sh->params);
	free(sh->folder);
}

void shell_set(struct shell *sh, const char *name, const struct strlist *values)
{
	json_set(sh->variables, name, json_new_strings(values));
	if (sh->exports_all)
		json_set_bool(sh->exported, name, true);
}

void shell_set_one(struct shell *sh, const char *name, const char *value)
{
	shell_set(sh, name, &(struct strlist){ (char **)&value, 1 });
}

void shell_set_opaque(struct shell *sh, const char *name)
{
	char *value = xasprintf(MARK_OPAQUE "$%s" MARK_END, name);

	shell_set_one(sh, name, value);
	free(value);
}

bool shell_is_setting(const char *name)
{
	return is_alpha(*name) && *name != to_lower(*name) && !text_equal(name, "IFS");
}

/* What it was started with is kept, since that holds the likes of HOME. An array is its own. */
void shell_doubt_variables(struct shell *sh)
{
	sh->walk->has_unread_variables = true;
	json_foreach(variable, sh->variables) {
		cJSON *value = variable->child;

		if (shell_spend(sh, VARIABLE_WORK) && value && !value->next &&
		    shell_is_setting(variable->string) &&
		    !json_get(sh->inherited, variable->string))
			xtake(&value->valuestring,
			      xasprintf(MARK_OPAQUE "$%s" MARK_END, variable->string));
	}
}

cJSON *shell_environment(const struct shell *sh)
{
	cJSON *env = json_new_object();

	json_foreach(variable, sh->variables) {
		sh->walk->work += VARIABLE_WORK;
		if (variable->child && json_get(sh->exported, variable->string))
			cJSON_AddItemToObject(env, variable->string, json_copy(variable->child));
	}
	return env;
}

bool shell_spend(struct shell *sh, size_t work)
{
	sh->walk->work += (long)work;
	sh->walk->gave_up |= sh->walk->work > MOST_WORK;
	return !sh->walk->gave_up;
}

static bool is_among_guesses(uint64_t place, const struct guess *guesses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (guesses[i].place == place)
			return true;
	return false;
}

bool shell_guess(struct shell *sh, bool usual, bool is_likely)
{
	struct walk *walk = sh->walk;
	/* One command may hold several guesses. */
	uint64_t place = sh->place++;

	if (!is_among_guesses(place, walk->guesses, walk->guess_count))
		*PUSH(walk->guesses, walk->guess_count) = (struct guess){ place, is_likely };
	return usual != is_among_guesses(place, walk->flipped, walk->flipped_count);
}

bool shell_succeeded(struct shell *sh)
{
	if (sh->status == STATUS_UNKNOWN)
		sh->status = shell_guess(sh, true, false) ? STATUS_TRUE : STATUS_FALSE;
	return sh->status == STATUS_TRUE;
}

char *without_unset(const char *word)
{
	struct buf out = { 0 };

	for (const char *p = word; *p; p += *p != '\0') {
		if (*p == *MARK_UNSET)
			p += strcspn(p, MARK_END);
		else
			buf_addc(&out, *p);
	}
	return buf_detach(&out);
}

char *walk_text(const char *word)
{
	struct buf out = { 0 };

	for (const char *p = word; *p; p++)
		if (!strchr(MARK_OPAQUE MARK_UNSET MARK_END, *p))
			buf_addc(&out, *p);
	return buf_detach(&out);
}

bool walk_knows(const char *word)
{
	return !strpbrk(word, MARK_OPAQUE MARK_UNSET);
}

char *walk_unknown(const char *text)
{
	return xasprintf(MARK_OPAQUE "%s" MARK_END, text);
}

void walk_script(struct walk *walk, const char *text, const struct strlist *params,
                 const cJSON *env, const char *folder)
{
	struct shell sh = {
		walk, json_new_object(),         json_new_object(),           json_new_object(),
		env,  .folder = xstrdup(folder), .is_outermost = !walk->depth
	};

	if (!walk->variables)
		walk->variables = json_new_object();
	strlist_extend(&sh.params, params);
	json_foreach(variable, env) {
		if (!cJSON_IsString(variable) || text_equal(variable->string, "IFS"))
			continue;
		json_push(cJSON_AddArrayToObject(sh.variables, variable->string),
		          json_new_string(variable->valuestring));
		cJSON_AddTrueToObject(sh.exported, variable->string);
	}
	shell_run_text(&sh, text);
	shell_release(&sh);
}

void walk_release(struct walk *walk)
{
	free(walk->guesses);
	cJSON_Delete(walk->variables);
	strlist_release(&walk->constants);
	strlist_release(&walk->tested_files);
}
