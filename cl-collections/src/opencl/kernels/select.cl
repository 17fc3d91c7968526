// A lane has at most 32 items, so their flags fit one register.
INLINE uint produce_flags(Item *items, Index tile, int valid, bool is_whole, PARAMS)
{
    const Item dropped = {0};
    _Pragma("unroll")
    for (uint k = 0; k < ROWS * ITEMS; k++)
        items[k] = dropped;
    produce_tile(items, tile, valid, is_whole, ARGS);
    uint flags = 0;
    _Pragma("unroll")
    for (uint k = 0; k < ROWS * ITEMS; k++)
        flags |= items[k].IS_KEPT << k;
    return flags;
}

// Keeps the flagged items, in order. A tile is compacted in local memory, so that its stores are
// contiguous; a partition has the rest after them. The last tile reports how many were kept.
kernel TEAM_KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void select_kept(Index first_group, Index count, uint phase, global uchar *sheet, uint tree_start,
                 Index capacity, global Index *kept_count OUTPUT_PARAMS REST_PARAMS, PARAMS)
{
    local uint scratch[TEAM_SCRATCH], team_totals[TEAMS], staged[STAGED_WORDS * TILE];
    local Carry levels[MAX_LEVELS];
    local uint drawn;
    global TreeWord *tree = (global TreeWord *)(sheet + tree_start + TICKET_BYTES);
    const Index tile = own_tile(first_group, sheet + tree_start, &drawn), tiles = (count + TILE - 1) / TILE;
    if (an_input_faulted(STATUS_ARGS) || fills_tree(phase, tile, tiles, tree, ARGS))
        return;

    const int valid = elements_in_tile(tile, count);
    Item items[ROWS * ITEMS];
    const uint flags = settled(SPLITS_WHOLE_TILES && valid == TILE
                                   ? produce_flags(items, tile, valid, true, ARGS)
                                   : produce_flags(items, tile, valid, false, ARGS));

    // Where a row's count fits a byte, four rows are summed at once.
#define PACKED (TEAM * ITEMS < 256 && ROWS % 4 == 0 ? 4 : 1)
#define UNPACK(counts, row) (PACKED == 1 ? (counts) : (counts) >> 8 * (row) & 255)
    uint starts[ROWS], team_total = 0;
    _Pragma("unroll")
    for (uint first = 0; first < ROWS; first += PACKED) {
        uint kept = 0, totals;
        _Pragma("unroll")
        for (uint row = 0; row < PACKED; row++)
            kept += count_flags(flags >> (first + row) * ITEMS, ITEMS) << 8 * row;
        const uint before = team_sum_before(kept, &totals, scratch);
        _Pragma("unroll")
        for (uint row = 0; row < PACKED; row++) {
            starts[first + row] = team_total + UNPACK(before, row);
            team_total += UNPACK(totals, row);
        }
    }

    uint total = team_total, before_team = 0;
#if TEAMS > 1
    if (place_in_group() % TEAM == 0)
        team_totals[place_in_group() / TEAM] = team_total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    _Pragma("unroll")
    for (uint team = 0; team < TEAMS; team++) {
        if (team == place_in_group() / TEAM)
            before_team = total;
        total += team_totals[team];
    }
#endif
    if (only_reports(phase, total, tile, tree))
        return;

    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        uint slot = before_team + starts[row];
        _Pragma("unroll")
        for (uint k = row * ITEMS; k < (row + 1) * ITEMS; k++) {
#ifdef REST_ARGS
            const uint kept = flags >> k & 1;
            stage_item(items[k], staged + (kept ? slot : total + run_start(k / RUN) + k % RUN - slot), TILE);
            slot += kept;
#else
            if (flags >> k & 1)
                stage_item(items[k], staged + slot++, TILE);
#endif
        }
    }
    const Index before = before_tile(total, tile, tiles, tree, levels, ARGS);
    if (tile == tiles - 1 && place_in_group() == 0)
        *kept_count = before + total;

    const uint stored = (uint)min((Index)total, capacity - min(before, capacity));
    _Pragma("unroll 4")
    for (uint slot = place_in_group(); slot < stored; slot += GROUP)
        store(staged_item(staged + slot, TILE), before + slot OUTPUT_ARGS);
#ifdef REST_ARGS
    _Pragma("unroll 4")
    for (uint slot = total + place_in_group(); slot < valid; slot += GROUP)
        store(staged_item(staged + slot, TILE), tile * TILE - before + (slot - total) REST_ARGS);
#endif
    end_tile();
}
