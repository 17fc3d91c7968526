// Each group combines consecutive tiles into one partial result; later passes combine those.
// In a tile each work-item takes RUNS runs of RUN elements.

// An operator that commutes lets neighbouring work-items read neighbouring runs.
#if COMMUTES
#define RUN_START(run) (((run) * GROUP + (uint)get_local_id(0)) * RUN)
#else
#define RUN_START(run) (((uint)get_local_id(0) * RUNS + (run)) * RUN)
#endif
#define TILE (GROUP * RUNS * RUN)

Item visit(Index i OUTPUT_PARAMS, PARAMS)
{
    const Item item = produce_at(i, ARGS);
    store(item, i OUTPUT_ARGS);
    return item;
}

// A fixed tree can have more elements for a work-item than there is room to repeat the producer's
// code for. It then loops over runs, or over elements, and groups them just the same.
Item fold_whole_tile(Index tile OUTPUT_PARAMS, PARAMS)
{
    Item total = identity();
#if REPEATS >= RUNS * RUN
    // All loads start before the first value is needed.
    Run runs[RUNS];
    _Pragma("unroll")
    for (uint run = 0; run < RUNS; run++)
        runs[run] = load_run(tile + RUN_START(run), RUN, ARGS);
#define LOADED(run) runs[run]
    _Pragma("unroll")
#else
#define LOADED(run) load_run(tile + RUN_START(run), RUN, ARGS)
    _Pragma("unroll 1")
#endif
    for (uint run = 0; run < RUNS; run++) {
        Item items[RUN];
#if REPEATS >= RUN
        produce_run(items, LOADED(run), tile + RUN_START(run), RUN, ARGS);
        store_run(items, tile + RUN_START(run), RUN OUTPUT_ARGS);
        _Pragma("unroll")
        for (uint k = 1; k < RUN; k++)
            items[0] = combine(items[0], items[k], ARGS);
#else
        items[0] = identity();
        _Pragma("unroll 1")
        for (uint k = 0; k < RUN; k++)
            items[0] = combine(items[0], visit(tile + RUN_START(run) + k OUTPUT_ARGS, ARGS), ARGS);
#endif
        total = run == 0 ? items[0] : combine(total, items[0], ARGS);
    }
    return total;
}

Item fold_partials(global const Item *partials, Index start, Index end, PARAMS)
{
    const Index first = start + get_local_id(0) * FAN_IN;
    Item items[FAN_IN];
    _Pragma("unroll")
    for (uint k = 0; k < FAN_IN; k++)
        items[k] = first + k < end ? partials[first + k] : identity();
    // A balanced tree, with `items` as a queue: each step takes two from the front and adds one.
    _Pragma("unroll")
    for (uint pair = 0; pair < FAN_IN - 1; pair++)
        items[pair] = combine(items[2 * pair % FAN_IN], items[(2 * pair + 1) % FAN_IN], ARGS);
    return items[FAN_IN - 2];
}

Item fold_last_tile(Index tile, Index count OUTPUT_PARAMS, PARAMS)
{
    Item total = identity();
    _Pragma("unroll 1")
    for (uint k = 0; k < RUNS * RUN; k++) {
        const Index i = tile + RUN_START(k / RUN) + k % RUN;
        if (i < count)
            total = combine(total, visit(i OUTPUT_ARGS, ARGS), ARGS);
    }
    return total;
}

// Combines the group's items in order. The first work-item gets the result, the rest the identity.
Item fold_group(const Item own, local Item *items, PARAMS)
{
    Item mine = own;
#if GROUP > 1
    const uint id = get_local_id(0);
    for (uint step = 1; step < GROUP; step *= 2) {
        // Each slot is written once, by the work-item that drops out in this round.
        if ((id & (2 * step - 1)) == step)
            items[id] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((id & (2 * step - 1)) == 0)
            mine = combine(mine, items[id + step], ARGS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id != 0)
        return identity();
#endif
    return mine;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(Index first_group, Index count, global const Index *length, Index span,
            global const Item *partials, global Item *results,
            global uchar *sheet, uint arrivals OUTPUT_PARAMS, PARAMS)
{
#if GROUP > 1
    local Item items[GROUP];
#else
    local Item *items = 0;
#endif
    const Index group = first_group + get_group_id(0), start = group * span;
    const Index launched = count;
    if (length)
        count = *length;
    const Index end = an_input_faulted(STATUS_ARGS) || start > count ? start : start + min(count - start, span);

    // Subtotals of 16 tiles keep the chain of additions, and so a float sum's error, short.
    Item total = identity(), subtotal = identity();
    uint tiles = 0;
    for (Index tile = start; tile < end; tile += partials ? span : TILE) {
        Item item = partials              ? fold_partials(partials, tile, end, ARGS)
                    : count - tile < TILE ? fold_last_tile(tile, count OUTPUT_ARGS, ARGS)
                                          : fold_whole_tile(tile OUTPUT_ARGS, ARGS);
#if !COMMUTES
        item = fold_group(item, items, ARGS);
#endif
        subtotal = combine(subtotal, item, ARGS);
        if (++tiles % 16 == 0) {
            total = combine(total, subtotal, ARGS);
            subtotal = identity();
        }
    }
    total = combine(total, subtotal, ARGS);
#if COMMUTES
    total = fold_group(total, items, ARGS);
#endif
    if (get_local_id(0) == 0)
        results[group] = total;
#if ENDS_IN_ONE_LAUNCH
    local uint arrived;
    if (sheet) {
        const uint groups = get_num_groups(0);
        if (!is_last_to_arrive((global uint *)(sheet + arrivals), groups, &arrived))
            return;
        total = fold_group(fold_partials(results, 0, groups, ARGS), items, ARGS);
        if (get_local_id(0) == 0)
            results[0] = total;
    }
#endif
    if (get_local_id(0) == 0 && (sheet || launched <= span))
        store_total(total, 0 OUTPUT_ARGS);
}
