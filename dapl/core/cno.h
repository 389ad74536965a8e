/* Consumer notification objects: one place to wait for many EVDs. */
#ifndef DAPL_CORE_CNO_H
#define DAPL_CORE_CNO_H

#include "dapl/core/evd.h"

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
