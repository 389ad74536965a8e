/*
 * An adapter's whole life, through the public API, with both ends of a connection on it. A step may
 * fail only after a fault has been injected. It must then give a truthful error, and work when it
 * is tried again.
 */
#ifndef TEST_SYSTEM_FAULTS_LIFE_H
#define TEST_SYSTEM_FAULTS_LIFE_H

/* Once, before the others. */
void life_prepare(void);

/* In this order. */
void life_open(void);
void life_create(void);
void life_connect(void);
/* Disconnects, rejects a request, frees everything and closes. close_adapter may replace it. */
void life_end(void);

#endif
