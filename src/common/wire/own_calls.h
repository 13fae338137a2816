/*
 * The system calls that the runtime makes for itself, beyond those that a loader needs. A recorder
 * under a seccomp filter tries each, and tells the runtime by their places here which are punished.
 */
#pragma once

#include <sys/syscall.h>

/* Without the first few, the runtime cannot handle a signal, and so stays out. */
#define LEAST_OWN_CALLS 5

static const short own_calls[] = {
    SYS_getpid,
    SYS_gettid,
    SYS_rt_sigprocmask,
    SYS_rt_sigaction,
    SYS_sigaltstack,
    SYS_getppid,
    SYS_geteuid,
    SYS_getrusage,
    SYS_clock_gettime,
    SYS_prctl,
    SYS_prlimit64,
    SYS_kill,
    SYS_timer_create,
    SYS_timer_settime,
    SYS_timer_delete,
    SYS_mremap,
    SYS_madvise,
    SYS_munlock,
    SYS_futex,
    SYS_sched_yield,
    SYS_process_vm_readv,
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_memfd_create,
    SYS_ftruncate,
    SYS_fcntl,
    SYS_socket,
    SYS_connect,
    SYS_sendmsg,
    SYS_sendto,
    SYS_getsockopt,
    SYS_getsockname,
    SYS_getpeername,
    SYS_fstat,
    SYS_newfstatat,
    SYS_faccessat,
    SYS_readlinkat,
    SYS_getcwd,
    SYS_getdents64,
    SYS_waitid,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
    SYS_unlinkat,
    SYS_fchmod,
};

_Static_assert(sizeof own_calls / sizeof *own_calls <= 64, "a bit for each");
