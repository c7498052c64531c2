#include "event/probes/sites.h"

#include <elfutils/libdwelf.h>
#include <fnmatch.h>
#include <gelf.h>
#include <string.h>

#include "countertop/base/file.h"
#include "countertop/base/limits.h"
#include "countertop/base/text.h"
#include "countertop/kernel/procfs.h"

#define USDT_OWNER "stapsdt"

enum {
    USDT_NOTE_TYPE = 3,
    OLD_VERSION = 0x8000, /* in a symbol's version: it is not the default one */
    MAX_HINT_BYTES = 240,
};

struct finder {
    Elf *elf;
    const struct written_probe *probe;
    probe_sites *sites;
    probe_sites old_sites; /* of versions that only old programs use */
    struct buffer hints;   /* names that may have been meant */
    bool indirect;
    bool has_symtab;
    bool failed;
};

static bool offset_of(Elf *elf, uint64_t address, uint32_t flags, uint64_t *out)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        *out = address - segment.p_vaddr + segment.p_offset;
        if (segment.p_type == PT_LOAD && segment.p_flags & flags &&
            address - segment.p_vaddr < segment.p_filesz)
            return true;
    }
    return false;
}

/* By a shell pattern. NULL if there is none. */
static Elf_Scn *find_section(Elf *elf, const char *pattern, GElf_Shdr *header)
{
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            fnmatch(pattern, elf_strptr(elf, names, header->sh_name) ?: "", 0) == 0)
            return section;
    return NULL;
}

static void add_site(struct finder *finder, probe_sites *sites, uint64_t address,
                     uint64_t semaphore)
{
    struct probe_site site = {0};

    if (sites->count > MAX_SPLIT_EVENTS || !offset_of(finder->elf, address, PF_X, &site.code) ||
        (semaphore && !offset_of(finder->elf, semaphore, PF_W, &site.semaphore)))
        return;
    if (!VECTOR_FIND(known, sites, known->code == site.code))
        finder->failed |= !VECTOR_PUSH(sites, site);
}

static void add_hint(struct finder *finder, const char *provider, const char *name)
{
    AUTO(buffer_free) struct buffer hint = {0};

    buffer_printf(&hint, " %s%s%s,", provider, *provider ? ":" : "", name);
    if (finder->hints.length + hint.length < MAX_HINT_BYTES &&
        !strstr(buffer_text(&finder->hints), buffer_text(&hint)))
        buffer_puts(&finder->hints, buffer_text(&hint));
}

static bool is_old_version(Elf_Data *versions, int index, const char *suffix)
{
    GElf_Versym version;

    if (*suffix)
        return suffix[1] != '@';
    return versions && gelf_getversym(versions, index, &version) && version & OLD_VERSION;
}

/* The symbols may be those of a debug file. */
static void search_symbols(struct finder *finder, Elf *elf, const char *table)
{
    GElf_Shdr header = {0};
    Elf_Data *versions = strcmp(table, ".dynsym") == 0
                             ? elf_getdata(find_section(elf, ".gnu.version", &header), NULL)
                             : NULL;
    Elf_Data *symbols = elf_getdata(find_section(elf, table, &header), NULL);
    GElf_Sym symbol;

    finder->has_symtab |= symbols && strcmp(table, ".symtab") == 0;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: "";
        const char *rest = text_after(name, finder->probe->name);
        const unsigned type = GELF_ST_TYPE(symbol.st_info);

        if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        if (!rest || (*rest && *rest != '@')) {
            if (type == STT_FUNC && strstr(name, finder->probe->name))
                add_hint(finder, "", name);
        } else if (type == STT_GNU_IFUNC) {
            finder->indirect = true;
        } else {
            add_site(finder, is_old_version(versions, i, rest) ? &finder->old_sites : finder->sites,
                     symbol.st_value, 0);
        }
    }
}

static void search_debug_file(struct finder *finder, int root)
{
    const void *bytes = NULL;
    const ssize_t length = dwelf_elf_gnu_build_id(finder->elf, &bytes);
    AUTO(buffer_free) struct buffer path = {0};

    buffer_puts(&path, "/usr/lib/debug/.build-id/");
    for (ssize_t i = 0; i < length; i++)
        buffer_printf(&path, i ? "%02x" : "%02x/", ((const uint8_t *)bytes)[i]);
    buffer_puts(&path, ".debug");

    AUTO(file_close) int fd = length > 1 ? probe_open_elf(root, buffer_text(&path)) : -1;
    Elf *debug = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    const void *its_bytes = NULL;

    /* Another build's addresses would fall in the middle of instructions. */
    if (debug && dwelf_elf_gnu_build_id(debug, &its_bytes) == length &&
        memcmp(bytes, its_bytes, (size_t)length) == 0)
        search_symbols(finder, debug, ".symtab");
    elf_end(debug);
}

static bool offer_hints(struct finder *finder, const char *lead, const char *otherwise,
                        struct error *err)
{
    if (!finder->hints.length)
        return error_remedy(err, "%s", otherwise);
    return error_remedy(err, "%s%.*s", lead, (int)finder->hints.length - 1, finder->hints.data);
}

static bool find_function(struct finder *finder, int root, struct error *err)
{
    const struct written_probe *probe = finder->probe;

    search_symbols(finder, finder->elf, ".dynsym");
    /* An exported function is the one that is meant, whatever static ones share its name. */
    if (!finder->sites->count)
        search_symbols(finder, finder->elf, ".symtab");
    if (!finder->sites->count && !finder->has_symtab)
        search_debug_file(finder, root);
    if (finder->indirect) {
        error_usage(err, "%.100s is an IFUNC: its symbol is code that only chooses the function",
                    probe->name);
        return offer_hints(finder, "probe the one that runs here, such as",
                           "probe the one that runs here, which countertop record shows", err);
    }
    if (!finder->sites->count && finder->old_sites.count)
        finder->failed |= !VECTOR_PUSH(finder->sites, *finder->old_sites.items);
    if (finder->sites->count)
        return true;
    error_unknown(err, "%.150s has no function '%.150s'", probe->file, probe->name);
    return offer_hints(finder, "it has",
                       finder->has_symtab ? "it may be inlined, or in a library; nm lists the names"
                                          : "the file is stripped: install its debug symbols",
                       err);
}

/* Three addresses: of the probe, of .stapsdt.base when the note was made, and of the semaphore.
 * Then the provider, the name and the arguments. */
static void take_usdt_note(struct finder *finder, const char *note, size_t size)
{
    const size_t width = gelf_fsize(finder->elf, ELF_T_ADDR, 1, EV_CURRENT);
    uint64_t addresses[3] = {0};
    GElf_Shdr base;

    if (size <= COUNT_OF(addresses) * width || note[size - 1])
        return;
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        memcpy((char *)&addresses[i] +
                   (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *addresses - width : 0),
               note + i * width, width);

    const char *provider = note + COUNT_OF(addresses) * width;
    const char *name = provider + strlen(provider) + 1;
    if (name >= note + size)
        return;
    if (strcmp(provider, finder->probe->provider) != 0 || strcmp(name, finder->probe->name) != 0) {
        add_hint(finder, provider, name);
        return;
    }

    const uint64_t shift =
        find_section(finder->elf, ".stapsdt.base", &base) ? base.sh_addr - addresses[1] : 0;
    add_site(finder, finder->sites, addresses[0] + shift, addresses[2] ? addresses[2] + shift : 0);
}

static bool find_usdt(struct finder *finder, struct error *err)
{
    const struct written_probe *probe = finder->probe;
    GElf_Shdr header;
    Elf_Data *notes = elf_getdata(find_section(finder->elf, ".note.stapsdt", &header), NULL);
    GElf_Nhdr note;

    for (size_t at = 0, owner, body; notes && (at = gelf_getnote(notes, at, &note, &owner, &body));)
        if (note.n_type == USDT_NOTE_TYPE && note.n_namesz == sizeof USDT_OWNER &&
            memcmp((const char *)notes->d_buf + owner, USDT_OWNER, sizeof USDT_OWNER) == 0)
            take_usdt_note(finder, (const char *)notes->d_buf + body, note.n_descsz);
    if (finder->sites->count)
        return true;
    error_unknown(err, "%.150s has no USDT probe '%.80s:%.80s'", probe->file, probe->provider,
                  probe->name);
    return offer_hints(finder, "it has", "it has none at all", err);
}

/* On x86-64 these kernels return through a system call, and let seccomp filters refuse it. */
static bool seccomp_sees_return_probes(Elf *elf)
{
    static const struct {
        const char *first, *mended;
    } series[] = {{"6.11", "6.12.14"}, {"6.13", "6.13.3"}};
    struct buffer release = {0};
    GElf_Ehdr header;
    bool affected = false;

    if (gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64)
        procfs_read(&release, "/proc/sys/kernel/osrelease");
    for (size_t i = 0; i < COUNT_OF(series); i++)
        affected |= strverscmp(buffer_text(&release), series[i].first) >= 0 &&
                    strverscmp(buffer_text(&release), series[i].mended) < 0;
    buffer_free(&release);
    return affected;
}

/* A return probe puts an address of the kernel's in the place of the return address. */
static const char *harm_of_return_probe(Elf *elf, const char *name)
{
    static const struct {
        const char *pattern;
        const char *harm;
    } risks[] = {
        {"_Z*", "an exception that left the function would end the program"},
        {"_R[A-Z]*", "a panic that left the function would end the program"},
        {"_Unwind_*", "exceptions would end the program"},
        {"__cxa_*throw", "exceptions would end the program"},
        {"*setjmp", "the program would die when the function returns again"},
        {"*vfork", "the program would die when the function returns again"},
        {"getcontext", "the program would die when the function returns again"},
        {"swapcontext", "the program would die when it changes stacks"},
        {"dl*open", "the function would no longer know who called it"},
        {"dl*sym", "the function would no longer know who called it"},
        {"_start", "the function has no return address, and the probe would overwrite data"},
        {"__restore_rt", "the function has no return address, and the probe would overwrite data"},
        {"*.cold*", "the code has no return address, and the probe would overwrite data"},
    };
    GElf_Shdr header;

    if (find_section(elf, ".go.buildinfo", &header) ||
        find_section(elf, ".note.go.buildid", &header) || find_section(elf, "*.gopclntab", &header))
        return "it is a Go program, which would die when its runtime walks or moves a stack";
    if (seccomp_sees_return_probes(elf))
        return "under this kernel a program with a seccomp filter, as in a container, would die";
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        if (fnmatch(risks[i].pattern, name, 0) == 0)
            return risks[i].harm;
    return NULL;
}

static bool find_sites(struct finder *finder, int root, struct error *err)
{
    const struct written_probe *probe = finder->probe;
    const char *harm =
        probe->kind == PROBE_USER_RETURN ? harm_of_return_probe(finder->elf, probe->name) : NULL;

    if (harm) {
        error_usage(err, "a return probe is not safe here: %s", harm);
        return error_remedy(err, "count the calls with uprobe:");
    }

    const bool found =
        probe->kind == PROBE_USDT ? find_usdt(finder, err) : find_function(finder, root, err);
    if (finder->failed)
        return error_no_memory(err);
    return found &&
           (finder->sites->count <= MAX_SPLIT_EVENTS ||
            error_usage(err, "it is in more places than the limit of %d", MAX_SPLIT_EVENTS));
}

bool probe_sites_find(const struct probe_file *file, const struct written_probe *probe,
                      probe_sites *out, struct error *err)
{
    elf_version(EV_CURRENT);

    struct finder finder = {elf_begin(file->fd, ELF_C_READ, NULL), probe, .sites = out};
    const bool found =
        finder.elf ? find_sites(&finder, file->root, err)
                   : error_usage(err, "cannot read %.200s: %s", probe->file, elf_errmsg(-1));

    elf_end(finder.elf);
    VECTOR_FREE(&finder.old_sites);
    buffer_free(&finder.hints);
    return found;
}
