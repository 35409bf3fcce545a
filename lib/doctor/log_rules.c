#include "doctor/log_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

enum {
	LINE_MAX_BYTES = 8192, /* a server says what happened at the start; the rest is skipped */
	PHRASES_MAX = 20,
	PROSE_MIN_BYTES = 80, /* a shorter answer often has no full stop */
	EXCUSED_LINES = 5,
	NUL_RUN_MAX = 1 << 20,
	ESCAPE = 0x1B,
	NO_BREAK_LEAD = 0xC2, /* in UTF-8 */
	NO_BREAK_SPACE = 0xA0,
};

#define TAIL_OPENER "tail = \""

struct log_rule {
	struct rule rule;
	const char *found, *meaning;
	const char *phrases[PHRASES_MAX];  /* any one matches; a star stands for any text */
	bool (*confirm)(const char *line); /* may be NULL */
	/* A rule whose lines, just before this one's, do not count; may be NULL. */
	const char *excuses;
};

static bool tail_is_unfinished(const char *line);

/* Without pinned memory, llama.cpp's Vulkan backend takes ordinary RAM and goes on. */
static bool has_no_fallback(const char *line)
{
	return !strstr(line, "Failed to allocate pinned memory");
}

/* vLLM prints its count of requests with NaN whenever it keeps one. */
static bool counts_some(const char *line)
{
	return !strstr(line, "Corrupted: 0 reqs");
}

/* A line counts for the first rule that it matches, so causes come before their effects. */
static const struct log_rule log_rules[] = {
	{
		{ "log-oom-kill", SEVERITY_PROBLEM, BASIS_FACT, "memory ctx-checkpoints" },
		"A process was killed outright",
		"Unless you did that, it was the kernel, when RAM ran out; that line or dmesg "
		"names the process. If it was the server, raise the container's memory limit, or "
		"shrink the context and the caches kept in RAM.",
		{ "ut of memory: Killed process", "oom-kill:constraint", "killed by the OOM killer",
	          "Failed with result 'oom-kill'", "\"OOMKilled\": true", "Reason:*OOMKilled",
	          "llama runner process has terminated: signal: killed" },
	},
	{
		{ "log-killed", SEVERITY_WARNING, BASIS_SUSPECTED, "memory ctx-checkpoints" },
		"A container, service or worker ended on SIGKILL",
		"Either RAM ran out, which dmesg will show, or it was told to stop and took too "
		"long.",
		{ "exited with code 137", "code=killed, status=9/KILL", "crashed with exit code -9",
	          "died unexpectedly (exit code: -9)", "level=ERROR*llama runner*signal: killed" },
	},
	{
		{ "log-out-of-memory", SEVERITY_PROBLEM, BASIS_FACT,
	          "memory spec chunked-prefill" },
		"The server ran out of memory",
		"Leave more headroom, or use a smaller context, a smaller batch or no draft model.",
		{ "OutOfMemoryError: ", "CUDA out of memory", "HIP out of memory",
	          "CUDA error: out of memory", "ROCm error: out of memory",
	          "cudaMalloc failed: out of memory", "ErrorOutOfDeviceMemory",
	          "kIOGPUCommandBufferCallbackErrorOutOfMemory",
	          "failed to allocate buffer for kv cache", "failed to allocate compute*buffers",
	          "model requires more system memory (", "No available memory for the cache blocks",
	          "Prefill out of memory", "memory layout cannot be allocated" },
		has_no_fallback,
	},
	{
		{ "log-memory-retry", SEVERITY_NOTE, BASIS_FACT },
		"A buffer did not fit, and the server tried again with less on the GPU",
		"That changes only its speed, but shows that GPU memory is tight.",
		{ "allocation failed, retrying without pipeline parallelism",
	          "model layout did not fit, applying backoff" },
		.excuses = "log-out-of-memory",
	},
	{
		{ "log-nan", SEVERITY_PROBLEM, BASIS_FACT, "dtype kv-cache attention spec" },
		"The model's numbers became NaN",
		"Replies then turn into one repeated character, or stop short. Suspect float16, a "
		"quantised cache, the attention kernel or damaged weights.",
		{ "NaN in the logits", "NaN detected in *were sanitized", "NaN detected! ",
	          "NaNs detected in logits", "Corrupted: * reqs",
	          "probability tensor contains either", "logits sum to NaN",
	          "found nan value at block",
	          "Out of range float values are not JSON compliant: nan",
	          "json: unsupported value: NaN", "Assertion*!isnan(" },
		counts_some,
	},
	{
		{ "log-engine-death", SEVERITY_PROBLEM, BASIS_FACT,
	          "spec cuda-graphs attention memory" },
		"The engine died",
		"Requests in flight were cut off, and a restart policy can hide that. The cause is "
		"usually within a few lines of the first.",
		{ "EngineCore encountered a fatal error", "EngineCore failed to start",
	          "EngineDeadError: ", "died unexpectedly*shutting down",
	          "Scheduler hit an exception", "atchdog timeout (self.*soft=False)",
	          "Watchdog timeout (self.", "CUDA error: an illegal",
	          "CUDA error: device-side assert", ": GGML_ASSERT(*) failed", ".cu:*: CUDA error",
	          "Segmentation fault*(core dumped)", "SIGSEGV: segmentation violation",
	          "llama runner process has terminated", "level=ERROR*llama runner terminated",
	          "llama runner process no longer running", "msg=\"post predict\"*EOF",
	          "msg=\"post predict\"*connection refused" },
	},
	{
		{ "log-truncation", SEVERITY_PROBLEM, BASIS_FACT },
		"The server cut a prompt to fit its context",
		"The client is not told, so the model works without part of the task. Raise the "
		"context size, or have the agent compact its history sooner.",
		{ "msg=\"truncating input prompt\"", "msg=\"truncating input messages",
	          "msg=\"truncating native chat messages", "the max context length. Truncated",
	          "tokens). Truncating the input", "| input truncated, n_ctx" },
	},
	{
		{ "log-context-shift", SEVERITY_WARNING, BASIS_FACT },
		"The context filled up and the server discarded its older part",
		"The model goes on without that text, and may lose the task. Raise the context "
		"size.",
		{ "| slot context shift, n_keep", "msg=\"context limit hit - shifting\"" },
	},
	{
		{ "log-context-full", SEVERITY_WARNING, BASIS_FACT },
		"A request did not fit in the context",
		"It was refused or cut, which an agent may show as a plain stop. Raise the "
		"context size, or tell the agent the real one.",
		{ "exceeds the available context size", "Context size has been exceeded",
	          "stopped due to running out of context", "stop processing: *truncated = 1",
	          "This model's maximum context length is", "tokens). Truncating max_new_tokens",
	          "is longer than the model's context length" },
	},
	{
		{ "log-eos-mid-text", SEVERITY_WARNING, BASIS_SUSPECTED, "thinking spec kv-cache" },
		"The model sampled EOS with its text apparently unfinished",
		"No parser or limit ended that reply. If it was still thinking, the agent got an "
		"empty turn; `qwendiag why` can tell. Try thinking off, or `qwendiag watch "
		"--nudge`.",
		{ "| stopped by EOS" },
		tail_is_unfinished,
	},
	{
		{ "log-eos", SEVERITY_NOTE, BASIS_FACT },
		"A reply ended on EOS",
		"Every healthy reply does, so this alone shows no fault.",
		{ "| stopped by EOS" },
	},
	{
		{ "log-cache-full", SEVERITY_NOTE, BASIS_FACT },
		"The KV cache filled up and running requests were put back in the queue",
		"They resume later, so a client sees a pause and loses nothing.",
		{ "KV cache pool is full. Retract requests", "is preempted by PreemptionMode",
	          "reqs, Preemptions: " },
	},
	{
		{ "log-shape-warning", SEVERITY_NOTE, BASIS_FACT, NULL,
	          "https://github.com/vllm-project/vllm/pull/38255" },
		"The warning that seq_len < num_heads is harmless",
		"The linear-attention code prints it for any piece of a prompt with fewer tokens "
		"than the model has heads, and then computes as usual. vLLM has since removed it "
		"as a false alarm. If the output is garbage, the cause lies elsewhere.",
		{ "potential format mismatch: seq_len (*) < num_heads (" },
	},
};

/* What the known servers write in the ordinary course of things. */
static const char *const signatures[] = {
	/* vLLM */
	"INFO *.py:*] ",
	"WARNING *.py:*] ",
	"ERROR *.py:*] ",
	"(APIServer pid=",
	"(EngineCore",
	/* SGLang */
	"server_args=ServerArgs(",
	"] Prefill batch",
	"] Decode batch",
	/* llama.cpp */
	"llama_model_load",
	"llama_context: ",
	"llama_server: ",
	"srv  *: ",
	"slot *: id ",
	/* Ollama */
	"level=* source=*.go:",
};

/* What follows one of these is a client's or the model's text, which may mention anything. */
static const char *const quote_openers[] = {
	/* vLLM and SGLang */
	"Received request ",
	"Generated response ",
	"prompt: ",
	"prompt=",
	" obj=",
	/* llama.cpp */
	TAIL_OPENER,
	"request: {",
	"response: {",
	"to_send: ",
	"streamed chunk: ",
	"Parsed message: ",
	"Parsing PEG input",
	"Parsing input",
	"next token: ",
	/* Ollama */
	" string=",
	" content=",
	" text=",
	" events=",
	/* Bodies, as JSON or as Python prints them */
	"\"messages\"",
	"\"prompt\"",
	"\"content\"",
	"\"reasoning_content\"",
	"\"arguments\"",
	"'messages'",
	"'content'",
};

/* Some builds of llama.cpp add the end of the text to their line about EOS. */
static bool tail_is_unfinished(const char *line)
{
	const char *tail = strstr(line, TAIL_OPENER), *end = strrchr(line, '"');

	if (!tail)
		return false;
	tail += strlen(TAIL_OPENER);
	if (end - tail < PROSE_MIN_BYTES || strstr(tail, "</think>"))
		return false;
	while (end > tail + 2 && (end[-1] == ' ' || text_starts(end - 2, "\\n")))
		end -= end[-1] == ' ' ? 1 : 2;
	return is_alnum(end[-1]) || end[-1] == ',' || end[-1] == ':';
}

/* Does the phrase start before the limit? */
static bool has_phrase(const char *line, const char *limit, const char *phrase)
{
	for (bool first = true; *phrase; first = false) {
		char piece[80];
		size_t len = strcspn(phrase, "*");

		len = MIN(len, sizeof(piece) - 1);
		memcpy(piece, phrase, len);
		piece[len] = '\0';
		line = strstr(line, piece);
		if (!line || (first && line >= limit))
			return false;
		line += len;
		phrase += len + (phrase[len] == '*');
	}
	return true;
}

static const char *end_of_own_words(const char *line)
{
	const char *end = line + strlen(line);

	for (size_t i = 0; i < ARRAY_LEN(quote_openers); i++) {
		const char *opener = strstr(line, quote_openers[i]);

		if (opener && opener < end)
			end = opener;
	}
	return end;
}

static bool rule_matches(const struct log_rule *rule, const char *line, const char *limit)
{
	for (size_t i = 0; i < PHRASES_MAX && rule->phrases[i]; i++)
		if (has_phrase(line, limit, rule->phrases[i]))
			return !rule->confirm || rule->confirm(line);
	return false;
}

struct scan {
	char line[LINE_MAX_BYTES + 1];
	size_t len;
	int64_t number, nul_run;
	bool has_text, is_compressed, is_recognised;
	bool is_ollama, has_debug_lines;
	enum { IN_TEXT, AFTER_ESCAPE, IN_SEQUENCE } colour;
	struct {
		int64_t first, count;
	} hits[ARRAY_LEN(log_rules)];
};

static void excuse(struct scan *s, const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(log_rules); i++)
		if (text_equal(name, log_rules[i].rule.name) &&
		    s->number - s->hits[i].first <= EXCUSED_LINES)
			s->hits[i].count = 0;
}

static void recognise(struct scan *s, const char *limit)
{
	for (size_t i = 0; i < ARRAY_LEN(signatures) && !s->is_recognised; i++)
		s->is_recognised = has_phrase(s->line, limit, signatures[i]);
	s->is_ollama |= has_phrase(s->line, limit, "level=INFO source=*.go:");
	s->has_debug_lines |= has_phrase(s->line, limit, "level=DEBUG source=");
}

static void end_line(struct scan *s)
{
	if (!s->len)
		return;
	s->line[s->len] = '\0';
	s->len = 0;
	s->has_text = true;

	const char *limit = end_of_own_words(s->line);

	recognise(s, limit);
	for (size_t i = 0; i < ARRAY_LEN(log_rules); i++) {
		if (!rule_matches(&log_rules[i], s->line, limit))
			continue;
		if (!s->hits[i].count++)
			s->hits[i].first = s->number;
		s->is_recognised = true;
		excuse(s, log_rules[i].excuses);
		return;
	}
}

/* Every phrase is ASCII, so other characters only need to keep their place. */
static void scan_character(struct scan *s, int c)
{
	if (c == '\n' || c == '\r') {
		/* A progress bar's returns part messages, but editors and grep count no line. */
		end_line(s);
		s->number += c == '\n';
		s->colour = IN_TEXT;
	} else if (c == ESCAPE) {
		s->colour = AFTER_ESCAPE;
	} else if (s->colour == AFTER_ESCAPE) {
		s->colour = c == '[' ? IN_SEQUENCE : IN_TEXT;
	} else if (s->colour == IN_SEQUENCE) {
		s->colour = c < '@' ? IN_SEQUENCE : IN_TEXT;
	} else if (c && c != NO_BREAK_LEAD && s->len < LINE_MAX_BYTES) {
		s->line[s->len++] = (char)(c < 0x80 ? c : c == NO_BREAK_SPACE ? ' ' : '?');
	}
	s->nul_run = c ? 0 : s->nul_run + 1;
}

/* UTF-16 without a byte order mark needs no decoding, since NULs are dropped. */
static void scan_file(struct scan *s, FILE *file)
{
	struct stat info;
	/* A log that was truncated under its writer starts with any number of NULs. */
	bool is_finite = fstat(fileno(file), &info) == 0 && !S_ISCHR(info.st_mode);
	int a = getc(file), b = a == EOF ? EOF : getc(file);
	bool little_endian = a == 0xFF && b == 0xFE, big_endian = a == 0xFE && b == 0xFF;

	if (a == 0x1F && b == 0x8B) {
		s->is_compressed = true;
	} else if (little_endian || big_endian) {
		while ((a = getc_unlocked(file)) != EOF && (b = getc_unlocked(file)) != EOF)
			scan_character(s, little_endian ? b << 8 | a : a << 8 | b);
	} else {
		if (a != EOF)
			scan_character(s, a);
		for (; b != EOF && (is_finite || s->nul_run < NUL_RUN_MAX); b = getc_unlocked(file))
			scan_character(s, b);
	}
	end_line(s);
}

static void report(const struct scan *s, const char *name, struct doctor_findings *findings)
{
	strlist_take(&findings->checked, xasprintf("log · %s", name));
	if (!s->is_recognised)
		unchecked(findings,
		          "the server's log: no line in %s looks like one of vLLM, SGLang, "
		          "llama.cpp or Ollama",
		          name);
	if (s->is_ollama && !s->has_debug_lines)
		unchecked(findings,
		          "dropped messages in %s: Ollama logs them only with OLLAMA_DEBUG=1",
		          name);
	for (size_t i = 0; i < ARRAY_LEN(log_rules); i++) {
		const struct log_rule *rule = &log_rules[i];
		int64_t count = s->hits[i].count;

		if (count)
			doctor_findings_add(findings, &rule->rule,
			                    "%s (%s:%lld, %s line%s in all). %s", rule->found, name,
			                    (long long)s->hits[i].first, format_count(count).s,
			                    plural(count), rule->meaning);
	}
}

int log_check(const char *path, struct doctor_findings *findings, struct error *err)
{
	bool piped = text_equal(path, "-");
	FILE *file = piped ? stdin : fopen(path, "rb");
	struct scan scan = { .number = 1 };
	int rc = 0;

	if (file)
		scan_file(&scan, file);
	if (!file || ferror(file))
		rc = error_input(err, "cannot read '%s': %s", path, strerror(errno));
	else if (scan.is_compressed)
		rc = error_input(
			err, "the log in %s is compressed; pipe it through gunzip -c, with --log -",
			piped ? "standard input" : path);
	else if (!scan.has_text)
		rc = error_input(
			err,
			"the log in %s is empty; servers often log to standard error, so add 2>&1",
			piped ? "standard input" : path);
	else
		report(&scan, piped ? "standard input" : path, findings);
	if (file && !piped)
		fclose(file);
	return rc;
}
