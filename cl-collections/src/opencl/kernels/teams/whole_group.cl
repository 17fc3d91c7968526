// The operations of a team from OpenCL 1.0 alone: it is the whole group.
#define TEAM_SCRATCH GROUP
#define SPLITS_WHOLE_TILES 0
#define TEAM_KERNEL
#define place_in_group() get_local_id(0)
#define settled(value) (value)

uint count_flags(uint flags, uint count)
{
    uint set = 0;
    for (uint flag = 0; flag < count; flag++)
        set += flags >> flag & 1;
    return set;
}

// The sum of `mine` over the team's earlier lanes.
uint team_sum_before(uint mine, uint *total, local uint *scratch)
{
    const uint lane = place_in_group();
    uint sum = mine;
    for (uint distance = 1; distance < TEAM; distance *= 2) {
        scratch[lane] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane >= distance)
            sum += scratch[lane - distance];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    scratch[lane] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = scratch[TEAM - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum - mine;
}

#ifdef HAS_CARRY
// The team's earlier lanes, combined.
Carry team_scan(const Carry own, Carry *total, local Carry *scratch, PARAMS)
{
    Carry mine = own;
    const uint lane = place_in_group();
    for (uint distance = 1; distance < TEAM; distance *= 2) {
        scratch[lane] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane >= distance)
            mine = combine_carries(scratch[lane - distance], mine, ARGS);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    scratch[lane] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = scratch[TEAM - 1];
    const Carry before = lane == 0 ? no_carry() : scratch[lane - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    return before;
}

// What another of the team's lanes has.
Carry team_read(const Carry mine, uint lane, local Carry *scratch)
{
    scratch[place_in_group()] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Carry theirs = scratch[lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    return theirs;
}
#endif
