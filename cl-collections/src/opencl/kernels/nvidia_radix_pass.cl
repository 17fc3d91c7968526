// One pass of a radix sort in one sweep. A group orders its tile by digit in local memory, and
// learns where each digit's bucket goes by looking back at the counts of earlier tiles.
// It needs nvidia.cl, 256 work-items, and fewer than 2^30 elements.
#define TEAMS (GROUP / TEAM)
#define TILE (GROUP * ROWS)
// A count covers its own tile, or that and all before it.
#define OWN_TILE (1u << 30)
#define ALL_TILES (1u << 31)
// Tiles finish faster than one trip to memory, so a look-back asks about several at once.
#define WINDOW 4

// The digit's count in all earlier tiles. `counts` is this tile's own.
uint count_before(global volatile uint *counts, uint tile)
{
    uint before = 0, distance = 1;
    for (;;) {
        uint seen[WINDOW];
        _Pragma("unroll")
        for (uint k = 0; k < WINDOW; k++)
            seen[k] = distance + k <= tile ? *(counts - (distance + k) * 256) : ALL_TILES;
        _Pragma("unroll")
        for (uint k = 0; k < WINDOW; k++) {
            if (seen[k] == 0)
                break;
            before += seen[k] & (OWN_TILE - 1);
            if (seen[k] & ALL_TILES)
                return before;
            distance++;
        }
    }
}

// Digits are cheaper to compute again than to hold in registers.
Item forget_digit(Item item)
{
    union { Item item; uint words[sizeof(Item) / 4]; } both = {item};
    _Pragma("unroll")
    for (uint word = 0; word < sizeof(Item) / 4; word++)
        both.words[word] = settled(both.words[word]);
    return both.item;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void distribute(Index first_group, Index count, uint phase, Index tiles_per_group,
                global const uint *bins, uint first_bin, global uchar *sheet, uint counts_start
                OUTPUT_PARAMS, PARAMS)
{
    global volatile uint *counts = (global uint *)(sheet + counts_start);
    local uint slots[TEAMS][256], offsets[256], team_totals[TEAMS], first_padded;
    local ulong staging[WIDEST_FIELD * TILE / 8];
    if (an_input_faulted(STATUS_ARGS))
        return;
    const uint id = get_local_id(0), team = id / TEAM, lane = id % TEAM;
    const uint tile = first_group + get_group_id(0), valid = min((uint)count - tile * TILE, (uint)TILE);
    const uint first = team * TEAM * ROWS + lane;

    // The first tile's counts start from where each digit does, and so all others do.
    if (tile == 0) {
        uint all, lower = team_sum_before(count_in(bins, first_bin + id), &all, 0);
        if (lane == 0)
            offsets[team] = all;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint other = 0; other < team; other++)
            lower += offsets[other];
        barrier(CLK_LOCAL_MEM_FENCE);
        offsets[id] = lower;
    }

    Item items[ROWS];
    if (valid == TILE) {
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at((Index)(tile * TILE + first) + row * TEAM, ARGS);
    } else {
        // The last element pads the tile, and so the padding follows it in the slots.
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at(tile * TILE + min(first + row * TEAM, valid - 1), ARGS);
    }
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++)
        slots[other][id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++)
        atomic_inc(&slots[team][digit_of(items[row], ARGS)]);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Here each work-item looks after one digit. Its count goes out before the slow part.
    uint by_team[TEAMS], total = 0, team_total;
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++) {
        by_team[other] = total;
        total += slots[other][id];
    }
    counts += tile * 256 + id;
    *counts = tile == 0 ? (offsets[id] + total) | ALL_TILES : total | OWN_TILE;
    uint start = team_sum_before(total, &team_total, 0);
    if (lane == 0)
        team_totals[team] = team_total;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++)
        start += other < team ? team_totals[other] : 0;
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++)
        slots[other][id] = start + by_team[other];
    if (valid < TILE && id == digit_of(produce_at(count - 1, ARGS), ARGS))
        first_padded = start + total - (TILE - valid);
    barrier(CLK_LOCAL_MEM_FENCE);

#if FIELDS > 1
    // Two 16-bit slots to a register.
    uint places[(ROWS + 1) / 2];
#define PLACE(row) (places[(row) / 2] >> (row) % 2 * 16 & 0xffff)
#endif
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        const Item item = items[row] = forget_digit(items[row]);
        const uint digit = digit_of(item, ARGS), peers = lanes_with_digit(digit);
        const uint leader = 31 - clz(peers), rank = popcount(peers & ((2u << lane) - 1));
        uint slot = 0;
        if (lane == leader)
            slot = atomic_add(&slots[team][digit], rank);
        slot = shuffle_from(slot, leader) + rank - 1;
#if FIELDS > 1
        places[row / 2] = row % 2 == 0 ? slot : settled(places[row / 2] | slot << 16);
#else
        stage_item(item, (local uint *)staging + slot, TILE);
#endif
    }

    const uint before = tile == 0 ? offsets[id] : count_before(counts, tile);
    *counts = (before + total) | ALL_TILES;
    offsets[id] = before - start;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint padding = TILE - valid, padded = padding ? first_padded : 0;
#if FIELDS > 1
    // Fields take turns in local memory. That allows a longer tile, and so longer stretches of
    // stores. The counters are done with, and hold each slot's digit.
    local uchar *digits = (local uchar *)slots;
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++)
        digits[PLACE(row)] = digit_of(forget_digit(items[row]), ARGS);
#define MOVE_FIELD(field, Type, target)                                          \
    _Pragma("unroll")                                                            \
    for (uint row = 0; row < ROWS; row++) {                                      \
        if (row % 2 == 0)                                                        \
            places[row / 2] = settled(places[row / 2]);                          \
        ((local Type *)staging)[PLACE(row)] = items[row].field;                  \
    }                                                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                \
    _Pragma("unroll 8")                                                          \
    for (uint slot = id; slot < TILE; slot += GROUP) {                           \
        const uint position = offsets[digits[slot]] + slot;                      \
        if (slot - padded >= padding && position < (uint)count)                  \
            target = ((local Type *)staging)[slot];                              \
    }                                                                            \
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_FIELD(MOVE_FIELD)
#else
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        const uint slot = row * GROUP + id;
        const Item item = staged_item((local uint *)staging + slot, TILE);
        const uint position = offsets[digit_of(item, ARGS)] + slot;
        if (slot - padded >= padding && position < (uint)count)
            store(item, position OUTPUT_ARGS);
    }
#endif
}
