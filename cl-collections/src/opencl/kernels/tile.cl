// What scan and select share. A group takes one tile; each of its teams takes ROWS consecutive
// rows; in a row each lane takes ITEMS consecutive elements.
//
// Tiles' totals form a tree of fixed shape, and what lies before a tile is at most one stretch of
// siblings per level. So floats round the same in every run, and their error stays logarithmic.
#define ITEMS (RUNS * RUN)
#define TEAMS (GROUP / TEAM)
#define TILE (GROUP * ROWS * ITEMS)

// Where one of this work-item's ROWS * RUNS runs starts in its tile.
uint run_start(uint run)
{
    const uint team = place_in_group() / TEAM, lane = place_in_group() % TEAM;
    return ((team * ROWS + run / RUNS) * TEAM + lane) * ITEMS + run % RUNS * RUN;
}

int elements_in_tile(Index tile, Index count)
{
    return (int)min(count - tile * TILE, (Index)TILE);
}

// How many of a run's elements exist. Callers branch on whether the tile is whole, and pass
// that on as a constant, so that the common case has no tests left in it.
int in_run(uint run, int valid, bool is_whole)
{
    return is_whole ? RUN : valid - (int)run_start(run);
}

// Items past the end are left as they are.
INLINE void produce_tile(Item *items, Index tile, int valid, bool is_whole, PARAMS)
{
    // All loads start before the first value is needed.
    Run runs[ROWS * RUNS];
    _Pragma("unroll")
    for (uint run = 0; run < ROWS * RUNS; run++)
        runs[run] = load_run(tile * TILE + run_start(run), in_run(run, valid, is_whole), ARGS);
    _Pragma("unroll")
    for (uint run = 0; run < ROWS * RUNS; run++)
        produce_run(items + run * RUN, runs[run], tile * TILE + run_start(run),
                    in_run(run, valid, is_whole), ARGS);
}

// All earlier tiles, combined.
Carry before_tile(Carry total, Index tile, Index tiles, global TreeWord *tree, local Carry *levels, PARAMS)
{
    look_back(total, tile, tiles, tree, levels, ARGS);
    barrier(CLK_LOCAL_MEM_FENCE);
    Carry before = no_carry();
    for (uint level = 0; tile != 0; level++, tile /= TREE_RADIX)
        before = combine_carries(levels[level], before, ARGS);
    return before;
}

// Where a kernel with barriers can return early, PoCL lets the first work-item take the last branch
// for all of them, and so store past the end. A barrier after that branch stops it.
void end_tile(void)
{
#if TEAMS == 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
