#if GROUP > 1
#define DECLARE_SHARED(stage) local Item##stage shared##stage[WIDTH * GROUP];
#else
#define DECLARE_SHARED(stage) local Item##stage *shared##stage = 0;
#endif
#define FOLD(stage) \
    Item##stage mine##stage[WIDTH]; \
    fold##stage(mine##stage, held, share, totals, \
                STAGES > 1 ? 0 : (global const Item##stage *)partials, shared##stage, ARGS); \
    totals.of##stage = mine##stage[0];

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void segmented(Index first_group, Index count, Index len, Index inner, Index parts, uint span,
               uint lane_bits, global const Item0 *partials, global Item0 *results OUTPUT_PARAMS, PARAMS)
{
    FOR_EACH_STAGE(DECLARE_SHARED)
    const uint id = get_local_id(0), teams = GROUP >> lane_bits;
    Share share;
    share.lanes = 1u << lane_bits;
    Index slot = (first_group + get_group_id(0)) * teams;
#if ACROSS
    // Neighbouring work-items take neighbouring columns. A group that is wider than them takes one part.
    const Index columns = inner / RUN, padded = teams > columns && teams < 2 * columns ? teams : columns;
    slot += id & (teams - 1);
    share.lane = id / teams;
    share.spacing = teams;
    share.column = slot % padded * RUN;
    share.inner = inner;
    slot /= padded;
#else
    slot += id >> lane_bits;
    share.lane = id & (share.lanes - 1);
    share.spacing = 1;
    share.column = 0;
    share.inner = 1;
#endif
    share.outer = slot;
    share.position = 0;
    if (parts > 1) {
        share.outer = slot / parts;
        share.position = (slot - share.outer * parts) * span;
    }
    const Index start = share.outer * len * share.inner;
    const bool exists = start < count && share.column < share.inner && !an_input_faulted(STATUS_ARGS);
    const Index whole = ACROSS ? len : min(len, count - start);
    share.first = start + share.position * share.inner + share.column;
    share.end = exists && share.position < whole ? (uint)min(whole - share.position, (Index)span) : 0;
#if COMMUTES
    share.from = share.lane * STEP * TAKEN;
    share.stride = share.lanes * STEP;
#else
    const uint each = ((span / STEP + share.lanes - 1) >> lane_bits) * STEP;
    share.from = share.lane * each;
    share.end = min(share.end, share.from + each);
    share.stride = STEP;
#endif

    Run held[ROWS];
#if IS_HELD
    _Pragma("unroll")
    for (uint run = 0; run < ROWS; run++) {
        const uint offset = AFTER(share.from, run);
        held[run] = load_run(INDEX(offset), offset < share.end ? RUN : 0, ARGS);
    }
#endif
    Totals totals = {0};
    FOR_EACH_STAGE(FOLD)

#if STORES_ELEMENTS && IS_HELD
    _Pragma("unroll")
    for (uint run = 0; run < ROWS; run++) {
        const uint offset = AFTER(share.from, run);
        if (offset >= share.end)
            break;
        Item items[RUN];
        finish(items, held[run], PLACE(offset), totals, ARGS);
        store_run(items, INDEX(offset), RUN OUTPUT_ARGS);
    }
#elif STORES_ELEMENTS
    for (uint offset = share.from; offset < share.end; offset = NEXT(offset)) {
        Item items[RUN];
        finish(items, load_run(INDEX(offset), RUN, ARGS), PLACE(offset), totals, ARGS);
        store_run(items, INDEX(offset), RUN OUTPUT_ARGS);
    }
#else
    if (exists && share.lane == 0) {
        const Index first = slot * share.inner + share.column;
        _Pragma("unroll")
        for (uint k = 0; k < WIDTH; k++) {
            totals.of0 = mine0[k];
            if (results)
                results[first + k] = mine0[k];
            else
                store(finish(first + k, totals, ARGS), first + k OUTPUT_ARGS);
        }
    }
#endif
}
