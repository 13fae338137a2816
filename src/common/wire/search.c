#include "common/wire/search.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/wire/digits.h"

bool program_is_runnable(const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 && S_ISREG(status->st_mode) &&
           syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

const char *program_search(const char *name, const char *search_path, char buffer[PATH_MAX])
{
    if (strchr(name, '/'))
        return name;
    for (const char *entry = search_path ? search_path : "/bin:/usr/bin";; entry++) {
        size_t length = strcspn(entry, ":");
        if (length + strlen(name) + 2 <= PATH_MAX) {
            put_text(put_text(mempcpy(buffer, entry, length), length ? "/" : ""), name);
            struct stat status;
            if (program_is_runnable(buffer, &status))
                return buffer;
        }
        entry += length;
        if (!*entry)
            return name;
    }
}
