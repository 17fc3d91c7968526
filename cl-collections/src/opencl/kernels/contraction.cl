// A work-item has ROWS by RUNS sums. They lie in blocks of up to 4 by 4, which neighbouring
// work-items have side by side, so that a block's elements are one vector of a slab.
#define TILE_ROWS (LANES_DOWN * ROWS)
#define TILE_COLUMNS (LANES_ACROSS * RUNS)
#define BLOCK(sums) (sums < 4 ? sums : 4)
#define PLACE(k, lane, lanes, sums) (((k) / BLOCK(sums) * lanes + (lane)) * BLOCK(sums) + (k) % BLOCK(sums))
#define ROW(k) PLACE(k, down, LANES_DOWN, ROWS)
#define COLUMN(k) PLACE(k, across, LANES_ACROSS, RUNS)

// A side's slab is loaded in runs along its last axis, which is the depth if it `is_deep`.
#define LOADS(tile) ((tile * DEPTH / RUN + GROUP - 1) / GROUP)
#define SLOT(load, tile) ((id + (load) * GROUP) * RUN % (tile * DEPTH))
#define ALONG(load, tile, is_deep) (is_deep ? SLOT(load, tile) / DEPTH : SLOT(load, tile) % tile)
#define DEEP(load, tile, is_deep) (is_deep ? SLOT(load, tile) % DEPTH : SLOT(load, tile) / tile)

// Past an edge it loads the last run again, so the sums there repeat real ones and need no test.
#define FETCH_SIDE(number, next, from, corner, len, tile, is_deep) \
    _Pragma("unroll") \
    for (uint load = 0; load < LOADS(tile); load++) { \
        const uint at = min(corner + ALONG(load, tile, is_deep), len - (is_deep ? 1 : RUN)); \
        const uint k = min((from) + DEEP(load, tile, is_deep), end - (is_deep ? RUN : 1)); \
        const Offset first = (Offset)batch * len * depth + (is_deep ? (Offset)at * depth + k : (Offset)k * len + at); \
        produce##number(next[load], load_run##number(first, RUN, ARGS), first, batch, \
                        is_deep ? at : k, is_deep ? k : at, ARGS); \
    }
#define FETCH(from) \
    FETCH_SIDE(0, next_lefts, from, top, rows, TILE_ROWS, !LEFT_IS_TRANSPOSED) \
    FETCH_SIDE(1, next_rights, from, side, columns, TILE_COLUMNS, RIGHT_IS_TRANSPOSED)

#define STASH_SIDE(slabs, next, tile, is_deep) \
    _Pragma("unroll") \
    for (uint load = 0; load < LOADS(tile); load++) { \
        _Pragma("unroll") \
        for (uint k = 0; k < RUN; k++) { \
            if (id * RUN < tile * DEPTH) \
                slabs[slab][DEEP(load, tile, is_deep) + (is_deep ? k : 0)] \
                     [ALONG(load, tile, is_deep) + (is_deep ? 0 : k)] = next[load][k]; \
        } \
    }
#define STASH \
    STASH_SIDE(lefts, next_lefts, TILE_ROWS, !LEFT_IS_TRANSPOSED) \
    STASH_SIDE(rights, next_rights, TILE_COLUMNS, RIGHT_IS_TRANSPOSED) \
    SYNC

#define STEP(k) { \
    Left own_lefts[ROWS]; \
    Right own_rights[RUNS]; \
    _Pragma("unroll") \
    for (uint row = 0; row < ROWS; row++) \
        own_lefts[row] = lefts[slab][k][ROW(row)]; \
    _Pragma("unroll") \
    for (uint column = 0; column < RUNS; column++) \
        own_rights[column] = rights[slab][k][COLUMN(column)]; \
    _Pragma("unroll") \
    for (uint row = 0; row < ROWS; row++) { \
        _Pragma("unroll") \
        for (uint column = 0; column < RUNS; column++) \
            sums[row][column] = next_sum(sums[row][column], own_lefts[row], own_rights[column], ARGS); \
    } \
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void contract(Index first_group, uint rows, uint columns, uint depth, uint span OUTPUT_PARAMS, PARAMS)
{
    // While one slab is read, the next is on its way to the other.
    local Left lefts[2][DEPTH][TILE_ROWS + PADDING] __attribute__((aligned(16)));
    local Right rights[2][DEPTH][TILE_COLUMNS + PADDING] __attribute__((aligned(16)));
    const uint id = (uint)get_local_id(0) % GROUP;
#if LANES_ACROSS == 16 && GROUP == 256
    // Each 32 work-items take 4 by 8 blocks, and so read less of both slabs.
    const uint down = id / 64 * 4 + id % 32 / 8, across = id / 32 % 2 * 8 + id % 8;
#else
    const uint down = id / LANES_ACROSS, across = id % LANES_ACROSS;
#endif
    const uint tiles_across = (columns - 1) / TILE_COLUMNS + 1, tiles_down = (rows - 1) / TILE_ROWS + 1;
    const Offset tile = first_group + get_group_id(0);
    const uint side = tile % tiles_across * TILE_COLUMNS, top = tile / tiles_across % tiles_down * TILE_ROWS;
    const uint matrix = tile / tiles_across / tiles_down, parts = (depth - 1) / span + 1;
    const uint batch = matrix / parts, start = matrix % parts * span, end = min(depth, start + span);
    const bool is_sound = !an_input_faulted(STATUS_ARGS);

    Sum sums[ROWS][RUNS];
    _Pragma("unroll")
    for (uint k = 0; k < ROWS * RUNS; k++)
        sums[k / RUNS][k % RUNS] = first_sum(ARGS);
    Left next_lefts[LOADS(TILE_ROWS)][RUN] = {0};
    Right next_rights[LOADS(TILE_COLUMNS)][RUN] = {0};
    if (is_sound) {
        FETCH(start)
    }
    uint slab = 0, from = is_sound ? start : end;
    STASH
    // With both slabs spelled out, their addresses take no registers.
    _Pragma("unroll 2")
    for (; from + DEPTH <= end; from += DEPTH) {
        FETCH(from + DEPTH)
#if UNROLLS
        _Pragma("unroll")
#else
        _Pragma("unroll 1")
#endif
        for (uint k = 0; k < DEPTH; k++)
            STEP(k)
        slab ^= 1;
        STASH
    }
    _Pragma("unroll 1")
    for (uint k = 0; from + k < end; k++)
        STEP(k)

    _Pragma("unroll")
    for (uint run = 0; run < ROWS * RUNS; run += RUN) {
        const uint row = top + ROW(run / RUNS), column = side + COLUMN(run % RUNS);
        if (is_sound && row < rows && column < columns) {
            const Offset first = ((Offset)matrix * rows + row) * columns + column;
            Item items[RUN];
            _Pragma("unroll")
            for (uint k = 0; k < RUN; k++)
                items[k] = finish(first + k, matrix, row, column + k, sums[run / RUNS][run % RUNS + k], ARGS);
            store_run(items, first, RUN OUTPUT_ARGS);
        }
    }
}
