// One pass of a radix sort. A group orders its tile by digit in local memory, and then stores each
// digit's bucket after those of earlier tiles. It needs 256 work-items, and fewer than 2^30 elements.
//
// Where groups can wait, it looks back at their counts. Otherwise phase 1 counts each tile's digits,
// phase 2 adds them up within stretches of tiles, phase 3 across those, and phase 0 comes last.
#define TEAMS (GROUP / TEAM)
#define TILE (GROUP * ROWS)
// A crew of lanes has one counter for each digit. Without a ballot, the lanes of a row meet in its
// lower half.
#define CREWS (GROUP / CREW)
#define COUNTER_SHIFT (RANKS_BY_BALLOT ? 0 : CREW)
// PoCL needs this at each end of the kernel, as `tile.cl` explains.
#if TEAMS == 1
#define END barrier(CLK_LOCAL_MEM_FENCE);
#else
#define END
#endif

#if WAITS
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
#else
// Replaces a digit's count in so many rows by the sum of those before it, and gives that of all.
uint add_up(global uint *counts, uint rows, uint sum)
{
    for (uint first = 0; first < rows; first += 8) {
        uint own[8];
        _Pragma("unroll")
        for (uint k = 0; k < 8; k++)
            own[k] = first + k < rows ? counts[(first + k) * 256] : 0;
        _Pragma("unroll")
        for (uint k = 0; k < 8; k++) {
            if (first + k < rows)
                counts[(first + k) * 256] = sum;
            sum += own[k];
        }
    }
    return sum;
}
#endif

// The sum of `mine` over the group's earlier work-items.
uint group_sum_before(uint mine, local uint *scratch)
{
    uint total, sum = team_sum_before(mine, &total, scratch);
#if TEAMS > 1
    if (place_in_group() % TEAM == 0)
        scratch[place_in_group() / TEAM] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++)
        sum += other < place_in_group() / TEAM ? scratch[other] : 0;
#endif
    return sum;
}

// Takes the next slot of a digit, after the crew's earlier lanes.
INLINE uint take_slot(local uint *counters, uint digit, uint lane)
{
#if RANKS_BY_BALLOT
    const uint peers = lanes_with_digit(digit);
    const uint leader = 31 - clz(peers), rank = popcount(peers & ((2u << lane) - 1));
    uint slot = 0;
    if (lane == leader)
        slot = atomic_add(counters + digit, rank);
    return shuffle_from(slot, leader) + rank - 1;
#else
    atomic_add(counters + digit, 1u << lane);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint counter = counters[digit], peers = counter & ((1u << CREW) - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    // Additions commute, so the next row need not wait for this one.
    if (peers >> lane == 1)
        atomic_add(counters + digit, (popcount(peers) << CREW) - peers);
    return (counter >> CREW) + popcount(peers & ((1u << lane) - 1));
#endif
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

kernel TEAM_KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void distribute(Index first_group, Index count, uint phase, Index tiles_per_stretch,
                global const uint *bins, uint first_bin, global uchar *sheet, uint counts_start
                OUTPUT_PARAMS, PARAMS)
{
    local uint slots[CREWS][256], offsets[256], scratch[TEAMS > 1 ? TEAMS : GROUP], first_padded, drawn;
    local ulong staging[WIDEST_FIELD * TILE / 8];
    if (an_input_faulted(STATUS_ARGS))
        return;
    const uint id = place_in_group(), crew = id / CREW, lane = id % CREW;
    const uint tile = own_tile(first_group, sheet + counts_start, &drawn);
    const uint valid = min((uint)count - tile * TILE, (uint)TILE), first = crew * CREW * ROWS + lane;
    global uint *counts = (global uint *)(sheet + counts_start + TICKET_BYTES) + id;

    // The first tile's counts start from where each digit does, and so all others do.
    if (tile == 0) {
        offsets[id] = group_sum_before(count_in(bins, first_bin + id), scratch);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#if !WAITS
    const uint tiles = ((uint)count + TILE - 1) / TILE, each = tiles_per_stretch;
    global uint *starts = counts + tiles * 256;
    if (phase >= 2) {
        if (phase == 2)
            starts[tile * 256] = add_up(counts + tile * each * 256, min(each, tiles - tile * each), 0);
        if (phase == 3 || tiles <= each)
            add_up(starts, (tiles + each - 1) / each, offsets[id]);
        END
        return;
    }
#endif

    Item items[ROWS];
    if (valid == TILE) {
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at((Index)(tile * TILE + first) + row * CREW, ARGS);
    } else {
        // The last element pads the tile, and so the padding follows it in the slots.
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at(tile * TILE + min(first + row * CREW, valid - 1), ARGS);
    }
    _Pragma("unroll")
    for (uint other = 0; other < CREWS; other++)
        slots[other][id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++)
        atomic_inc(&slots[crew][digit_of(items[row], ARGS)]);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Here each work-item looks after one digit. Its count goes out before the slow part.
    uint by_crew[CREWS], total = 0;
    _Pragma("unroll")
    for (uint other = 0; other < CREWS; other++) {
        by_crew[other] = total;
        total += slots[other][id];
    }
    counts += tile * 256;
#if WAITS
    *(global volatile uint *)counts = tile == 0 ? (offsets[id] + total) | ALL_TILES : total | OWN_TILE;
#else
    if (phase == 1) {
        *counts = total;
        END
        return;
    }
    const uint before = tile == 0 ? offsets[id] : starts[tile / each * 256] + *counts;
#endif
    const uint start = group_sum_before(total, scratch);
    _Pragma("unroll")
    for (uint other = 0; other < CREWS; other++)
        slots[other][id] = (start + by_crew[other]) << COUNTER_SHIFT;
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
        const uint slot = take_slot(slots[crew], digit_of(item, ARGS), lane);
#if FIELDS > 1
        places[row / 2] = row % 2 == 0 ? slot : settled(places[row / 2] | slot << 16);
#else
        stage_item(item, (local uint *)staging + slot, TILE);
#endif
    }

#if WAITS
#if FIELDS > 1
    // Reading the ticket again frees the registers that let two groups share a compute unit.
#define tile (*(volatile local uint *)&drawn)
#define valid min((uint)count - tile * TILE, (uint)TILE)
    counts = (global uint *)(sheet + counts_start + TICKET_BYTES) + id + tile * 256;
#endif
    const uint before = tile == 0 ? offsets[id] : count_before(counts, tile);
    *(global volatile uint *)counts = (before + total) | ALL_TILES;
#endif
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
    END
#endif
}
