#include "common/wire/python/layout.h"

#define VERSION_3_10 0x030a00f0
#define RELEASE_CANDIDATE 0xc0

/* From 3.13 on, _PyRuntime starts with this, and goes on with a table of offsets. */
#define PUBLISHED_COOKIE UINT64_C(0x7970677562656478) /* "xdebugpy" */
struct published_head {
    uint64_t cookie, version, is_free_threaded;
};

/* clang-format off */
static const struct version {
    uint8_t minor;
    enum python_nesting nesting;
    uint16_t offsets[PYTHON_FIELD_COUNT];
    uint16_t published_at[PYTHON_FIELD_COUNT]; /* where _PyRuntime gives the offset */
} versions[] = {
    {10, NESTING_ONE_FRAME_EACH, .offsets = {
        [RUNTIME_INTERPRETERS] = 32, [RUNTIME_GIL] = 352, [INTERPRETER_NEXT] = 0,
        [INTERPRETER_THREADS] = 8, [THREAD_NEXT] = 8, [THREAD_INTERPRETER] = 16,
        [THREAD_HANDLE] = 176, [THREAD_FRAME] = 24, [THREAD_EVALUATION] = 48,
        [EVALUATION_PREVIOUS] = 8, [FRAME_PREVIOUS] = 24, [FRAME_CODE] = 32,
        [FRAME_POSITION] = 96, [CODE_NAME] = 112, [CODE_FILE] = 104,
        [CODE_FIRST_LINE] = 40, [CODE_LINES] = 120, [STRING_ASCII_TEXT] = 48,
        [STRING_WIDE_TEXT] = 72,
        [INTERPRETER_MODULES] = 856, [TYPE_SHARED_KEYS] = 872}},
    {11, NESTING_MARKED_FIRST_FRAME, .offsets = {[THREAD_FREE_FRAMES] = 304,
        [RUNTIME_INTERPRETERS] = 40, [RUNTIME_GIL] = 360, [INTERPRETER_NEXT] = 0,
        [INTERPRETER_THREADS] = 16, [THREAD_NEXT] = 8, [THREAD_INTERPRETER] = 16,
        [THREAD_HANDLE] = 152, [THREAD_EVALUATION] = 56, [EVALUATION_FRAME] = 8,
        [EVALUATION_PREVIOUS] = 16, [FRAME_PREVIOUS] = 48, [FRAME_CODE] = 32,
        [FRAME_POSITION] = 56, [FRAME_ENTRY_MARK] = 68, [CODE_NAME] = 128,
        [CODE_FILE] = 112, [CODE_FIRST_LINE] = 72, [CODE_LINES] = 136,
        [CODE_INSTRUCTIONS] = 184, [STRING_ASCII_TEXT] = 48, [STRING_WIDE_TEXT] = 72,
        [INTERPRETER_MODULES] = 888, [TYPE_SHARED_KEYS] = 872}},
    {12, NESTING_ENTRY_FRAMES, .offsets = {[THREAD_FREE_FRAMES] = 240,
        [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 0, [INTERPRETER_THREADS] = 72,
        [INTERPRETER_GIL] = 384, [THREAD_NEXT] = 8, [THREAD_INTERPRETER] = 16,
        [THREAD_HANDLE] = 136, [THREAD_EVALUATION] = 56, [EVALUATION_FRAME] = 0,
        [EVALUATION_PREVIOUS] = 8, [FRAME_PREVIOUS] = 8, [FRAME_CODE] = 0,
        [FRAME_POSITION] = 56, [FRAME_ENTRY_MARK] = 70, [CODE_NAME] = 128,
        [CODE_FILE] = 112, [CODE_FIRST_LINE] = 68, [CODE_LINES] = 136,
        [CODE_INSTRUCTIONS] = 192, [STRING_ASCII_TEXT] = 40, [STRING_WIDE_TEXT] = 56,
        [INTERPRETER_MODULES] = 944, [TYPE_SHARED_KEYS] = 880}},
    {13, NESTING_ENTRY_FRAMES, .offsets = {
        [STRING_WIDE_TEXT] = 56, [TYPE_SHARED_KEYS] = 880},
     .published_at = {
        [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 64,
        [INTERPRETER_THREADS] = 72, [INTERPRETER_GIL] = 112, [THREAD_NEXT] = 168,
        [THREAD_INTERPRETER] = 176, [THREAD_HANDLE] = 192, [THREAD_KERNEL_ID] = 200,
        [THREAD_FRAME] = 184, [FRAME_PREVIOUS] = 232, [FRAME_CODE] = 240,
        [FRAME_POSITION] = 248, [FRAME_ENTRY_MARK] = 264, [CODE_NAME] = 296,
        [CODE_FILE] = 280, [CODE_FIRST_LINE] = 312, [CODE_LINES] = 304,
        [CODE_INSTRUCTIONS] = 344, [STRING_ASCII_TEXT] = 560, [INTERPRETER_MODULES] = 88}},
    {14, NESTING_ENTRY_FRAMES, .offsets = {
        [STRING_WIDE_TEXT] = 56, [TYPE_SHARED_KEYS] = 880},
     .published_at = {
        [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 64,
        [INTERPRETER_THREADS] = 72, [INTERPRETER_GIL] = 120, [THREAD_NEXT] = 192,
        [THREAD_INTERPRETER] = 200, [THREAD_HANDLE] = 216, [THREAD_KERNEL_ID] = 224,
        [THREAD_FRAME] = 208, [FRAME_PREVIOUS] = 256, [FRAME_CODE] = 264,
        [FRAME_POSITION] = 272, [FRAME_ENTRY_MARK] = 288, [CODE_NAME] = 336,
        [CODE_FILE] = 320, [CODE_FIRST_LINE] = 352, [CODE_LINES] = 344,
        [CODE_INSTRUCTIONS] = 384, [STRING_ASCII_TEXT] = 640, [INTERPRETER_MODULES] = 96}},
    {15, NESTING_ENTRY_FRAMES, .offsets = {
        [STRING_WIDE_TEXT] = 56, [TYPE_SHARED_KEYS] = 888},
     .published_at = {
        [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 64,
        [INTERPRETER_THREADS] = 72, [INTERPRETER_GIL] = 120, [THREAD_NEXT] = 192,
        [THREAD_INTERPRETER] = 200, [THREAD_HANDLE] = 240, [THREAD_KERNEL_ID] = 248,
        [THREAD_FRAME] = 208, [FRAME_PREVIOUS] = 320, [FRAME_CODE] = 328,
        [FRAME_POSITION] = 336, [FRAME_ENTRY_MARK] = 352, [CODE_NAME] = 400,
        [CODE_FILE] = 384, [CODE_FIRST_LINE] = 416, [CODE_LINES] = 408,
        [CODE_INSTRUCTIONS] = 448, [STRING_ASCII_TEXT] = 736, [INTERPRETER_MODULES] = 96}},
};
/* clang-format on */

static enum python_support take_offsets(const struct python_memory *memory,
                                        const struct version *version, struct python *python)
{
    struct published_head head = {0};
    memory->read(memory->context, &head, python->runtime, sizeof head, true);
    if (version->published_at[RUNTIME_INTERPRETERS] && head.cookie != PUBLISHED_COOKIE)
        return PYTHON_OTHER_VERSION;
    if (head.cookie == PUBLISHED_COOKIE && head.is_free_threaded)
        return PYTHON_FREE_THREADED;
    for (int field = 0; field < PYTHON_FIELD_COUNT; field++) {
        uint64_t offset = version->offsets[field], at = version->published_at[field];
        if (at && (!memory->read(memory->context, &offset, python->runtime + at, 8, true) ||
                   offset > UINT16_MAX))
            return PYTHON_OTHER_VERSION;
        python->offsets[field] = offset;
    }
    python->nesting = version->nesting;
    return PYTHON_SUPPORTED;
}

enum python_support python_identify(const struct python_memory *memory,
                                    uint64_t (*find)(void *context, const char *name),
                                    struct python *python)
{
    void *context = memory->context;
    if (!find(context, "PyEval_EvalCode"))
        return PYTHON_ABSENT;
    python->runtime = find(context, "_PyRuntime");
    python->version = find(context, "Py_NewRef") ? VERSION_3_10 : 0;
    uint64_t number = find(context, "Py_Version"); /* from 3.11 on */
    if (number && !memory->read(context, &python->version, number, sizeof python->version, true))
        return PYTHON_OTHER_VERSION;
    if (find(context, "_Py_NegativeRefcount"))
        return PYTHON_DEBUG_BUILD;
    /* Layouts change until the first release candidate. */
    if (!python->runtime || (python->version & 0xff) < RELEASE_CANDIDATE)
        return PYTHON_OTHER_VERSION;
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        if (python->version >> 16 == (0x300U | versions[i].minor))
            return take_offsets(memory, &versions[i], python);
    }
    return PYTHON_OTHER_VERSION;
}
