/* Probes of what the server is, and of how much it reads. */
#include "base/units.h"
#include "doctor/probe.h"

enum {
	AGENT_MIN_CONTEXT = 8192,
	PREFILL_MAX_TOKENS = 16384,
	FILLER_MAX_TOKENS = 1 << 20,
	FILLER_EXCESS_TOKENS = 256,
};

bool probe_identity(struct probes *p)
{
	const struct server *s = p->server;

	if (s->dialect->is_generic)
		probe_say(p, DIALECT,
		          "The server is of no known kind, so it is taken as plain "
		          "OpenAI-compatible.");
	else
		probe_say(p, DIALECT, "The server is %s%s%.80s.", s->dialect->title,
		          s->version ? " " : "", s->version ? s->version : "");

	if (s->context <= 0)
		probe_say(p, CONTEXT,
		          "Could not tell the context size: the server does not give it.");
	else if (s->context < AGENT_MIN_CONTEXT)
		probe_say(p, SMALL_CONTEXT,
		          "A request may use only %s tokens, which an agent's instructions and "
		          "tools can "
		          "fill by themselves. Raise the context size.",
		          format_count(s->context).s);
	else
		probe_say(p, CONTEXT, "A request may use %s tokens.", format_count(s->context).s);
	return s->context > 0;
}

/* An old message that alone exceeds the context: no tokenizer joins words into one token. */
static struct answer ask_too_much(struct probes *p)
{
	static const char *const words[] = { "river ", "stone ", "cloud ", "field ", "light " };
	struct buf filler = { 0 };

	for (size_t i = 0; i < (size_t)p->server->context + FILLER_EXCESS_TOKENS; i++)
		buf_adds(&filler, words[i % ARRAY_LEN(words)]);

	cJSON *request = probe_request(p, buf_str(&filler), 1);

	buf_release(&filler);
	protocol_default()->add_message(request, ROLE_ASSISTANT, "Noted.");
	protocol_default()->add_message(request, ROLE_USER, "What was the first word?");
	return probe_send(p, ASK_TOO_MUCH, request);
}

bool probe_truncation(struct probes *p)
{
	int64_t context = p->server->context;
	/* A server that drops whole messages skips the long one; others read a full context. */
	bool drops = dialect_has(p->server->dialect, "truncates_prompts");
	int64_t most = drops ? FILLER_MAX_TOKENS : PREFILL_MAX_TOKENS;

	if (context <= 0 || context > most) {
		probe_say(p, OVERFLOW, "Silent truncation was not tried: %s.",
		          context <= 0 ? "the context size is not known"
		                       : "filling so large a context could take minutes");
		return false;
	}

	struct answer a = ask_too_much(p);

	if (a.mode == MODE_CONTEXT_OVERFLOW && !a.whole)
		probe_say(p, OVERFLOW,
		          "A prompt longer than the context is refused, as it should be. The "
		          "server's "
		          "log may now show that refusal.");
	else if (a.usage.prompt > context)
		probe_say(p, OVERFLOW,
		          "The server read a prompt of %s tokens, more than the context that it "
		          "claims.",
		          format_count(a.usage.prompt).s);
	else if (a.whole && a.usage.prompt)
		probe_say(p, SILENT_TRUNCATION,
		          "Sent more than its %s tokens of context, the server read %s and "
		          "answered with "
		          "no error. In a long session the model loses earlier messages, and the "
		          "task "
		          "with them. Raise the context size, and keep the agent's own limit below "
		          "it.",
		          format_count(context).s, format_count(a.usage.prompt).s);
	else
		probe_say(p, OVERFLOW,
		          "Could not tell whether a prompt longer than the context is cut (%s).",
		          a.whole ? "the server counts no tokens" : a.summary);
	return a.whole ? a.usage.prompt > 0 : a.mode == MODE_CONTEXT_OVERFLOW;
}
