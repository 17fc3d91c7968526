// What nvidia.cl offers, from OpenCL 1.0 alone: a team is the whole group, and the tree of totals
// is filled by earlier launches.
#define TEAM GROUP
#define TEAM_SCRATCH GROUP
#define SPLITS_WHOLE_TILES 0
#define MAX_LEVELS 16
#define FOLD_SCRATCH 0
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
    const uint lane = get_local_id(0);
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
    const uint lane = get_local_id(0);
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
    scratch[get_local_id(0)] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Carry theirs = scratch[lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    return theirs;
}

#define TREE_RADIX 16
typedef Carry TreeWord;

// Phase 1 reports each tile's total, phase 2 + k fills level k + 1, and phase 0 comes last.
bool only_reports(uint phase, Carry total, Index tile, global TreeWord *tree)
{
    if (phase == 1 && get_local_id(0) == 0)
        tree[tile] = total;
    return phase != 0;
}

Carry fold_nodes(global const Carry *nodes, uint count, PARAMS)
{
    Carry total = no_carry();
    for (uint node = 0; node < count; node++)
        total = combine_carries(total, nodes[node], ARGS);
    return total;
}

bool fills_tree(uint phase, Index group, Index tiles, global TreeWord *tree, PARAMS)
{
    if (phase < 2)
        return false;
    for (uint level = 2; level < phase; level++) {
        tree += tiles;
        tiles /= TREE_RADIX;
    }
    const Index parent = group * GROUP + get_local_id(0);
    if (parent < tiles / TREE_RADIX)
        tree[tiles + parent] = fold_nodes(tree + parent * TREE_RADIX, TREE_RADIX, ARGS);
    return true;
}

// Puts in `levels` what each level of the tree has before this tile.
void look_back(Carry total, Index tile, Index tiles, global TreeWord *tree, local Carry *levels, PARAMS)
{
    for (uint level = 0; tile != 0; level++) {
        const uint earlier_siblings = tile % TREE_RADIX;
        if (get_local_id(0) == level % GROUP)
            levels[level] = fold_nodes(tree + (tile - earlier_siblings), earlier_siblings, ARGS);
        tree += tiles;
        tiles /= TREE_RADIX;
        tile /= TREE_RADIX;
    }
}
#endif
