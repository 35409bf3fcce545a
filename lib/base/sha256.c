#include "base/sha256.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"

enum { BLOCK_BYTES = 64, ROUNDS = 64, WORDS = 8 };

static uint32_t first_state[WORDS], round_keys[ROUNDS];

static uint32_t fraction_bits(double x)
{
	return (uint32_t)ldexp(x - floor(x), 32);
}

/* FIPS 180-4 defines them by the square and cube roots of the first primes. */
static void make_constants(void)
{
	for (int n = 2, count = 0; count < ROUNDS; n++) {
		int divisor = 2;

		while (n % divisor)
			divisor++;
		if (divisor < n)
			continue;
		if (count < WORDS)
			first_state[count] = fraction_bits(sqrt(n));
		round_keys[count++] = fraction_bits(cbrt(n));
	}
}

static uint32_t rotate(uint32_t x, int bits)
{
	return x >> bits | x << (32 - bits);
}

static void add_block(uint32_t state[WORDS], const unsigned char *p)
{
	uint32_t w[ROUNDS], v[WORDS];

	for (int i = 0; i < 16; i++, p += 4)
		w[i] = (uint32_t)p[0] << 24 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 8 | p[3];
	for (int i = 16; i < ROUNDS; i++)
		w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) +
		       w[i - 7] + (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
	memcpy(v, state, sizeof(v));
	for (int i = 0; i < ROUNDS; i++) {
		uint32_t a = v[0], e = v[4];
		uint32_t mixed = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
		                 ((e & v[5]) ^ (~e & v[6])) + round_keys[i] + w[i];
		uint32_t majority = (a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]);

		for (int j = WORDS - 1; j > 0; j--)
			v[j] = v[j - 1];
		v[4] += mixed;
		v[0] = mixed + (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority;
	}
	for (int i = 0; i < WORDS; i++)
		state[i] += v[i];
}

char *sha256_text(const char *bytes, size_t len)
{
	unsigned char tail[2 * BLOCK_BYTES] = { 0 };
	size_t rest = len % BLOCK_BYTES;
	size_t tail_len = rest + 1 + sizeof(uint64_t) > BLOCK_BYTES ? sizeof(tail) : BLOCK_BYTES;
	uint32_t state[WORDS];
	struct buf text = { 0 };

	if (!first_state[0])
		make_constants();
	memcpy(state, first_state, sizeof(state));
	for (size_t at = 0; at < len - rest; at += BLOCK_BYTES)
		add_block(state, (const unsigned char *)bytes + at);
	memcpy(tail, bytes + len - rest, rest);
	tail[rest] = 0x80;
	for (size_t i = 0; i < sizeof(uint64_t); i++)
		tail[tail_len - 1 - i] = (unsigned char)((uint64_t)len * 8 >> 8 * i);
	for (size_t at = 0; at < tail_len; at += BLOCK_BYTES)
		add_block(state, tail + at);
	for (int i = 0; i < WORDS; i++)
		buf_addf(&text, "%08" PRIx32, state[i]);
	return buf_detach(&text);
}
