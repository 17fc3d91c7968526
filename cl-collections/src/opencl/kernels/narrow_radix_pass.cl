// One pass of a radix sort, for groups of any size and any number of elements. Phase 1 counts the
// digits of each group's stretch of tiles; phase 0 moves the elements, a tile at a time.
#define TILE (GROUP * ROWS)

#if GROUP > 1
// Orders a tile's entries, each a digit above a 16-bit position, by two bits at a time.
void order_tile(local uint *entries, local uint *scratch)
{
    for (uint shift = 16; shift < 24; shift += 2) {
        // Each counter is half of a word: those of 0 and 1 in `low`, of 2 and 3 in `high`.
        uint mine[ROWS], low = 0, high = 0, low_total, high_total;
        for (uint row = 0; row < ROWS; row++) {
            mine[row] = entries[get_local_id(0) * ROWS + row];
            const uint bits = mine[row] >> shift, one = 1u << (bits & 1) * 16;
            low += bits & 2 ? 0 : one;
            high += bits & 2 ? one : 0;
        }
        low = team_sum_before(low, &low_total, scratch);
        high = team_sum_before(high, &high_total, scratch);
        low += low_total << 16;
        high += (high_total << 16) + ((low_total & 0xffff) + (low_total >> 16)) * 0x10001;
        for (uint row = 0; row < ROWS; row++) {
            const uint bits = mine[row] >> shift, half_shift = (bits & 1) * 16;
            entries[(bits & 2 ? high : low) >> half_shift & 0xffff] = mine[row];
            low += bits & 2 ? 0 : 1u << half_shift;
            high += bits & 2 ? 1u << half_shift : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void distribute(Index first_group, Index count, uint phase, Index tiles_per_group,
                global const uint *bins, uint first_bin, global uchar *sheet, uint counts_start
                OUTPUT_PARAMS, PARAMS)
{
    global uint *counts = (global uint *)(sheet + counts_start);
    local uint tally[256];
    local Index next[256];
#if GROUP > 1
    local uint entries[TILE], scratch[TEAM_SCRATCH];
#endif
    const uint id = get_local_id(0);
    const Index group = first_group + get_group_id(0), start = group * tiles_per_group * TILE;
    const Index end = start + (an_input_faulted(STATUS_ARGS) ? 0 : min(count - start, tiles_per_group * TILE));

    for (uint digit = id; digit < 256; digit += GROUP)
        next[digit] = count_in(bins, first_bin + digit);
    barrier(CLK_LOCAL_MEM_FENCE);
    Index lower = 0;
    for (uint digit = 0; id == 0 && digit < 256; digit++) {
        const Index own = next[digit];
        next[digit] = lower;
        lower += own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint digit = id; digit < 256; digit += GROUP) {
        tally[digit] = 0;
        Index position = next[digit];
        for (Index earlier = 0; phase == 0 && earlier < group; earlier++)
            position += counts[earlier * 256 + digit];
        next[digit] = position;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (Index i = start + id; phase == 1 && i < end; i += GROUP)
#if GROUP == 1
        tally[digit_of(produce_at(i, ARGS), ARGS)]++;
#else
        ATOMIC_ADD(tally + digit_of(produce_at(i, ARGS), ARGS), 1u);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint digit = id; phase == 1 && digit < 256; digit += GROUP)
        counts[group * 256 + digit] = tally[digit];

    for (Index tile = start; phase == 0 && tile < end; tile += TILE) {
        const uint valid = (uint)min(end - tile, (Index)TILE);
#if GROUP == 1
        for (uint slot = 0; slot < valid; slot++) {
            const Item item = produce_at(tile + slot, ARGS);
            const Index position = next[digit_of(item, ARGS)]++;
            if (position < count)
                store(item, position OUTPUT_ARGS);
        }
#else
        // Padding takes the last digit, and so the tile's last slots.
        for (uint slot = id; slot < TILE; slot += GROUP)
            entries[slot] = (slot < valid ? digit_of(produce_at(tile + slot, ARGS), ARGS) : 255u) << 16 | slot;
        barrier(CLK_LOCAL_MEM_FENCE);
        order_tile(entries, scratch);

        // While the tile is stored, a digit's `next` is relative to the slots.
        for (uint slot = id; slot < valid; slot += GROUP)
            if (slot == 0 || entries[slot] >> 16 != entries[slot - 1] >> 16)
                next[entries[slot] >> 16] -= slot;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint slot = id; slot < valid; slot += GROUP) {
            const Index position = next[entries[slot] >> 16] + slot;
            if (position < count)
                store(produce_at(tile + (entries[slot] & 0xffff), ARGS), position OUTPUT_ARGS);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint slot = id; slot < valid; slot += GROUP)
            if (slot + 1 == valid || entries[slot] >> 16 != entries[slot + 1] >> 16)
                next[entries[slot] >> 16] += slot + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
}
