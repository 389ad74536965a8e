/* The two locks of libdat2. Order: load lock, any lock of a provider, table lock. */
#ifndef DAT_LOCK_H
#define DAT_LOCK_H

/* Guards the lists of providers and open IAs. Nothing else is locked or called under it. */
void lock_tables(void);
void unlock_tables(void);

/* Lets one thread at a time start or stop providers. Recursive; holds off cancellation. */
void lock_loading(void);
void unlock_loading(void);

#endif
