#include "base/seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

static uint64_t rotate(uint64_t x, int bits)
{
	return x << bits | x >> (64 - bits);
}

static void sip_rounds(uint64_t v[4], int rounds)
{
	while (rounds--) {
		v[0] += v[1];
		v[2] += v[3];
		v[1] = rotate(v[1], 13) ^ v[0];
		v[3] = rotate(v[3], 16) ^ v[2];
		v[0] = rotate(v[0], 32) + v[3];
		v[2] += v[1];
		v[1] = rotate(v[1], 17) ^ v[2];
		v[3] = rotate(v[3], 21) ^ v[0];
		v[2] = rotate(v[2], 32);
	}
}

uint64_t siphash(const uint64_t key[2], const void *bytes, size_t len)
{
	const unsigned char *in = bytes;
	uint64_t v[4] = { key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
		          key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573 };

	for (size_t offset = 0; offset <= len; offset += 8) {
		uint64_t word = len - offset < 8 ? (uint64_t)len << 56 : 0;

		for (size_t i = 0; i < MIN(len - offset, 8); i++)
			word |= (uint64_t)in[offset + i] << 8 * i;
		v[3] ^= word;
		sip_rounds(v, 2);
		v[0] ^= word;
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static char *key_path(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (text_starts(state, "/"))
		return path_join(state, "qwendiag/seal-key");
	return text_starts(home, "/") ? path_join(home, ".local/state/qwendiag/seal-key") : NULL;
}

static bool read_key(const char *path, uint64_t key[2])
{
	FILE *file = fopen(path, "r");
	char line[64], *end;
	bool has_line = file && fgets(line, sizeof(line), file);

	if (file)
		fclose(file);
	if (!has_line)
		return false;
	key[0] = strtoull(line, &end, 16);
	key[1] = strtoull(end, &end, 16);
	return text_equal(end, "\n") && key[0] && key[1];
}

/* If another process creates the key first, that key is kept. */
static void create_key(const char *path)
{
	FILE *source = fopen("/dev/urandom", "rb");
	char *folder = path_dir(path);
	struct buf text = { 0 };
	struct error ignored;
	uint64_t key[2];

	if (source && fread(key, sizeof(key), 1, source) == 1 &&
	    dir_create(folder, &ignored) == 0) {
		buf_addf(&text, "%016" PRIx64 " %016" PRIx64 "\n", key[0], key[1]);
		/* A kill or a full disk may have left it empty. */
		if (file_create_private(path, &text, &ignored) < 0 && !read_key(path, key))
			file_write(path, &text, &ignored);
	}
	if (source)
		fclose(source);
	buf_release(&text);
	free(folder);
}

static char *seal_of(const char *text, bool may_create)
{
	char *path = key_path(), *seal = NULL;
	uint64_t key[2];

	if (path && may_create && !read_key(path, key))
		create_key(path);
	if (path && read_key(path, key))
		seal = xasprintf("%016" PRIx64, siphash(key, text, strlen(text)));
	free(path);
	return seal;
}

char *seal_make(const char *text)
{
	return seal_of(text, true);
}

bool seal_matches(const char *seal, const char *text)
{
	char *expected = seal_of(text, false);
	bool matches = expected && text_equal(expected, seal);

	free(expected);
	return matches;
}
