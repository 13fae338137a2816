/* A program's own defaults for AddressSanitizer, which take the place of any library's. */
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
