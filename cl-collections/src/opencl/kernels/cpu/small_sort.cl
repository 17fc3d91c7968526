// One work-item merges runs of positions, between two copies, and then moves the elements.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void small_sort(Index first_group, uint count, global Key *keys, global uint *positions OUTPUT_PARAMS, PARAMS)
{
    const uint len = an_input_faulted(STATUS_ARGS) ? 0 : count;
    global uint *from = positions, *to = positions + len;
    for (uint i = 0; i < len; i++) {
        keys[i] = key_of(produce_at(i, ARGS), ARGS);
        from[i] = i;
    }
    for (uint run = 1; run < len; run *= 2) {
        for (uint start = 0; start < len; start += 2 * run) {
            const uint middle = min(len, start + run), end = min(len, middle + run);
            for (uint left = start, right = middle, next = start; next < end; next++) {
                const uint a = from[min(left, middle - 1)], b = from[min(right, end - 1)];
                const uint takes_left = (right == end) | ((left < middle) & (keys[a] <= keys[b]));
                to[next] = takes_left ? a : b;
                left += takes_left;
                right += 1 - takes_left;
            }
        }
        global uint *merged = to;
        to = from;
        from = merged;
    }
    for (uint i = 0; i < len; i++)
        store(produce_at(from[i], ARGS), i OUTPUT_ARGS);
}
