// The elements and the segments' ends are merged, and each tile takes TILE of both.
//
// Phase 0 finds the first segment that ends in each tile. Phase 1 finishes those that lie inside
// one, and notes the tile's part of the one that it ends (its head) and of the one that goes on (its
// tail). Phase 3 + k fills level k + 1 of the tree of tails, and phase 2, last, finishes the heads.
#define TILE (GROUP * RUNS * ROWS)
#define AS_IT_IS(node) (node)
// Neighbouring lanes add neighbouring groups of 8, which this spreads over the banks.
#define PADDED(node) ((node) + (node) / 32)

// Combines the leaves from `from` up to `to`. Each level of the tree follows the one below.
#define DEFINE_RANGE(name, space, Count, radix, PLACE) \
Item0 name(space const Item0 *tree, Count leaves, Count first, Count last, PARAMS) \
{ \
    Item0 left = identity0(), right = identity0(); \
    for (Count level = 0, nodes = leaves, from = first, to = last; from < to; \
         level += nodes, nodes /= radix, from /= radix, to /= radix) { \
        for (; from < to && from % radix != 0; from++) \
            left = combine0(left, tree[PLACE(level + from)], ARGS); \
        for (; from < to && to % radix != 0; to--) \
            right = combine0(tree[PLACE(level + to - 1)], right, ARGS); \
    } \
    return combine0(left, right, ARGS); \
}
DEFINE_RANGE(range_in_tile, local, uint, 8, PADDED)
DEFINE_RANGE(range_of_tails, global, Index, RADIX, AS_IT_IS)

void fill_tile(local Item0 *tree, Index start, uint len, PARAMS)
{
    _Pragma("unroll 1")
    for (uint first = get_local_id(0); first < (len == 0 ? 0 : TILE); first += RUNS * GROUP) {
        // With no branch between them, all loads start before the first value is needed. Past the
        // end they repeat the last element, which no range then has.
        Run runs[RUNS];
        Item0 items[RUNS];
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            runs[run] = load_run(start + min(first + run * GROUP, len - 1), 1, ARGS);
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            produce(items + run, runs[run], start + min(first + run * GROUP, len - 1), ARGS);
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            tree[PADDED(first + run * GROUP)] = items[run];
    }
}

void fill_level(local Item0 *tree, uint level, uint nodes, PARAMS)
{
    for (uint parent = get_local_id(0); parent < nodes / 8; parent += GROUP) {
        Item0 sum = tree[PADDED(level + 8 * parent)];
        for (uint child = 1; child < 8; child++)
            sum = combine0(sum, tree[PADDED(level + 8 * parent + child)], ARGS);
        tree[PADDED(level + nodes + parent)] = sum;
    }
}

void fill_tails(global Item0 *tails, Index tiles, uint level, Index parent, PARAMS)
{
    Index nodes = tiles, start = 0;
    for (uint below = 0; below < level; below++) {
        start += nodes;
        nodes /= RADIX;
    }
    if (parent < nodes / RADIX) {
        Item0 sum = identity0();
        for (uint child = 0; child < RADIX; child++)
            sum = combine0(sum, tails[start + parent * RADIX + child], ARGS);
        tails[start + nodes + parent] = sum;
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void uneven(Index first_group, uint phase, Index count, Index segments, global const Index *offsets,
            global Index *firsts, global Item0 *heads OUTPUT_PARAMS, PARAMS)
{
    local Item0 tree[PADDED(TILE + TILE / 7) + 1];
    const Index tiles = (count + segments + TILE - 1) / TILE, group = first_group + get_group_id(0);
    const Index tile = phase == 1 ? group : group * GROUP + get_local_id(0);
    const bool is_sound = !an_input_faulted(STATUS_ARGS), exists = is_sound && tile < tiles && phase - 1 < 2;
    const Index first = exists ? firsts[tile] : 0, last = exists ? firsts[tile + 1] : 0;
    const Index start = tile * TILE - first, end = min(count, (tile + 1) * TILE - last);
    global Item0 *tails = heads + tiles;

    const uint len = phase == 1 && exists && start < end ? end - start : 0;
    fill_tile(tree, start, len, ARGS);
    for (uint level = 0, nodes = len == 0 ? 0 : TILE; nodes >= 8; level += nodes, nodes /= 8) {
        SYNC
        fill_level(tree, level, nodes, ARGS);
    }
    SYNC

    if (phase == 1 && exists) {
        for (Index segment = first + get_local_id(0); segment <= last; segment += GROUP) {
            const Index from = offsets[segment], to = segment < last ? offsets[segment + 1] : end;
            const Item0 total = range_in_tile(tree, TILE, min(max(from, start), end) - start, max(to, start) - start, ARGS);
            if (segment == last)
                tails[tile] = total;
            else if (from < start)
                heads[tile] = total;
            else
                store(finish(segment, total, ARGS), segment OUTPUT_ARGS);
        }
    } else if (phase == 2 && first < last && offsets[first] < start) {
        const Item0 earlier = range_of_tails(tails, tiles, (offsets[first] + first) / TILE, tile, ARGS);
        store(finish(first, combine0(earlier, heads[tile], ARGS), ARGS), first OUTPUT_ARGS);
    } else if (phase == 0 && is_sound && tile <= tiles) {
        firsts[tile] = first_to_end_from(tile * TILE, offsets + 1, segments);
    } else if (phase > 2 && is_sound) {
        fill_tails(tails, tiles, phase - 3, tile, ARGS);
    }
}
