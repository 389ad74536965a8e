/*
 * The API version and thread safety that dat_ia_open asks for.
 */
#ifndef DAT2_UDAT_CONFIG_H
#define DAT2_UDAT_CONFIG_H

#define DAT_VERSION_MAJOR 2
#define DAT_VERSION_MINOR 0

/* Define this as DAT_TRUE before including udat.h to ask for a "threadsafe" entry of dat.conf. */
#ifndef DAT_THREADSAFE
#define DAT_THREADSAFE DAT_FALSE
#endif

/* The extension interface is always present; see dat_ib_extensions.h. */
#ifndef DAT_EXTENSIONS
#define DAT_EXTENSIONS 1
#endif

#endif
