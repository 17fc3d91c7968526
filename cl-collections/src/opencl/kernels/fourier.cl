// A group transforms WIDTH columns of POINTS each. In each stage a butterfly joins RADIX transforms of JOINED
// points. The first stage reads global memory and the last writes it, and between them is the tile.
//
// The padding keeps both a column's and a row's neighbours in different banks.
#define PITCH ((POINTS + POINTS / 16) | 1)
#define IN_TILE(point) tile[column * PITCH + (point) + (point) / 16]

// Neighbouring work-items take one column's butterflies if ALONG, and else the same one of neighbouring columns.
// It opens a block, which a `}` after its body closes.
#define EACH_BUTTERFLY(RADIX, ALONG)                                                                    \
    EACH_ROUND                                                                                          \
    for (uint batch = 0; batch < ROUNDS(RADIX); batch++) {                                              \
        const uint number = batch * GROUP + get_local_id(0), each = POINTS / RADIX;                     \
        const uint column = ALONG ? number / each : number % WIDTH;                                     \
        const uint own = ALONG ? number % each : number / WIDTH;                                        \
        if (number < WIDTH * each && column < valid)
#define ROUNDS(RADIX) ((WIDTH * POINTS / RADIX + GROUP - 1) / GROUP)
#define EACH_POINT(RADIX) _Pragma("unroll") for (uint k = 0; k < RADIX; k++)

#define STAGE(RADIX, JOINED, ALONG)                                                                     \
    {                                                                                                   \
        Point held[ROUNDS(RADIX)][RADIX];                                                               \
        const bool is_last = JOINED * RADIX == POINTS;                                                  \
        EACH_BUTTERFLY(RADIX, ALONG) {                                                                  \
            const Place at = first + column;                                                            \
            if (JOINED == 1) {                                                                          \
                const Place start = at / span * span * (POINTS - 1) + at;                               \
                EACH_POINT(RADIX) {                                                                     \
                    const Item item = produce_at(start + (own + k * each) * span, ARGS);                \
                    held[batch][k] = (Point)(item.f0, item.f1 * flip);                                  \
                }                                                                                       \
            } else {                                                                                    \
                EACH_POINT(RADIX) held[batch][k] = IN_TILE(own + k * each);                             \
            }                                                                                           \
        }}                                                                                              \
        if (JOINED > 1 && !is_last) {                                                                   \
            SYNC                                                                                        \
        }                                                                                               \
        EACH_BUTTERFLY(RADIX, ALONG) {                                                                  \
            const Place at = first + column, place = at % pace, start = (at - place) * POINTS + place;  \
            const uint low = own % JOINED, to = (own - low) * RADIX + low;                              \
            if (JOINED > 1) {                                                                           \
                twiddle(held[batch], RADIX, false, (Point)(0), low * ((Real)2 / (JOINED * RADIX)));     \
            } else if (!IS_FIRST) {                                                                     \
                const Place turns = place / inner;                                                      \
                twiddle(held[batch], RADIX, true, turn(turns * own * unit), turns * each * unit);       \
            }                                                                                           \
            butterfly_##RADIX(held[batch]);                                                             \
            EACH_POINT(RADIX) {                                                                         \
                if (is_last)                                                                            \
                    results[start + (to + k * JOINED) * pace] = held[batch][k] * scales;                \
                else                                                                                    \
                    IN_TILE(to + k * JOINED) = held[batch][k];                                          \
            }                                                                                           \
        }}                                                                                              \
        if (!is_last) {                                                                                 \
            SYNC                                                                                        \
        }                                                                                               \
    }

// An inverse is the conjugate of the conjugate's transform, and has a `flip` of -1.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void fourier(Index first_group, Index columns, Index read_apart, Index written_apart, Index side_by_side,
             Real unit, Real flip, Real scale OUTPUT_PARAMS, PARAMS)
{
    local Point tile[STAGE_COUNT == 1 ? 1 : WIDTH * PITCH];
    if (an_input_faulted(STATUS_ARGS))
        return;
    global Point *results = (global Point *)out0;
    const Place first = (first_group + get_group_id(0)) * WIDTH, span = read_apart, pace = written_apart;
    const Place inner = side_by_side, valid = min(columns - first, (Index)WIDTH);
    const Point scales = (Point)(scale, scale * flip);
    STAGES
}
