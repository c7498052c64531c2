#include "profile/unwind/rules.h"

#include <dwarf.h>
#include <unistd.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"
#include "profile/symbols/elf_file.h"

enum {
    LONGEST_EXPRESSION = 64,
    ENTRY_CODE_SIZE = 96, /* the dynamic linker's, which has no rules */
    /* In arm64's struct rt_sigframe: past the siginfo, the head of the ucontext and one word. */
    ARM64_SIGNAL_REGISTERS_AT = 128 + 176 + 8,
};

struct address_range {
    uint64_t start;
    uint64_t size;
};

struct unwind_table {
    Elf *elf;
    Dwarf_CFI *cfi; /* NULL if the file has none */
    uint16_t machine;
    code_segments segments;
    struct address_range entry, stubs, signal_return; /* code that often lacks rules */
    struct hashmap rule_of_offset;
    struct arena arena;
};

const struct unwind_rule no_rule = {.kind = RULE_NONE};
static const struct unwind_rule start_rule = {.kind = RULE_START};

static bool holds(struct address_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/* arm64's vDSO leaves its way back from a signal handler to be known by sight. */
static void find_signal_return(struct unwind_table *table, const struct elf_section *text)
{
    static const uint32_t instructions[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    const Elf_Data *code = elf_getdata(text->handle, NULL);
    const char *found = code && code->d_buf
                            ? memmem(code->d_buf, code->d_size, instructions, sizeof instructions)
                            : NULL;

    /* A return address is looked up one byte early. */
    if (found)
        table->signal_return = (struct address_range){
            text->header.sh_addr + (uint64_t)(found - (const char *)code->d_buf) - 1,
            sizeof instructions + 1};
}

static void read_file(struct unwind_table *table, const GElf_Ehdr *header, bool is_vdso)
{
    table->machine = header->e_machine;
    table->entry = (struct address_range){header->e_entry, header->e_entry ? ENTRY_CODE_SIZE : 0};
    table->cfi = dwarf_getcfi_elf(table->elf);
    table->arena.failed = !elf_list_code(table->elf, &table->segments);
    for (struct elf_section section = {0}; elf_next_section(table->elf, &section);) {
        if (elf_section_is_plt(&section) && section.header.sh_size > table->stubs.size)
            table->stubs = (struct address_range){section.header.sh_addr, section.header.sh_size};
        if (is_vdso && table->machine == EM_AARCH64 && strcmp(section.name, ".text") == 0)
            find_signal_return(table, &section);
    }
}

struct unwind_table *unwind_table_open(int fd, bool is_vdso)
{
    struct unwind_table *table = calloc(1, sizeof *table);
    GElf_Ehdr header;

    if (table) {
        elf_version(EV_CURRENT);
        table->rule_of_offset = HASHMAP_OF(uint64_t, const struct unwind_rule *);
        /* Read, not mapped: a file that shrinks under a mapping would be fatal. */
        table->elf = elf_begin(fd, ELF_C_READ, NULL);
        if (gelf_getehdr(table->elf, &header))
            read_file(table, &header, is_vdso);
        elf_cntl(table->elf, ELF_C_FDDONE);
    }
    close(fd);
    return table;
}

void unwind_table_close(struct unwind_table *table)
{
    if (!table)
        return;
    dwarf_cfi_end(table->cfi);
    elf_end(table->elf);
    VECTOR_FREE(&table->segments);
    hashmap_free(&table->rule_of_offset);
    arena_free(&table->arena);
    free(table);
}

static struct expression keep_expression(struct unwind_table *table, const Dwarf_Op *operations,
                                         size_t count)
{
    const Dwarf_Op *copy = arena_copy(&table->arena, operations, count, sizeof *operations);

    return (struct expression){copy, copy ? count : 0};
}

static const struct unwind_rule *keep_rule(struct unwind_table *table, struct unwind_rule rule)
{
    rule.saved = arena_copy(&table->arena, rule.saved, rule.saved_count, sizeof *rule.saved);
    return arena_copy(&table->arena, &rule, 1, sizeof rule);
}

static struct saved_register translate_place(struct unwind_table *table, uint8_t number,
                                             const Dwarf_Op *operations, size_t count)
{
    const uint8_t last = operations[count - 1].atom;
    const size_t steps = count - (last == DW_OP_stack_value);
    struct saved_register saved = {number, last == DW_OP_stack_value || last == DW_OP_regx, 0, {0}};
    const bool from_cfa = operations[0].atom == DW_OP_call_frame_cfa;

    if (from_cfa && steps == 2 && operations[1].atom == DW_OP_plus_uconst)
        saved.offset = (int32_t)operations[1].number;
    else if (!from_cfa || steps != 1)
        saved.expression = keep_expression(table, operations, count);
    return saved;
}

static const struct unwind_rule *
translate(struct unwind_table *table, const struct architecture *architecture, Dwarf_Frame *frame)
{
    struct saved_register saved[MAX_REGISTERS];
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    bool is_signal;
    const int returns_by = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct unwind_rule rule = {.kind = is_signal ? RULE_SIGNAL : RULE_CALL,
                               .return_register = (uint8_t)returns_by,
                               .saved = saved};

    if (returns_by < 0 || returns_by >= architecture->register_count ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 || !count || count > LONGEST_EXPRESSION)
        return &no_rule;
    if (count == 1 && operations->atom == DW_OP_bregx && operations->number < MAX_REGISTERS) {
        rule.cfa_register = (uint8_t)operations->number;
        rule.cfa_offset = (int32_t)operations->number2;
    } else {
        rule.cfa_expression = keep_expression(table, operations, count);
    }

    for (uint8_t number = 0; number < architecture->register_count; number++) {
        if (dwarf_frame_register(frame, number, room, &operations, &count) != 0 ||
            count > LONGEST_EXPRESSION)
            return &no_rule;
        /* Any other register that is "undefined" keeps its value: libdw says so of rbx too. */
        if (!count && operations && number == returns_by)
            return &start_rule;
        if (count)
            saved[rule.saved_count++] = translate_place(table, number, operations, count);
    }
    return keep_rule(table, rule);
}

/* As things are just after a call. */
static const struct unwind_rule *stub_rule(struct unwind_table *table,
                                           const struct architecture *architecture)
{
    const bool pushed = !has_link_register(architecture);
    const int32_t size = pushed ? architecture->word_size : 0;
    const struct saved_register saved = {.number = architecture->pc, .offset = -size};

    return keep_rule(table, (struct unwind_rule){.kind = RULE_CALL,
                                                 .cfa_register = architecture->sp,
                                                 .cfa_offset = size,
                                                 .return_register = architecture->link,
                                                 .saved_count = pushed,
                                                 .saved = &saved});
}

static const struct unwind_rule *arm64_signal_rule(struct unwind_table *table,
                                                   const struct architecture *architecture)
{
    struct saved_register saved[MAX_REGISTERS];

    for (uint8_t number = 0; number < architecture->register_count; number++)
        saved[number] = (struct saved_register){.number = number,
                                                .offset = ARM64_SIGNAL_REGISTERS_AT + 8 * number};
    return keep_rule(table, (struct unwind_rule){.kind = RULE_SIGNAL,
                                                 .cfa_register = architecture->sp,
                                                 .return_register = architecture->pc,
                                                 .saved_count = architecture->register_count,
                                                 .saved = saved});
}

static const struct unwind_rule *work_out(struct unwind_table *table,
                                          const struct architecture *architecture, uint64_t offset)
{
    uint64_t address;
    Dwarf_Frame *frame;

    if (!elf_address_of(&table->segments, offset, &address))
        return &no_rule;
    if (holds(table->signal_return, address))
        return arm64_signal_rule(table, architecture);
    if (table->cfi && dwarf_cfi_addrframe(table->cfi, address, &frame) == 0) {
        const struct unwind_rule *rule = translate(table, architecture, frame);

        free(frame);
        return rule;
    }
    if (holds(table->stubs, address))
        return stub_rule(table, architecture);
    return holds(table->entry, address) ? &start_rule : &no_rule;
}

const struct unwind_rule *unwind_table_find(struct unwind_table *table,
                                            const struct architecture *architecture,
                                            uint64_t offset)
{
    if (table->machine != architecture->elf_machine)
        return &no_rule;

    const struct unwind_rule **rule = hashmap_put(&table->rule_of_offset, &offset, NULL);
    if (rule && !*rule)
        *rule = work_out(table, architecture, offset);
    return rule && !table->arena.failed ? *rule : NULL;
}
