// The primitives' NVIDIA forms: a team is a warp, and groups can wait for earlier ones.
// OpenCL promises neither, and NVIDIA's reports no sub-groups, so these are inline PTX.
#define TEAM 32
#define TEAM_SCRATCH 1
#define SPLITS_WHOLE_TILES 1
#define MAX_LEVELS 16
#define FOLD_SCRATCH (NESTS_CARRIES * GROUP)

// Hides where a value came from, so that the compiler keeps it and not all that it was made of.
uint settled(uint value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

uint count_flags(uint flags, uint count)
{
    return popcount(flags & (~0u >> (32 - count)));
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

// The sum of `mine` over the team's earlier lanes.
uint team_sum_before(uint mine, uint *total, local uint *scratch)
{
    uint sum = mine;
    _Pragma("unroll")
    for (uint distance = 1; distance < TEAM; distance *= 2) {
        const uint earlier = shuffle_up(sum, distance);
        if (get_local_id(0) % TEAM >= distance)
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
    const uint lane = get_local_id(0) % TEAM;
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

// What the team's lanes have, combined. The last one has nothing.
Carry team_fold(Carry mine, local Carry *scratch, PARAMS)
{
    Carry total;
#if NESTS_CARRIES
    // Later tiles wait for this, and a shuffle for each addition would slow the scan by a tenth.
    scratch += get_local_id(0) / TEAM * TEAM;
    scratch[get_local_id(0) % TEAM] = mine;
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
    total = scratch[0];
    _Pragma("unroll")
    for (uint lane = 1; lane < TEAM - 1; lane++)
        total = combine_carries(total, scratch[lane], ARGS);
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
#else
    team_scan(mine, &total, 0, ARGS);
#endif
    return total;
}

// The tree of totals fills in during the one pass. Each word travels in 64 bits with a flag that
// says it is there, so no fence is needed.
#define TREE_RADIX 32
typedef volatile ulong TreeWord;

void publish(global TreeWord *node, Carry carry)
{
    const CarryWords sent = {carry};
    _Pragma("unroll")
    for (uint word = 0; word < CARRY_WORDS; word++)
        node[word] = 1ul << 32 | sent.words[word];
}

Carry await(global TreeWord *node)
{
    CarryWords received;
    bool is_whole;
    do {
        is_whole = true;
        _Pragma("unroll")
        for (uint word = 0; word < CARRY_WORDS; word++) {
            const ulong flagged = node[word];
            is_whole &= flagged >> 32 != 0;
            received.words[word] = (uint)flagged;
        }
    } while (!is_whole);
    return received.carry;
}

bool fills_tree(uint phase, Index group, Index tiles, global TreeWord *tree, PARAMS)
{
    return false;
}

bool only_reports(uint phase, Carry total, Index tile, global TreeWord *tree)
{
    return false;
}

// Puts in `levels` what each level of the tree has before this tile. A node's last tile publishes
// it, and waits only for its own subtree to do so, so no chain of waits runs through the array.
void look_back(Carry total, Index tile, Index tiles, global TreeWord *tree, local Carry *levels, PARAMS)
{
    const uint lane = get_local_id(0) % TEAM, team = get_local_id(0) / TEAM;
    bool completes_node = true;
    Index node = tile;
    for (uint level = 0; node != 0 || level == 0; level++) {
        const uint earlier_siblings = node % TREE_RADIX;
        if (team == (completes_node ? 0 : level % (GROUP / TEAM))) {
            if (completes_node && lane == 0)
                publish(tree + node * CARRY_WORDS, total);
            Carry sibling = no_carry();
            if (lane < earlier_siblings)
                sibling = await(tree + (node - earlier_siblings + lane) * CARRY_WORDS);
            const Carry siblings = team_fold(sibling, levels + MAX_LEVELS, ARGS);
            if (lane == 0)
                levels[level] = siblings;
            if (completes_node)
                total = combine_carries(siblings, total, ARGS);
        }
        completes_node &= earlier_siblings == TREE_RADIX - 1;
        // The first node of a level has nothing before it, but later tiles wait for it.
        if (completes_node && node < TREE_RADIX && get_local_id(0) == 0)
            publish(tree + tiles * CARRY_WORDS, total);
        tree += tiles * CARRY_WORDS;
        tiles /= TREE_RADIX;
        node /= TREE_RADIX;
    }
}
#endif
