/*
 * Makes one chosen call fail. The program defines the functions of libc, libibverbs and librdmacm
 * that our libraries use, and so stands between them. Only calls from our libraries are counted.
 */
#ifndef TEST_SYSTEM_FAULTS_INJECT_H
#define TEST_SYSTEM_FAULTS_INJECT_H

#include <stdbool.h>
#include <stddef.h>

enum {
	MOST_FUNCTIONS = 96
};

/* Calls are counted for each function, so the scheduling of threads seldom changes the count. */
struct fault {
	const char *function; /* NULL for none */
	int number;           /* of its calls from now, counting from 1 */
};

#define NO_FAULT ((struct fault){ 0 })

void inject(struct fault fault);
/* The last call of each function since then. A null function ends the list. */
void inject_census(struct fault last_calls[MOST_FUNCTIONS]);
/* Calls are neither counted nor failed while it is paused. */
void inject_pause(bool paused);
/* Every call of the function fails with the error, until this is called with NULL. */
void inject_always(const char *function, int error);
/* The function that has failed since inject, or NULL. */
const char *injected(void);

/* The device refuses a completion queue of more entries. 0 lifts the limit. */
void inject_cq_limit(int most);
/* The size of the last completion queue that the device made. */
int last_cq_size(void);
/* An adapter that is opened from now on has this vendor's number, and so its quirks. */
void inject_vendor(unsigned int vendor);

/* What the whole process holds. */
struct holdings {
	long blocks;
	long mapped; /* bytes, by our libraries */
	int descriptors;
	int threads;
};

struct holdings holdings_now(void);
/* Waits until the process holds no more than it did before. */
void expect_holdings(struct holdings before, const char *after);
/* Waits for a period in which the process uses almost no processor time. */
void expect_no_spinning(void);

/* For the definitions. */

/* Whether this call is to fail, and if so sets errno. */
bool strikes(const char *function, const void *caller, int error);
/* The same, for a call that only inject_always fails. It is not counted, so no sweep reaches it. */
bool strikes_always(const char *function, const void *caller);
bool is_ours(const void *caller);
void *find_real(const char *library, const char *function);
void count_blocks(long change);
void count_mapped(long change);

#define CALLER __builtin_return_address(0)
#define STRIKES(function, error) strikes(#function, CALLER, error)

/* Another library's constructor may call it before ours has run. */
#define REAL(function) (real_##function ? real_##function : (find_##function(), real_##function))

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */

/* Begins the definition that takes a function's place. A file defines LIBRARY first. */
#define INTERPOSE(type, function, parameters)                               \
	static type(*real_##function) parameters;                           \
	__attribute__((constructor)) static void find_##function(void)      \
	{                                                                   \
		*(void **)&real_##function = find_real(LIBRARY, #function); \
	}                                                                   \
	type faulty_##function parameters __asm__(#function);               \
	type faulty_##function parameters

/* A whole definition, for a function that sets errno and returns `failure`. */
#define FALLIBLE(type, function, parameters, arguments, error, failure) \
	INTERPOSE(type, function, parameters)                           \
	{                                                               \
		if (STRIKES(function, error))                           \
			return failure;                                 \
		return REAL(function) arguments;                        \
	}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
