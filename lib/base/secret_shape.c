#include "base/secret_shape.h"

#include <string.h>

#include "base/text.h"

enum {
	SHORTEST_KEY = 10,
	SHORTEST_RANDOM = 20,
	LONGEST_NUMBER = 7, /* a token's id or a count; a longer one may be a PIN */
	LONGEST_NAME = 64,
	LONGEST_LOGIN = 256,
};

#define ENDS_VALUE " \t\r\n\"'`\\<>"

/* Issuers mark their keys so that scanners can find them. */
static const struct issuer {
	const char *prefix;
	size_t shortest; /* of what follows it */
} issuers[] = {
	{ "sk-", 20 },    { "sk_live_", 16 }, { "hf_", 20 },   { "ghp_", 20 },
	{ "gho_", 20 },   { "ghs_", 20 },     { "ghu_", 20 },  { "github_pat_", 20 },
	{ "glpat-", 20 }, { "xoxb-", 20 },    { "xoxp-", 20 }, { "nvapi-", 20 },
	{ "gsk_", 20 },   { "xai-", 40 },     { "npm_", 30 },  { "dckr_pat_", 20 },
	{ "tskey-", 20 }, { "AIza", 35 },     { "AKIA", 16 },  { "ASIA", 16 },
};

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_word_char(char c)
{
	return is_alnum(c) || c == '_' || c == '-';
}

static size_t span_of(const char *s, size_t most, bool (*belongs)(char))
{
	size_t len = 0;

	while (len < most && belongs(s[len]))
		len++;
	return len;
}

static size_t count_of(const char *s, size_t len, bool (*belongs)(char))
{
	size_t count = 0;

	for (size_t i = 0; i < len; i++)
		count += belongs(s[i]);
	return count;
}

/* Is s, in either case, one of the space-separated words, which are in lower case? */
static bool is_listed(const char *s, size_t len, const char *words)
{
	char word[LONGEST_NAME] = "";

	for (size_t i = 0; i < len && len < sizeof(word); i++)
		word[i] = to_lower(s[i]);
	return *word && text_is_one_of(word, words);
}

/* Words fill most of Qwen3NextForCausalLM, and about a sixth of a random string. */
static bool is_random_run(const char *s, size_t len)
{
	size_t in_words = 0;

	if (len < SHORTEST_RANDOM || !count_of(s, len, is_upper) || !count_of(s, len, is_lower))
		return false;
	for (size_t i = 0, run; i < len; i += run + 1) {
		run = span_of(s + i, len - i, is_lower);
		in_words += run >= 3 ? run : 0;
	}
	return in_words * 5 < len * (count_of(s, len, is_digit) ? 2 : 1);
}

bool shape_is_random(const char *value, size_t len)
{
	for (size_t i = 0, run; i < len; i += run + 1) {
		run = span_of(value + i, len - i, is_alnum);
		if (is_random_run(value + i, run))
			return true;
	}
	return false;
}

/* Where the last word of snake_case, kebab-case or camelCase starts. */
static size_t last_word(const char *name, size_t len)
{
	size_t start = len;

	while (start && is_alpha(name[start - 1]) &&
	       !(start < len && is_upper(name[start]) && is_lower(name[start - 1])))
		start--;
	return start;
}

/* The length without what ends KEY_2 or separates two words. */
static size_t up_to_last_letter(const char *name, size_t len)
{
	while (len && !is_alpha(name[len - 1]))
		len--;
	return len;
}

bool shape_names_secret(const char *name, size_t len)
{
	len = up_to_last_letter(name, len);

	size_t last = last_word(name, len), rest = up_to_last_letter(name, last);
	size_t before = last_word(name, rest);

	return is_listed(name + last, len - last,
	                 "key apikey token authtoken secret secrets password pgpassword passwd "
	                 "passphrase pass pwd pw pat auth authorization cookie credential "
	                 "credentials cred creds sig signature dsn webhook") &&
	       !is_listed(name + before, rest - before,
	                  "bos eos eot eog pad unk sep mask stop start end image video special per "
	                  "first next last cache sort public forward");
}

/* Unlike the "password" or "YOUR_KEY" of an example. */
static bool is_like_a_key(const char *value, size_t len)
{
	return len >= SHORTEST_KEY && count_of(value, len, is_digit) &&
	       count_of(value, len, is_alpha) && !text_find(value, len, "EXAMPLE");
}

/* Is it filled in elsewhere, or already hidden? */
static bool is_placeholder(const char *value, size_t len)
{
	return !len || strchr("$[{(*", *value) || text_starts(value, "%s") ||
	       text_starts(value, "%(");
}

static bool is_jwt_char(char c)
{
	return is_word_char(c) || c == '.';
}

/* Each of these returns a secret in or after the word that starts at p, or NULL. */
static const char *issued_key(const char *p, size_t word, size_t *len)
{
	if (word < SHORTEST_KEY)
		return NULL;
	*len = word;
	if (text_starts(p, "eyJ") && text_starts(p + word, ".eyJ")) {
		*len = span_of(p, SIZE_MAX, is_jwt_char);
		return p;
	}
	for (const struct issuer *i = issuers; i < issuers + ARRAY_LEN(issuers); i++) {
		if (!text_starts(p, i->prefix))
			continue;

		const char *rest = p + strlen(i->prefix);
		size_t left = word - strlen(i->prefix), longest = 0;

		/* Names such as hf_hub_download_v2_timeout come in short pieces. */
		for (size_t k = 0, run; k < left; k += run + 1) {
			run = span_of(rest + k, left - k, is_alnum);
			longest = is_like_a_key(rest + k, run) ? MAX(longest, run) : longest;
		}
		if (left >= i->shortest && (longest >= 12 || shape_is_random(rest, left)))
			return p;
	}
	return NULL;
}

/* In scheme://user:password@host. */
static const char *url_password(const char *p, size_t word, enum text_kind kind, size_t *len)
{
	if (!text_starts(p + word, "://"))
		return NULL;

	const char *login = p + word + strlen("://"), *at_sign = NULL, *colon = NULL;

	for (const char *c = login; c < login + LONGEST_LOGIN && !strchr(ENDS_VALUE "/,", *c);
	     c++) {
		at_sign = *c == '@' ? c : at_sign;
		colon = *c == ':' && !colon ? c : colon;
	}
	if (!at_sign)
		return NULL;

	/* A login with no password is a user's name, or else a token. */
	bool has_password = colon && colon < at_sign;
	const char *secret = has_password ? colon + 1 : login;

	*len = (size_t)(at_sign - secret);
	if (is_placeholder(secret, *len))
		return NULL;
	return (has_password && kind == TEXT_SETTINGS) || is_like_a_key(secret, *len) ? secret
	                                                                              : NULL;
}

static bool is_credential_char(char c)
{
	return is_alnum(c) || (c && strchr("-._~+/=", c));
}

static const char *bearer_token(const char *p, size_t word, size_t *len)
{
	if (p[word] != ' ' || !is_listed(p, word, "bearer"))
		return NULL;
	*len = span_of(p + word + 1, SIZE_MAX, is_credential_char);
	return is_like_a_key(p + word + 1, *len) ? p + word + 1 : NULL;
}

static const char *query_value(const char *p, size_t word, enum text_kind kind, size_t *len)
{
	if (p[word] != '=' || !shape_names_secret(p, word))
		return NULL;

	const char *value = p + word + 1;

	*len = 0;
	while (is_credential_char(value[*len]) || value[*len] == '%')
		++*len;
	return *len && (kind == TEXT_SETTINGS || is_like_a_key(value, *len)) ? value : NULL;
}

static bool is_ordinary_value(const char *value, size_t len)
{
	return is_placeholder(value, len) || *value == '-' || *value == '~' ||
	       text_starts(value, "./") || (*value == '/' && !shape_is_random(value, len)) ||
	       (len <= LONGEST_NUMBER && !count_of(value, len, is_alpha)) ||
	       is_listed(value, len, "none null nil true false yes no on off empty unset required");
}

/* NAME=value, "name": "value", --name value or Authorization: Scheme value. */
static const char *named_value(const char *p, size_t word, size_t *len)
{
	const char *sign = p + word + strspn(p + word, "\\\"'");

	sign += strspn(sign, " ");

	bool is_assigned = *sign == '=' || *sign == ':';

	if (!(is_assigned || (text_starts(p, "--") && p[word] == ' ')) ||
	    !shape_names_secret(p, word))
		return NULL;

	const char *value = sign + is_assigned;

	value += strspn(value, " ");
	value += *value == '[' && value[1] && strchr("\"'", value[1]);
	value += strspn(value, "\\\"'");

	bool is_quoted = value[-1] == '"' || value[-1] == '\'';
	size_t scheme = span_of(value, SIZE_MAX, is_alpha);

	if (value[scheme] == ' ' && is_listed(value, scheme, "bearer basic token apikey"))
		value += scheme + 1;
	*len = strcspn(value, is_quoted ? "\r\n\"'`\\<" : ENDS_VALUE ",;&|)}");
	if (is_ordinary_value(value, *len))
		return NULL;

	/* Logs say "missing key: lm_head.weight" and "token = Hello". */
	if (is_listed(p, word, "key token pass sig signature auth"))
		return is_like_a_key(value, *len) && !memchr(value, '.', *len) ? value : NULL;
	/* And "invalid api_key: please set one". */
	return *sign == ':' && !is_quoted && span_of(value, *len, is_lower) == *len &&
	                       value[*len] == ' '
	               ? NULL
	               : value;
}

static const char *random_word(const char *p, size_t word, char before, size_t *len)
{
	*len = word;
	return before != '/' && !text_starts(p, "chatcmpl-") && !text_starts(p, "call_") &&
	                       !text_starts(p, "_Z") && shape_is_random(p, word)
	               ? p
	               : NULL;
}

static const char *secret_at(const char *p, size_t word, char before, enum text_kind kind,
                             size_t *len)
{
	const char *secret = issued_key(p, word, len);

	if (!secret)
		secret = url_password(p, word, kind, len);
	if (!secret)
		secret = bearer_token(p, word, len);
	if (!secret && (before == '?' || before == '&'))
		secret = query_value(p, word, kind, len);
	if (!secret && kind == TEXT_SETTINGS)
		secret = named_value(p, word, len);
	if (!secret && kind == TEXT_SETTINGS)
		secret = random_word(p, word, before, len);
	return secret;
}

const char *shape_find(const char *text, const char *from, const char *end, enum text_kind kind,
                       size_t *len)
{
	for (const char *p = from; p < end;) {
		size_t word = span_of(p, (size_t)(end - p), is_word_char);
		const char *secret =
			word ? secret_at(p, word, p > text ? p[-1] : ' ', kind, len) : NULL;

		if (secret)
			return secret;
		/* The n of JSON's \n starts no word. */
		p += word ? word : *p == '\\' && p[1] && strchr("nrt\\", p[1]) ? 2 : 1;
	}
	return NULL;
}
