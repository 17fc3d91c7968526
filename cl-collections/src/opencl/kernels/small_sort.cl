// An element's place is the number of those that sort before it. Each group holds all keys, and
// PARTS of its work-items share the comparisons for one element.
#define ELEMENTS (GROUP / PARTS)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void small_sort(Index first_group, uint count OUTPUT_PARAMS, PARAMS)
{
    local Key keys[MAX_KEYS];
    local uint ranks[GROUP];
    const uint id = get_local_id(0), len = an_input_faulted(STATUS_ARGS) ? 0 : count;
    _Pragma("unroll 4")
    for (uint i = id; i < len; i += GROUP)
        keys[i] = key_of(produce_at(i, ARGS), ARGS);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint own = (first_group + get_group_id(0)) * ELEMENTS + id % ELEMENTS;
    const uint share = (len + PARTS - 1) / PARTS, end = min(len, (id / ELEMENTS + 1) * share);
    uint rank = 0;
    if (own < len) {
        const Key mine = keys[own];
        uint other = id / ELEMENTS * share;
        _Pragma("unroll 8")
        for (const uint earlier = min(end, own); other < earlier; other++)
            rank += keys[other] <= mine;
        _Pragma("unroll 8")
        for (; other < end; other++)
            rank += keys[other] < mine;
    }
    ranks[id] = rank;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < ELEMENTS && own < len) {
        for (uint part = 1; part < PARTS; part++)
            rank += ranks[part * ELEMENTS + id];
        store(produce_at(own, ARGS), rank OUTPUT_ARGS);
    }
}
