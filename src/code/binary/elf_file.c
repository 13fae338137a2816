#include "code/binary/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/loops.h"

int open_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

uint64_t file_version(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    uint64_t modified = (uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    return ((modified + (uint64_t)status.st_size * UINT64_C(0x9e3779b97f4a7c15)) >> 2) + 1;
}

char *build_id_to_text(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = g_malloc0(size * 2 + 1);
    for (size_t i = 0; i < size; i++) {
        text[i * 2] = digits[bytes[i] >> 4];
        text[i * 2 + 1] = digits[bytes[i] & 15];
    }
    return text;
}

static char *build_id_in_notes(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t next = 0, name, value;
    while (notes && (next = gelf_getnote(notes, next, &note, &name, &value))) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return build_id_to_text(bytes + value, note.n_descsz);
    }
    return NULL;
}

/* The segments come first, as for the kernel: a program runs well with ruined section headers. */
static void read_segments(struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
        else if (segment.p_type == PT_INTERP)
            file->has_interpreter = true;
        else if (segment.p_type == PT_NOTE && !file->build_id)
            file->build_id = build_id_in_notes(
                elf_getdata_rawchunk(file->elf, segment.p_offset, segment.p_filesz,
                                     segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    }
    if (!file->build_id)
        file->build_id = build_id_in_notes(
            elf_getdata(elf_file_section(file, ".note.gnu.build-id", NULL), NULL));
    if (!file->build_id)
        file->build_id = g_strdup("");
}

struct elf_file *elf_file_open(int fd)
{
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
    file->fd = fd;
    file->version = file_version(fd);
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!gelf_getehdr(file->elf, &file->header))
        return NULL;
    read_segments(file);
    if (file->segments->len)
        file->first_address = g_array_index(file->segments, GElf_Phdr, 0).p_vaddr;
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_from_bytes(const void *bytes, size_t size)
{
    int fd = memfd_create("setae-elf", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size) {
        close(fd);
        return NULL;
    }
    return elf_file_open(fd);
}

struct elf_file *elf_file_reopen(const struct elf_file *file)
{
    return elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file);
}

bool elf_file_was_rewritten(const struct elf_file *file)
{
    return file_version(file->fd) != file->version;
}

void elf_file_detach(struct elf_file *file)
{
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return "";
    return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ?: &unwanted;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(elf_file_section_name(file, header), name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++) {
        if (segment->p_type == type)
            return true;
    }
    return false;
}

const GElf_Phdr *segment_holding(const GArray *segments, uint64_t address)
{
    FOR_EACH(const GElf_Phdr, segment, segments) {
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}
