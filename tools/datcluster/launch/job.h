/*
 * Mail between the ranks of a PMIx job, in rounds called beats. In each beat, every rank posts one
 * JSON value; once all have, any rank may read any other's. It is built on PMIx's fence, since
 * Slurm has no messages from one rank to another.
 */
#ifndef TOOLS_DATCLUSTER_LAUNCH_JOB_H
#define TOOLS_DATCLUSTER_LAUNCH_JOB_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

bool job_join(uint32_t *rank, uint32_t *size);
/* Begins a beat, and frees the mail. NULL is for nothing to say. */
bool job_post(json_object *mail);
/* Whether the last beat has ended, or does within that time. Reports nothing. */
bool job_await(int milliseconds);
/* What that rank posted in the beat that has ended. The caller frees it. */
bool job_read(uint32_t rank, json_object **mail);
void job_leave(void);
/* Has the launcher kill every rank, and exit with that status. */
void job_abort(int status);

#endif
