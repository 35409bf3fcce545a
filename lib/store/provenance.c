#include "store/provenance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/seal.h"
#include "base/text.h"

static uintmax_t inode_of(const char *folder)
{
	struct stat st = { 0 };

	stat(folder, &st);
	return st.st_ino;
}

/* All that says where keys go and what is run, and the folder itself, so that a copy differs. */
static char *sealed_text(const char *folder, const cJSON *manifest)
{
	static const char *const keys[] = { "command", "server", "flags", "configs" };
	cJSON *launcher = json_copy(json_get(manifest, "launcher"));
	struct buf text = { 0 };

	buf_addf(&text, "%ju ", inode_of(folder));
	json_remove(launcher, "in_use");
	json_write(&text, launcher);
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_write(&text, json_get(manifest, keys[i]));
	/* Runs without one were sealed without it. */
	if (json_get(manifest, "history"))
		json_write(&text, json_get(manifest, "history"));
	json_foreach(entry, json_array(manifest, "scenarios"))
		json_write(&text, json_get(entry, "source"));
	cJSON_Delete(launcher);
	return buf_detach(&text);
}

/* The origin is a hash without a key, so alone it stops only a stranger who cannot guess. */
static char *origin_of(const char *folder)
{
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);

	char *facts = xasprintf("%s %ju %ju", host, (uintmax_t)getuid(), inode_of(folder));
	char *origin = xasprintf("%016" PRIx64, text_hash(facts));

	free(facts);
	return origin;
}

void provenance_mark(const char *folder, cJSON *manifest, bool is_own)
{
	cJSON *launcher = json_get(manifest, "launcher");
	char *origin = origin_of(folder);

	if (cJSON_IsObject(launcher))
		json_set_string(launcher, "origin", is_own ? origin : NULL);

	char *text = sealed_text(folder, manifest), *seal = is_own ? seal_make(text) : xstrdup("");

	json_set_string(manifest, "seal", seal);
	free(seal);
	free(text);
	free(origin);
}

/* Was the log made when the run began? A stranger cannot know when it will be unpacked. */
static bool was_born_here(const char *folder, const cJSON *manifest)
{
	const char *started = json_string_or(manifest, "started", "");
	char *log = path_join(folder, "trials.jsonl");
	int64_t birth = file_own_birth(log);
	struct tm utc = { 0 };

	free(log);
	return birth && strptime(started, "%Y-%m-%dT%H:%M:%SZ", &utc) &&
	       llabs(birth - timegm(&utc)) <= 1;
}

bool provenance_is_own(const char *folder, const cJSON *manifest)
{
	const cJSON *launcher = json_get(manifest, "launcher");
	const char *seal = json_string(manifest, "seal");
	char *text = sealed_text(folder, manifest), *origin = origin_of(folder);
	/* Version 0.1.0 made no seal, and none is made where its key cannot be kept. */
	bool is_own =
		seal ? seal_matches(seal, text)
		     : was_born_here(folder, manifest) &&
				(!launcher || text_equal(origin, json_string(launcher, "origin")));

	free(origin);
	free(text);
	return is_own;
}
