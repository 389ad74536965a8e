/* Hints that keep the rare cases out of the data path. */
#ifndef UTIL_COMPILER_H
#define UTIL_COMPILER_H

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Inlines all that the function calls, across files too where the link is optimised. */
#define FLATTENED __attribute__((flatten))
/* These are spared that. */
#define OUT_OF_LINE __attribute__((noinline))
#define RARELY __attribute__((noinline, cold))

#endif
