#include "code/languages/native/library.h"

static const struct waiting_function system_calls[] = {
    {PURPOSE_NOTICE, "pthread_cond_*wait|sem_*wait"},
    {PURPOSE_LOCK, "pthread_mutex_*lock|pthread_rwlock_*lock|lll_lock_wait*|flock|lockf"},
    {PURPOSE_OUTPUT, "write|writev|send|sendto|sendmsg|sendfile|fsync|fdatasync"},
    {PURPOSE_END, "wait|wait3|wait4|waitpid|waitid|pthread_join|pthread_clockjoin_ex"},
    {PURPOSE_EVENTS, "poll|ppoll|select|pselect|epoll_wait|epoll_pwait|accept|accept4"},
    {PURPOSE_INPUT, "read|readv|recv|recvfrom|recvmsg|nanosleep|clock_nanosleep|pause|sigsuspend|"
                    "sigwait|sigtimedwait"},
    {0},
};

/* Locks that are not the C library's: Rust's, parking_lot's, Abseil's, GLib's and PostgreSQL's. */
static const struct waiting_function waits[] = {
    {PURPOSE_LOCK, "std::sys::*_contended|<std::sys::*_contended|parking_lot::raw_*::lock_*slow|"
                   "absl::*Mutex::LockSlow*|g_mutex_lock|ProcSleep|LWLockAcquire"},
    {0},
};

const struct native_library native_library = {
    .wrappers = "std::*|<std::*|__gthread_*",
    .runtimes = "runtime.*|runtime/internal/*|internal/runtime/*",
    .starters = "_start|__libc_start_*|std::*|<std::*|core::*|<core::*|<alloc::*|runtime.goexit",
    .system_libraries = "libc.so*|libpthread*|libstdc++*",
    .system_calls = system_calls,
    .waits = waits,
};
