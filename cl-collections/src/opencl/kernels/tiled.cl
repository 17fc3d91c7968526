// A group takes a tile of the last axis and of the axis ACROSS. It is WIDTH runs wide, and each 32
// of its lanes are WARP_WIDTH wide. A work-item takes one run in each of ROWS rows.
#define HEIGHT (GROUP / WIDTH)
#if TRANSPOSES
#define ROW(k) (top + down + (k) * HEIGHT)
#else
#define ROW(k) (top + down * ROWS + (k))
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void tiled(Index first_group, uint8 shape OUTPUT_PARAMS, PARAMS)
{
    const uint sizes[8] = {shape.s0, shape.s1, shape.s2, shape.s3, shape.s4, shape.s5, shape.s6, shape.s7};
    const uint id = get_local_id(0), warp = id / 32, warps_across = WIDTH / WARP_WIDTH;
    const uint right = warp % warps_across * WARP_WIDTH + id % WARP_WIDTH;
    const uint down = (warp / warps_across * 32 + id % 32) / WARP_WIDTH;

    const uint width = sizes[RANK - 1], height = sizes[ACROSS];
    const uint columns = (width + WIDTH * RUN - 1) / (WIDTH * RUN);
    const uint bands = (height + HEIGHT * ROWS - 1) / (HEIGHT * ROWS);
    uint rest = (uint)(first_group + get_group_id(0)), at[RANK];
    at[RANK - 1] = (rest % columns * WIDTH + right) * RUN;
    rest /= columns;
    const uint top = rest % bands * HEIGHT * ROWS;
    rest /= bands;
    uint start = at[RANK - 1], pitch = width, row_pitch = 0;
    _Pragma("unroll")
    for (int axis = RANK - 2; axis >= 0; axis--) {
        if (axis == ACROSS) {
            row_pitch = pitch;
        } else {
            at[axis] = axis == (ACROSS == 0) ? rest : rest % sizes[axis];
            rest /= sizes[axis];
            start += at[axis] * pitch;
        }
        pitch *= sizes[axis];
    }
    if (at[RANK - 1] >= width || an_input_faulted(STATUS_ARGS))
        return;

    Item items[ROWS][RUN];
#if ROWS > 1
    if (ROW(ROWS - 1) < height) {
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++) {
            const uint first = start + ROW(k) * row_pitch;
            produce(items[k], load_run(first, RUN, ARGS), first, COORDINATES(ROW(k)), ARGS);
        }
        _Pragma("unroll")
        for (uint k = 0; k < ROWS; k++)
            store_run(items[k], start + ROW(k) * row_pitch, RUN OUTPUT_ARGS);
        return;
    }
#endif
    _Pragma("unroll 1")
    for (uint k = 0; k < ROWS && ROW(k) < height; k++) {
        const uint first = start + ROW(k) * row_pitch;
        produce(items[0], load_run(first, RUN, ARGS), first, COORDINATES(ROW(k)), ARGS);
        store_run(items[0], first, RUN OUTPUT_ARGS);
    }
}
