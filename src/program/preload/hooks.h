/*
 * The libc functions that the runtime stands in front of. The preload library exports each hook
 * under libc's name; the linked library binds them at run time. Outside a recording they just pass
 * on.
 *
 * dlopen() is not among them: it searches by its caller's RUNPATH, and would take us for the
 * caller.
 */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "program/runtime/safe/link.h"

/* libc declares it only for an old edition of POSIX. */
sighandler_t bsd_signal(int number, sighandler_t handler);
#if !__GLIBC_PREREQ(2, 34)
int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

/* clang-format off */
#define FOR_EACH_HOOK(X)                                                                           \
    X(pthread_create) X(thrd_create) X(pthread_setname_np)                                         \
    X(sigaction) X(signal) X(__sysv_signal) X(sigprocmask) X(pthread_sigmask) X(sigaltstack)       \
    X(signalfd) X(ssignal) X(bsd_signal) X(sysv_signal) X(sigset)                                  \
    X(execve) X(execv) X(execl) X(execle) X(execvpe) X(execvp) X(execlp) X(fexecve) X(execveat)    \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen)                                              \
    X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) X(_exit) X(_Exit)                               \
    X(pthread_condattr_init) X(dlclose) X(prctl) X(syscall)
/* clang-format on */

#ifdef SETAE_INTERPOSES
#define DECLARE_HOOK(name) \
    __typeof__(name) hook_##name __asm__(#name) __attribute__((visibility("default")));
#else
#define DECLARE_HOOK(name) __typeof__(name) hook_##name;
#endif
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* programs still call sigset() */
FOR_EACH_HOOK(DECLARE_HOOK)
#pragma GCC diagnostic pop

#define DECLARE_ORIGINAL(name) _Atomic(void *)(name);
extern struct originals {
    FOR_EACH_HOOK(DECLARE_ORIGINAL)
} originals;

/* On a hook's first call. */
void *original_find(void *_Atomic *original, const char *name);

#define ORIGINAL(name)                                          \
    ((__typeof__(&hook_##name))(originals.name ? originals.name \
                                               : original_find(&originals.name, #name)))
