/* Changing a service's image, variables and volumes. */
#include <stdlib.h>

#include "base/text.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

typedef size_t entry_finder(struct compose_project *p, const struct yaml_text *y, size_t holder,
                            const char *name);

static struct place find_entry(struct compose_project *p, const char *key, entry_finder *find,
                               const char *name)
{
	struct places all = compose_places(p, key);
	struct place at = { 0 };

	for (size_t i = 0; i < all.count && !at.node; i++) {
		at = all.items[i];
		at.node = find(p, &at.file->now, at.node, name);
	}
	free(all.items);
	return at;
}

/* From every place, since each would uncover the next. A member that is left empty goes too. */
static bool remove_entries(struct compose_project *p, const char *key, entry_finder *find,
                           const char *name)
{
	for (struct place at; (at = find_entry(p, key, find, name)).node;) {
		struct yaml_text *y = &at.file->now;
		const struct yaml_node *holder = &y->nodes[y->nodes[at.node].parent];
		bool is_needless = holder->count == 1 && text_equal(holder->key, key) &&
		                   !holder->has_properties && !yaml_own(y, holder->parent, "<<");

		if (!yaml_remove(y, is_needless ? y->nodes[at.node].parent : at.node))
			return false;
	}
	return true;
}

/* To the winning member, or to a new one. item is its form for a list. */
static bool add_entry(struct compose_project *p, const char *key, const char *item,
                      const char *name, const char *value)
{
	struct place at = compose_winner(p, key);
	char *written = compose_escape(item), *written_value = value ? compose_escape(value) : NULL;
	bool is_added = false;

	if (at.file && !at.is_inherited && !yaml_value(&at.file->now, at.node)) {
		const struct yaml_node *holder = &at.file->now.nodes[at.node];
		bool is_map = holder->kind == NODE_MAP;

		is_added = yaml_insert(&at.file->now, at.node, holder->count, is_map ? name : NULL,
		                       is_map ? written_value : written);
	} else if ((at = compose_winner(p, NULL)).file) {
		is_added = yaml_add_list(&at.file->now, at.node, key, written);
	}
	free(written);
	free(written_value);
	return is_added;
}

static size_t find_member(struct compose_project *p, const struct yaml_text *y, size_t service,
                          const char *key)
{
	(void)p;
	return yaml_member(y, service, key);
}

bool compose_set_member(struct compose_project *p, const char *key, const char *value)
{
	struct place at = compose_winner(p, key);

	if (!value)
		return remove_entries(p, NULL, find_member, key);
	if (at.file)
		return compose_set_scalar(p, &at.file->now, at.node, value);
	at = compose_winner(p, NULL);
	return at.file && yaml_insert(&at.file->now, at.node, 0, key, value);
}

static size_t find_variable(struct compose_project *p, const struct yaml_text *y, size_t holder,
                            const char *name)
{
	size_t found = yaml_member(y, holder, name);

	(void)p;
	yaml_foreach(item, y, y->nodes[holder].kind == NODE_LIST ? holder : 0) {
		const char *text = yaml_value(y, item);

		if (text_starts(text, name) && strcspn(text, "=") == strlen(name))
			found = item;
	}
	return found;
}

static bool change_variable(struct compose_project *p, struct place at, const char *name,
                            const char *value)
{
	struct yaml_text *y = &at.file->now;
	const char *old = text_or(yaml_value(y, at.node), "");

	if (y->nodes[at.node].key)
		return compose_set_scalar(p, y, at.node, value);

	char *written = compose_respell(p, old + strlen(name) + (old[strlen(name)] == '='), value);
	char *item = xasprintf("%s=%s", name, written);
	bool is_set = yaml_set(y, at.node, item);

	free(item);
	free(written);
	return is_set;
}

bool compose_set_env(struct compose_project *p, const char *name, const char *value)
{
	struct place at = find_entry(p, "environment", find_variable, name);
	struct places files = compose_env_files(p);
	/* A name alone takes away what a file gives. */
	char *item = value ? xasprintf("%s=%s", name, value) : xstrdup(name);
	bool is_done;

	if (p->way == WAY_OUTRANK) {
		is_done = add_entry(p, "environment", item, name, value);
	} else if (!value) {
		compose_assign(p, files, name, NULL);
		is_done = remove_entries(p, "environment", find_variable, name);
	} else {
		is_done = at.node ? change_variable(p, at, name, value)
		                  : compose_assign(p, files, name, value);
	}
	free(item);
	free(files.items);
	return is_done;
}

static size_t find_volume(struct compose_project *p, const struct yaml_text *y, size_t list,
                          const char *target)
{
	size_t found = 0;

	yaml_foreach(item, y, list) {
		const char *written =
			text_or(yaml_value(y, item), yaml_value(y, yaml_get(y, item, "target")));
		char *text = compose_expand(p, text_or(written, ""));
		const char *colon = strstr(text, ":/"), *its = colon ? colon + 1 : text;
		size_t len = strcspn(its, ":");

		len -= len > 1 && its[len - 1] == '/' && !text_ends(target, "/");
		if (len == strlen(target) && !strncmp(its, target, len))
			found = item;
		free(text);
	}
	return found;
}

bool compose_set_volume(struct compose_project *p, const char *target, const char *volume)
{
	struct place at = find_entry(p, "volumes", find_volume, target);

	if (volume && at.node && p->way != WAY_OUTRANK && yaml_value(&at.file->now, at.node))
		return compose_set_scalar(p, &at.file->now, at.node, volume);
	return (p->way == WAY_OUTRANK || remove_entries(p, "volumes", find_volume, target)) &&
	       (!volume || add_entry(p, "volumes", volume, NULL, NULL));
}
