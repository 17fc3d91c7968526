// Which tile a group takes. No driver promises to start groups in their order, so where they wait for
// each other they draw tickets, from the first word of the scratch.
#if WAITS
#define TICKET_BYTES 128

Index own_tile(Index first_group, global uchar *scratch, local uint *ticket)
{
    if (place_in_group() == 0)
        *ticket = atomic_inc((global uint *)scratch);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ticket;
}
#else
#define TICKET_BYTES 0
#define own_tile(first_group, scratch, ticket) ((first_group) + get_group_id(0))
#endif
