/* What the files of a bisect over versions or commits share. */
#ifndef BISECT_VERSIONS_H
#define BISECT_VERSIONS_H

#include "bisect/bisect.h"
#include "bisect/dispatch.h"

struct versions {
	struct step *step;
	struct history_record *record; /* the manifest's */
	struct trial_log log;
	struct dispatch dispatch;

	struct configuration *configs; /* by version */
	bool *is_skipped;
	struct boundary_search search; /* borrows the record's proofs */
	bool is_newest_good;           /* as far as the user has said */

	char *builds; /* the folder, for commits */
	bool is_building, is_meeting_server, is_open;
	int64_t builds_made;

	uint32_t surveyed;
	int64_t survey_limit; /* of clean trials, with those of the other end */
	struct configuration survey;
	struct boundary_status told;
};

/* versions.c */
int versions_run(struct step *step, const struct bisect_params *params,
                 struct bisect_result *result, struct error *err);

/* version_list.c: the versions, from the parameters or a resumed run, and the edit for each. */
bool versions_are_asked_for(const struct bisect_params *params);
int versions_load(struct versions *v, const struct bisect_params *params, struct error *err);
void versions_release(struct versions *v);

/* Of a commit, the start of its id. To be freed. */
char *versions_name(const struct versions *v, int version);

/* version_result.c */
void versions_update_result(struct versions *v); /* in the manifest */
void versions_add_patch(struct versions *v);

#endif
