/* Consumer notification objects: one place to wait for many EVDs. */
#ifndef DAPL_CORE_CNO_H
#define DAPL_CORE_CNO_H

#include "dapl/core/evd.h"
#include "dapl/core/sleep.h"

struct cno {
	struct object object;
	struct list announcers; /* EVDs that triggered it and were not reported, oldest first */
	bool triggered;         /* since the last report */
	uint32_t waiters;
	struct list sleepers; /* those of them that have had to sleep, oldest first */
	uint32_t releases;    /* how often waiters were sent away with no EVD */
	atomic_uint wakeups;

	int descriptor; /* or -1 */
	bool descriptor_is_readable;

	DAT_OS_WAIT_PROXY_AGENT agent;
	DAT_EVD_HANDLE agent_evd;
	struct loop_task agent_call;
};

struct cno_waiter {
	struct waiter waiter;
	struct list link;
	struct wait_note note;
};

/* Under the EVD's lock. */
void cno_trigger(struct cno *cno, struct evd *evd);

/* Under the control lock and the EVD's. cno_detach is true if a trigger was withdrawn. */
void cno_attach(struct cno *cno);
bool cno_detach(struct cno *cno, struct evd *evd);

/* Under the control lock. */
void cno_release_waiters_if_unused(struct cno *cno);

/* A closing IA takes these steps in turn. The second drops the control lock for a time. */
void cno_evict(struct object *object);
void cno_dismiss_agent(struct object *object);
void cno_destroy(struct object *object);

#endif
