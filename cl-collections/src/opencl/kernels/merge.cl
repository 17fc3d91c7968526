// A work-item orders ROWS elements, and a group a tile. Phase 0 sorts each tile, with a team of lanes
// for each segment. In each pass after that, phase 1 finds where each tile starts in its pair of runs,
// and phase 2 merges it.
#define TILE (GROUP * ROWS)
#define LESS(a, b) (compare(a, b, ARGS).f0 != 0)
#if SORTS
#define RUN_ITEM(i) from[i]
#else
#define RUN_ITEM(i) produce(i, ARGS)
#endif

// Two runs that lie side by side, and where a tile starts in their merge.
typedef struct { Index start, left, right, diagonal; } Pair;

// Where there are only two runs, `pass` is the first one's length.
Pair pair_of(Index tile, Index tiles_each, Index pass, Index count, global const Index *offsets)
{
    const uint segment = offsets ? (uint)tile / (uint)tiles_each : 0, own = (uint)tile - segment * (uint)tiles_each;
    const Index first = offsets ? offsets[segment] : 0, len = offsets ? offsets[segment + 1] - first : count;
    const Index place = (Index)own * TILE, skipped = SORTS ? min(len, (Index)(own & -(2u << pass)) * TILE) : 0;
    const Index run = SORTS ? (Index)TILE << pass : pass;
    Pair pair;
    pair.start = first + skipped;
    pair.left = min(run, len - skipped);
    pair.right = min(SORTS ? run : len, len - skipped - pair.left);
    pair.diagonal = min(place - skipped, pair.left + pair.right);
    return pair;
}

// How many of the first `diagonal` merged elements are the left run's.
#define SPLIT(Count, low, left, right, diagonal, LEFT, RIGHT) \
    Count low = diagonal - min(diagonal, right); \
    for (Count high = min(diagonal, left); low < high;) { \
        const Count half_way = (low + high) / 2; \
        if (LESS(RIGHT(diagonal - 1 - half_way), LEFT(half_way))) \
            high = half_way; \
        else \
            low = half_way + 1; \
    }

void sort_own(local Item *own, int len, PARAMS)
{
    Item items[ROWS] = {0};
    _Pragma("unroll")
    for (int k = 0; k < ROWS; k++)
        if (k < len)
            items[k] = own[k];
    _Pragma("unroll")
    for (int round = 0; round < ROWS; round++) {
        _Pragma("unroll")
        for (int k = round % 2; k < ROWS - 1; k += 2) {
            const Item a = items[k], b = items[k + 1];
            const bool swaps = k + 1 < len && LESS(b, a);
            items[k] = swaps ? b : a;
            items[k + 1] = swaps ? a : b;
        }
    }
    _Pragma("unroll")
    for (int k = 0; k < ROWS; k++)
        if (k < len)
            own[k] = items[k];
}

// Gives how many of the left run's elements lie before its own, and before the next work-item's.
INLINE uint2 merge_own(Item *items, local const Item *runs, uint left, uint right, uint diagonal, PARAMS)
{
#define IN_LEFT(i) runs[i]
#define IN_RIGHT(i) runs[left + (i)]
    SPLIT(uint, low, left, right, diagonal, IN_LEFT, IN_RIGHT)
    const uint end = left + right;
    uint a = low, b = left + diagonal - low;
    Item of_left = runs[min(a, end - 1)], of_right = runs[min(b, end - 1)];
    _Pragma("unroll")
    for (uint k = 0; k < ROWS; k++) {
        const bool takes_right = b < end && (a >= left || LESS(of_right, of_left));
        items[k] = takes_right ? of_right : of_left;
        a += !takes_right;
        b += takes_right;
        const Item next = runs[min(takes_right ? b : a, end - 1)];
        of_left = takes_right ? of_left : next;
        of_right = takes_right ? next : of_right;
    }
    return (uint2)(low, min(a, left));
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void merge(Index first_group, uint phase, Index count, Index tiles, Index tiles_each, Index pass,
           global const Index *offsets, global Index *splits, global Item *scratch OUTPUT_PARAMS, PARAMS)
{
    local Item all[TILE];
    local uint lows[GROUP];
    // The scratch has two halves, which the passes read in turn.
    const uint id = get_local_id(0), step = phase & 3, lane_bits = phase >> 4;
    global const Item *from = scratch + (phase & 4 ? count : 0);
    global Item *to = phase & 8 ? 0 : scratch + (phase & 4 ? 0 : count);
    const uint lanes = 1u << lane_bits, lane = id & (lanes - 1);
    local Item *held = all + (id - lane) * ROWS;
    const Index group = first_group + get_group_id(0);
    const Index tile = step == 1 ? group * GROUP + id : group * (GROUP >> lane_bits) + (id >> lane_bits);
    const bool exists = tile < tiles && !an_input_faulted(STATUS_ARGS);
    Pair pair = {0, 0, 0, 0};
    if (exists)
        pair = pair_of(tile, tiles_each, pass, count, offsets);
    const Index rest = pair.left + pair.right - pair.diagonal;
    const uint len = step == 1 ? 0 : min(rest, (Index)TILE);

    uint left = 0;
    if (step == 2 && len > 0) {
        const Index low = splits[tile], high = rest > TILE ? splits[tile + 1] : pair.left;
        left = min(max(low, high) - low, (Index)len);
        if (low + left != high)
            contradict();
        const Index first = pair.start + low, second = pair.start + pair.left + pair.diagonal - low - left;
        Item items[ROWS];
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++) {
            const uint place = min(k * GROUP + id, len - 1);
            items[k] = RUN_ITEM((place < left ? first : second) + place);
        }
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++)
            all[k * GROUP + id] = items[k];
    }
#if SORTS
    if (step == 0 && len > 0) {
        Item items[ROWS];
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++)
            items[k] = produce(pair.start + pair.diagonal + min(k * lanes + lane, len - 1), ARGS);
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++)
            held[k * lanes + lane] = items[k];
    }
    SYNC
    if (step == 0)
        sort_own(held + lane * ROWS, (int)len - (int)(lane * ROWS), ARGS);
#endif

    _Pragma("unroll 1")
    for (uint round = 0; round < (step == 0 ? lane_bits : step - 1); round++) {
        const uint width = ROWS << round, start = step == 0 ? (lane >> round >> 1) * 2 * width : 0;
        const uint diagonal = lane * ROWS - start, both = step == 0 ? min(len - min(len, start), 2 * width) : len;
        Item items[ROWS];
        uint2 ends = 0;
        SYNC
        if (diagonal < both) {
            const uint first = step == 0 ? min(both, width) : left;
            ends = merge_own(items, held + start, first, both - first, diagonal, ARGS);
        }
#if CHECKS
        lows[id] = ends.x;
#endif
        SYNC
#if CHECKS
        if (diagonal + ROWS < both && lows[id + 1] != ends.y)
            contradict();
#endif
        if (diagonal < both) {
            _Pragma("unroll")
            for (uint k = 0; k < ROWS; k++)
                held[lane * ROWS + k] = items[k];
        }
    }
    SYNC

    _Pragma("unroll")
    for (uint k = 0; k < ROWS; k++) {
        const uint place = k * lanes + lane;
        if (place < len && SORTS && to)
            to[pair.start + pair.diagonal + place] = held[place];
        else if (place < len)
            store(held[place], pair.start + pair.diagonal + place OUTPUT_ARGS);
    }
    if (step == 1 && exists) {
#define OF_LEFT(i) RUN_ITEM(pair.start + (i))
#define OF_RIGHT(i) RUN_ITEM(pair.start + pair.left + (i))
        SPLIT(Index, low, pair.left, pair.right, pair.diagonal, OF_LEFT, OF_RIGHT)
        splits[tile] = low;
    }
}
