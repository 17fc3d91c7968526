#if NESTS_CARRIES
// The tile is grouped as `fold_tile` groups it, and then gets each subtotal, from the latest.
INLINE Item store_tile(Cascade *cascade, Index first, Index end OUTPUT_PARAMS, PARAMS)
{
    Item items[TILE], total = identity();
    const Index valid = start_tile(items, first, end, ARGS);
    Index k = 0;
    for (; TILE >= 4 && k + 4 <= valid; k += 4) {
        const Item a = ITEM(k), ab = combine(a, ITEM(k + 1), ARGS), c = ITEM(k + 2), d = ITEM(k + 3);
        items[k] = combine(total, a, ARGS);
        items[k + 1] = combine(total, ab, ARGS);
        items[k + 2] = combine(total, combine(ab, c, ARGS), ARGS);
        items[k + 3] = total = combine(total, combine(ab, combine(c, d, ARGS), ARGS), ARGS);
    }
    for (; k < valid; k++)
        items[k] = total = combine(total, ITEM(k), ARGS);
    for (uint depth = cascade->depth; depth > 0; depth--) {
        const Item before = cascade->subtotals[depth - 1];
        for (k = 0; k < valid; k++)
            items[k] = combine(before, items[k], ARGS);
    }
    for (k = 0; k < valid; k++)
        store(items[k], first + k OUTPUT_ARGS);
    return total;
}
#else
INLINE Item store_tile(Cascade *cascade, Index first, Index end OUTPUT_PARAMS, PARAMS)
{
    Item items[TILE], total = identity();
    const Index valid = start_tile(items, first, end, ARGS);
    const Item before = cascade->before[cascade->depth];
    _Pragma("unroll 4")
    for (Index k = 0; k < valid; k++) {
        total = combine(total, ITEM(k), ARGS);
        store(combine(before, total, ARGS), first + k OUTPUT_ARGS);
    }
    return total;
}
#endif

// An inclusive scan in two launches, over one chunk more than there are groups. Phase 0 scans the
// first chunk and only totals the others but the last; phase 1 scans all but the first.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void scan(Index first_group, Index count, uint phase, Index chunk, global Item *totals,
          global const Index *length OUTPUT_PARAMS, PARAMS)
{
    // The chunks are those of a launch that knew its length, so floats round as they would there.
    if (length) {
        count = *length;
        chunk = CHUNK(count);
    }
    const Index number = first_group + get_group_id(0) + phase, start = number * chunk;
    const Index end = end_of_chunk(start, chunk, count, ARGS);
    Cascade cascade;
    start_cascade(&cascade);
    for (Index earlier = 0; phase == 1 && earlier < number; earlier++)
        push(&cascade, totals[earlier], ARGS);

    // The earlier chunks' subtotals stay as they are, under those of the tiles.
    cascade.pushed = 0;
    for (Index first = start; first < end; first += TILE) {
        Item in_tile;
        if (phase == 1 || number == 0)
            in_tile = store_tile(&cascade, first, end OUTPUT_ARGS, ARGS);
        else
            in_tile = fold_tile(first, end, ARGS);
        push(&cascade, in_tile, ARGS);
    }
    if (phase == 0)
        totals[number] = total_of(&cascade, ARGS);
}
