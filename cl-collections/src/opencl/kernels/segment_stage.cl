INLINE void take(Item *sums, const Item *items, PARAMS)
{
#if ACROSS
    _Pragma("unroll")
    for (uint k = 0; k < RUN; k++)
        sums[k] = combine(sums[k], items[k], ARGS);
#else
    Item sum = items[0];
    _Pragma("unroll")
    for (uint k = 1; k < RUN; k++)
        sum = combine(sum, items[k], ARGS);
    sums[0] = combine(sums[0], sum, ARGS);
#endif
}

// The team's first lane gets the part's totals. If a later stage needs them, all lanes do.
INLINE void fold(Item *mine, const Run *held, const Share share, const Totals totals,
                 global const Item *partials, local Item *shared, PARAMS)
{
    Item items[RUN];
    _Pragma("unroll")
    for (uint k = 0; k < WIDTH; k++)
        mine[k] = identity();
#if IS_HELD
    _Pragma("unroll")
    for (uint run = 0; run < ROWS; run++) {
        const uint offset = AFTER(share.from, run);
        // Each run then follows the last, and the compiler computes once what they share.
        if (offset >= share.end)
            break;
        produce(items, held[run], PLACE(offset), totals, ARGS);
        take(mine, items, ARGS);
    }
#else
    // Subtotals of 16 runs keep the chain of additions, and so a float sum's error, short.
    _Pragma("unroll 1")
    for (uint offset = share.from; offset < share.end;) {
        const uint end = min(share.end, offset + 16 * share.stride);
        Item recent[WIDTH];
        _Pragma("unroll")
        for (uint k = 0; k < WIDTH; k++)
            recent[k] = identity();
        if (partials) {
            _Pragma("unroll 2")
            for (; offset < end; offset = NEXT(offset)) {
                _Pragma("unroll")
                for (uint k = 0; k < RUN; k++)
                    items[k] = partials[INDEX(offset) + k];
                take(recent, items, ARGS);
            }
        }
#if RUNS > 1
        // All loads start before the first value is needed.
        _Pragma("unroll 1")
        for (; AFTER(offset, RUNS - 1) < end; offset += RUNS * share.stride) {
            Run runs[RUNS];
            _Pragma("unroll")
            for (uint run = 0; run < RUNS; run++)
                runs[run] = load_run(INDEX(AFTER(offset, run)), RUN, ARGS);
            _Pragma("unroll")
            for (uint run = 0; run < RUNS; run++) {
                produce(items, runs[run], PLACE(AFTER(offset, run)), totals, ARGS);
                take(recent, items, ARGS);
            }
        }
#endif
        _Pragma("unroll 1")
        for (; offset < end; offset = NEXT(offset)) {
            produce(items, load_run(INDEX(offset), RUN, ARGS), PLACE(offset), totals, ARGS);
            take(recent, items, ARGS);
        }
        _Pragma("unroll")
        for (uint k = 0; k < WIDTH; k++)
            mine[k] = combine(mine[k], recent[k], ARGS);
    }
#endif

#if GROUP > 1
    // In each round a lane takes over from the next three, and so each slot is written once.
    const uint id = get_local_id(0);
    for (uint step = 1; step < share.lanes; step *= 4) {
        const uint place = share.lane & (4 * step - 1);
        if (place != 0 && (place & (step - 1)) == 0) {
            _Pragma("unroll")
            for (uint k = 0; k < WIDTH; k++)
                shared[k * GROUP + id] = mine[k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place == 0) {
            _Pragma("unroll")
            for (uint next = 1; next < 4; next++) {
                _Pragma("unroll")
                for (uint k = 0; k < WIDTH; k++) {
                    if (next * step < share.lanes)
                        mine[k] = combine(mine[k], shared[k * GROUP + id + next * step * share.spacing], ARGS);
                }
            }
        }
    }
#if STAGES > 1 || STORES_ELEMENTS
    if (share.lane == 0)
        shared[id] = mine[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    mine[0] = shared[id - share.lane];
#endif
#endif
}
