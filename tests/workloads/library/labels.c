/* Labels: nested, made at run time, around a sleep, and skipped by longjmp. Valid C++ too. */
#include <setae.h>
#include <setjmp.h>

#include "check.h"

static jmp_buf landing;

static FRAME void leaf(void)
{
    burn(60);
}

static FRAME void inner(const char *file)
{
    SETAE_LABEL("third", .text = file, .category = "Parsing", .color = "purple");
    leaf();
}

static FRAME void outer(void)
{
    char file[16];
    SETAE_LABEL("first");
    SETAE_LABEL("second");
    snprintf(file, sizeof file, "file%d.txt", 42);
    inner(file);
}

static FRAME void sleeper(void)
{
    SETAE_LABEL("asleep");
    sleep_ms(120);
}

static FRAME void between_labels(void)
{
    sleep_ms(60);
    {
        SETAE_LABEL("brief");
        burn(1);
    }
    sleep_ms(60);
}

static FRAME void jump_out(void)
{
    SETAE_LABEL("abandoned");
    longjmp(landing, 1);
}

/* Its frame lies over the abandoned label, and does not overwrite it. */
static FRAME void after_jump(void)
{
    char untouched[4096];
    __asm__ volatile("" : : "r"(untouched));
    leaf();
}

static FRAME void padded(void (*function)(void))
{
    char padding[1024];
    __asm__ volatile("" : : "r"(padding));
    function();
}

static FRAME void after_scope(void)
{
    {
        SETAE_LABEL("ended");
    }
    leaf();
}

int main(void)
{
    /* Through a pointer, as a thread's first function is called. */
    void (*volatile unknown)(void) = sleeper;
    outer();
    unknown();
    unknown = between_labels;
    unknown();
    if (!setjmp(landing))
        padded(jump_out);
    after_jump();
    after_scope();
    return 0;
}
