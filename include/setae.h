/*
 * Setae's library: control of a recording, labels, markers and counters, for GNU C11 and C++20.
 *
 * Every call is safe before setae_start(), after setae_stop(), after fork(), during exit, from any
 * thread, and with NULL for any pointer. None changes errno. Those that return an int give 0 or a
 * negative errno value. With SETAE_DISABLE defined they all compile away, and nothing needs
 * linking.
 *
 * Names that end in an underscore serve the macros: do not use them directly.
 */
#ifndef SETAE_H
#define SETAE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Longer text is cut. The limits count bytes. */
#define SETAE_MAX_NAME 127
#define SETAE_MAX_TEXT 1023
#define SETAE_MAX_LABEL_TEXT 64
#define SETAE_MAX_FIELDS 16

#ifdef __cplusplus
#define SETAE_OPTIONAL_ = {}
#define SETAE_NULL_ nullptr
#define SETAE_CAST_(type, value) reinterpret_cast<type>(value)
#define SETAE_TEMPORARY_(type, ...) setae_address_(type{__VA_ARGS__})
template <typename Type> inline const Type *setae_address_(const Type &temporary)
{
    return &temporary;
}
extern "C" {
#else
#define SETAE_OPTIONAL_
#define SETAE_NULL_ NULL
#define SETAE_CAST_(type, value) ((type)(value))
#define SETAE_TEMPORARY_(type, ...) (&(const struct type){__VA_ARGS__})
#endif

#define SETAE_INLINE_ static inline __attribute__((always_inline, unused))
#ifdef SETAE_DISABLE
#define SETAE_CALL_ SETAE_INLINE_
#else
#define SETAE_CALL_ __attribute__((visibility("default")))
#endif

/* ---- Control ---- */

/* A member that is left zero takes its SETAE_* variable, or else the default. */
struct setae_options {
    size_t size SETAE_OPTIONAL_;          /* sizeof(struct setae_options) */
    const char *output SETAE_OPTIONAL_;   /* written when this process ends; %p: one per process */
    uint64_t interval SETAE_OPTIONAL_;    /* between samples, in nanoseconds */
    uint64_t buffer_size SETAE_OPTIONAL_; /* of the history, in bytes */
    uint64_t duration SETAE_OPTIONAL_;    /* keep only the last so many nanoseconds */
    const char *threads SETAE_OPTIONAL_;  /* "worker,io,pid:123" */
    const char *features SETAE_OPTIONAL_; /* as in SETAE_FEATURES: "paused,split" */
    const char *engine SETAE_OPTIONAL_;   /* "auto", "perf" or "timer" */
    const char *format SETAE_OPTIONAL_;   /* "firefox" or "gecko" */
    const char *recorder SETAE_OPTIONAL_; /* the path of the setae program */
};

/* setae_start(SETAE_OPTIONS(.output = "run.json.gz")) */
#define SETAE_OPTIONS(...) \
    SETAE_TEMPORARY_(setae_options, .size = sizeof(struct setae_options), __VA_ARGS__)

/*
 * Records this process and its descendants. In a process that is part of a recording already, it
 * uses that one. -EALREADY: an earlier call is still in effect; -ENOENT: there is no recorder
 * program; -EINVAL: a bad option.
 */
SETAE_CALL_ int setae_start(const struct setae_options *options);
/* Writes the whole tree so far, and goes on recording. NULL: the recording's own output. */
SETAE_CALL_ int setae_save(const char *path);
/* Drops the history. This and the next two give -ESRCH if nothing is being recorded. */
SETAE_CALL_ int setae_stop(void);
SETAE_CALL_ int setae_pause(void);
SETAE_CALL_ int setae_resume(void);
/* True from start to stop, while paused too. */
SETAE_CALL_ bool setae_is_active(void);
SETAE_CALL_ bool setae_is_paused(void);

enum setae_change {
    SETAE_STARTED = 1 << 0,
    SETAE_PAUSING = 1 << 1,
    SETAE_RESUMED = 1 << 2,
    SETAE_SAVING = 1 << 3,
    SETAE_STOPPING = 1 << 4,
    SETAE_EXITING = 1 << 5,
    SETAE_ANY_CHANGE = (1 << 6) - 1,
};

typedef void setae_callback(enum setae_change change, void *context);

/*
 * The callback runs on the thread that causes one of `changes`; markers that it emits are recorded.
 * If recording is under way, it gets SETAE_STARTED at once. A change made from outside the process
 * is announced by the next call of this section. -ENOSPC: there are 32 callbacks already.
 */
SETAE_CALL_ int setae_add_callback(unsigned changes, setae_callback *callback, void *context);
SETAE_CALL_ int setae_remove_callback(setae_callback *callback, void *context);

/* ---- Names. They show in the profile only, and may be set before recording starts. ---- */

SETAE_CALL_ void setae_set_thread_name(const char *name);
SETAE_CALL_ void setae_set_process_name(const char *name);
SETAE_CALL_ void setae_set_process_type(const char *type);

/* ---- Stacks, times and ids for markers ---- */

typedef struct setae_stack setae_stack;

/*
 * The caller's stack, to be shown by any number of markers on any thread, also after this thread
 * has ended. NULL while nothing is being recorded. It allocates: not for signal handlers.
 */
SETAE_CALL_ setae_stack *setae_stack_capture(void);
SETAE_CALL_ void setae_stack_free(setae_stack *stack);

/* As a marker's .stack: the stack of the marker itself. */
#define SETAE_HERE SETAE_CAST_(const setae_stack *, 1)

/* CLOCK_MONOTONIC, in nanoseconds. */
SETAE_CALL_ uint64_t setae_now(void);
/* The kernel's id of the calling thread, for a marker's .thread. */
SETAE_CALL_ int32_t setae_thread_id(void);
/* Never 0, and never given twice in a process tree. For flows. */
SETAE_CALL_ uint64_t setae_new_id(void);

/* ---- Typed fields ---- */

enum setae_format {
    SETAE_INTEGER,
    SETAE_DECIMAL,
    SETAE_BYTES,
    SETAE_DURATION,   /* nanoseconds */
    SETAE_PERCENTAGE, /* 0 to 1 */
    SETAE_STRING,
};

/* Any but the first also draws the field as a track. */
enum setae_graph {
    SETAE_NO_GRAPH,
    SETAE_BARS,
    SETAE_LINE,
    SETAE_FILLED_LINE,
};

typedef struct setae_schema setae_schema;

/* A kind of marker, to declare once. It lasts as long as the process. NULL if out of memory. */
SETAE_CALL_ setae_schema *setae_schema_create(const char *name);
/* Adds the next field; `label` may be NULL. -E2BIG: too many; -EBUSY: the schema has been used. */
SETAE_CALL_ int setae_schema_add(setae_schema *schema, const char *key, const char *label,
                                 enum setae_format format, enum setae_graph graph);

struct setae_value {
    const char *text_ SETAE_OPTIONAL_; /* NULL: unset; SETAE_IS_NUMBER_: see number_ */
    double number_ SETAE_OPTIONAL_;
};

#define SETAE_IS_NUMBER_ SETAE_CAST_(const char *, 1)

SETAE_INLINE_ struct setae_value setae_number(double number)
{
    struct setae_value value = {SETAE_IS_NUMBER_, number};
    return value;
}

/* NULL leaves the field out. */
SETAE_INLINE_ struct setae_value setae_string(const char *text)
{
    struct setae_value value = {text, 0};
    return value;
}

struct setae_fields {
    const setae_schema *schema SETAE_OPTIONAL_;
    struct setae_value values[SETAE_MAX_FIELDS] SETAE_OPTIONAL_;
};

/* .fields = SETAE_FIELDS(schema, setae_number(size), setae_string(path)), in the schema's order */
#define SETAE_FIELDS(schema, ...) SETAE_TEMPORARY_(setae_fields, schema, {__VA_ARGS__})

/* ---- Markers ---- */

enum setae_phase {
    SETAE_PHASE_MARK,
    SETAE_PHASE_BEGIN,
    SETAE_PHASE_END,
    SETAE_PHASE_SEND,
    SETAE_PHASE_RECEIVE,
};

/* The macros take these members as designators; C++ needs them in this order. All text is copied.
 */
struct setae_marker {
    uint32_t size SETAE_OPTIONAL_; /* sizeof(struct setae_marker) */
    enum setae_phase phase SETAE_OPTIONAL_;
    const char *name SETAE_OPTIONAL_;
    const char *text SETAE_OPTIONAL_;
    int64_t thread SETAE_OPTIONAL_; /* the id of the thread that shows it; 0: the caller */
    const setae_stack *stack SETAE_OPTIONAL_;
    const char *category SETAE_OPTIONAL_;
    const char *color SETAE_OPTIONAL_; /* of the category: "blue", "green", "orange"... */
    uint64_t start SETAE_OPTIONAL_;    /* from setae_now(); alone, it makes an interval until now */
    uint64_t end SETAE_OPTIONAL_;      /* alone, it places an instant */
    const struct setae_fields *fields SETAE_OPTIONAL_;
    uint64_t flow SETAE_OPTIONAL_;      /* markers with the same flow belong to one piece of work */
    uint64_t ends_flow SETAE_OPTIONAL_; /* instead of .flow, on its last marker */
    uint64_t id SETAE_OPTIONAL_;  /* pairs a send with its receive, and an end with its begin */
    int64_t peer SETAE_OPTIONAL_; /* the pid at the other end of a send or receive */
};

/* What the macros call, for other languages. Returns the id of an interval that it began, or 0. */
SETAE_CALL_ uint64_t setae_emit(const struct setae_marker *marker);

/* An instant, or with .start an interval: SETAE_MARK("job", .text = "resize") */
#define SETAE_MARK(...) SETAE_MARK_(__VA_ARGS__)
/* An interval to the end of the scope. `goto` and `case` may not jump past it. */
#define SETAE_SPAN(...) SETAE_SPAN_(SETAE_UNIQUE_(setae_span_), __VA_ARGS__)
/* An interval that may overlap others and end on any thread: SETAE_END(SETAE_BEGIN("fetch")) */
#define SETAE_BEGIN(...) SETAE_EMIT_(SETAE_PHASE_BEGIN, __VA_ARGS__)
#define SETAE_END(interval) setae_end_(interval)
/* The two ends of a message between processes, matched by name and .id */
#define SETAE_SEND(...) ((void)SETAE_EMIT_(SETAE_PHASE_SEND, __VA_ARGS__))
#define SETAE_RECEIVE(...) ((void)SETAE_EMIT_(SETAE_PHASE_RECEIVE, __VA_ARGS__))

/* ---- Counters: one track for each name in a process. `unit` is SETAE_BYTES or any other. ---- */

SETAE_CALL_ void setae_counter_add(const char *name, enum setae_format unit, double amount);
SETAE_CALL_ void setae_gauge_set(const char *name, enum setae_format unit, double level);

/* ---- Labels ---- */

struct setae_label_options {
    const char *name SETAE_OPTIONAL_;
    const char *text SETAE_OPTIONAL_;     /* copied, and shown after the name */
    const char *category SETAE_OPTIONAL_; /* this and the colour must be string literals */
    const char *color SETAE_OPTIONAL_;
};

/*
 * A frame in the thread's stacks, to the end of the scope: SETAE_LABEL("parse", .text = path).
 * `goto` and `case` may not jump past it, and a C++ coroutine cannot hold one.
 */
#define SETAE_LABEL(...) SETAE_LABEL_(SETAE_UNIQUE_(setae_label_), __VA_ARGS__)

/* ---- The rest is how the macros work. ---- */

#define SETAE_PASTE_(a, b) a##b
#define SETAE_JOIN_(a, b) SETAE_PASTE_(a, b)
#define SETAE_UNIQUE_(stem) SETAE_JOIN_(stem, __COUNTER__)
#define SETAE_FIRST_(first, ...) first
#define SETAE_TEXT_OF_(first, ...) #first
#define SETAE_HAS_LITERAL_NAME_(...) __builtin_constant_p(SETAE_FIRST_(__VA_ARGS__, 0))
#define SETAE_IS_PLAIN_(...)                                         \
    (sizeof #__VA_ARGS__ == sizeof SETAE_TEXT_OF_(__VA_ARGS__, 0) && \
     SETAE_HAS_LITERAL_NAME_(__VA_ARGS__))
#define SETAE_MARKER_(kind, ...)                                                       \
    SETAE_TEMPORARY_(setae_marker, .size = sizeof(struct setae_marker), .phase = kind, \
                     .name = __VA_ARGS__)

/* Lives in the stack frame, where the recorder finds it in any copy of the stack. */
struct setae_label_ {
    uintptr_t check; /* SETAE_LABEL_MAGIC_ ^ its own address, while it is in scope */
    uint64_t order;  /* a count of the thread's labels, above the flags */
    /* Inverted, so that nothing takes them for return addresses. */
    uintptr_t inverted_pc, inverted_return_address;
    const char *name;
    const char *category, *color;
    char text[SETAE_MAX_LABEL_TEXT]; /* ends in NUL unless it is full */
};

#define SETAE_LABEL_MAGIC_ UINT64_C(0x5e7ae1abe1c0de01)
#define SETAE_LABEL_HAS_CATEGORY_ 1u
#define SETAE_LABEL_HAS_TEXT_ 2u
#define SETAE_LABEL_STEP_ 4u

#ifdef SETAE_DISABLE

#define SETAE_IGNORE_(pointer) ((void)(false && (pointer)->name))
#define SETAE_EMIT_(kind, ...) setae_emit(false ? SETAE_MARKER_(kind, __VA_ARGS__) : SETAE_NULL_)
#define SETAE_MARK_(...) SETAE_IGNORE_(SETAE_MARKER_(SETAE_PHASE_MARK, __VA_ARGS__))
#define SETAE_SPAN_(span, ...) SETAE_MARK_(__VA_ARGS__)
#define SETAE_LABEL_(label, ...) \
    SETAE_IGNORE_(SETAE_TEMPORARY_(setae_label_options, .name = __VA_ARGS__))

/* clang-format off */
#define SETAE_UNUSED_ __attribute__((unused))
SETAE_CALL_ int setae_start(const struct setae_options *options SETAE_UNUSED_) { return 0; }
SETAE_CALL_ int setae_save(const char *path SETAE_UNUSED_) { return 0; }
SETAE_CALL_ int setae_stop(void) { return 0; }
SETAE_CALL_ int setae_pause(void) { return 0; }
SETAE_CALL_ int setae_resume(void) { return 0; }
SETAE_CALL_ bool setae_is_active(void) { return false; }
SETAE_CALL_ bool setae_is_paused(void) { return false; }
SETAE_CALL_ int setae_add_callback(unsigned changes SETAE_UNUSED_,
    setae_callback *callback SETAE_UNUSED_, void *context SETAE_UNUSED_) { return 0; }
SETAE_CALL_ int setae_remove_callback(
    setae_callback *callback SETAE_UNUSED_, void *context SETAE_UNUSED_) { return 0; }
SETAE_CALL_ void setae_set_thread_name(const char *name SETAE_UNUSED_) {}
SETAE_CALL_ void setae_set_process_name(const char *name SETAE_UNUSED_) {}
SETAE_CALL_ void setae_set_process_type(const char *type SETAE_UNUSED_) {}
SETAE_CALL_ setae_stack *setae_stack_capture(void) { return SETAE_NULL_; }
SETAE_CALL_ void setae_stack_free(setae_stack *stack SETAE_UNUSED_) {}
SETAE_CALL_ uint64_t setae_now(void) { return 0; }
SETAE_CALL_ int32_t setae_thread_id(void) { return 0; }
SETAE_CALL_ uint64_t setae_new_id(void) { return 0; }
SETAE_CALL_ setae_schema *setae_schema_create(const char *name SETAE_UNUSED_) { return SETAE_NULL_; }
SETAE_CALL_ int setae_schema_add(setae_schema *schema SETAE_UNUSED_, const char *key SETAE_UNUSED_,
    const char *label SETAE_UNUSED_, enum setae_format format SETAE_UNUSED_,
    enum setae_graph graph SETAE_UNUSED_) { return 0; }
SETAE_CALL_ uint64_t setae_emit(const struct setae_marker *marker SETAE_UNUSED_) { return 0; }
SETAE_CALL_ void setae_counter_add(const char *name SETAE_UNUSED_,
    enum setae_format unit SETAE_UNUSED_, double amount SETAE_UNUSED_) {}
SETAE_CALL_ void setae_gauge_set(const char *name SETAE_UNUSED_,
    enum setae_format unit SETAE_UNUSED_, double level SETAE_UNUSED_) {}
SETAE_INLINE_ void setae_end_(uint64_t interval SETAE_UNUSED_) {}
/* clang-format on */

#else

SETAE_CALL_ extern const uint32_t *setae_gate_;
SETAE_CALL_ extern __thread uint64_t setae_label_count_ __attribute__((tls_model("initial-exec")));
SETAE_CALL_ void setae_plain_mark_(const char *name, size_t length);
SETAE_CALL_ uint64_t setae_plain_span_begin_(void);
SETAE_CALL_ void setae_plain_span_end_(const char *name, size_t length, uint64_t start);
SETAE_CALL_ void setae_label_write_(struct setae_label_ *label, const char *name, const char *text);

/* Keeps the linker from dropping the library, so that SETAE_STARTUP works with no call. */
#ifndef SETAE_INSIDE_
static const void *const setae_link_anchor_ __attribute__((used)) = &setae_gate_;
#endif

SETAE_INLINE_ bool setae_is_wanted_(void)
{
    const uint32_t *gate = __atomic_load_n(&setae_gate_, __ATOMIC_RELAXED);
    return __builtin_expect(__atomic_load_n(gate, __ATOMIC_RELAXED) != 0, 0);
}

SETAE_INLINE_ size_t setae_length_(const char *name)
{
    return name ? __builtin_strlen(name) : 0;
}

SETAE_INLINE_ void setae_mark_literal_(const char *name)
{
    setae_plain_mark_(name, setae_length_(name));
}

#define SETAE_EMIT_(kind, ...) \
    (setae_is_wanted_() ? setae_emit(SETAE_MARKER_(kind, __VA_ARGS__)) : 0)

#define SETAE_MARK_(...)                                     \
    (!setae_is_wanted_() ? (void)0                           \
     : SETAE_IS_PLAIN_(__VA_ARGS__)                          \
         ? setae_mark_literal_(SETAE_FIRST_(__VA_ARGS__, 0)) \
         : (void)setae_emit(SETAE_MARKER_(SETAE_PHASE_MARK, __VA_ARGS__)))

SETAE_INLINE_ void setae_end_(uint64_t interval)
{
    if (interval)
        (void)setae_emit(SETAE_MARKER_(SETAE_PHASE_END, SETAE_NULL_, .id = interval));
}

/* A plain span is one record, at its end. Any other is begun at once, while its text is valid. */
struct setae_span_ {
    bool is_plain;
    const char *name;
    uint64_t token; /* its start if plain, or else its interval; 0 if it is not recorded */
};

SETAE_INLINE_ void setae_span_leave_(const struct setae_span_ *span)
{
    if (!span->is_plain)
        setae_end_(span->token);
    else if (span->token)
        setae_plain_span_end_(span->name, setae_length_(span->name), span->token);
}

#define SETAE_SPAN_(span, ...)                                                            \
    __attribute__((cleanup(setae_span_leave_), unused)) const struct setae_span_ span = { \
        SETAE_IS_PLAIN_(__VA_ARGS__),                                                     \
        SETAE_IS_PLAIN_(__VA_ARGS__) ? SETAE_FIRST_(__VA_ARGS__, 0) : "",                 \
        !setae_is_wanted_() ? 0                                                           \
        : SETAE_IS_PLAIN_(__VA_ARGS__)                                                    \
            ? setae_plain_span_begin_()                                                   \
            : setae_emit(SETAE_MARKER_(SETAE_PHASE_BEGIN, __VA_ARGS__))}

SETAE_INLINE_ size_t setae_opaque_one_(void)
{
    size_t one = 1;
    __asm__("" : "+r"(one));
    return one;
}

SETAE_INLINE_ struct setae_label_ *setae_label_enter_(struct setae_label_ *label, bool is_literal,
                                                      const struct setae_label_options *options)
{
    uintptr_t pc;
#ifdef __aarch64__
    __asm__ volatile("adr %0, ." : "=r"(pc));
#else
    __asm__ volatile("{lea 0(%%rip), %0|lea %0, [rip]}" : "=r"(pc));
#endif
    uint64_t order = setae_label_count_ += SETAE_LABEL_STEP_;
    label->inverted_pc = ~pc;
    label->inverted_return_address = ~SETAE_CAST_(uintptr_t, __builtin_return_address(0));
    label->name = is_literal ? options->name : SETAE_NULL_;
    if (options->category) {
        order |= SETAE_LABEL_HAS_CATEGORY_;
        label->category = options->category;
        label->color = options->color;
    }
    if (options->text || !is_literal) {
        order |= SETAE_LABEL_HAS_TEXT_;
        setae_label_write_(label, is_literal ? SETAE_NULL_ : options->name, options->text);
    }
    label->order = order;
    /* A sample can come between any two instructions, so the label must be whole before it is
     * valid. */
    __asm__ volatile("" : : "r"(label) : "memory");
    label->check = SETAE_LABEL_MAGIC_ ^ SETAE_CAST_(uintptr_t, label);
    __asm__ volatile("" : : "r"(label) : "memory");
    return label;
}

SETAE_INLINE_ void setae_label_leave_(struct setae_label_ *const *label)
{
    __asm__ volatile("" : : : "memory");
    (*label)->check = 0;
    __asm__ volatile("" : : "r"(*label) : "memory");
}

/*
 * A variable-length array stays on the real stack under AddressSanitizer, and longjmp leaves it
 * below the stack pointer even when it lands in the same frame.
 */
/* clang-format off */
#define SETAE_LABEL_(label, ...)                                                                   \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"")                     \
    __extension__ struct setae_label_ SETAE_JOIN_(label, _room)[setae_opaque_one_()];              \
    _Pragma("GCC diagnostic pop")                                                                  \
    __attribute__((cleanup(setae_label_leave_), unused)) struct setae_label_ *const label =        \
        setae_label_enter_(SETAE_JOIN_(label, _room), SETAE_HAS_LITERAL_NAME_(__VA_ARGS__),        \
                           SETAE_TEMPORARY_(setae_label_options, .name = __VA_ARGS__))
/* clang-format on */

#endif /* SETAE_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
