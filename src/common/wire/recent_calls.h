/* System calls that the headers of Linux 4.18 lack. Their numbers are the same on every CPU. */
#pragma once

#include <sys/syscall.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
