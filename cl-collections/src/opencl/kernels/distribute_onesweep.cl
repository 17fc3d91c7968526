// One pass of a radix sort in one sweep. A group orders its tile by digit in local memory, and
// learns where each digit's stretch goes by looking back at the counts of earlier tiles.
// It needs nvidia.cl, 256 work-items, and fewer than 2^30 elements.
#define TEAMS (GROUP / TEAM)
#define TILE (GROUP * ROWS)
// A count covers its own tile, or that and all before it.
#define OWN_TILE (1u << 30)
#define ALL_TILES (1u << 31)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void distribute(Index first_group, Index count, uint phase, Index tiles_per_group,
                global const Index *starts, global volatile uint *counts OUTPUT_PARAMS, PARAMS)
{
    local uint slots[TEAMS][256], offsets[256], team_totals[TEAMS], staged[STAGED_WORDS * TILE];
    if (an_input_faulted(STATUS_ARGS))
        return;
    const uint id = get_local_id(0), team = id / TEAM, lane = id % TEAM;
    const uint tile = first_group + get_group_id(0), valid = min((uint)count - tile * TILE, (uint)TILE);
    const uint first = team * TEAM * ROWS + lane;

    Item items[ROWS];
    if (valid == TILE) {
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at((Index)(tile * TILE + first) + row * TEAM, ARGS);
    } else {
        _Pragma("unroll")
        for (uint row = 0; row < ROWS; row++)
            items[row] = produce_at(tile * TILE + min(first + row * TEAM, valid - 1), ARGS);
    }
    // Padding takes the last digit, and so the tile's last slots.
#define DIGIT(row) (first + (row) * TEAM < valid ? digit_of(items[row], ARGS) : 255u)

    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++)
        slots[other][id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++)
        atomic_inc(&slots[team][DIGIT(row)]);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Here each work-item looks after one digit. Its count goes out before the slow part.
    uint by_team[TEAMS], total = 0, team_total;
    _Pragma("unroll")
    for (uint other = 0; other < TEAMS; other++) {
        by_team[other] = total;
        total += slots[other][id];
    }
    counts += tile * 256 + id;
    *counts = total | (tile == 0 ? ALL_TILES : OWN_TILE);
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
    barrier(CLK_LOCAL_MEM_FENCE);

    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        const uint digit = DIGIT(row), peers = lanes_with_digit(digit);
        const uint leader = 31 - clz(peers), rank = popcount(peers & ((2u << lane) - 1));
        uint slot = 0;
        if (lane == leader)
            slot = atomic_add(&slots[team][digit], rank);
        stage_item(items[row], staged + shuffle_from(slot, leader) + rank - 1, TILE);
    }

    uint before = 0;
    if (tile != 0) {
        uint seen;
        global volatile uint *earlier = counts;
        do {
            earlier -= 256;
            do
                seen = *earlier;
            while (seen == 0);
            before += seen & (OWN_TILE - 1);
        } while (!(seen & ALL_TILES));
        *counts = (before + total) | ALL_TILES;
    }
    offsets[id] = (uint)starts[id] + before - start;
    barrier(CLK_LOCAL_MEM_FENCE);

    _Pragma("unroll")
    for (uint row = 0; row < ROWS; row++) {
        const uint slot = row * GROUP + id;
        const Item item = staged_item(staged + slot, TILE);
        const uint position = offsets[digit_of(item, ARGS)] + slot;
        if (slot < valid && position < (uint)count)
            store(item, position OUTPUT_ARGS);
    }
}
