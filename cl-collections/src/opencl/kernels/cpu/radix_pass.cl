// One pass of a radix sort in two launches. Phase 1 counts the digits of each chunk; phase 0 moves
// its elements, to just after those of earlier chunks that have the same digit.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void distribute(Index first_group, Index count, uint phase, Index tiles_per_group,
                global const uint *bins, uint first_bin, global uchar *sheet, uint counts_start
                OUTPUT_PARAMS, PARAMS)
{
    global uint *counts = (global uint *)(sheet + counts_start);
    const Index group = first_group + get_group_id(0), start = group * tiles_per_group * TILE;
    const Index end = end_of_chunk(start, tiles_per_group * TILE, count, ARGS);
    Index next[256], lower = 0;
    for (uint digit = 0; digit < 256; digit++) {
        next[digit] = phase == 0 ? lower : 0;
        lower += count_in(bins, first_bin + digit);
    }
    for (Index earlier = 0; phase == 0 && earlier < group; earlier++)
        for (uint digit = 0; digit < 256; digit++)
            next[digit] += counts[earlier * 256 + digit];

    for (Index i = start; i < end; i++) {
        const Item item = produce_at(i, ARGS);
        const Index position = next[digit_of(item, ARGS)]++;
        if (phase == 0 && position < count)
            store(item, position OUTPUT_ARGS);
    }
    for (uint digit = 0; phase == 1 && digit < 256; digit++)
        counts[group * 256 + digit] = (uint)next[digit];
}
