#include "code/languages/language.h"

/* Up to Python 3.10, a method's name lacks its class. */
static const struct waiting_function waits[] = {
    {PURPOSE_LOCK, "PyThread_acquire_lock_timed|lock_PyThread_acquire_lock|_PyMutex_LockTimed"},
    {PURPOSE_LOCK, "\\" REMARK_GIL, "*"},
    /* These wait on a lock too, but as a way to sleep until they are told. */
    {PURPOSE_NOTICE, "Condition.wait|wait", "*/threading.py"},
    {PURPOSE_END, "Thread.join|join|_shutdown", "*/threading.py"},
    {PURPOSE_WORK, "_worker", "*/concurrent/futures/thread.py"},
    {PURPOSE_WORK, "worker|Pool._handle_tasks|_handle_tasks", "*/multiprocessing/pool.py"},
    {0},
};

const struct standard_library python_library = {
    .files = "<frozen *|*/lib/python3*|*/lib64/python3*",
    .other_files = "*-packages/*",
    .waits = waits,
    .loader_files = "<frozen importlib._bootstrap*|*/importlib/_bootstrap*.py",
    .modules = "<module *>",
    .anonymous = "<listcomp>|<dictcomp>|<setcomp>|<genexpr>|<lambda>",
};
