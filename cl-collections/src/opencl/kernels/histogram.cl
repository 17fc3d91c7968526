// Counts how often each bin is named. Few bins are counted in local memory, in as many copies as
// fit, so that work-items seldom collide however skewed the data is.
#define TILE (GROUP * RUNS * RUN)

INLINE void count_tile(Index first, int valid, bool is_near, local uint *near, uint copies,
                       uint bins, global uint *counts, bool may_carry, PARAMS)
{
    Run runs[RUNS];
    _Pragma("unroll")
    for (int run = 0; run < RUNS; run++)
        runs[run] = load_run(first + run * GROUP * RUN, valid - run * GROUP * RUN, ARGS);
    _Pragma("unroll")
    for (int run = 0; run < RUNS; run++) {
        union { Item items[RUN]; uint bins[RUN * sizeof(Item) / 4]; } named;
        _Pragma("unroll")
        for (uint k = 0; k < RUN * sizeof(Item) / 4; k++)
            named.bins[k] = ~0u;
        produce_run(named.items, runs[run], first + run * GROUP * RUN, valid - run * GROUP * RUN, ARGS);
        _Pragma("unroll")
        for (uint k = 0; k < RUN * sizeof(Item) / 4; k++) {
            if (named.bins[k] >= bins)
                continue;
            // An atomic whose old value is not wanted takes no waiting.
            if (!is_near && !may_carry)
                ATOMIC_ADD(counts + (Index)named.bins[k] * COUNT_WORDS + LOW_WORD, 1u);
            else if (!is_near)
                add_count(counts, named.bins[k], 1u);
            else if (GROUP == 1)
                near[named.bins[k]]++;
            else
                ATOMIC_ADD(near + named.bins[k] * copies, 1u);
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void count_bins(Index first_group, Index count, Index groups, uint bins, global uchar *sheet, uint start,
                global uint *result, PARAMS)
{
    local uint near[LOCAL_BINS];
    global uint *counts = sheet ? (global uint *)(sheet + start) : result;
    const uint id = get_local_id(0);
    const bool is_near = bins <= LOCAL_BINS, may_carry = count > UINT_MAX / (sizeof(Item) / 4);
    const uint copies = is_near ? min(1u << (31 - clz(LOCAL_BINS / bins)), min(32u, (uint)GROUP)) : 0;
    for (uint slot = id; slot < bins * copies; slot += GROUP)
        near[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const Index group = first_group + get_group_id(0), tiles = (count + TILE - 1) / TILE;
    const Index tiles_per_group = (tiles + groups - 1) / groups;
    const Index end = an_input_faulted(STATUS_ARGS) ? 0 : min(tiles, (group + 1) * tiles_per_group);
    for (Index tile = group * tiles_per_group; tile < end; tile++) {
        const int valid = (int)min(count - tile * TILE, (Index)TILE) - (int)(id * RUN);
        const Index first = tile * TILE + id * RUN;
        if (is_near && count - tile * TILE >= TILE)
            count_tile(first, TILE, true, near + (id & (copies - 1)), copies, bins, counts, may_carry, ARGS);
        else
            count_tile(first, valid, is_near, near + (is_near ? id & (copies - 1) : 0), copies, bins, counts, may_carry, ARGS);
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = id; is_near && bin < bins; bin += GROUP) {
        uint total = 0;
        for (uint copy = 0; copy < copies; copy++)
            total += near[bin * copies + ((copy + id) & (copies - 1))];
        if (total != 0)
            add_count(counts, bin, total);
    }
#if ENDS_IN_ONE_LAUNCH
    if (sheet && is_last_to_arrive(counts + bins * COUNT_WORDS, groups, near))
        for (uint word = id; word < bins * COUNT_WORDS; word += GROUP)
            result[word] = ((global volatile uint *)counts)[word];
#endif
}
