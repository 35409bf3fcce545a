/* Memory for many small things that all end together. The first few need no malloc(). */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

#define ARENA_ALIGN _Alignof(max_align_t)

enum { ARENA_BLOCK_BYTES = 4096 };

/* Must not be copied or moved once it is initialised. */
struct arena {
	char *next;
	size_t left;
	struct arena_block *blocks;
	_Alignas(ARENA_ALIGN) char first[ARENA_BLOCK_BYTES];
};

void arena_init(struct arena *a);
void arena_release(struct arena *a);

/* For arena_alloc(). */
void arena_grow(struct arena *a, size_t size);

/* The bytes are not cleared. */
static inline void *arena_alloc(struct arena *a, size_t size)
{
	size = (size + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
	if (size > a->left)
		arena_grow(a, size);
	a->left -= size;
	a->next += size;
	return a->next - size;
}

#endif
