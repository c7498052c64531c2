#include "profile/unwind/unwind.h"

struct unwinder {
    struct unwind_request *request;
    struct thread_state *state;
    const struct architecture *architecture;
    struct user_chain *chain;
    uint64_t first_fp;
    bool interrupted;      /* the frame is at an instruction, not at a return address */
    bool by_frame_pointer; /* how the frame was reached */
    bool guessed_sp;       /* on the way here; a return address of 0 then proves nothing */
    bool beyond_copy;      /* why the last step failed */
};

static const struct unwind_rule *rule_at(const struct unwinder *unwinder, uint64_t address)
{
    return unwinder->request->find_rule(unwinder->request->context, address);
}

static uint64_t register_or_0(const struct unwinder *unwinder, uint8_t number)
{
    uint64_t value = 0;

    register_get(&unwinder->state->registers, number, &value);
    return value;
}

static bool read_needed_word(struct unwinder *unwinder, uint64_t address, uint64_t *out)
{
    /* Farther than the usual limit of a stack, it is rather a number that is no address. */
    const uint64_t plausible = 8 << 20;

    if (stack_read(unwinder->state, address, out))
        return true;
    unwinder->beyond_copy = address - unwinder->state->stack_address < plausible;
    return false;
}

/* Where the rule has a register on the stack, from the CFA; 0 if it does not. */
static int64_t slot_of(const struct unwind_rule *rule, uint8_t number)
{
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++)
        if (saved->number == number && !saved->is_value)
            return saved->offset;
    return 0;
}

/* Whether the frame pointer points at the caller's, with the return address above it. */
static bool keeps_frame_record(const struct architecture *architecture,
                               const struct unwind_rule *rule)
{
    if (rule->kind != RULE_CALL)
        return false;

    const int64_t slot = slot_of(rule, architecture->fp);
    return slot && slot_of(rule, architecture->link) == slot + architecture->word_size &&
           (has_link_register(architecture) || rule->cfa_register == architecture->fp);
}

static bool find_cfa(const struct unwinder *unwinder, const struct unwind_rule *rule, uint64_t *cfa)
{
    const struct architecture *architecture = unwinder->architecture;
    uint8_t base = rule->cfa_register;
    int64_t offset = rule->cfa_offset;

    if (rule->cfa_expression.count)
        return expression_evaluate(rule->cfa_expression, unwinder->state, 0, cfa);
    /* On arm64 a frame record may lie anywhere in its frame, so it gave no true stack pointer. */
    if (unwinder->by_frame_pointer && keeps_frame_record(architecture, rule)) {
        base = architecture->fp;
        offset = -slot_of(rule, base);
    }
    if (!register_get(&unwinder->state->registers, base, cfa))
        return false;
    *cfa += (uint64_t)offset;
    return true;
}

static bool recover(struct unwinder *unwinder, const struct unwind_rule *rule,
                    const struct saved_register *saved, uint64_t cfa, uint64_t *out)
{
    *out = cfa + (uint64_t)saved->offset;
    if (saved->expression.count &&
        !expression_evaluate(saved->expression, unwinder->state, cfa, out))
        return false;
    if (saved->is_value)
        return true;
    return saved->number == rule->return_register ? read_needed_word(unwinder, *out, out)
                                                  : stack_read(unwinder->state, *out, out);
}

static bool step_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    const struct architecture *architecture = unwinder->architecture;
    struct registers *registers = &unwinder->state->registers;
    uint64_t values[MAX_REGISTERS];
    uint64_t found = 0;
    uint64_t cfa;

    if (!find_cfa(unwinder, rule, &cfa))
        return false;
    /* What cannot be read keeps its value: an epilogue has popped it, and the rule lags behind. */
    for (size_t i = 0; i < rule->saved_count; i++) {
        if (recover(unwinder, rule, &rule->saved[i], cfa, &values[i]))
            found |= UINT64_C(1) << i;
        else if (rule->saved[i].number == rule->return_register &&
                 !(unwinder->interrupted && has_link_register(architecture) &&
                   !unwinder->beyond_copy))
            return false;
    }
    /* Each caller lies higher, but for that of a function which has not touched the stack yet. */
    if (rule->kind != RULE_SIGNAL &&
        cfa + unwinder->interrupted <= register_or_0(unwinder, architecture->sp))
        return false;

    register_set(registers, architecture->sp, cfa);
    for (size_t i = 0; i < rule->saved_count; i++)
        if (found >> i & 1)
            register_set(registers, rule->saved[i].number, values[i]);
    unwinder->guessed_sp |= unwinder->by_frame_pointer && has_link_register(architecture) &&
                            !keeps_frame_record(architecture, rule);
    unwinder->by_frame_pointer = false;
    return register_get(registers, rule->return_register, &registers->values[architecture->pc]);
}

/* Code without a rule has returned from no call to code that has one. So if the link register
 * points there, and the frame record is not the one to say so, it is the caller of a leaf. */
static bool step_out_of_leaf(struct unwinder *unwinder)
{
    const struct architecture *architecture = unwinder->architecture;
    const uint64_t link = register_or_0(unwinder, architecture->link) & architecture->address_mask;
    const struct unwind_rule *rule = rule_at(unwinder, link - 1);
    uint64_t recorded = 0;

    stack_read(unwinder->state, register_or_0(unwinder, architecture->fp) + architecture->word_size,
               &recorded);
    if (!rule || rule->kind == RULE_NONE || (recorded & architecture->address_mask) == link)
        return false;
    register_set(&unwinder->state->registers, architecture->pc, link);
    return true;
}

static bool step_by_frame_pointer(struct unwinder *unwinder)
{
    const struct architecture *architecture = unwinder->architecture;
    struct registers *registers = &unwinder->state->registers;
    const uint64_t word = architecture->word_size;
    const uint64_t fp = register_or_0(unwinder, architecture->fp);
    uint64_t next_fp;
    uint64_t next_pc;

    unwinder->by_frame_pointer = true;
    if (unwinder->interrupted && has_link_register(architecture) && step_out_of_leaf(unwinder))
        return true;
    /* Go on arm64 has its record just below the stack pointer. */
    if (fp % word || fp + word < register_or_0(unwinder, architecture->sp) ||
        !read_needed_word(unwinder, fp + word, &next_pc) ||
        !read_needed_word(unwinder, fp, &next_fp))
        return false;
    register_set(registers, architecture->fp, next_fp);
    register_set(registers, architecture->sp, fp + 2 * word);
    register_set(registers, architecture->pc, next_pc);
    return true;
}

static bool add(struct user_chain *chain, uint64_t address)
{
    if (chain->count == MAX_USER_FRAMES)
        return false;
    chain->addresses[chain->count++] = address;
    return true;
}

/* The kernel followed frame pointers through all of the stack, not only the copy. Its chain takes
 * over at the present frame's record, for as long as each function is known to keep one. */
static enum stack_end borrow_from_kernel(struct unwinder *unwinder, const struct unwind_rule *rule,
                                         enum stack_end otherwise)
{
    const struct architecture *architecture = unwinder->architecture;
    const uint64_t wanted = register_or_0(unwinder, architecture->fp);
    struct cursor returns = unwinder->request->frame_pointers;

    for (uint64_t fp = unwinder->first_fp; fp != wanted; cursor_u64(&returns))
        if (!returns.left || !stack_read(unwinder->state, fp, &fp))
            return otherwise;
    while (returns.left && (rule->kind == RULE_NONE || keeps_frame_record(architecture, rule))) {
        const uint64_t address = cursor_u64(&returns) & architecture->address_mask;

        if (!(rule = rule_at(unwinder, address - 1)) || !add(unwinder->chain, address))
            break;
        if (rule->kind == RULE_START)
            return STACK_WHOLE;
    }
    return otherwise;
}

static enum stack_end give_up(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    enum stack_end end = rule->kind == RULE_NONE ? STACK_NO_RULE : STACK_UNREADABLE;

    if (unwinder->beyond_copy && unwinder->request->stack_goes_on)
        end = STACK_BEYOND_COPY;
    return borrow_from_kernel(unwinder, rule, end);
}

static enum stack_end follow(struct unwinder *unwinder)
{
    const struct architecture *architecture = unwinder->architecture;

    for (;;) {
        const uint64_t pc = register_or_0(unwinder, architecture->pc) & architecture->address_mask;
        /* A call may be its function's last instruction, so step back from a return address. */
        const struct unwind_rule *rule = rule_at(unwinder, pc - !unwinder->interrupted);
        const bool first = !unwinder->chain->count;

        if (!rule && !first && unwinder->by_frame_pointer)
            return STACK_NO_RULE;
        if (!rule && !first)
            return pc || unwinder->guessed_sp ? STACK_UNREADABLE : STACK_WHOLE;
        rule = rule ?: &no_rule;
        /* Readers step back from every caller, also from these two, which made no call. */
        if (!add(unwinder->chain,
                 pc + (!first && (unwinder->interrupted || rule->kind == RULE_SIGNAL))))
            return STACK_TOO_DEEP;
        /* A chain of frame pointers ends in 0. */
        if (rule->kind == RULE_START || (rule->kind == RULE_NONE && unwinder->by_frame_pointer &&
                                         !register_or_0(unwinder, architecture->fp)))
            return STACK_WHOLE;
        if (!(rule->kind == RULE_NONE ? step_by_frame_pointer(unwinder)
                                      : step_by_rule(unwinder, rule)))
            return give_up(unwinder, rule);
        unwinder->interrupted = rule->kind == RULE_SIGNAL;
    }
}

void unwind(struct unwind_request *request, struct user_chain *out)
{
    struct unwinder unwinder = {
        .request = request,
        .state = &request->state,
        .architecture = request->state.architecture,
        .chain = out,
        .interrupted = true,
    };

    unwinder.first_fp = register_or_0(&unwinder, unwinder.architecture->fp);
    out->count = 0;
    out->end = follow(&unwinder);
}
