// Whether all other groups have been here, whose stores this one then sees. `arrivals` starts at 0.
bool is_last_to_arrive(global uint *arrivals, uint groups, local uint *scratch)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        __asm__ volatile("membar.gl;" ::: "memory");
        *scratch = atomic_inc(arrivals) + 1;
        if (*scratch == groups)
            __asm__ volatile("membar.gl;" ::: "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return *scratch == groups;
}
