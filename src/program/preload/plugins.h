/*
 * Plugins whose calls pass the hooks by. With RTLD_DEEPBIND a plugin finds libc first, and
 * dlmopen() gives it a libc of its own. So the functions that start threads and set their masks are
 * replaced in each libc's own symbol table.
 */
#pragma once

void plugins_install_hooks(void);
