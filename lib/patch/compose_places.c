/* Where a service is written: in several files, behind anchors, and in what it extends. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

enum { DEEPEST_FILE = 8 };

static struct draft_file *open_named(struct compose_project *p, const struct draft_file *beside,
                                     const char *written)
{
	char *folder = beside ? path_dir(beside->path) : xstrdup(p->folder);
	char *name = compose_expand(p, written);
	struct draft_file *file = draft_open(&p->draft, folder, name);

	free(name);
	free(folder);
	return file;
}

/* Adds what a path, a mapping with a `path`, or a list of those names. The last comes first. */
static void add_paths(const struct yaml_text *y, size_t node, struct strlist *paths, int depth)
{
	const struct yaml_node *n = &y->nodes[node = yaml_resolve(y, node)];

	if (n->value && *n->value)
		strlist_add(paths, n->value);
	if (n->kind == NODE_MAP && depth < 2)
		add_paths(y, yaml_member(y, node, "path"), paths, depth + 1);
	for (size_t i = n->count; n->kind == NODE_LIST && depth < 3 && i-- > 0;)
		add_paths(y, yaml_child(y, node, i), paths, depth + 1);
}

/* depth is 0 in the project's own files, whose paths start from its folder. */
static void add_layers(struct compose_project *p, struct places *layers, struct place in,
                       const char *name, int depth)
{
	const struct yaml_text *y = &in.file->now;
	const struct draft_file *beside = depth ? in.file : NULL;
	size_t document = y->nodes->first;

	while (document && y->nodes[document].next)
		document = y->nodes[document].next;
	for (; document && depth < DEEPEST_FILE; document = y->nodes[document].previous) {
		struct strlist included = { 0 };

		in.node = yaml_get(y, yaml_get(y, document, "services"), name);
		if (y->nodes[in.node].kind == NODE_MAP)
			*PUSH(layers->items, layers->count) = in;

		size_t extends = yaml_get(y, in.node, "extends");
		const char *base = text_or(yaml_value(y, extends),
		                           yaml_value(y, yaml_get(y, extends, "service")));
		const char *other = yaml_value(y, yaml_get(y, extends, "file"));

		if (base)
			add_layers(p, layers,
			           (struct place){ other ? open_named(p, beside, other) : in.file,
			                           0, true },
			           base, depth + 1);
		add_paths(y, in.is_inherited ? 0 : yaml_get(y, document, "include"), &included, 0);
		for (size_t i = 0; i < included.count; i++)
			add_layers(p, layers,
			           (struct place){ open_named(p, beside, included.items[i]) }, name,
			           depth + 1);
		strlist_release(&included);
	}
}

static struct places open_given(struct compose_project *p, const char *key)
{
	struct strlist paths = { 0 };
	struct places files = { 0 };

	json_strings(json_array(p->given, key), &paths);
	for (size_t i = paths.count; i-- > 0;)
		*PUSH(files.items, files.count) =
			(struct place){ draft_open(&p->draft, p->folder, paths.items[i]) };
	strlist_release(&paths);
	return files;
}

struct places compose_places(struct compose_project *p, const char *key)
{
	struct places files = open_given(p, "files"), layers = { 0 }, found = { 0 };

	for (size_t i = 0; i < files.count; i++)
		add_layers(p, &layers, files.items[i], p->service, 0);
	for (size_t i = 0; i < layers.count; i++) {
		struct place at = layers.items[i];

		at.node = key ? yaml_get(&at.file->now, at.node, key) : at.node;
		if (at.node)
			*PUSH(found.items, found.count) = at;
	}
	free(layers.items);
	free(files.items);
	return found;
}

struct place compose_winner(struct compose_project *p, const char *key)
{
	struct places all = compose_places(p, key);
	struct place winner = all.count ? all.items[0] : (struct place){ 0 };

	free(all.items);
	return winner;
}

struct places compose_dotenvs(struct compose_project *p)
{
	struct places files = open_given(p, "env_files");

	if (!files.count)
		*PUSH(files.items, files.count) =
			(struct place){ draft_open(&p->draft, p->folder, ".env") };
	return files;
}

struct places compose_env_files(struct compose_project *p)
{
	struct places lists = compose_places(p, "env_file"), files = { 0 };

	for (size_t i = 0; i < lists.count; i++) {
		const struct place *at = &lists.items[i];
		struct strlist paths = { 0 };

		add_paths(&at->file->now, at->node, &paths, 0);
		for (size_t k = 0; k < paths.count; k++)
			*PUSH(files.items, files.count) = (struct place){ open_named(
				p, at->is_inherited ? at->file : NULL, paths.items[k]) };
		strlist_release(&paths);
	}
	free(lists.items);
	return files;
}

bool compose_unshare(struct compose_project *p, const char *key)
{
	struct places layers = compose_places(p, NULL);
	struct place own = { 0 }, from = { 0 };

	for (size_t i = 0; i < layers.count && !from.node; i++) {
		from = layers.items[i];
		own = from.is_inherited ? own : from;
		from.node = yaml_get(&from.file->now, from.node, key);
	}
	free(layers.items);
	return own.file && from.node &&
	       (from.file != own.file || from.node != yaml_own(&own.file->now, own.node, key)) &&
	       yaml_copy(&own.file->now, own.node, key, &from.file->now, from.node);
}
