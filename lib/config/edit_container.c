#include "config/edit_container.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/docker_run.h"
#include "config/reading.h"
#include "config/rewrite.h"

static int rewrite(struct launch_config *launch, word_list_change *change,
                   bool (*holds)(const struct launch_config *, const void *), const char *text,
                   const char *what, struct error *err)
{
	if (!launch_reading(launch)->starts->in_container)
		return error_input(err, "only a compose service or a 'docker run' has %s to change",
		                   what);
	if (!rewrite_words(launch, change, holds, text))
		return error_input(err, "'%s' comes from a place that cannot be edited", text);
	return 0;
}

/* Puts the added words, which may be NULL, in the place of `count` others. */
static void splice(struct strlist *words, size_t start, size_t count, const struct strlist *added)
{
	struct strlist out = { 0 };

	strlist_extend(&out, &(struct strlist){ words->items, start });
	if (added)
		strlist_extend(&out, added);
	strlist_extend(&out, &(struct strlist){ words->items + start + count,
	                                        words->count - start - count });
	strlist_release(words);
	*words = out;
}

static bool has_image(const struct launch_config *launch, const void *image)
{
	return text_equal(launch_config_image(launch), image);
}

static bool replace_image(struct word_list *list, const void *image)
{
	bool differs = list->image && !text_equal(list->words.items[list->image], image);

	if (differs)
		xreplace(&list->words.items[list->image], image);
	return differs;
}

int edit_image(struct launch_config *launch, const char *image, struct error *err)
{
	if (launch_config_has_own_container(launch))
		xreplace(&launch->image, image);
	return rewrite(launch, replace_image, has_image, image, "an image", err);
}

static bool is_mount_of(const char *mount, const char *path)
{
	size_t len = strlen(path);

	return mount && (text_equal(mount_target(mount), path) ||
	                 (strncmp(mount, path, len) == 0 && mount[len] == ':'));
}

static bool lacks_mount(const struct launch_config *launch, const void *path)
{
	const struct strlist *mounts = &launch_reading(launch)->starts->mounts;

	for (size_t i = 0; i < mounts->count; i++)
		if (is_mount_of(mounts->items[i], path))
			return false;
	return true;
}

/* The options may be in an array, so any word is tried as the start of one. */
static bool remove_mount(struct word_list *list, const void *path)
{
	for (size_t i = 0; i < list->words.count; i++) {
		struct run_option option = { 0 };
		char *mount = docker_run_next(&list->words, i, &option) ? docker_run_mount(&option)
		                                                        : NULL;
		bool is_it = is_mount_of(mount, path);

		free(mount);
		if (is_it) {
			splice(&list->words, i, option.count, NULL);
			return true;
		}
	}
	return false;
}

int edit_drop_volume(struct launch_config *launch, const char *path, struct error *err)
{
	json_foreach_safe(volume, launch->volumes)
		if (text_equal(json_string(volume, "target"), path) ||
		    text_equal(json_string(volume, "source"), path))
			json_delete(launch->volumes, volume);
	return rewrite(launch, remove_mount, lacks_mount, path, "volumes", err);
}

static bool has_mount(const struct launch_config *launch, const void *volume)
{
	char *target = xstrndup(mount_target(volume), strcspn(mount_target(volume), ":"));
	bool has = !lacks_mount(launch, target);

	free(target);
	return has;
}

static bool insert_mount(struct word_list *list, const void *volume)
{
	char *words[] = { "-v", (char *)volume };
	bool adds = list->image && !strlist_has(&list->words, volume);

	if (adds)
		splice(&list->words, list->image, 0, &(struct strlist){ words, ARRAY_LEN(words) });
	return adds;
}

int edit_add_volume(struct launch_config *launch, const char *volume, struct error *err)
{
	struct strlist parts = { 0 };

	strlist_split(&parts, volume, ':');

	int rc = edit_drop_volume(launch, parts.items[1], err);

	if (launch_config_has_own_container(launch)) {
		cJSON *added = json_push(launch->volumes, json_new_object());

		json_set_string(added, "type", *volume == '/' ? "bind" : "volume");
		json_set_string(added, "source", parts.items[0]);
		json_set_string(added, "target", parts.items[1]);
		if (parts.count > 2 && text_equal(parts.items[2], "ro"))
			json_set_bool(added, "read_only", true);
	}
	strlist_release(&parts);
	return rc < 0 ? -1 : rewrite(launch, insert_mount, has_mount, volume, "volumes", err);
}

static bool lacks_command(const struct launch_config *launch, const void *command)
{
	return !strlist_has(&launch_reading(launch)->starts->patches, command);
}

/* Keywords and assignments may stand before it. */
static bool skip_command(struct word_list *list, const void *command)
{
	char *nothing = "true";

	for (size_t i = 0; i < list->words.count; i++) {
		struct strlist rest = { list->words.items + i, list->words.count - i };
		char *text = text_starts(command, rest.items[0]) ? strlist_join(&rest, " ") : NULL;
		bool is_it = text_equal(text, command);

		free(text);
		if (is_it) {
			splice(&list->words, i, rest.count, &(struct strlist){ &nothing, 1 });
			return true;
		}
	}
	return false;
}

int edit_drop_command(struct launch_config *launch, const char *command, struct error *err)
{
	return rewrite(launch, skip_command, lacks_command, command, "an entrypoint", err);
}
