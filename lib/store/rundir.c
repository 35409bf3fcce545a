#include "store/rundir.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "input/doc.h"
#include "input/text_file.h"
#include "protocol/credentials.h"
#include "store/environment.h"
#include "store/manifest.h"
#include "store/provenance.h"

#define RUNS_FOLDER "qwendiag-runs"
#define MANIFEST "run.json"
#define LOG "trials.jsonl"
#define KILLED_WHILE_LOADING                                                                       \
	"the run in '%s' started a server, and has not reached its first trial; if it was "        \
	"killed, --resume will stop that server"

enum { LINE_MAX_BYTES = 1 << 16 };

static char *resolve(const char *path)
{
	char *real = realpath(path, NULL);

	return real ? real : path_absolute(path);
}

static char *create_dated(const char *command, struct error *err)
{
	time_t now = time(NULL);
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H%M%S", localtime_r(&now, &local));
	if (dir_create(RUNS_FOLDER, err) < 0)
		return NULL;
	for (int copy = 1;; copy++) {
		char *path = copy == 1 ? xasprintf(RUNS_FOLDER "/%s-%s", stamp, command)
		                       : xasprintf(RUNS_FOLDER "/%s-%s-%d", stamp, command, copy);

		if (mkdir(path, 0777) == 0)
			return path;

		int cause = errno;

		free(path);
		if (cause != EEXIST) {
			error_setup(err, "cannot create a folder in '" RUNS_FOLDER "': %s",
			            strerror(cause));
			return NULL;
		}
	}
}

/* Is it what a server that would not start leaves, or a kill before there was a manifest? */
static bool is_false_start(const char *path)
{
	struct strlist names = { 0 };
	char *log = path_join(path, LOG);
	struct stat st;
	bool is = stat(log, &st) == 0 && !st.st_size;

	dir_list(path, &names);
	for (size_t i = 0; i < names.count; i++)
		is &= text_is_one_of(names.items[i], LOG " logs scenarios " MANIFEST ".part") ||
		      text_starts(names.items[i], FILE_DRAFT_PREFIX);
	strlist_release(&names);
	free(log);
	return is;
}

static bool killed_while_loading(const struct manifest *manifest)
{
	return !manifest->has_plan && manifest->launcher && manifest->launcher->in_use;
}

/* The seal covers the file's text, so it is checked before anything is made of that. */
static int read_manifest(struct rundir *dir, const char *path, struct error *err)
{
	cJSON *json = stored_json(path, MANIFEST, err);

	if (!json)
		return -1;
	dir->is_foreign = dir->path && !provenance_is_own(dir->path, json);
	record_read(map_manifest, &dir->manifest, json);

	cJSON *known = record_write(map_manifest, &dir->manifest);

	json_foreach(member, known)
		json_remove(json, member->string);
	cJSON_Delete(known);
	dir->other_keys = json;
	return 0;
}

static char *create_named(const char *path, struct error *err)
{
	struct rundir old = { 0 };
	struct strlist names = { 0 };
	int rc;

	dir_list(path, &names);
	if (read_manifest(&old, path, &(struct error){ 0 }) == 0 &&
	    killed_while_loading(&old.manifest))
		rc = error_input(err, KILLED_WHILE_LOADING, path);
	else if (strlist_has(&names, MANIFEST))
		rc = error_input(err,
		                 "'%s' holds a run already; choose another --out, or carry on a "
		                 "run or a bisect with --resume",
		                 path);
	else if ((names.count && !is_false_start(path)) || file_exists(path))
		rc = error_input(err, "'%s' is not an empty folder; choose another --out", path);
	else
		rc = dir_create(path, err);
	strlist_release(&names);
	rundir_release(&old);
	return rc < 0 ? NULL : xstrdup(path);
}

int rundir_create(struct rundir *dir, const char *path, const char *command, struct error *err)
{
	char *made = path ? create_named(path, err) : create_dated(command, err);
	time_t now = time(NULL);
	struct tm utc;
	char stamp[32];

	if (!made)
		return err->kind == ERROR_SETUP ? error_append(err, "; choose a place with --out")
		                                : -1;
	dir->path = resolve(made);
	free(made);
	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
	dir->manifest.format = RUN_FORMAT;
	dir->manifest.command = xstrdup(command);
	dir->manifest.version = xstrdup(QWENDIAG_VERSION);
	dir->manifest.started = xstrdup(stamp);
	dir->manifest.seconds = NAN;
	dir->manifest.stuck_launch = -1;
	return rundir_lock(dir, err);
}

static int check_plain(const char *path, struct error *err);

/* Releases the names. */
static int check_each(const char *folder, struct strlist *names, struct error *err)
{
	int rc = 0;

	for (size_t i = 0; i < names->count && rc == 0; i++) {
		char *path = path_join(folder, names->items[i]);

		rc = check_plain(path, err);
		free(path);
	}
	strlist_release(names);
	return rc;
}

/* Fails for a link, a pipe or a device; in a folder, for one at any depth. */
static int check_plain(const char *path, struct error *err)
{
	struct strlist names = { 0 };
	struct stat st;

	if (lstat(path, &st) < 0 || S_ISREG(st.st_mode))
		return 0;
	if (!S_ISDIR(st.st_mode))
		return error_input(err, "'%s' is a link or a device, which no run holds; remove it",
		                   path);
	dir_list(path, &names);
	return check_each(path, &names, err);
}

int stored_text(const char *folder, const char *name, struct buf *text, struct error *err)
{
	char *path = path_join(folder, name);
	int rc = check_plain(path, err) < 0 ? -1 : file_read_text(path, text, err);

	free(path);
	return rc;
}

cJSON *stored_json(const char *folder, const char *name, struct error *err)
{
	char *path = path_join(folder, name);
	struct buf text = { 0 };
	cJSON *json =
		stored_text(folder, name, &text, err) < 0
			? NULL
			: doc_parse_json(&(struct doc){ path, err }, buf_str(&text), text.len);

	buf_release(&text);
	free(path);
	return json;
}

int rundir_open(struct rundir *dir, const char *path, struct error *err)
{
	dir->path = resolve(path);
	if (file_exists(path) && !dir_exists(path))
		return error_input(
			err, "'%s' is a file; give the folder that a run printed after 'saved'",
			path);
	if (is_false_start(path))
		return error_input(err,
		                   "the run in '%s' has not reached its first trial; if it has "
		                   "ended, give its command again",
		                   path);
	if (read_manifest(dir, path, err) < 0)
		return error_append(err, "; give the folder that a run printed after 'saved'");

	int64_t format = dir->manifest.format;

	if (format > RUN_FORMAT)
		return error_input(
			err,
			"%s/" MANIFEST
			": a newer qwendiag wrote this (format %lld); upgrade to open it",
			path, (long long)format);
	dir->killed_while_loading = killed_while_loading(&dir->manifest);
	if (dir->killed_while_loading)
		return error_input(err, KILLED_WHILE_LOADING, path);
	if (format < 1 || !dir->manifest.has_plan)
		return error_input(err, "%s/" MANIFEST ": this does not describe a qwendiag run",
		                   path);

	struct strlist parts = { 0 };

	strlist_split(&parts, LOG " scenarios", ' ');
	return check_each(dir->path, &parts, err);
}

static bool read_trial(struct trial *trial, const char *line, size_t len)
{
	cJSON *record = json_parse(line, len, JSON_LENIENT, NULL);
	bool is_trial = trial_from_json(trial, record);

	cJSON_Delete(record);
	return is_trial;
}

/* Where a last line that lacks its end starts; or else the size of the file. */
static off_t end_of_whole_lines(int fd)
{
	off_t end = lseek(fd, 0, SEEK_END);
	char c;

	while (end > 0 && pread(fd, &c, 1, end - 1) == 1 && c != '\n')
		end--;
	return end;
}

/* A record that lacks only its line end, as an editor may leave it, is kept. */
static int repair_last_line(int fd)
{
	char *line = xmalloc(LINE_MAX_BYTES);
	off_t end = end_of_whole_lines(fd);
	ssize_t len = pread(fd, line, LINE_MAX_BYTES, end);
	struct trial trial;
	bool is_whole = len > 0 && read_trial(&trial, line, (size_t)len);

	free(line);
	return is_whole ? file_write_fd(fd, "\n", 1) : len > 0 ? ftruncate(fd, end) : 0;
}

int rundir_lock(struct rundir *dir, struct error *err)
{
	if (dir->is_foreign && check_plain(dir->path, err) < 0)
		return -1;

	char *path = path_join(dir->path, LOG);
	int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666), rc = 0;

	/* Some network file systems have no locks, which is no reason to refuse. */
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		rc = error_input(err,
		                 "another qwendiag is writing to '%s'; wait for it, or stop it",
		                 dir->path);
	else if (fd < 0 || repair_last_line(fd) < 0)
		rc = error_setup(err, "cannot write '%s': %s", path, strerror(errno));
	if (rc == 0)
		dir->log = xcheck(fdopen(fd, "a"));
	else if (fd >= 0)
		close(fd);
	free(path);
	return rc;
}

bool rundir_remove_if_unused(struct rundir *dir)
{
	static const char *const made[] = { LOG, MANIFEST, "scenarios", ENVIRONMENT_FILE };

	if (!dir->log || lseek(fileno(dir->log), 0, SEEK_END) != 0)
		return false;
	for (size_t i = dir->manifest.launch_count ? 1 : 0; i < ARRAY_LEN(made); i++) {
		char *path = path_join(dir->path, made[i]);

		path_remove(path);
		free(path);
	}
	rmdir(dir->path);
	return true;
}

void rundir_release(struct rundir *dir)
{
	if (dir->log)
		fclose(dir->log);
	free(dir->path);
	record_release(map_manifest, &dir->manifest);
	cJSON_Delete(dir->other_keys);
	*dir = (struct rundir){ 0 };
}

int store_bytes(const char *folder, const char *name, struct buf *bytes, struct error *err)
{
	char *path = path_join(folder, name), *parent = path_dir(path);

	secret_redact(bytes);

	int rc = dir_create(parent, err) < 0 ? -1 : file_write(path, bytes, err);

	buf_release(bytes);
	free(parent);
	free(path);
	return rc;
}

int store_json(const char *folder, const char *name, const cJSON *json, struct error *err)
{
	cJSON *shared = json_copy(json);
	struct buf text = { 0 };

	credentials_hide(shared);
	json_write_pretty(&text, shared);
	cJSON_Delete(shared);
	return store_bytes(folder, name, &text, err);
}

struct server_access rundir_access(const struct rundir *dir)
{
	const struct manifest *manifest = &dir->manifest;

	return (struct server_access){ &manifest->server, manifest->launcher, &manifest->settings,
		                       dir->is_foreign, manifest_is_of(manifest, "watch") };
}

int rundir_save_manifest(const struct rundir *dir, struct error *err)
{
	struct manifest shared = { 0 };
	char *path = path_join(dir->path, MANIFEST);
	struct buf text = { 0 };

	manifest_copy_shareable(&shared, &dir->manifest);
	bisect_drop_private_overrides(shared.result);

	cJSON *json = record_write(map_manifest, &shared);

	json_foreach(member, cJSON_IsObject(dir->other_keys) ? dir->other_keys : NULL)
		if (!json_get(json, member->string))
			json_set(json, member->string, json_copy(member));
	provenance_mark(dir->path, json, !dir->is_foreign);
	json_write_pretty(&text, json);

	int rc = file_write(path, &text, err);

	buf_release(&text);
	cJSON_Delete(json);
	record_release(map_manifest, &shared);
	free(path);
	return rc;
}

int rundir_append(const struct rundir *dir, const struct trial *trial, struct error *err)
{
	cJSON *record = trial_to_json(trial);
	struct buf line = { 0 };
	int fd = fileno(dir->log), rc = 0;

	secret_redact_json(record);
	json_write(&line, record);
	buf_addc(&line, '\n');
	if (file_write_fd(fd, line.data, line.len) < 0) {
		rc = error_setup(err, "cannot write '%s/" LOG "': %s", dir->path, strerror(errno));
		/* A watch goes on, and its next record must not be joined to half of this one. */
		if (ftruncate(fd, end_of_whole_lines(fd)) < 0)
			error_append(err, "; its last line is torn");
	}
	buf_release(&line);
	cJSON_Delete(record);
	return rc;
}

static bool leads_outside(const struct rundir *dir, const char *saved)
{
	char *path = path_join(dir->path, saved), *real = realpath(path, NULL);
	bool outside = real ? !text_starts(real, dir->path) || real[strlen(dir->path)] != '/'
	                    : *saved == '/' || strstr(saved, "..");

	free(real);
	free(path);
	return outside;
}

int rundir_each_trial(const struct rundir *dir, void (*visit)(void *arg, const struct trial *trial),
                      void *arg, struct error *err)
{
	char *path = path_join(dir->path, LOG), *line = xmalloc(LINE_MAX_BYTES);
	FILE *file = fopen(path, "r");
	int rc = file ? 0 : error_input(err, "cannot read '%s': %s", path, strerror(errno));

	for (long number = 1; rc == 0 && fgets(line, LINE_MAX_BYTES, file); number++) {
		struct trial trial;
		bool is_trial = read_trial(&trial, line, strlen(line));

		if (is_trial && *trial.saved && leads_outside(dir, trial.saved))
			*trial.saved = '\0';
		/* Only a last line that lacks its end can have been torn by a kill. */
		if (is_trial)
			visit(arg, &trial);
		else if (*text_skip_space(line) && !feof(file))
			rc = error_input(err,
			                 "%s:%ld: this is not a trial's record; restore the line "
			                 "or delete it",
			                 path, number);
	}
	if (file)
		fclose(file);
	free(line);
	free(path);
	return rc;
}
