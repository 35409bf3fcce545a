/*
 * What the files of this folder share.
 *
 * A fix's directory is the run directory of its first step, which reproduces the failure. Later
 * steps have theirs within it.
 */
#ifndef FIX_STEPS_H
#define FIX_STEPS_H

#include "fix/fix.h"
#include "session/earlier_run.h"

enum fix_stage { STAGE_CHECK = 1, STAGE_REPRODUCE, STAGE_LAYER, STAGE_SEARCH, STAGE_VERIFY };

/* notes.c */
int fix_notes_load(struct fix_result *f, struct error *err);
void fix_notes_save(struct fix_result *f);
void fix_notes_release(struct fix_notes *notes);
PRINTF(3)
void fix_announce(const struct fix_result *f, enum fix_stage stage, const char *format, ...);

/* For a later step: like the first, with the budget that is left. */
struct step_params fix_step_params(const struct fix_result *f, const struct settings *like);

/* suspicion.c: what doctor and `why` say, which orders the flags. */
void fix_examine(struct fix_result *f);
void fix_rank_suspects(struct fix_notes *notes); /* doctor's, once the mode is known */
void fix_name_layer(struct fix_result *f);

/* reproduce.c */

/* Of an earlier run, chooses what to play: adds it to `scenarios`, and notes the whole scenario. */
int fix_take_from(struct fix_result *f, const struct earlier_run *earlier,
                  struct strlist *scenarios, struct error *err);

/* Plays the first step until it is known what fails, and notes that. */
enum stop fix_reproduce(struct fix_result *f, int64_t counts[MODE_COUNT], struct error *err);

/* apply.c */
void fix_note_files(struct fix_result *f);
int fix_check_files(const struct fix_notes *notes, struct error *err); /* are they still so? */
void fix_recall_change(struct fix_result *f); /* on resuming: it may have been undone since */

#endif
