/*
 * How libdat reaches the registry as DAT 1.2 sees it. libdat2's own calls must not offer that
 * view: a program that asks them for 1.2 would pass 1.2 structures. So it is an extension
 * operation on the null handle, which adds nothing to libdat2's exports:
 *
 *     dat_extension_op(DAT_HANDLE_NULL, V1_HOOK_OPERATION, &hook)
 *
 * Include either version's udat.h first; the types here are the same in both.
 */
#ifndef DAT_V1_HOOK_H
#define DAT_V1_HOOK_H

/* A change to the structure needs a new number. */
#define V1_HOOK_OPERATION 0x120000

/* Both answer with the return codes of 2.0. */
struct v1_hook {
	__typeof__(dat_ia_openv) *ia_openv;
	__typeof__(dat_registry_list_providers) *registry_list_providers;
};

#endif
