// The tree of totals fills in during the one pass, since a group can wait for those that have started.
// A team is one of NVIDIA's warps.
#define TREE_RADIX 32
#define MAX_LEVELS 16
#define FOLD_SCRATCH (NESTS_CARRIES * GROUP)

// What the team's lanes have, combined. The last one has nothing.
Carry team_fold(Carry mine, local Carry *scratch, PARAMS)
{
    Carry total;
#if NESTS_CARRIES
    // Later tiles wait for this, and a shuffle for each addition would slow the scan by a tenth.
    scratch += place_in_group() / TEAM * TEAM;
    scratch[place_in_group() % TEAM] = mine;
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

// Each word travels in 64 bits with a flag that says it is there, so no fence is needed.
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
    const uint lane = place_in_group() % TEAM, team = place_in_group() / TEAM;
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
        if (completes_node && node < TREE_RADIX && place_in_group() == 0)
            publish(tree + tiles * CARRY_WORDS, total);
        tree += tiles * CARRY_WORDS;
        tiles /= TREE_RADIX;
        node /= TREE_RADIX;
    }
}
