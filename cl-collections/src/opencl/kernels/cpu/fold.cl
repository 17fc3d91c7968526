// What reduce and scan share. Totals are combined pairwise, so that a float sum's error stays
// logarithmic.
#define MAX_LEVELS 40

// Four items at a time are combined first, which need not wait for the total before them.
INLINE Item fold_tile(Index first, Index end, PARAMS)
{
    Item items[TILE], total = identity();
    const Index valid = start_tile(items, first, end, ARGS);
    Index k = 0;
    for (; TILE >= 4 && k + 4 <= valid; k += 4) {
        const Item a = ITEM(k), b = ITEM(k + 1), c = ITEM(k + 2), d = ITEM(k + 3);
        total = combine(total, combine(combine(a, b, ARGS), combine(c, d, ARGS), ARGS), ARGS);
    }
    for (; k < valid; k++)
        total = combine(total, ITEM(k), ARGS);
    return total;
}

// A stack with one subtotal for each bit that is set in `pushed`. `before[k]` combines the first k.
typedef struct {
    Item subtotals[MAX_LEVELS], before[MAX_LEVELS];
    uint pushed, depth;
} Cascade;

INLINE void start_cascade(Cascade *cascade)
{
    cascade->before[0] = identity();
    cascade->pushed = cascade->depth = 0;
}

INLINE void push(Cascade *cascade, const Item next, PARAMS)
{
    Item item = next;
    uint depth = cascade->depth;
    for (uint bits = cascade->pushed++; bits & 1; bits >>= 1)
        item = combine(cascade->subtotals[--depth], item, ARGS);
    cascade->subtotals[depth] = item;
    cascade->depth = depth + 1;
    cascade->before[depth + 1] = combine(cascade->before[depth], item, ARGS);
}

// All that was pushed, as the root of a binary tree.
INLINE Item total_of(Cascade *cascade, PARAMS)
{
    Item total = identity();
    for (uint depth = cascade->depth; depth > 0; depth--)
        total = combine(cascade->subtotals[depth - 1], total, ARGS);
    return total;
}
