/*
 * Numbered child processes that cannot outlive this one. Each leads a session, so it has no
 * terminal to prompt on or to take, and what it starts is killed with it. The process may have no
 * other children, and must make these before it has threads.
 */
#ifndef TOOLS_DATCLUSTER_LAUNCH_CHILDREN_H
#define TOOLS_DATCLUSTER_LAUNCH_CHILDREN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool children_begin(size_t count);
/* As fork. */
pid_t children_fork(size_t index);
void children_kill(size_t index);
/* Takes one child that has ended, with its status as from wait. False if none has. */
bool children_reap(size_t *index, int *status);
/* Gives them a moment to end by themselves, and kills the rest. */
void children_end(void);

#endif
