/*
 * The texture of a text's end, as input for the network of junk.c. It leaves out what the text is
 * about. It tells of each piece (a word, a number, a mark or a gap) what its shape is, how it is
 * spelled, and whether it or its shape came before. Any change calls for `make train`.
 */
#ifndef CLASSIFY_TEXTURE_H
#define CLASSIFY_TEXTURE_H

#include <stddef.h>
#include <stdint.h>

enum {
	TEXTURE_SPAN = 1024, /* bytes */
	TEXTURE_LEAST_SPAN = 256,
	TEXTURE_TRAITS = 14, /* of a piece */
	TEXTURE_VALUES = 16384,
};

struct texture {
	size_t start;
	size_t count;
	uint32_t shapes[TEXTURE_SPAN];
	uint16_t traits[TEXTURE_SPAN][TEXTURE_TRAITS]; /* hashed, and under TEXTURE_VALUES */

	size_t repeats; /* pieces that follow the same piece as before */
	size_t numbers;
	size_t letters; /* pieces that are letters */
	size_t words;   /* those of them after a space */
};

void texture_read(const char *text, size_t len, struct texture *out);

/*
 * The network is one table, in which a row is a trait's vector. A piece is the sum of its rows,
 * less what is negative, and a text is the mean of its pieces. The last rows score that mean.
 */
enum {
	NETWORK_WIDTH = 16,
	NETWORK_HIDDEN = TEXTURE_VALUES,
	NETWORK_BIAS = NETWORK_HIDDEN + NETWORK_WIDTH,
	NETWORK_OUTPUT,
	NETWORK_ROWS,
	NETWORK_UNIT = 32, /* the stored value of a weight of 1 */
};

#endif
