// The operations of a team whose lanes can read each other's registers.
#define TEAM_SCRATCH 1
#define SPLITS_WHOLE_TILES 1

uint count_flags(uint flags, uint count)
{
    return popcount(flags & (~0u >> (32 - count)));
}

// The sum of `mine` over the team's earlier lanes.
uint team_sum_before(uint mine, uint *total, local uint *scratch)
{
    uint sum = mine;
    _Pragma("unroll")
    for (uint distance = 1; distance < TEAM; distance *= 2) {
        const uint earlier = shuffle_up(sum, distance);
        if (place_in_group() % TEAM >= distance)
            sum += earlier;
    }
    *total = shuffle_from(sum, TEAM - 1);
    return sum - mine;
}

#ifdef HAS_CARRY
#define CARRY_WORDS (sizeof(Carry) / 4)
typedef union { Carry carry; uint words[CARRY_WORDS]; } CarryWords;

Carry shuffle_carry(Carry carry, uint operand, bool is_up)
{
    CarryWords moved = {carry};
    _Pragma("unroll")
    for (uint word = 0; word < CARRY_WORDS; word++)
        moved.words[word] = is_up ? shuffle_up(moved.words[word], operand)
                                  : shuffle_from(moved.words[word], operand);
    return moved.carry;
}

// The team's earlier lanes, combined.
Carry team_scan(Carry mine, Carry *total, local Carry *scratch, PARAMS)
{
    const uint lane = place_in_group() % TEAM;
    _Pragma("unroll")
    for (uint distance = 1; distance < TEAM; distance *= 2) {
        const Carry earlier = shuffle_carry(mine, distance, true);
        if (lane >= distance)
            mine = combine_carries(earlier, mine, ARGS);
    }
    *total = shuffle_carry(mine, TEAM - 1, false);
    const Carry before = shuffle_carry(mine, 1, true);
    return lane == 0 ? no_carry() : before;
}

// What another of the team's lanes has.
Carry team_read(Carry mine, uint lane, local Carry *scratch)
{
    return shuffle_carry(mine, lane, false);
}
#endif
