// Plain loops over the chunk, for the compiler to vectorise.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void map(Index first_group, Index count, Index chunk OUTPUT_PARAMS, PARAMS)
{
    const Index start = (first_group + get_group_id(0)) * chunk;
    const Index end = end_of_chunk(start, chunk, count, ARGS);
    Item items[TILE];
    for (Index first = start; first < end; first += TILE) {
        const Index valid = start_tile(items, first, end, ARGS);
        for (Index k = 0; k < valid; k++)
            store(ITEM(k), first + k OUTPUT_ARGS);
    }
}
