// Each work-item stores RUNS runs of RUN neighbouring elements, beside its neighbours' runs.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void map(Index first_group, Index count OUTPUT_PARAMS, PARAMS)
{
    if (an_input_faulted(STATUS_ARGS))
        return;
    const Index first = ((first_group + get_group_id(0)) * RUNS * GROUP + get_local_id(0)) * RUN;
    if (first + (RUNS - 1) * GROUP * RUN + RUN <= count) {
        Item items[RUNS][RUN];
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++) {
            const Index start = first + run * GROUP * RUN;
            produce_run(items[run], load_run(start, RUN, ARGS), start, RUN, ARGS);
        }
        _Pragma("unroll")
        for (uint run = 0; run < RUNS; run++)
            store_run(items[run], first + run * GROUP * RUN, RUN OUTPUT_ARGS);
        return;
    }
#if RUNS * RUN > 1
    _Pragma("unroll 1")
    for (uint k = 0; k < RUNS * RUN; k++) {
        const Index i = first + k / RUN * GROUP * RUN + k % RUN;
        if (i < count)
            store(produce_at(i, ARGS), i OUTPUT_ARGS);
    }
#endif
}
