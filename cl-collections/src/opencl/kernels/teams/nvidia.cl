// A team is a warp. NVIDIA's driver reports no sub-groups, so these are inline PTX.
#define TEAM_KERNEL
#define place_in_group() get_local_id(0)

// Hides where a value came from, so that the compiler keeps it and not all that it was made of.
uint settled(uint value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

uint shuffle_up(uint value, uint distance)
{
    uint result;
    __asm__ volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(result) : "r"(value), "r"(distance));
    return result;
}

uint shuffle_from(uint value, uint lane)
{
    uint result;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(lane));
    return result;
}

// The lanes whose 8-bit digit is the same as this lane's.
uint lanes_with_digit(uint digit)
{
    uint same = ~0u;
    _Pragma("unroll")
    for (uint bit = 1; bit < 256; bit *= 2) {
        uint agreeing;
        __asm__ volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                         " vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                         : "=r"(agreeing) : "r"(digit), "r"(bit));
        same &= agreeing;
    }
    return same;
}
