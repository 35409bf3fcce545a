/*
 * The fuzz targets. Each takes any bytes, and aborts if the code that reads them breaks a promise.
 * libFuzzer drives them through entry.c, and tests/unit/test_fuzz.c replays and mutates inputs.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/rng.h"
#include "classify/classify.h"

/* Markup that inputs are given, and that must never come out of a report as it went in. */
#define INTRUDER "<intruder"

struct fuzz_target {
	const char *name;
	void (*run)(const struct buf *input);
};

/* Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_syntax(const struct buf *input);
void fuzz_sse(const struct buf *input);
void fuzz_reply(const struct buf *input);
void fuzz_recovery(const struct buf *input);
void fuzz_join(const struct buf *input);
void fuzz_request(const struct buf *input);
void fuzz_translate(const struct buf *input);
void fuzz_paste(const struct buf *input);
void fuzz_launch_file(const struct buf *input);
void fuzz_logged_args(const struct buf *input);
void fuzz_scenario(const struct buf *input);
void fuzz_command(const struct buf *input);
void fuzz_router(const struct buf *input);
void fuzz_rundir(const struct buf *input);
void fuzz_unit(const struct buf *input);
void fuzz_agent_log(const struct buf *input);
void fuzz_container(const struct buf *input);

/* Runs a target in an empty working folder, and with no secret known. */
void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len);

/* If set, is called with the input before a broken promise aborts. */
extern void (*fuzz_on_failure)(const struct buf *input);

PRINTF(1) _Noreturn void fuzz_fail(const char *format, ...);

#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0 : fuzz_fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* Both take NULL. */
void require_same_text(const char *what, const char *a, const char *b);
void require_same_json(const char *what, const cJSON *a, const cJSON *b);

/* Valid UTF-8, with no control character but line ends and tabs. */
void require_printable(const char *what, const struct buf *text);

/* What is written is printable, strict JSON, and is written the same again once parsed. */
void require_json_round_trip(const cJSON *node);

/* A refusal blames the input, and says something. */
void require_refusal(const struct error *err);

/* It is whole, and a run directory can store it and give it back. */
void require_sound_finding(const struct finding *finding);

/* Choices that depend on the input alone, so that a failure can be repeated. */
struct rng fuzz_rng(const struct buf *input);

/*
 * Takes a piece of from 1 to `most` bytes off the rest, as a copy of just that size, so that the
 * sanitizer sees a read past its end, or after the piece is gone. To be freed.
 */
char *fuzz_piece(struct span *rest, size_t most, struct rng *rng, size_t *len);

/* Creates a file in the working folder, which is emptied after each input. */
void fuzz_write(const char *name, const char *bytes, size_t len);

/* Gives some JSON key another value. False if it found none. */
bool mutate_value(struct buf *text, struct rng *rng);

/* Drops a stretch, repeats one, or puts in a character that means something to some reader. */
void mutate_bytes(struct buf *text, struct rng *rng);

#endif
