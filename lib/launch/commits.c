#include "launch/commits.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/proc.h"
#include "config/placeholder.h"
#include "launch/shell_server.h"

enum { GIT_SECONDS = 30 * 60, GRACE_SECONDS = 10 };

/* These would point git at the user's own repository, when qwendiag is run from a hook. */
static cJSON *without_git_variables(void)
{
	static const char *const names[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE" };
	cJSON *env = json_new_object();

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		json_set(env, names[i], cJSON_CreateNull());
	return env;
}

/* words ends with NULL. Adds the lines of its output, if there is a list for them. */
static int git(struct loop *loop, const char *folder, const char *const *words,
               struct strlist *lines, struct error *err)
{
	struct strlist argv = { 0 };
	struct buf out = { 0 }, errors = { 0 };
	cJSON *env = without_git_variables();

	strlist_add(&argv, "git");
	strlist_add(&argv, "-C");
	strlist_add(&argv, folder);
	while (*words)
		strlist_add(&argv, *words++);

	int status = proc_try(loop, &argv, env, GIT_SECONDS, &out, &errors);

	if (status)
		error_input(err, "git %s: %.*s", argv.items[3],
		            (int)strcspn(buf_str(&errors), "\n"), buf_str(&errors));
	else if (lines)
		strlist_split(lines, buf_str(&out), '\n');
	cJSON_Delete(env);
	buf_release(&out);
	buf_release(&errors);
	strlist_release(&argv);
	return status ? -1 : 0;
}

#define GIT(loop, folder, lines, err, ...)                                                         \
	git(loop, folder, (const char *const[]){ __VA_ARGS__, NULL }, lines, err)

/* Returns the commit's full id, to be freed; or NULL. */
static char *resolve(struct loop *loop, const char *repository, const char *option,
                     const char *revision, struct error *err)
{
	char *commit = xasprintf("%s^{commit}", revision);
	struct strlist ids = { 0 };

	if (*revision != '-')
		GIT(loop, repository, &ids, err, "rev-parse", "--verify", "--quiet", commit);
	xreplace(&commit, ids.count == 1 ? ids.items[0] : NULL);
	strlist_release(&ids);
	if (!commit)
		error_input(err, "%s: '%s' is no commit of %s; check it, or fetch it first", option,
		            revision, repository);
	return commit;
}

/* Each line is an id, a space and a subject. */
static int log_commits(struct loop *loop, const char *repository, const char *older,
                       const char *newer, size_t most, struct strlist *lines, struct error *err)
{
	char *range = xasprintf("%s..%s", older, newer), *limit = xasprintf("-%zu", most);
	int rc = GIT(loop, repository, lines, err, "log", "--no-show-signature", "--format=%H %s",
	             "-1", older, "--");

	if (rc == 0)
		rc = GIT(loop, repository, lines, err, "log", "--no-show-signature",
		         "--format=%H %s", "--first-parent", "--reverse", limit, range, "--");
	if (rc == 0 && lines->count > most)
		rc = error_input(err,
		                 "there are over %zu commits from --good to --bad; search the "
		                 "releases first, with --versions",
		                 most);
	free(range);
	free(limit);
	return rc;
}

/*
 * Each commit must be the first parent of the next, or the change between two neighbours would not
 * be the later one's. A release that is tagged on a branch of its own is not.
 */
static int check_line(struct loop *loop, const char *repository, const struct strlist *lines,
                      struct error *err)
{
	const char *first = lines->items[MIN(1, lines->count - 1)];
	char *parent = xasprintf("%.*s^", (int)strcspn(first, " "), first);
	char *fork = resolve(loop, repository, "", parent, err);
	int rc = 0;

	if (!fork)
		rc = error_input(err,
		                 "--good and --bad have no common history in %s; if it is a "
		                 "shallow clone, run: git fetch --unshallow",
		                 repository);
	else if (!text_starts(lines->items[0], fork))
		rc = error_input(err,
		                 "--good and --bad are on two branches, which part at %.12s; give "
		                 "that commit in the place of the older one",
		                 fork);
	free(parent);
	free(fork);
	return rc;
}

int commits_list(struct loop *loop, const char *repository, const char *good, const char *bad,
                 size_t most, struct strlist *ids, struct strlist *subjects, bool *is_good_older,
                 struct error *err)
{
	if (GIT(loop, repository, NULL, err, "rev-parse", "--git-dir") < 0)
		return error_prefix(err, "--git: ");

	char *good_id = resolve(loop, repository, "--good", good, err);
	char *bad_id = good_id ? resolve(loop, repository, "--bad", bad, err) : NULL;
	struct strlist lines = { 0 };
	int rc = bad_id ? 0 : -1;

	if (text_equal(good_id, bad_id))
		rc = error_input(err, "--good and --bad are the same commit");
	if (rc == 0) {
		*is_good_older = GIT(loop, repository, NULL, err, "merge-base", "--is-ancestor",
		                     bad_id, good_id) < 0;
		rc = log_commits(loop, repository, *is_good_older ? good_id : bad_id,
		                 *is_good_older ? bad_id : good_id, most, &lines, err);
	}
	if (rc == 0 && lines.count)
		rc = check_line(loop, repository, &lines, err);
	for (size_t i = 0; i < lines.count && rc == 0; i++) {
		size_t len = strcspn(lines.items[i], " ");

		strlist_take(ids, xstrndup(lines.items[i], len));
		strlist_add(subjects, text_skip_space(lines.items[i] + len));
	}
	free(good_id);
	free(bad_id);
	strlist_release(&lines);
	return rc;
}

static char *mark_of(const char *folder, const char *commit)
{
	return xasprintf("%s/%s.built", folder, commit);
}

bool commit_is_built(const char *folder, const char *commit)
{
	char *mark = mark_of(folder, commit), *tree = path_join(folder, commit);
	bool is_built = file_exists(mark) && dir_exists(tree);

	free(mark);
	free(tree);
	return is_built;
}

/* --git may name a folder within the checkout, or another worktree of it. */
static int check_out(struct loop *loop, const struct build_spec *spec, const char *tree,
                     struct error *err)
{
	struct strlist store = { 0 };
	int rc = dir_create(spec->folder, err);

	path_remove(tree);
	if (rc == 0)
		rc = GIT(loop, spec->repository, &store, err, "rev-parse", "--git-common-dir");
	if (rc == 0)
		rc = GIT(loop, spec->repository, NULL, err, "clone", "--quiet", "--shared",
		         "--no-checkout", "--", store.count ? store.items[0] : ".", tree);
	if (rc == 0)
		rc = GIT(loop, tree, NULL, err, "checkout", "--quiet", "--detach", spec->commit);
	strlist_release(&store);
	return rc;
}

static struct strlist build_argv(const struct build_spec *spec, const char *tree)
{
	char *command = xstrdup(spec->command);

	placeholder_fill(&command, "{version}", spec->commit);
	placeholder_fill_quoted(&command, "{build}", tree);

	struct strlist argv = shell_argv(command, NULL);

	free(command);
	return argv;
}

static enum build_result await_build(struct loop *loop, struct proc *proc, double deadline,
                                     int *code)
{
	while (!proc_exited(proc, code))
		if ((deadline && clock_seconds() >= deadline) || !loop_sleep(loop, 0.02))
			return BUILD_CUT_OFF;
	return *code ? BUILD_FAILED : BUILD_READY;
}

static enum build_result run_build(struct loop *loop, const struct build_spec *spec,
                                   const char *tree, struct error *err)
{
	struct server_log log = { 0 };
	struct strlist argv = build_argv(spec, tree);
	cJSON *env = without_git_variables();
	struct buf how = { 0 };
	int code = 0;

	server_log_open(&log, spec->log_path);

	struct proc *proc = proc_start(loop,
	                               &(struct proc_spec){ &argv, env, .folder = tree,
	                                                    .output = server_log_add, .arg = &log },
	                               err);
	enum build_result result =
		proc ? await_build(loop, proc, spec->deadline, &code) : BUILD_HOPELESS;

	proc_stop(proc, GRACE_SECONDS);
	if (result == BUILD_FAILED) {
		proc_describe_exit(&how, code);
		buf_adds(&how, log.written ? LOG_TAIL_FOLLOWS : "");
		server_log_tail(&log, &how);
		error_setup(err, "the build %s", how.data);
		/* That is no fault of this commit, and would skip all the rest too. */
		if (strstr(how.data, "No space left on device"))
			result = BUILD_HOPELESS;
	}
	server_log_close(&log);
	buf_release(&how);
	cJSON_Delete(env);
	strlist_release(&argv);
	return result;
}

enum build_result commit_build(struct loop *loop, const struct build_spec *spec, struct error *err)
{
	char *tree = path_join(spec->folder, spec->commit),
	     *mark = mark_of(spec->folder, spec->commit);
	enum build_result result = check_out(loop, spec, tree, err) == 0
	                                   ? run_build(loop, spec, tree, err)
	                           : loop_signal(loop) ? BUILD_CUT_OFF
	                                               : BUILD_HOPELESS;

	if (result == BUILD_READY && file_write(mark, &(struct buf){ 0 }, err) < 0)
		result = BUILD_HOPELESS;
	if (result != BUILD_READY)
		path_remove(tree);
	free(tree);
	free(mark);
	return result;
}
