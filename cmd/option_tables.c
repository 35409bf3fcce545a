/* The options of each command. A value's name also decides how completion.c completes it. */
#include <stddef.h>

#include "options.h"
#include "stats/fleet.h"

#define AT(field) offsetof(struct options, field)

/* clang-format off */
const struct option server_options[] = {
	{ "url", 0, OPT_TEXT, AT(session.url), "URL", "the server, with or without /v1" },
	{ "demo", 0, OPT_FLAG, AT(session.demo), NULL, "use the built-in simulation instead of a server" },
	{ "model", 'm', OPT_TEXT, AT(session.model), "NAME", "the model (default: the server's only one)" },
	{ "header", 'H', OPT_LIST, AT(session.headers), "'NAME: VALUE'", "send this header too; repeatable" },
	{ "ca-file", 0, OPT_TEXT, AT(session.ca_file), "FILE", "trust these certificates for https" },
	{ "wait", 0, OPT_SECONDS, AT(session.wait), "TIME", "wait so long for a loading server, such as 15m" },
	{ NULL },
};

const struct option launch_options[] = {
	{ "server", 0, OPT_TEXT, AT(session.launch.command), "'COMMAND'", "start the server with this command, or that in @FILE" },
	{ "compose", 0, OPT_LIST, AT(session.launch.compose), "FILE", "start the server with docker compose; repeatable" },
	{ "service", 0, OPT_TEXT, AT(session.launch.service), "NAME", "the compose service (default: the model server)" },
	{ "systemd", 0, OPT_TEXT, AT(session.launch.systemd), "UNIT", "start the server as this systemd service" },
	{ "slurm", 0, OPT_TEXT, AT(session.launch.slurm), "FILE", "start the server by submitting this script to Slurm" },
	{ "yes", 'y', OPT_FLAG, AT(session.yes), NULL, "do not ask before restarting a running server" },
	{ NULL },
};

const struct option fleet_options[] = {
	{ "servers", 0, OPT_COUNT, AT(session.servers), "N", "keep N servers up at once; {port} and {slot} in the command tell them apart", 1, FLEET_MAX },
	{ NULL },
};

const struct option store_options[] = {
	{ "out", 'o', OPT_TEXT, AT(step.out), "DIR", "the run directory (default: under qwendiag-runs/)" },
	{ "resume", 0, OPT_TEXT, AT(step.resume), "DIR", "carry on a run that was stopped" },
	{ "save-all", 0, OPT_FLAG, AT(step.save_all), NULL, "keep the last request and reply of passing trials too" },
	{ NULL },
};

const struct option trial_options[] = {
	{ "api", 0, OPT_TEXT, AT(session.api), "API", "the route: chat, responses, messages or ollama (default: chat, or a saved request's own)" },
	{ "concurrency", 'j', OPT_STREAMS, AT(step.concurrency), "N|auto", "trials at once (1; for fix, auto); auto fills the server's slots, up to 8", 1, CONCURRENCY_MAX },
	{ "context", 0, OPT_TEXT, AT(step.context), "SIZES", "pad the prompt to each size, such as 8k,32k" },
	{ "set", 0, OPT_LIST, AT(step.set), "KEY=VALUE",
	  "set a request field (dotted keys, JSON values; null removes it); repeatable" },
	{ "no-stream", 0, OPT_FLAG, AT(step.no_stream), NULL, "ask for whole replies" },
	{ "seed", 0, OPT_COUNT, AT(step.seed), "N", "send a seed, derived from N, with each request", 0, INT32_MAX },
	{ "fail-on", 0, OPT_TEXT, AT(step.fail_on), "MODES", "count only these modes as failures" },
	{ "no-abort", 0, OPT_FLAG, AT(step.no_abort), NULL, "let garbage and loops run to their end" },
	{ "timeout", 0, OPT_SECONDS, AT(step.timeout), "TIME",
	  "call it a hang after so long without text (10m; 1h for a whole reply)" },
	{ "idle-timeout", 0, OPT_SECONDS, AT(step.idle_timeout), "TIME",
	  "the same, once text has begun (2m; as --timeout if tools are offered)" },
	{ "budget", 0, OPT_BUDGET, AT(step.budget), "LIMIT", "stop after a time or tokens: 2h, 5Mtok, or both" },
	{ "dry-run", 0, OPT_FLAG, AT(session.dry_run), NULL, "show what would be sent, and generate nothing" },
	{ "quiet", 'q', OPT_FLAG, AT(session.quiet), NULL, "show no progress" },
	{ NULL },
};

const struct option run_options[] = {
	{ "trials", 'n', OPT_COUNT, AT(step.trials), "N", "trials of each scenario (20); with a gate, the most (300)", 1, TRIALS_MAX },
	{ "all", 0, OPT_FLAG, AT(step.all), NULL, "play every bundled scenario" },
	{ "max-fail-rate", 0, OPT_TEXT, AT(run.max_fail_rate), "RATE", "gate: pass once the rate is proved below this, such as 5%" },
	{ "baseline", 0, OPT_TEXT, AT(run.baseline), "RUN|FILE", "gate: pass once it is proved no worse than this run or baseline file" },
	{ "margin", 0, OPT_TEXT, AT(run.margin), "RATE", "how much worse than the baseline still passes (10%)" },
	{ "vary", 0, OPT_LIST, AT(run.vary), "KEY=A,B,C",
	  "measure each value of a request field, a flag or context; several make a grid" },
	{ "define", 0, OPT_LIST, AT(run.defines), "NAME=KIND:CHANGE", "a flag of your own, for --vary NAME=off,on; repeatable" },
	{ NULL },
};

const struct option export_options[] = {
	{ "html", 0, OPT_TEXT, AT(publish.html), "FILE", "write a page with plots and the failing transcripts" },
	{ "markdown", 0, OPT_TEXT, AT(publish.markdown), "FILE", "write a bug report for the server's tracker" },
	{ "junit", 0, OPT_TEXT, AT(publish.junit), "FILE", "write JUnit XML" },
	{ "save-baseline", 0, OPT_TEXT, AT(publish.save_baseline), "FILE", "write the outcomes as a small file for --baseline" },
	{ NULL },
};

const struct option bisect_options[] = {
	{ "flags", 0, OPT_LIST, AT(bisect.flags), "A,B=VALUE",
	  "the settings to try (default: the suspects for the failures seen); see 'list flags'" },
	{ "define", 0, OPT_LIST, AT(bisect.defines), "NAME=KIND:CHANGE",
	  "a flag of your own, such as cool=request:temperature=0.6; repeatable" },
	{ "first", 0, OPT_FLAG, AT(bisect.first), NULL, "stop at the first proved fix; --resume goes on to the full answer" },
	{ "no-quick-pass", 0, OPT_FLAG, AT(bisect.no_quick_pass), NULL, "skip the trial of each flag alone, if two may be needed together" },
	{ "slots", 0, OPT_COUNT, AT(session.slots), "N", "restart the server with N slots for the search", 1, CONCURRENCY_MAX },
	{ NULL },
};

const struct option version_options[] = {
	{ "versions", 0, OPT_LIST, AT(bisect.versions), "A,B,C",
	  "search these in the place of flags, oldest first; each is the image's tag, or {version} in the command" },
	{ "git", 0, OPT_TEXT, AT(bisect.git), "DIR", "search this repository's commits, each in a worktree of its own" },
	{ "good", 0, OPT_TEXT, AT(bisect.good), "REV", "a commit that does not fail" },
	{ "bad", 0, OPT_TEXT, AT(bisect.bad), "REV", "a commit that does, older or newer" },
	{ "build", 0, OPT_TEXT, AT(bisect.build), "'COMMAND'", "builds a commit, in its worktree; that is {build} in the server's command" },
	{ NULL },
};

const struct option fix_options[] = {
	{ "apply", 0, OPT_FLAG, AT(fix.apply), NULL, "write the fix to your file, keeping a backup; restart and check it" },
	{ "keep-looking", 0, OPT_FLAG, AT(fix.keep_looking), NULL, "do not stop at the first fix; choose the one that costs least" },
	{ NULL },
};

const struct option nudge_options[] = {
	{ "nudge", 0, OPT_COUNT, AT(step.nudges), "N", "rescue a stalled reply, with up to N more requests (3)", 0, NUDGES_MAX, "3" },
	{ NULL },
};

const struct option watch_options[] = {
	{ "listen", 0, OPT_TEXT, AT(listen), "HOST:PORT", "where to listen (127.0.0.1:0, a free port)" },
	{ "out", 'o', OPT_TEXT, AT(step.out), "DIR", "the run directory (default: under qwendiag-runs/)" },
	{ "recover-calls", 0, OPT_FLAG, AT(recover_calls), NULL, "deliver a call that the server left as text; the agent will run it" },
	{ "max-disk", 0, OPT_BYTES, AT(max_disk), "SIZE", "save no more failures than fit in this (1G)" },
	{ "timeout", 0, OPT_SECONDS, AT(step.timeout), "TIME", "a client that leaves after so long without text has met a hang (10m)" },
	{ "quiet", 'q', OPT_FLAG, AT(session.quiet), NULL, "print no line for each failure" },
	{ NULL },
};

const struct option shrink_options[] = {
	{ "output", 'o', OPT_TEXT, AT(output), "FILE", "where to write the small request" },
	{ NULL },
};

const struct option why_options[] = {
	{ "trials", 'n', OPT_COUNT, AT(step.trials), "N", "the most replays (30)", 1, TRIALS_MAX },
	{ "max-tokens", 0, OPT_COUNT, AT(max_tokens), "N", "cut a replay off after so many tokens (16k; for a saved failure, by its length)", 1, INT32_MAX },
	{ NULL },
};

const struct option doctor_options[] = {
	{ "server", 0, OPT_TEXT, AT(session.launch.command), "'COMMAND'", "check this launch command, or that in @FILE" },
	{ "compose", 0, OPT_LIST, AT(session.launch.compose), "FILE", "check this compose file; repeatable" },
	{ "service", 0, OPT_TEXT, AT(session.launch.service), "NAME", "check only this server of a file that has several" },
	{ "systemd", 0, OPT_TEXT, AT(session.launch.systemd), "UNIT", "check this systemd service" },
	{ "slurm", 0, OPT_TEXT, AT(session.launch.slurm), "FILE", "check this sbatch script" },
	{ "api", 0, OPT_TEXT, AT(session.api), "API", "probe this route: chat (default), responses, messages or ollama" },
	{ "log", 0, OPT_LIST, AT(doctor.logs), "FILE", "check this server log, or - for standard input; repeatable" },
	{ "symptom", 0, OPT_TEXT, AT(doctor.symptom), "MODE", "put first what may cause this failure, such as loop" },
	{ NULL },
};

const struct option classify_options[] = {
	{ "request", 0, OPT_TEXT, AT(request), "FILE", "the request that was sent, as JSON or a curl command" },
	{ "text", 0, OPT_FLAG, AT(bare_text), NULL, "each file is a model's bare output, with no JSON around it" },
	{ NULL },
};

const struct option sim_options[] = {
	{ "listen", 0, OPT_TEXT, AT(listen), "HOST:PORT", "where to listen (127.0.0.1:0, a free port)" },
	{ "dialect", 0, OPT_TEXT, AT(dialect), "DIALECT", "vllm (default), sglang, llama.cpp, ollama, openai or generic" },
	{ "fault", 0, OPT_LIST, AT(faults), "MODE=RATE", "end this share of trials in a mode, such as loop=10%; repeatable" },
	{ "poison", 0, OPT_TEXT, AT(poison), "MODE=RATE", "with this chance a request, end every trial from then on in a mode" },
	{ "die-after", 0, OPT_COUNT, AT(die_after), "N", "answer chats with 502 after this many, as a gateway would", 0, INT32_MAX },
	{ "seed", 0, OPT_COUNT, AT(step.seed), "N", "seed for the faults (1)", 0, INT32_MAX },
	{ "fixed-seed", 0, OPT_FLAG, AT(fixed_seed), NULL, "give that seed to every request that has none of its own" },
	{ "greedy", 0, OPT_FLAG, AT(greedy), NULL, "default to temperature 0, where the prompt decides the outcome" },
	{ "model", 'm', OPT_TEXT, AT(session.model), "NAME", "the model's name (simulated-qwen)" },
	{ "context", 0, OPT_COUNT, AT(context_size), "SIZE", "the context size in tokens (262144)", 1, CONTEXT_SIZE_MAX },
	{ "api-key", 0, OPT_TEXT, AT(api_key), "KEY", "refuse requests without this key" },
	{ "delay", 0, OPT_SECONDS, AT(delay), "TIME", "pause between chunks, such as 20ms" },
	{ NULL },
};

const struct option json_options[] = {
	{ "json", 0, OPT_FLAG, AT(publish.json), NULL, "print JSON" },
	{ NULL },
};
/* clang-format on */
