/* System calls that a recording can do without, and for which a seccomp filter may kill. */
#pragma once

/*
 * Like syscall(), for a call that changes nothing outside its process. Under a filter, each kind
 * is first tried in a throw-away child. If that dies, this call and all later ones fail with EPERM.
 */
#define optional_system_call(number, ...) optional_call(number, (const long[6]){__VA_ARGS__})

long optional_call(long number, const long arguments[6]);
