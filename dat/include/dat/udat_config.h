/*
 * The API version and thread safety that dat_ia_open asks for.
 */
#ifndef DAT1_UDAT_CONFIG_H
#define DAT1_UDAT_CONFIG_H

#define DAT_VERSION_MAJOR 1
#define DAT_VERSION_MINOR 2

/* Define this as DAT_TRUE before including udat.h to ask for a "threadsafe" entry of dat.conf. */
#ifndef DAT_THREADSAFE
#define DAT_THREADSAFE DAT_FALSE
#endif

#endif
