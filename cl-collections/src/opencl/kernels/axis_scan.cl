// Each work-item scans one column in order. It loads RUNS elements before it needs the first.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void axis_scan(Index first_group, Index columns, Index len, Index inner OUTPUT_PARAMS, PARAMS)
{
    const Index column = (first_group + get_group_id(0)) * GROUP + get_local_id(0);
    if (column >= columns || an_input_faulted(STATUS_ARGS))
        return;
    Index i = column / inner * len * inner + column % inner, left = len - 1;
    Item total = produce_at(i, ARGS);
    store(total, i OUTPUT_ARGS);
#if RUNS > 1
    for (; left >= RUNS; left -= RUNS) {
        Item items[RUNS];
        _Pragma("unroll")
        for (uint k = 0; k < RUNS; k++)
            items[k] = produce_at(i + (k + 1) * inner, ARGS);
        _Pragma("unroll")
        for (uint k = 0; k < RUNS; k++) {
            i += inner;
            total = combine(total, items[k], ARGS);
            store(total, i OUTPUT_ARGS);
        }
    }
#endif
    _Pragma("unroll 1")
    for (; left > 0; left--) {
        i += inner;
        total = combine(total, produce_at(i, ARGS), ARGS);
        store(total, i OUTPUT_ARGS);
    }
}
