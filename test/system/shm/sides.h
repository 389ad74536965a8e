/*
 * Two processes that do what a case tells them, and make no DAT call in between. The case's own
 * process opens no adapter, so it can stop, restrict or kill either.
 */
#ifndef TEST_SYSTEM_SHM_SIDES_H
#define TEST_SYSTEM_SHM_SIDES_H

#include "tools/dattest/fixture.h"

#include "dapl/tcp/shm.h"

/* As TABLE_CASE, with no adapter. */
#define BARE_TABLE_CASE(id, table)               \
	static const char *name_in_##id(int row) \
	{                                        \
		return (table)[row].name;        \
	}                                        \
	DEFINE_CASE(id, false, COUNT_OF(table), name_in_##id)

/* All three processes can read this. */
struct side {
	struct peer process;
	union address address;
	struct listener listener;
	struct end end;
	struct buffer buffer;
	bool can_read_other;
};

/* Runs in a side's process. It sees the case's variables as they were at start_sides. */
typedef void deed_fn(void);

extern struct side *caller, *callee;
extern struct side *me, *other; /* in a deed */

void ask(const struct side *side, deed_fn *deed);
void await_deed(const struct side *side);
/* Both of those. It does nothing for a null deed. */
void on(const struct side *side, deed_fn *deed);
void on_both(deed_fn *deed);

/* The steps of join_sides. The size is that of each side's buffer. */
void start_sides(size_t size);
void open_sides(void);
void connect_sides(const char *path);
void join_sides(size_t size);
/* Closes the adapter, checks that it leaves nothing, and ends the process. */
void dismiss(const struct side *side);
void dismiss_both(void);

struct operation {
	const char *name;
	deed_fn *post;
	bool needs_receive;
	bool is_read;
};

enum {
	SEND,
	WRITE,
	READ,
	OPERATIONS
};

extern const struct operation operations[OPERATIONS];

/* Moves one whole buffer into the other, and checks it. */
void transfer(const struct operation *operation, struct side *from, struct side *to);
void transfer_every_way(void);

/* ---- Deeds ---- */

void fill(void);
void clear(void);
void expect_filled(void);
void expect_clear(void);
void receive(void);
void expect_received(void);
void expect_success(void);
void expect_broken(void);
void expect_ended(void);

/* ---- For deeds ---- */

/* How many lines of the file have the text. */
int count_lines(const char *path, const char *text);
int count_segments(void);
/* The first that this process has mapped. */
struct shm_segment *find_segment(void);
/* How many pages of its bulk areas exist. */
int count_bulk_pages(void);
void expect_path(const struct end *end, const char *path);
/* Has seccomp give this answer to the system call, in all threads. */
void forbid(long call, uint32_t answer);
/* The same, if its second argument is the size of a segment. */
void forbid_for_segments(long call, uint32_t answer);

/* Skips the case for something that this machine lacks. With CI=true it fails. */
_Noreturn void unavailable(const char *reason);
void need_seccomp(void);

#endif
