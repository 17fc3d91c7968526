// Keeps the flagged items, in order, in two launches over one chunk more than there are groups.
// Phase 0 compacts the first chunk and only counts in the others but the last; phase 1 compacts all
// but the first. The last chunk reports how many were kept.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void select_kept(Index first_group, Index count, uint phase, Index chunk, global Index *totals,
                 Index capacity, global Index *kept_count OUTPUT_PARAMS REST_PARAMS, PARAMS)
{
    const Index number = first_group + get_group_id(0) + phase, start = number * chunk;
    const Index end = end_of_chunk(start, chunk, count, ARGS);
    const bool is_last = count - start <= chunk;
    Index position = 0;
    for (Index earlier = 0; phase == 1 && earlier < number; earlier++)
        position += totals[earlier];
    const Index limit = phase == 0 || is_last ? capacity : min(capacity, position + totals[number]);
    const Index end_of_rest = phase == 0 || is_last ? capacity : end - limit;

    Item items[TILE];
    for (Index first = start; first < end; first += TILE) {
        const Index valid = start_tile(items, first, end, ARGS);
        if (phase == 1 || number == 0) {
            // Storing every item, for the next to overwrite, saves a branch that is hard to predict.
            _Pragma("unroll 4")
            for (Index k = 0; k < valid; k++) {
                const Item item = ITEM(k);
                if (position < limit)
                    store(item, position OUTPUT_ARGS);
#ifdef REST_ARGS
                if (first + k - position < end_of_rest)
                    store(item, first + k - position REST_ARGS);
#endif
                position += item.IS_KEPT;
            }
        } else {
            uint kept = 0;
            for (Index k = 0; k < valid; k++)
                kept += ITEM(k).IS_KEPT;
            position += kept;
        }
    }
    if (is_last)
        *kept_count = position;
    else if (phase == 0)
        totals[number] = position;
}
