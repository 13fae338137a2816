#include "read/profile/subjects.h"

#include <glib.h>
#include <string.h>

#define LONGEST_KERNEL_NAME 15

/* Each list has a space on both sides of every word. */
struct grammar {
    const char *programs;
    /* Returns false if the line has no subject of its kind. */
    bool (*read)(const struct grammar *grammar, char **words, struct subject *subject);
    enum command_role role;
    const char *naming;  /* the options whose value is the subject */
    const char *valued;  /* the other options whose value could pass for it */
    const char *sources; /* their endings */
};

static bool is_among(const char *word, const char *list)
{
    size_t size = strlen(word);
    for (const char *at = list; size && at && (at = strstr(at + 1, word));) {
        if (at[-1] == ' ' && at[size] == ' ' && !strchr(word, ' '))
            return true;
    }
    return false;
}

static const char *file_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool is_operand(const char *word)
{
    return word && *word && *word != '-';
}

static bool set_word(struct subject *subject, const char *option, const char *word)
{
    if (!word || !*word)
        return false;
    subject->option = g_strdup(option);
    subject->word = g_strdup(word);
    subject->is_path = !strpbrk(word, " \n");
    return true;
}

/* Of "-o x" or "-o=x". */
static const char *value_of(char **words, const char *option)
{
    size_t size = strlen(option);
    for (words++; *words; words++) {
        if (strncmp(*words, option, size) == 0 && (!(*words)[size] || (*words)[size] == '='))
            return (*words)[size] ? *words + size + 1 : is_operand(words[1]) ? words[1] : NULL;
    }
    return NULL;
}

static bool read_output(const struct grammar *grammar G_GNUC_UNUSED, char **words,
                        struct subject *subject)
{
    return set_word(subject, "-o", value_of(words, "-o"));
}

static bool read_sources(const struct grammar *grammar, char **words, struct subject *subject)
{
    unsigned count = 0;
    for (char **word = words + 1; *word; word++) {
        const char *dot = is_operand(*word) ? strrchr(*word, '.') : NULL;
        if (dot && is_among(dot + 1, grammar->sources) && !is_among(word[-1], grammar->valued) &&
            !count++)
            set_word(subject, NULL, *word);
    }
    subject->note = count > 1 ? g_strdup_printf("and %u more", count - 1) : NULL;
    return count || read_output(grammar, words, subject);
}

/* Cargo keeps a package's build script in a folder called PACKAGE-HASH. */
static bool set_package(struct subject *subject, const char *folder)
{
    const char *name = file_name(folder), *dash = strrchr(name, '-');
    return (subject->word = dash ? g_strndup(name, dash - name) : NULL);
}

static bool read_crate(const struct grammar *grammar, char **words, struct subject *subject)
{
    const char *crate = value_of(words, "--crate-name");
    if (crate && g_str_has_prefix(crate, "build_script_") &&
        set_package(subject, value_of(words, "--out-dir") ?: ""))
        return (subject->note = g_strdup("build script"));
    return set_word(subject, NULL, crate) || read_sources(grammar, words, subject);
}

static bool read_build_script(const struct grammar *grammar G_GNUC_UNUSED, char **words,
                              struct subject *subject)
{
    g_autofree char *folder = g_path_get_dirname(words[0]);
    return set_package(subject, folder);
}

static bool read_go_package(const struct grammar *grammar G_GNUC_UNUSED, char **words,
                            struct subject *subject)
{
    return (subject->word = g_strdup(value_of(words, "-p") ?: value_of(words, "-importpath")));
}

static bool read_archive(const struct grammar *grammar G_GNUC_UNUSED, char **words,
                         struct subject *subject)
{
    while (*++words && !(is_operand(*words) && strchr(*words, '.')))
        continue;
    return set_word(subject, NULL, *words);
}

/* The first operand, or a naming option before it: the rest are the script's own. */
static char **find_script(const struct grammar *grammar, char **words)
{
    for (words++; *words && !is_operand(*words) && !is_among(*words, grammar->naming); words++)
        words += words[1] && is_among(*words, grammar->valued);
    return words;
}

static bool read_script(const struct grammar *grammar, char **words, struct subject *subject)
{
    words = find_script(grammar, words);
    return is_operand(*words) ? set_word(subject, NULL, *words)
                              : *words && set_word(subject, words[0], words[1]);
}

static bool read_class(const struct grammar *grammar, char **words, struct subject *subject)
{
    const char *class = *find_script(grammar, words);
    const char *dot = is_operand(class) ? strrchr(class, '.') : NULL;
    return dot && g_ascii_isupper(dot[1]) ? set_word(subject, NULL, dot + 1)
                                          : read_script(grammar, words, subject);
}

static bool read_option(const struct grammar *grammar, char **words, struct subject *subject)
{
    return words[1] && is_among(words[1], grammar->naming) && set_word(subject, words[1], words[2]);
}

/* As against a pattern, such as "./..." or sed's "s/a/b/". */
static bool looks_like_path(const char *word)
{
    return !strpbrk(word, " \n\\^$*|;=") && g_ascii_isalnum(*file_name(word)) &&
           (strchr("/.", *word) || strchr(file_name(word), '.'));
}

/* For a program whose grammar is not known: how the line starts, or else how it ends. */
static void read_any(char **words, struct subject *subject)
{
    if (is_operand(words[1])) {
        /* A subcommand may have one of its own, as in "npm run build". */
        bool has_second = is_operand(words[2]) && !strpbrk(words[1], "./ ");
        set_word(subject, has_second ? words[1] : NULL, words[1 + has_second]);
    } else if (!set_word(subject, "--type", value_of(words, "--type")) &&
               !read_output(NULL, words, subject)) {
        char **last = words + g_strv_length(words) - 1;
        while (last > words && !(is_operand(*last) && (*last)[strspn(*last, "0123456789")]))
            last--;
        if (last > words)
            set_word(subject, *last[-1] == '-' && !strchr(last[-1], '=') ? last[-1] : NULL, *last);
        else if (words[1] && !words[2])
            set_word(subject, NULL, words[1]);
    }
    subject->is_path = subject->word && looks_like_path(subject->word);
}

static bool read_subcommand(const struct grammar *grammar, char **words, struct subject *subject)
{
    words = find_script(grammar, words);
    if (is_operand(*words))
        read_any(words - 1, subject);
    return subject->word;
}

#define C_VALUED \
    " -o -MF -MT -MQ -include -imacros -dumpbase -dumpbase-ext -main-file-name -D -I -Xclang "

static const struct grammar grammars[] = {
    {" cc c++ gcc g++ clang clang++ cc1 cc1plus cc1obj gfortran f951 flang nvcc hipcc icx icpx tcc "
     "emcc em++ mpicc mpicxx nasm yasm libtool ",
     read_sources, COMMAND_MAKES, .valued = C_VALUED,
     " c cc cp cpp cxx c++ cppm C i ii h hh hpp m mm cu hip f F f90 F90 s S asm "},
    {" gdc d21 dmd ldc ", read_sources, COMMAND_MAKES, .valued = C_VALUED, " d "},
    {" javac kotlinc scalac swiftc ghc ocamlc ocamlopt protoc ", read_sources, COMMAND_MAKES,
     .sources = " java kt scala swift hs ml mli proto "},
    {" as ld ld.bfd ld.gold ld.lld ld.mold lld mold collect2 link ", read_output, COMMAND_MAKES},
    {" ar ranlib ", read_archive, COMMAND_MAKES},
    {" rustc rustdoc clippy-driver ", read_crate, COMMAND_MAKES, .sources = " rs "},
    {" build-script-build build-script-main ", read_build_script},
    {" compile asm cgo ", read_go_package, COMMAND_MAKES},
    {" cmake ", read_option, COMMAND_WRAPS, " -E "},
    {" make gmake bmake ninja samu ctest xargs ", NULL, COMMAND_DISPATCHES},
    {" git go cargo ", read_subcommand,
     .valued = " -c -C -Z --git-dir --work-tree --namespace --config --color "},
    {" sh bash dash ash zsh ksh ", read_script, .naming = " -c ", " -o -O "},
    {" python pypy ", read_script, .naming = " -c -m ", " -W -X "},
    {" perl ruby node ", read_script, .naming = " -e ", " -I -r --require --import --loader "},
    {" java ", read_class, .naming = " -jar -m --module ",
     " -cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports "},
};

/* These are followed by a whole command, which they may not need to run. */
#define CACHES " ccache sccache distcc icecc "

/* "x86_64-linux-gnu-gcc-12" is gcc. */
static const struct grammar *grammar_of(const char *path)
{
    const char *name = file_name(path);
    size_t size = strlen(name);
    while (size && strchr("0123456789.-", name[size - 1]))
        size--;
    g_autofree char *stem = g_strndup(name, size);
    const char *last = strrchr(stem, '-') ? strrchr(stem, '-') + 1 : stem;
    for (size_t i = 0; i < G_N_ELEMENTS(grammars); i++) {
        if (is_among(name, grammars[i].programs) || is_among(last, grammars[i].programs))
            return &grammars[i];
    }
    return NULL;
}

static bool is_called(const char *path, const char *name)
{
    return strncmp(file_name(path), name, LONGEST_KERNEL_NAME) == 0;
}

struct subject subject_of(const char *name, char **words)
{
    struct subject subject = {0};
    const struct grammar *grammar = grammar_of(words[0]);
    char **script = grammar && grammar->read == read_script ? find_script(grammar, words) : NULL;
    /* The kernel names a process after its script if that was run by its "#!" line. */
    if (script && is_operand(*script) &&
        (is_called(*script, name) || g_str_equal(file_name(*script), "libtool"))) {
        grammar = grammar_of(*(words = script));
        subject.program = g_strdup(file_name(*script));
    } else {
        subject.program = g_strdup(is_called(words[0], name) ? file_name(words[0]) : name);
    }
    if (is_among(file_name(words[0]), CACHES) && is_operand(words[1]))
        grammar = grammar_of(*++words);

    bool is_read = grammar && grammar->read && grammar->read(grammar, words, &subject);
    if (!is_read)
        read_any(words, &subject);
    subject.role = is_read || (grammar && !grammar->read) ? grammar->role : COMMAND_PLAIN;
    return subject;
}

void subject_clear(struct subject *subject)
{
    g_free(subject->program);
    g_free(subject->option);
    g_free(subject->word);
    g_free(subject->note);
}
