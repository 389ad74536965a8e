/* What a thread of ours asks of the kernel's scheduler. */
#ifndef UTIL_SCHEDULING_H
#define UTIL_SCHEDULING_H

/*
 * For a thread that does little each time it wakes, and must do it at once. Its share of the CPU
 * stays the same, and no other thread is changed.
 */
void scheduling_favour_wakeups(void);

#endif
