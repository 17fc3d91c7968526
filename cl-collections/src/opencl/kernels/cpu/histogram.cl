// Counts how often each bin is named. Few bins are counted privately, and added up at the end.
#define PRIVATE_BINS 8192u
#define NAMES (sizeof(Item) / 4)

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void count_bins(Index first_group, Index count, Index groups, uint bins, global uchar *sheet, uint sheet_start,
                global uint *counts, PARAMS)
{
    const Index chunk = (count + groups - 1) / groups;
    const Index start = min(count, (first_group + get_group_id(0)) * chunk);
    const Index end = end_of_chunk(start, chunk, count, ARGS);
    const uint near_bins = bins <= PRIVATE_BINS ? bins : 0;
    uint near[PRIVATE_BINS];
    for (uint bin = 0; bin < near_bins; bin++)
        near[bin] = 0;

    Item items[TILE];
    for (Index first = start; first < end; first += TILE) {
        const Index valid = start_tile(items, first, end, ARGS);
        for (Index k = 0; k < valid; k++) {
            const union { Item item; uint bins[NAMES]; } named = {ITEM(k)};
            _Pragma("unroll")
            for (uint name = 0; name < NAMES; name++) {
                const uint bin = named.bins[name];
                if (bin < near_bins)
                    near[bin]++;
                else if (bin < bins)
                    add_count(counts, bin, 1u);
            }
        }
    }
    for (uint bin = 0; bin < near_bins; bin++)
        if (near[bin] != 0)
            add_count(counts, bin, near[bin]);
}
