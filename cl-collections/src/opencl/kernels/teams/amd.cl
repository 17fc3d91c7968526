// A team is a wavefront of 32 lanes, or half of one of 64. The driver reports no shuffles, so these are
// its compiler's built-in functions.
#define TEAM_KERNEL
#define place_in_group() get_local_id(0)

uint settled(uint value)
{
    __asm__ volatile("" : "+v"(value));
    return value;
}

uint first_of_team(void)
{
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)) & TEAM;
}

uint shuffle_from(uint value, uint lane)
{
    return __builtin_amdgcn_ds_bpermute(4 * (first_of_team() + lane), value);
}

uint ballot(bool holds)
{
    enum { NOT_EQUAL = 33 };
    return (ulong)__builtin_amdgcn_uicmp(holds, 0, NOT_EQUAL) >> first_of_team();
}
