#include "program/runtime/safe/modules.h"

#include <fcntl.h>
#include <limits.h>

#include "program/runtime/safe/draft.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/shield.h"
#include "program/runtime/safe/symbols.h"

#define MAX_MODULES 2048
#define MOST_OBJECTS 4096
/* Bounds a signal handler's work. The recorder reads /proc for code that it has not been told of.
 */
#define MODULES_PER_SAMPLE 8
#define HEAD_SIZE 1024
#define GO_BUILD_ID_NOTE 4

struct module {
    uintptr_t entry; /* its struct link_map */
    uintptr_t bias, dynamic;
    uintptr_t start, end; /* of its code */
    bool is_listed;
};

struct elf_object {
    uintptr_t bias, headers, header_count;
    const char *name; /* the program's own, to be read with care; NULL for the program */
    bool is_stable;   /* it cannot be unloaded meanwhile, so it may be read directly */
};

static struct {
    atomic_bool is_held;
    int32_t pid;
    uint64_t looked_at; /* what is found next was loaded after this */
    uintptr_t vdso;
    struct module last; /* of the loader's list */
    unsigned count;
    uintptr_t head_address; /* of the object that is being read with care, or 0 */
} known;

static uint8_t head[HEAD_SIZE] BULKY; /* which nearly always holds its headers and notes */
static struct module modules[MAX_MODULES] BULKY;

/* A process that ends before it has sent a stack never has to tell of its code. */
static struct module_roots roots;
static uint64_t loaded_at;
static atomic_bool has_begun, is_untold;

static bool fetch(bool is_stable, void *to, uintptr_t address, size_t size)
{
    if (!is_stable && known.head_address && address - known.head_address <= HEAD_SIZE - size)
        address += (uintptr_t)head - known.head_address;
    else if (!is_stable)
        return memory_read(to, address, size) == size;
    cpu_copy(to, (const void *)address, size);
    return true;
}

static bool fetch_segment(const struct elf_object *object, size_t index, Elf64_Phdr *segment)
{
    return index < object->header_count &&
           fetch(object->is_stable, segment, object->headers + index * sizeof *segment,
                 sizeof *segment);
}

/* Gives the address and size of the note's content. The owner is its name's four bytes. */
static uintptr_t find_note(const struct elf_object *object, const char owner[4], uint32_t type,
                           size_t *size)
{
    Elf64_Phdr segment = {0};
    for (size_t i = 0; fetch_segment(object, i, &segment); i++) {
        uintptr_t at = object->bias + segment.p_vaddr, end = at + segment.p_memsz;
        uintptr_t padding = segment.p_align == 8 ? 7 : 3;
        struct {
            Elf64_Nhdr header;
            char name[4];
        } note = {0};
        while (segment.p_type == PT_NOTE && at + sizeof note <= end &&
               fetch(object->is_stable, &note, at, sizeof note)) {
            uintptr_t content =
                (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
            *size = note.header.n_descsz;
            if (note.header.n_type == type && note.name[0] == owner[0] &&
                note.name[1] == owner[1] && note.name[2] == owner[2] && content + *size <= end)
                return content;
            at = (content + *size + padding) & ~padding;
        }
    }
    return 0;
}

/* Returns the end of the path, which is absolute unless it is a name in brackets. */
static char *write_path(const struct elf_object *object, const char *program_path, char *path)
{
    const char *name = object->name;
    if (!name) {
        long length = SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
        if (length > 0)
            return copy_text(path + length, "", 0);
        name = program_path ? program_path : "";
    }
    char first = '\0', *at = path;
    fetch(object->is_stable, &first, (uintptr_t)name, 1);
    if (first != '/' && first != '[') {
        long size = SYSTEM_CALL(getcwd, path, PATH_MAX / 2);
        if (size > 0) {
            at += size;
            at[-1] = '/';
        }
    }
    size_t room = path + PATH_MAX - 1 - at;
    if (object->is_stable)
        return copy_text(at, name, room);
    at[memory_read(at, (uintptr_t)name, room)] = '\0';
    return copy_text(at, at, room);
}

static void report_code(const struct elf_object *object, const char *program_path,
                        struct module *module)
{
    size_t id_size = 0;
    uintptr_t id = find_note(object, "GNU", NT_GNU_BUILD_ID, &id_size);
    Elf64_Phdr segment = {0};
    for (size_t i = 0; fetch_segment(object, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || !segment.p_memsz)
            continue;
        struct draft draft;
        struct record_map *record = draft_begin(&draft, sizeof *record + PATH_MAX, DROP_FACT);
        if (!record)
            return;
        /* As the kernel would report it: in whole pages. */
        uintptr_t start = object->bias + segment.p_vaddr, slack = start % SMALL_PAGE;
        record->start = start - slack;
        record->end = module->end =
            (start + segment.p_memsz + SMALL_PAGE - 1) & -(uintptr_t)SMALL_PAGE;
        record->file_offset = segment.p_offset - slack;
        module->start = module->start ? module->start : start - slack;
        bool has_id = id && id_size <= sizeof record->build_id &&
                      fetch(object->is_stable, record->build_id, id, id_size);
        record->build_id_size = has_id ? id_size : 0;
        char *end = write_path(object, program_path, record->path);
        draft_commit(&draft, RECORD_MAP, end - (char *)record, known.pid, known.looked_at);
    }
}

/* A shared object has its ELF header at its bias. False if it turns out not to. */
static bool find_headers(struct elf_object *object, uintptr_t dynamic)
{
    Elf64_Ehdr header = {0};
    if (!object->bias || !fetch(object->is_stable, &header, object->bias, sizeof header) ||
        header.e_ident[EI_MAG1] != ELFMAG1 || header.e_phentsize != sizeof(Elf64_Phdr))
        return false;
    object->headers = object->bias + header.e_phoff;
    object->header_count = header.e_phnum;
    Elf64_Phdr segment = {0};
    for (size_t i = 0; dynamic && fetch_segment(object, i, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC)
            return object->bias + segment.p_vaddr == dynamic;
    }
    return !dynamic;
}

static bool is_same(const struct module *module, uintptr_t address, const struct link_map *entry)
{
    return module->entry == address && module->bias == entry->l_addr &&
           module->dynamic == (uintptr_t)entry->l_ld;
}

/* The table is in the list's order, so the search starts where the previous one ended. */
static struct module *find_known(uintptr_t address, const struct link_map *entry, unsigned *hint)
{
    for (unsigned index = *hint; index < known.count; index++) {
        if (is_same(&modules[index], address, entry)) {
            *hint = index + 1;
            return &modules[index];
        }
    }
    return NULL;
}

static void add_module(uintptr_t address, const struct link_map *entry, bool is_stable)
{
    struct module *module = &known.last;
    *module = (struct module){address, entry->l_addr, (uintptr_t)entry->l_ld};
    /* An object that was linked for a fixed address has something else at its bias, or nothing. */
    bool is_near = module->dynamic - module->bias < module->bias;
    struct elf_object object = {module->bias, .name = entry->l_name,
                                .is_stable = is_stable && is_near};
    if (!object.is_stable && memory_read(head, object.bias, HEAD_SIZE) == HEAD_SIZE)
        known.head_address = object.bias;
    if (entry->l_prev && module->bias != known.vdso && find_headers(&object, module->dynamic))
        report_code(&object, NULL, module);
    known.head_address = 0;
    if (known.count < MAX_MODULES) /* or else its unloading goes untold */
        modules[known.count++] = *module;
}

static void report_unloaded(const struct module *module)
{
    struct draft draft;
    struct record_map *record =
        module->end ? draft_begin(&draft, sizeof *record + 1, DROP_FACT) : NULL;
    if (!record)
        return;
    *record = (struct record_map){.start = module->start, .end = module->end};
    record->path[0] = '\0';
    known.looked_at = link_ticks();
    draft_commit(&draft, RECORD_UNMAP, sizeof *record + 1, known.pid, known.looked_at++);
}

static void step_back(void)
{
    known.last = known.count ? modules[known.count - 1] : (struct module){0};
}

/* The loader appends to its list, so what is new lies behind the last that is still there. */
static void follow_list(bool is_stable, unsigned most)
{
    struct link_map entry = {.l_next = symbols_first_object()};
    while (known.last.entry && !(fetch(is_stable, &entry, known.last.entry, sizeof entry) &&
                                 is_same(&known.last, known.last.entry, &entry))) {
        if (!most--)
            return;
        report_unloaded(&known.last);
        known.count -= known.count && modules[known.count - 1].entry == known.last.entry;
        step_back();
        entry.l_next = symbols_first_object();
    }
    for (uintptr_t at; most-- && (at = (uintptr_t)entry.l_next);) {
        if (!fetch(is_stable, &entry, at, sizeof entry) ||
            (uintptr_t)entry.l_prev != known.last.entry)
            return;
        add_module(at, &entry, is_stable);
    }
}

/* Only while the loader's lock is held. */
static void forget_unloaded(void)
{
    for (unsigned i = 0; i < known.count; i++)
        modules[i].is_listed = false;
    unsigned hint = 0, kept = 0;
    bool last_is_listed = false;
    for (const struct link_map *entry = symbols_first_object(); entry; entry = entry->l_next) {
        struct module *module = find_known((uintptr_t)entry, entry, &hint);
        if (module)
            module->is_listed = true;
        last_is_listed |= is_same(&known.last, (uintptr_t)entry, entry);
    }
    for (unsigned i = 0; i < known.count; i++) {
        if (modules[i].is_listed)
            modules[kept++] = modules[i];
        else
            report_unloaded(&modules[i]);
    }
    known.count = kept;
    if (!last_is_listed)
        step_back();
}

static bool hold(void)
{
    const struct link *link = link_current();
    if (!link || !has_begun || !(membership.session.flags & SESSION_REPORTS_MODULES) ||
        !may_call_kernel())
        return false;
    shield_raise();
    /* Pairs with the store in release(). */
    if (atomic_exchange_explicit(&known.is_held, true, memory_order_acquire)) {
        shield_lower();
        return false;
    }
    known.pid = link->name.pid;
    return true;
}

static void release(void)
{
    atomic_store_explicit(&known.is_held, false, memory_order_release);
    shield_lower();
}

static struct elf_object program_object(void)
{
    struct elf_object program = {0, roots.program_headers, roots.program_header_count, NULL, true};
    /* Without a PT_PHDR, the headers are in the first page of the first segment. */
    Elf64_Phdr segment = {0};
    for (size_t i = 0; fetch_segment(&program, i, &segment); i++) {
        if (segment.p_type == PT_PHDR || segment.p_type == PT_LOAD) {
            program.bias = program.headers / SMALL_PAGE * SMALL_PAGE -
                           segment.p_vaddr / SMALL_PAGE * SMALL_PAGE;
            break;
        }
    }
    return program;
}

static void report_roots(void)
{
    known.count = 0;
    step_back();
    known.vdso = roots.vdso;
    known.looked_at = loaded_at;
    struct elf_object program = program_object();
    report_code(&program, roots.program_path, &(struct module){0});
    struct elf_object vdso = {roots.vdso, .name = "[vdso]", .is_stable = true};
    if (find_headers(&vdso, 0))
        report_code(&vdso, NULL, &(struct module){0});
}

void modules_begin(const struct module_roots *given)
{
    roots = *given;
    loaded_at = link_ticks();
    has_begun = is_untold = true;
    /* Such a path would mean another file after a change of directory. */
    for (const struct link_map *entry = symbols_first_object(); entry; entry = entry->l_next) {
        if (entry->l_prev && entry->l_addr != roots.vdso && *entry->l_name != '/')
            modules_report_new(false);
    }
}

void modules_report_new(bool is_sampling)
{
    if (!hold())
        return;
    bool is_first = is_untold && atomic_exchange(&is_untold, false);
    if (is_first)
        report_roots();
    follow_list(false, is_sampling && !is_first ? MODULES_PER_SAMPLE : UINT_MAX);
    release();
}

void modules_report_first(void)
{
    if (is_untold)
        modules_report_new(false);
}

void modules_report_last(void)
{
    if (!is_untold)
        modules_report_new(false);
}

void modules_report_changes(void)
{
    if (is_untold || !hold())
        return;
    forget_unloaded(); /* first, because their addresses may have been taken by the new */
    follow_list(true, UINT_MAX);
    release();
}

void modules_reset_after_fork(void)
{
    /* A thread that the child does not have was in the middle of a change. */
    if (atomic_exchange(&known.is_held, false)) {
        known.count = known.head_address = 0;
        step_back();
    }
    known.looked_at = link_ticks();
}

bool modules_program_is_go(void)
{
    struct elf_object program = program_object();
    size_t size;
    return find_note(&program, "Go\0", GO_BUILD_ID_NOTE, &size);
}

/* An object's dynamic section follows its code. */
struct link_map modules_object_of(uintptr_t code)
{
    struct link_map found = {0}, entry = {.l_next = symbols_first_object()};
    for (int i = 0; i < MOST_OBJECTS && entry.l_next &&
                    memory_read(&entry, (uintptr_t)entry.l_next, sizeof entry) == sizeof entry;
         i++) {
        if (entry.l_addr <= code && code < (uintptr_t)entry.l_ld &&
            (!found.l_ld || entry.l_ld < found.l_ld))
            found = entry;
    }
    return found;
}

/* A build may leave out the note, and a version script may hide the name. */
bool modules_code_is_go(uintptr_t code)
{
    struct link_map entry = modules_object_of(code);
    struct elf_object object = {entry.l_addr};
    size_t size;
    return entry.l_ld && (symbol_find_in(&entry, "_cgo_topofstack") ||
                          (find_headers(&object, (uintptr_t)entry.l_ld) &&
                           find_note(&object, "Go\0", GO_BUILD_ID_NOTE, &size)));
}
