// A group takes one part of the elements and ROWS of the bins, and each work-item has totals of its
// own. Later launches, which are given `partials`, combine FAN_IN parts each.

INLINE void take(const Item item, uint first_bin, local Item0 *own, local uint *seen, PARAMS)
{
    const uint bin = min(item.f0 - first_bin, (uint)ROWS);
    const Item0 value = VALUE_OF(item);
    own[bin * GROUP] = combine0(own[bin * GROUP], value, ARGS);
    seen[bin] = 1;
}

void take_part(Index start, uint len, uint first_bin, local Item0 *own, local uint *seen, PARAMS)
{
    const uint id = get_local_id(0), whole = len / RUN * RUN;
#if COMMUTES
#define STRIDE (GROUP * RUN)
    uint offset = id * RUN;
    const uint end = whole;
#else
#define STRIDE RUN
    const uint each = (len / RUN + GROUP - 1) / GROUP * RUN, end = min(whole, (id + 1) * each);
    uint offset = id * each;
#endif
    Item items[RUN];
#if RUNS > 1
    // The next runs are on their way while these are taken.
    if (offset + (RUNS - 1) * STRIDE < end) {
        Run next[RUNS];
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            next[run] = load_run(start + offset + run * STRIDE, RUN, ARGS);
        _Pragma("unroll 1")
        for (; offset + (RUNS - 1) * STRIDE < end; offset += RUNS * STRIDE) {
            Run runs[RUNS];
            _Pragma("unroll")
            for (uint run = 0; run < RUNS; run++) {
                runs[run] = next[run];
                next[run] = load_run(start + min(offset + (RUNS + run) * STRIDE, end - RUN), RUN, ARGS);
            }
            _Pragma("unroll")
            for (uint run = 0; run < RUNS; run++) {
                produce(items, runs[run], start + offset + run * STRIDE, ARGS);
                _Pragma("unroll")
                for (uint k = 0; k < RUN; k++)
                    take(items[k], first_bin, own, seen, ARGS);
            }
        }
    }
#endif
    _Pragma("unroll 1")
    for (; offset < end; offset += STRIDE) {
        produce(items, load_run(start + offset, RUN, ARGS), start + offset, ARGS);
        _Pragma("unroll")
        for (uint k = 0; k < RUN; k++)
            take(items[k], first_bin, own, seen, ARGS);
    }
#if RUN > 1
    _Pragma("unroll 1")
    for (uint last = whole; last < len && id == GROUP - 1; last++)
        take(produce_one(start + last, ARGS), first_bin, own, seen, ARGS);
#endif
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void keyed(Index first_group, Index count, uint span, uint bins, global const Item *partials,
           global Item *results OUTPUT_PARAMS, PARAMS)
{
    local Item0 totals[(ROWS + 1) * GROUP];
    local uint seen[ROWS + 1];
    const uint id = get_local_id(0), slabs = (bins - 1) / ROWS + 1;
    const Index group = first_group + get_group_id(0), part = group / slabs;
    const bool is_sound = !an_input_faulted(STATUS_ARGS), fills = is_sound && !partials;
    const uint first_bin = group % slabs * ROWS, held = fills ? min(bins - first_bin, (uint)ROWS) : 0;

    for (uint bin = 0; fills && bin <= ROWS; bin++)
        totals[bin * GROUP + id] = identity0();
    for (uint bin = id; bin < held; bin += GROUP)
        seen[bin] = 0;
    SYNC
    take_part(part * span, fills ? min(count - part * span, (Index)span) : 0, first_bin, totals + id, seen, ARGS);
    SYNC
    for (uint bin = id; bin < held; bin += GROUP) {
        Item0 total = identity0();
        // Where they may, work-items start in different banks.
        for (uint lane = 0; lane < GROUP; lane++)
            total = combine0(total, totals[bin * GROUP + (COMMUTES ? (lane + id) % GROUP : lane)], ARGS);
        const Item item = ITEM_OF(seen[bin], total);
        results[part * bins + first_bin + bin] = item;
    }

    const Index slot = group * GROUP + id, first = slot / bins * FAN_IN;
    if (is_sound && partials && first < count) {
        Item0 total = identity0();
        uint has_any = 0;
        _Pragma("unroll 4")
        for (Index earlier = first; earlier < min(count, first + FAN_IN); earlier++) {
            const Item item = partials[earlier * bins + slot % bins];
            const Item0 value = VALUE_OF(item);
            total = combine0(total, value, ARGS);
            has_any |= item.f0;
        }
        const Item item = ITEM_OF(has_any, total);
        if (results)
            results[slot] = item;
        else
            store(item, slot OUTPUT_ARGS);
    }
}
