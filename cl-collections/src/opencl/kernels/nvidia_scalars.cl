// NVIDIA's compiler gets 16-bit negation wrong: -(-32768) compares as positive. So such arithmetic
// is done in 32 bits, behind a move that keeps the compiler from narrowing it again.
uint unnarrowed(uint value)
{
    __asm__("" : "+r"(value));
    return value;
}
#define WIDE_NEG(a) unnarrowed(0u - (uint)(a))
#define WIDE_ADD(a, b) unnarrowed((uint)(a) + (uint)(b))
#define WIDE_SUB(a, b) unnarrowed((uint)(a) - (uint)(b))
#define WIDE_MUL(a, b) unnarrowed((uint)(a) * (uint)(b))

// These conversions saturate, and take NaN to 0, as Rust's do.
uint saturate_uint(float x)
{
    uint result;
    __asm__("cvt.rzi.u32.f32 %0, %1;" : "=r"(result) : "f"(x));
    return result;
}

int saturate_int(float x)
{
    int result;
    __asm__("cvt.rzi.s32.f32 %0, %1;" : "=r"(result) : "f"(x));
    return result;
}
