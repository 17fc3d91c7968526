// Phase 0 finds the first element that ends in each tile, and phase 1 stores the tile's items.
#define TILE (GROUP * ROWS)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void expand(Index first_group, uint phase, Index count, Index total, global const Index *ends,
            global Index *firsts OUTPUT_PARAMS, PARAMS)
{
    // Counted from the tile's first item.
    local uint near[TILE];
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
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    UNROLL
    for (uint item = id; item < items; item += GROUP) {
        uint owner = 0;
        for (uint step = elements == 0 ? 0 : 1u << (31 - clz(elements)); step != 0; step /= 2) {
            const uint next = min(owner + step, elements);
            owner = near[next - 1] <= item ? next : owner;
        }
        const Position position = {owner == 0 ? earlier + item : item - near[owner - 1]};
        store(pick(produce(first + owner, ARGS), position, ARGS), start + item OUTPUT_ARGS);
    }
    if (phase == 0 && is_sound && tile * GROUP + id <= tiles)
        firsts[tile * GROUP + id] = first_to_end_from((tile * GROUP + id) * TILE, ends, count);
}
