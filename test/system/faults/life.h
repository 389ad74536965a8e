/*
 * An adapter's whole life, through the public API, with both ends of a connection on it. A step
 * may fail only once a fault has been injected, only with a true error, and only once.
 */
#ifndef TEST_SYSTEM_FAULTS_LIFE_H
#define TEST_SYSTEM_FAULTS_LIFE_H

/* Once, before the others. */
void life_prepare(void);

/* In this order. */
void life_open(void);
void life_create(void);
void life_connect(void);
/* A disconnect, a reject, then frees and a graceful close. Or else close_adapter may follow. */
void life_end(void);

#endif
