/*
 * The scalar and address types of the DAT API on Linux.
 * DAT programs count on this file for stddef.h and stdio.h.
 */
#ifndef DAT1_DAT_PLATFORM_SPECIFIC_H
#define DAT1_DAT_PLATFORM_SPECIFIC_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/types.h>

typedef uint32_t DAT_UINT32;
typedef uint64_t DAT_UINT64;
__extension__ typedef unsigned long long DAT_UVERYLONG;
typedef void *DAT_PVOID;
typedef int DAT_COUNT;
typedef DAT_UINT64 DAT_PADDR;

typedef struct sockaddr DAT_SOCK_ADDR;
typedef struct sockaddr_in6 DAT_SOCK_ADDR6;

#define DAT_AF_INET AF_INET
#define DAT_AF_INET6 AF_INET6

/* A buffer alignment, in bytes, that suits every adapter. */
#define DAT_OPTIMAL_ALIGNMENT 256

/* Markers for declarations. All expand to nothing. */
#ifndef IN
#define IN
#endif
#ifndef OUT
#define OUT
#endif
#ifndef INOUT
#define INOUT
#endif

/* The handle that a program holds for an adapter is a small integer. */
#define DAT_IA_HANDLE_TO_UL(handle) ((unsigned long)(handle))
#define DAT_UL_TO_IA_HANDLE(number) ((DAT_IA_HANDLE)(unsigned long)(number))

#endif
