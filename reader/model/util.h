/* SPDX-License-Identifier: GPL-2.0-only */
/* Short types, and the few helpers that every layer uses. */
#ifndef MODEL_UTIL_H
#define MODEL_UTIL_H

#include <inttypes.h>
#include <stdckdint.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "model/error.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(array)		(sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define PRINTF_LIKE(format_, first)	__attribute__((format(printf, format_, first)))

/* For the loops that run once a site. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as they are stored");

static inline u32 load32(const void *at)
{
	u32 value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline u64 load64(const void *at)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* Between bytes and a string of two digits a byte.  hex_parse() returns how many bytes. */
void hex_format(char *hex, size_t room, const u8 *bytes, size_t len);
size_t hex_parse(u8 *bytes, size_t room, const char *hex);

#define SWAP(a, b)                    \
	do {                          \
		typeof(a) was_ = (a); \
                                      \
		(a) = (b);            \
		(b) = was_;           \
	} while (0)

/* For qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * A binary search: for how many @i below @count does @condition hold?  Those
 * for which it does must come first.
 */
#define count_leading(i, count, condition)                           \
	({                                                           \
		size_t low_ = 0;                                     \
                                                                     \
		for (size_t left_ = (count); left_; left_ /= 2) {    \
			size_t i = low_ + left_ / 2;                 \
                                                                     \
			low_ += (condition) ? left_ - left_ / 2 : 0; \
		}                                                    \
		low_;                                                \
	})

#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC  UINT64_C(1000000000)

/* A growing array.  All zeros is an empty one; free() its items. */
#define VECTOR(type)                \
	struct {                    \
		type *items;        \
		size_t count, room; \
	}

#define vector_for_each(item, vector)                            \
	for (typeof(*(vector)->items) *(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Makes room for @more items beyond the count. */
#define vector_reserve(vector, more)                                                      \
	((vector)->items && (vector)->room - (vector)->count >= (size_t)(more) ?          \
		 0 :                                                                      \
		 vector_grow(&(vector)->items, &(vector)->room, (vector)->count + (more), \
			     sizeof(*(vector)->items)))

#define vector_push(vector, ...) \
	(vector_reserve(vector, 1) ?: ((vector)->items[(vector)->count++] = (__VA_ARGS__), 0))

#define vector_sort(vector, compare)                                                          \
	((vector)->count ?                                                                    \
		 qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare) : \
		 (void)0)

int vector_grow(void *items, size_t *room, size_t wanted, size_t item_size);

#endif
