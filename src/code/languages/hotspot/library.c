#include "code/languages/language.h"

/* To the kernel, a monitor, a lock and an empty queue are all the same condition. */
static const struct waiting_function waits[] = {
    {PURPOSE_LOCK, "ObjectMonitor::enter(*|ObjectMonitor::enter_with_contention_mark(*"},
    {PURPOSE_LOCK,
     "*Lock.lock|*Lock.lockInterruptibly|*Lock.tryLock|*Lock.readLock|*Lock.writeLock",
     "java/util/concurrent/locks/*"},
    {PURPOSE_END, "Threads::destroy_vm(*"},
    {PURPOSE_END, "Thread.join|ProcessImpl.waitFor", "java/lang/*"},
    {PURPOSE_WORK, "ThreadPoolExecutor.getTask|ForkJoinPool.awaitWork", "java/util/concurrent/*"},
    {PURPOSE_WORK, "ReferenceQueue.remove|Reference.waitForReferencePendingList",
     "java/lang/ref/*"},
    /* The machine's own threads, but not one of the program's that waits for them. */
    {PURPOSE_WORK, "CompileQueue::get(*|GangWorker::loop(*|WorkerThread::run(*|VMThread::loop(*|"
                   "ConcurrentGCThread::run(*|WatcherThread::sleep(*|"
                   "ServiceThread::service_thread_entry(*|NMethodSweeper::sweeper_loop(*|"
                   "MonitorDeflationThread::monitor_deflation_thread_entry(*"},
    {0},
};

const struct standard_library hotspot_library = {.files = "java/*|jdk/*|sun/*", .waits = waits};
