/* libdat2 as a program sees it after dlopen with RTLD_LOCAL. */
#ifndef TEST_UNIT_DAT_LOADED_H
#define TEST_UNIT_DAT_LOADED_H

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>
#include <dlfcn.h>

/* The program defines this. */
extern void *libdat2;

/* DAT(ia_close)(ia, flags) calls dat_ia_close. */
#define DAT(name) ((__typeof__(&dat_##name))dlsym(libdat2, "dat_" #name))

#endif
