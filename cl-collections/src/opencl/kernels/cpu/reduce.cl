// Each chunk leaves one partial result; a later pass combines those.
#if COMMUTES
#define BLOCK (32 * TILE)

// Tiles are combined lane by lane, which vectorises, and then the lanes pairwise.
INLINE Item fold_block(Index first, Index end OUTPUT_PARAMS, PARAMS)
{
    Item items[TILE], lanes[TILE];
    for (Index k = 0; k < TILE; k++)
        lanes[k] = identity();
    for (; first < end; first += TILE) {
        const Index valid = start_tile(items, first, end, ARGS);
        for (Index k = 0; k < valid; k++) {
            const Item item = ITEM(k);
            store(item, first + k OUTPUT_ARGS);
            lanes[k] = combine(lanes[k], item, ARGS);
        }
    }
    for (Index width = TILE / 2; width > 0; width /= 2)
        for (Index k = 0; k < width; k++)
            lanes[k] = combine(lanes[k], lanes[width + k], ARGS);
    return lanes[0];
}
#else
#define BLOCK TILE

INLINE Item fold_block(Index first, Index end OUTPUT_PARAMS, PARAMS)
{
#if STORES_ELEMENTS
    for (Index i = first; i < end; i++)
        store(produce_at(i, ARGS), i OUTPUT_ARGS);
#endif
    return fold_tile(first, end, ARGS);
}
#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void reduce(Index first_group, Index count, global const Index *length, Index span,
            global const Item *partials, global Item *results,
            global uchar *sheet, uint arrivals OUTPUT_PARAMS, PARAMS)
{
    const Index group = first_group + get_group_id(0), start = group * span;
    const Index end = end_of_chunk(start, span, length ? *length : count, ARGS);
    Cascade cascade;
    start_cascade(&cascade);
    for (Index i = start; i < end; i += partials ? 1 : BLOCK)
        push(&cascade, partials ? partials[i] : fold_block(i, min(end, i + BLOCK) OUTPUT_ARGS, ARGS), ARGS);
    const Item total = results[group] = total_of(&cascade, ARGS);
    if (count <= span)
        store_total(total, 0 OUTPUT_ARGS);
}
