// Adds each item to its bin's row of totals: 1 to the first, and its further scalars to the rest.
// A group adds up in memory of its own, in as many copies as fit. A total has 64 bits, as two
// words, since OpenCL promises only 32-bit atomics.
#if GROUP == 1
#define NEAR private
#define ADD_NEAR(word, amount) ((*(word) += (amount)) - (amount))
#else
#define NEAR local
#define ADD_NEAR ATOMIC_ADD
#endif

void add_far(global uint *totals, uint total, uint low, uint high)
{
    high += ATOMIC_ADD(totals + 2 * total + LOW_HALF, low) > ~low;
    if (high != 0)
        ATOMIC_ADD(totals + 2 * total + 1 - LOW_HALF, high);
}

// The high words lie after all the low ones. A sum of narrower values has no use for its own.
INLINE void add_near(NEAR uint *word, uint low, uint high, bool is_wide)
{
    high += ADD_NEAR(word, low) > ~low;
    if (is_wide && high != 0)
        (void)ADD_NEAR(word + NEAR_TOTALS, high);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dense_sum(Index first_group, Index count, Index groups, uint size, global uint *totals, PARAMS)
{
    NEAR uint near[2 * NEAR_TOTALS];
    const uint id = get_local_id(0);
    const uint copies = size <= NEAR_TOTALS ? min(1u << (31 - clz(NEAR_TOTALS / size)), min(32u, (uint)GROUP)) : 0;
    for (uint slot = id; slot < size * copies; slot += GROUP)
        near[slot] = near[slot + NEAR_TOTALS] = 0;
    SYNC

    const Index chunk = ((count + groups - 1) / groups + GROUP - 1) / GROUP * GROUP;
    const Index start = min(count, (first_group + get_group_id(0)) * chunk);
    const Index end = an_input_faulted(STATUS_ARGS) ? start : min(count, start + chunk);
    for (Index first = start + id; first < end; first += RUNS * GROUP) {
        // All loads start before the first atomic.
        Item items[RUNS];
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            items[run] = produce_at(min(first + run * GROUP, end - 1), ARGS);
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++) {
            const Item item = items[run];
            if (first + run * GROUP >= end || item.f0 >= size / ROW)
                continue;
#define ADD(place, low, high, is_wide) \
    if (copies == 0) \
        add_far(totals, item.f0 * ROW + place, low, high); \
    else \
        add_near(near + (item.f0 * ROW + place) * copies + (id & (copies - 1)), low, high, is_wide);
            FOR_EACH_TERM(ADD)
        }
    }

    SYNC
    for (uint total = id; copies != 0 && total < size; total += GROUP) {
        uint low = 0, high = 0;
        for (uint slot = total * copies; slot < (total + 1) * copies; slot++) {
            high += near[slot + NEAR_TOTALS] + (low > ~near[slot]);
            low += near[slot];
        }
        if ((low | high) != 0)
            add_far(totals, total, low, high);
    }
}
