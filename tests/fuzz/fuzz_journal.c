#include <stdlib.h>

#include "fuzz.h"
#include "read/profile_builder/journal_load.h"
#include "read/save/save.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = journal_load(g_bytes_new_static(data, size), &error);
    if (!profile == !error)
        abort();
    if (profile)
        profile_save(profile, "/dev/null", &(struct save_options){FORMAT_FIREFOX}, NULL);
    return 0;
}
