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
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "common/wire/sections.h"
#include "program/runtime/safe/link.h"

/* libc declares it only for an old edition of POSIX. */
sighandler_t bsd_signal(int number, sighandler_t handler);
/* What _FORTIFY_SOURCE makes of some calls. */
ssize_t __read_chk(int descriptor, void *to, size_t size, size_t room);
ssize_t __recv_chk(int descriptor, void *to, size_t size, size_t room, int flags);
int __poll_chk(struct pollfd *list, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *time,
                const sigset_t *mask, size_t room);
ssize_t __recvfrom_chk(int descriptor, void *to, size_t size, size_t room, int flags,
                       __SOCKADDR_ARG from, socklen_t *length);
#if !__GLIBC_PREREQ(2, 35)
int epoll_pwait2(int set, struct epoll_event *events, int count, const struct timespec *time,
                 const sigset_t *mask);
#endif
#if !__GLIBC_PREREQ(2, 31)
int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                         const struct timespec *time);
#endif
#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *time);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                               const struct timespec *time);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *time);
#endif
#if !__GLIBC_PREREQ(2, 34)
int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

/* clang-format off */
#define FOR_EACH_OTHER_HOOK(X)                                                                           \
    X(pthread_create) X(thrd_create) X(pthread_setname_np)                                         \
    X(sigaction) X(signal) X(__sysv_signal) X(sigprocmask) X(pthread_sigmask) X(sigaltstack)       \
    X(signalfd) X(ssignal) X(bsd_signal) X(sysv_signal) X(sigset)                                  \
    X(execve) X(execv) X(execl) X(execle) X(execvpe) X(execvp) X(execlp) X(fexecve) X(execveat)    \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen)                                              \
    X(pthread_condattr_init) X(dlmopen)                                                            \
    X(_exit) X(_Exit) X(dlclose) X(prctl) X(kill) X(sigqueue) X(clone)                             \
    X(setuid) X(setreuid) X(setresuid) X(unshare) X(setns) X(chroot) X(mlockall)                   \
    X(timer_create) X(timer_delete) X(timer_settime) X(timer_gettime) X(timer_getoverrun)          \
    X(pthread_sigqueue) X(raise) X(eventfd)                                                        \
    X(close) X(shutdown) X(dup2) X(pipe) X(socketpair) X(epoll_ctl)                                \
    X(pthread_cond_init) X(pthread_cond_destroy) X(pthread_cond_signal) X(pthread_cond_broadcast)  \
    X(pthread_mutex_unlock) X(pthread_rwlock_unlock) X(sem_post)                                   \
    X(mtx_unlock) X(cnd_signal) X(cnd_broadcast)                                                   \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_trywrlock)
#define FOR_EACH_WAITING_HOOK(X)                                                                   \
    X(read) X(__read_chk) X(readv) X(recv) X(__recv_chk) X(recvfrom) X(recvmsg) X(eventfd_read)    \
    X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendfile) X(eventfd_write)                   \
    X(pread) X(pread64) X(pwrite) X(pwrite64) X(fsync) X(fdatasync) X(flock) X(fcntl) X(fcntl64)   \
    X(poll) X(__poll_chk) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait)               \
    X(connect) X(accept) X(accept4)                                                                \
    X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_barrier_wait) X(pthread_join)       \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock) X(sem_wait) X(sem_timedwait) X(sem_clockwait)\
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                       \
    X(__ppoll_chk) X(epoll_pwait2) X(__recvfrom_chk) X(recvmmsg) X(sendmmsg)                       \
    X(pthread_mutex_clocklock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_timedwrlock)         \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock)                                    \
    X(pthread_tryjoin_np) X(pthread_timedjoin_np) X(pthread_clockjoin_np)                          \
    X(mtx_lock) X(mtx_timedlock) X(cnd_wait) X(cnd_timedwait) X(thrd_join) X(thrd_sleep)           \
    X(nanosleep) X(clock_nanosleep) X(usleep) X(sleep)                                             \
    X(pause) X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait)                               \
    X(wait) X(waitpid) X(wait3) X(wait4) X(waitid) X(syscall)
/* clang-format on */
#define FOR_EACH_HOOK(X) FOR_EACH_OTHER_HOOK(X) FOR_EACH_WAITING_HOOK(X)

#define WAITS_FOR_HOOK __attribute__((section(WAITS_SECTION), noinline))

#ifdef SETAE_INTERPOSES
#define EXPORTED_AS(name) __asm__(#name) __attribute__((visibility("default")))
#else
#define EXPORTED_AS(name)
#endif
#define DECLARE_OTHER_HOOK(name) __typeof__(name) hook_##name EXPORTED_AS(name) PASSES_ON;
#define DECLARE_WAITING_HOOK(name) __typeof__(name) hook_##name EXPORTED_AS(name) WAITS_FOR_HOOK;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* programs still call sigset() */
FOR_EACH_OTHER_HOOK(DECLARE_OTHER_HOOK)
FOR_EACH_WAITING_HOOK(DECLARE_WAITING_HOOK)
#pragma GCC diagnostic pop

#define DECLARE_ORIGINAL(name) _Atomic(void *)(name);
extern struct originals {
    FOR_EACH_HOOK(DECLARE_ORIGINAL)
} originals;

/* On a hook's first call. */
__attribute__((cold)) void *original_find(void *_Atomic *original, const char *name);

#define ORIGINAL(name)                                                                      \
    ((__typeof__(&hook_##name))(atomic_load_explicit(&originals.name, memory_order_relaxed) \
                                    ?: original_find(&originals.name, #name)))
