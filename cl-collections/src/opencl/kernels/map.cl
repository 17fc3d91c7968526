// Each work-item stores one run of RUN neighbouring elements, in loads and stores of 16 bytes.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void map(Index first_group, Index count OUTPUT_PARAMS, PARAMS)
{
    if (an_input_faulted(STATUS_ARGS))
        return;
    const Index first = ((first_group + get_group_id(0)) * GROUP + get_local_id(0)) * RUN;
    if (first + RUN <= count) {
        Item items[RUN];
        produce_run(items, load_run(first, RUN, ARGS), first, RUN, ARGS);
        store_run(items, first, RUN OUTPUT_ARGS);
        return;
    }
#if RUN > 1
    _Pragma("unroll 1")
    for (Index i = first; i < count; i++)
        store(produce_at(i, ARGS), i OUTPUT_ARGS);
#endif
}
