INLINE void store_tile(Item *items, Item before, Index tile, int valid, bool is_whole OUTPUT_PARAMS, PARAMS)
{
    _Pragma("unroll")
    for (uint run = 0; run < ROWS * RUNS; run++) {
        Item *mine = items + run * RUN;
        _Pragma("unroll")
        for (uint k = 0; k < RUN; k++)
            mine[k] = combine(before, mine[k], ARGS);
        store_run(mine, tile * TILE + run_start(run), in_run(run, valid, is_whole) OUTPUT_ARGS);
    }
}

INLINE void prepend(const Item before, Item *items, uint count, PARAMS)
{
    _Pragma("unroll")
    for (uint k = 0; k < count; k++)
        items[k] = combine(before, items[k], ARGS);
}

// Scans a row whose lanes are each scanned, after `before`. Gives the row's own total.
INLINE Item scan_row(Item *mine, const Item before, local Item *scratch, PARAMS)
{
    Item total;
#if NESTS_CARRIES
    // In each round the upper half of a block of lanes goes on from the end of the lower.
    // PoCL loses what the lanes read if it is told to unroll this loop.
    const uint lane = place_in_group() % TEAM;
    for (uint span = 1; span < TEAM; span *= 2) {
        const Item lower = team_read(mine[ITEMS - 1], (lane & ~(2 * span - 1)) + span - 1, scratch);
        prepend(lane & span ? lower : identity(), mine, ITEMS, ARGS);
    }
    total = team_read(mine[ITEMS - 1], TEAM - 1, scratch);
    prepend(before, mine, ITEMS, ARGS);
#else
    prepend(combine(before, team_scan(mine[ITEMS - 1], &total, scratch, ARGS), ARGS), mine, ITEMS, ARGS);
#endif
    return total;
}

// An inclusive scan: within a lane, then a team, then the group, then over the tree of tiles.
kernel TEAM_KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan(Index first_group, Index count, uint phase, global uchar *sheet, uint tree_start,
          global const Index *length OUTPUT_PARAMS, PARAMS)
{
    local Item scratch[TEAM_SCRATCH], team_totals[TEAMS];
    local Item levels[MAX_LEVELS + FOLD_SCRATCH] __attribute__((aligned(16)));
    local uint drawn;
    global TreeWord *tree = (global TreeWord *)(sheet + tree_start + TICKET_BYTES);
    if (length)
        count = *length;
    const Index tile = own_tile(first_group, sheet + tree_start, &drawn), tiles = (count + TILE - 1) / TILE;
    if (an_input_faulted(STATUS_ARGS) || fills_tree(phase, tile, tiles, tree, ARGS) || tile >= tiles)
        return;

    const int valid = elements_in_tile(tile, count);
    Item items[ROWS * ITEMS];
    _Pragma("unroll")
    for (uint k = 0; k < ROWS * ITEMS; k++)
        items[k] = identity();
    if (SPLITS_WHOLE_TILES && valid == TILE)
        produce_tile(items, tile, valid, true, ARGS);
    else
        produce_tile(items, tile, valid, false, ARGS);

    Item team_total = identity();
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        Item *mine = items + row * ITEMS;
        _Pragma("unroll")
        for (uint k = 1; k < ITEMS; k++)
            mine[k] = combine(mine[k - 1], mine[k], ARGS);
        team_total = combine(team_total, scan_row(mine, team_total, scratch, ARGS), ARGS);
    }

    Item total = team_total, before = identity();
#if TEAMS > 1
    if (place_in_group() % TEAM == 0)
        team_totals[place_in_group() / TEAM] = team_total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = team_totals[0];
    _Pragma("unroll")
    for (uint team = 1; team < TEAMS; team++) {
        if (team == place_in_group() / TEAM)
            before = total;
        total = combine(total, team_totals[team], ARGS);
    }
#endif
    if (only_reports(phase, total, tile, tree))
        return;
#if NESTS_CARRIES
    look_back(total, tile, tiles, tree, levels, ARGS);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint level = 0;
    for (Index node = tile; node != 0; node /= TREE_RADIX) {
        prepend(before, items, ROWS * ITEMS, ARGS);
        before = levels[level++];
    }
#else
    before = combine(before_tile(total, tile, tiles, tree, levels, ARGS), before, ARGS);
#endif

    if (SPLITS_WHOLE_TILES && valid == TILE)
        store_tile(items, before, tile, valid, true OUTPUT_ARGS, ARGS);
    else
        store_tile(items, before, tile, valid, false OUTPUT_ARGS, ARGS);
    end_tile();
}
