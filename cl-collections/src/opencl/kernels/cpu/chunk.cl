// On a CPU a group is one work-item, which takes one contiguous chunk and waits for no other.
//
// It goes through the chunk in tiles. A costly producer fills a tile in a loop of its own, which
// the compiler can vectorise even where what follows is serial. A cheap one runs where it is used.
#define TILE ROWS

// Where a chunk ends. It is empty if an input faulted, or is shorter than its launch.
Index end_of_chunk(Index start, Index length, Index count, PARAMS)
{
    return an_input_faulted(STATUS_ARGS) || start > count ? start : start + min(count - start, length);
}

// Gives how many elements the tile has.
INLINE Index start_tile(Item *items, Index first, Index end, PARAMS)
{
    const Index valid = min(end - first, (Index)TILE);
#ifdef GUESSES
    uint strays = 0;
    for (Index k = 0; k < valid; k++)
        items[k] = guess_at(first + k, &strays, ARGS);
    if (!strays)
        return valid;
#endif
#if FILLS_TILES
    for (Index k = 0; k < valid; k++)
        items[k] = produce_at(first + k, ARGS);
#endif
    return valid;
}

// An element of the tile that starts at `first`.
#if FILLS_TILES
#define ITEM(k) items[k]
#else
#define ITEM(k) produce_at(first + (k), ARGS)
#endif
