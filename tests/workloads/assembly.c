/* Spends its time in assembly: under a label with no type or size, and past a label inside a
 * function. */
#if defined(__x86_64__)
#define COUNT_DOWN "1: dec %rdi; jnz 1b; ret\n"
#elif defined(__aarch64__)
#define COUNT_DOWN "1: subs x0, x0, 1; b.ne 1b; ret\n"
#else
#define COUNT_DOWN "1: brctg %r2, 1b; br %r14\n"
#endif

__asm__(".text\n"
        "bare_label:\n" COUNT_DOWN ".type sized, %function\n"
        "sized: nop\n"
        "inner_label:\n" COUNT_DOWN ".size sized, . - sized\n");

void bare_label(long turns);
void sized(long turns);

int main(void)
{
    bare_label(100000000);
    sized(100000000);
    return 0;
}
