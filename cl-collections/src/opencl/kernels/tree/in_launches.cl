// The tree of totals is filled by earlier launches, since OpenCL promises no progress between groups.
#define MAX_LEVELS 16
#define FOLD_SCRATCH 0
#define TREE_RADIX 16
typedef Carry TreeWord;

// Phase 1 reports each tile's total, phase 2 + k fills level k + 1, and phase 0 comes last.
bool only_reports(uint phase, Carry total, Index tile, global TreeWord *tree)
{
    if (phase == 1 && place_in_group() == 0)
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
    const Index parent = group * GROUP + place_in_group();
    if (parent < tiles / TREE_RADIX)
        tree[tiles + parent] = fold_nodes(tree + parent * TREE_RADIX, TREE_RADIX, ARGS);
    return true;
}

// Puts in `levels` what each level of the tree has before this tile.
void look_back(Carry total, Index tile, Index tiles, global TreeWord *tree, local Carry *levels, PARAMS)
{
    for (uint level = 0; tile != 0; level++) {
        const uint earlier_siblings = tile % TREE_RADIX;
        if (place_in_group() == level % GROUP)
            levels[level] = fold_nodes(tree + (tile - earlier_siblings), earlier_siblings, ARGS);
        tree += tiles;
        tiles /= TREE_RADIX;
        tile /= TREE_RADIX;
    }
}
