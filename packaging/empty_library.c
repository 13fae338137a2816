/*
 * The whole file of a shared library that holds nothing, for a CPU that the runtime was not built
 * for. It is spelled out, since the compiler at hand may know no other CPU.
 */
#include <elf.h>
#include <stddef.h>

#if EMPTY_BITS == 32
#define ELF(type) Elf32_##type
#else
#define ELF(type) Elf64_##type
#endif

struct library {
    ELF(Ehdr) header;
    ELF(Phdr) segments[3];
    ELF(Dyn) dynamic[5];
    ELF(Sym) no_symbol;
    char strings[8];
};

#define AT(member) offsetof(struct library, member)
#define SEGMENT(type, offset, size, alignment)                                               \
    {                                                                                        \
        .p_type = (type), .p_flags = PF_R | PF_W, .p_offset = (offset), .p_vaddr = (offset), \
        .p_filesz = (size), .p_memsz = (size), .p_align = (alignment)                        \
    }

__attribute__((section(".file"), used)) static struct library library = {
    .header =
        {
            .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, EMPTY_BITS / 32, ELFDATA2LSB,
                        EV_CURRENT},
            .e_type = ET_DYN,
            .e_machine = EMPTY_MACHINE,
            .e_version = EV_CURRENT,
            .e_phoff = AT(segments),
            .e_flags = EMPTY_MACHINE == EM_ARM ? EF_ARM_EABI_VER5 : 0,
            .e_ehsize = sizeof(ELF(Ehdr)),
            .e_phentsize = sizeof(ELF(Phdr)),
            .e_phnum = 3,
        },
    /* Without the last, the loader would make the program's stack executable. */
    .segments = {SEGMENT(PT_LOAD, 0, sizeof library, 1 << 16),
                 SEGMENT(PT_DYNAMIC, AT(dynamic), sizeof library.dynamic, 8),
                 SEGMENT(PT_GNU_STACK, 0, 0, 16)},
    .dynamic = {{DT_SYMTAB, {AT(no_symbol)}},
                {DT_SYMENT, {sizeof(ELF(Sym))}},
                {DT_STRTAB, {AT(strings)}},
                {DT_STRSZ, {1}}},
};
