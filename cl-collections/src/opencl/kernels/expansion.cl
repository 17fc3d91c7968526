// Phase 0 finds the first element that ends in each tile, and phase 1 stores the tile's items.
#define TILE (GROUP * ROWS)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void expand(Index first_group, uint phase, Index count, Index total, global const Index *ends,
            global Index *firsts OUTPUT_PARAMS, PARAMS)
{
    // Counted from the tile's first item.
    local uint near[TILE], owners[TILE];
    const uint id = get_local_id(0);
    const Index tiles = (count + total + TILE - 1) / TILE, tile = first_group + get_group_id(0);
    const bool is_sound = !an_input_faulted(STATUS_ARGS), exists = is_sound && phase == 1;
    const Index first = exists ? firsts[tile] : 0, start = tile * TILE - first;
    const uint elements = exists ? firsts[tile + 1] - first : 0;
    const uint items = exists ? min((Index)(TILE - elements), total - start) : 0;
    const Index earlier = first > 0 ? start - ends[first - 1] : start;
    _Pragma("unroll 4")
    for (uint element = id; element < elements; element += GROUP)
        near[element] = ends[first + element] - start;
    SYNC

    // Each work-item walks ROWS steps of the same merge.
    const uint from = min(id * ROWS, elements + items);
    uint owner = from - min(from, items);
    for (uint high = min(from, elements); owner < high;) {
        const uint middle = (owner + high) / 2;
        if (near[middle] + middle < from)
            owner = middle + 1;
        else
            high = middle;
    }
    for (uint step = 0, item = from - owner; step < ROWS; step++) {
        if (owner < elements && near[owner] <= item)
            owner++;
        else if (item < items)
            owners[item++] = owner;
    }
    SYNC

    // With no branch between them, all loads start before the first value is needed.
    _Pragma("unroll 1")
    for (uint item = id; item < items; item += RUNS * GROUP) {
        Item picked[RUNS];
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++) {
            const uint own = min(item + run * GROUP, items - 1), element = owners[own];
            const Position position = {element == 0 ? earlier + own : own - near[max(element, 1u) - 1]};
            picked[run] = pick(produce(first + element, ARGS), position, ARGS);
        }
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            if (item + run * GROUP < items)
                store(picked[run], start + item + run * GROUP OUTPUT_ARGS);
    }
    if (phase == 0 && is_sound && tile * GROUP + id <= tiles)
        firsts[tile * GROUP + id] = first_to_end_from((tile * GROUP + id) * TILE, ends, count);
}
