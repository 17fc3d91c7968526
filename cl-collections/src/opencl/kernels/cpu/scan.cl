// An inclusive scan in two launches, over one chunk more than there are groups. Phase 0 scans the
// first chunk and only totals the others but the last; phase 1 scans all but the first.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void scan(Index first_group, Index count, uint phase, Index chunk, global Item *totals OUTPUT_PARAMS, PARAMS)
{
    const Index number = first_group + get_group_id(0) + phase, start = number * chunk;
    const Index end = end_of_chunk(start, chunk, count, ARGS);
    Item items[TILE], before_chunk = identity(), total = identity();
    Cascade cascade;
    start_cascade(&cascade);
    for (Index earlier = 0; phase == 1 && earlier < number; earlier++)
        before_chunk = push(&cascade, totals[earlier], ARGS);

    start_cascade(&cascade);
    for (Index first = start; first < end; first += TILE) {
        Item in_tile = identity();
        if (phase == 1 || number == 0) {
            const Index valid = start_tile(items, first, end, ARGS);
            const Item before = combine(before_chunk, total, ARGS);
            _Pragma("unroll 4")
            for (Index k = 0; k < valid; k++) {
                in_tile = combine(in_tile, ITEM(k), ARGS);
                store(combine(before, in_tile, ARGS), first + k OUTPUT_ARGS);
            }
        } else {
            in_tile = fold_tile(first, end, ARGS);
        }
        total = push(&cascade, in_tile, ARGS);
    }
    if (phase == 0)
        totals[number] = total;
}
