// Each group reads a tile by rows and writes it by rows, so that neighbours touch neighbours.
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void transpose(global const float *matrix, global float *result, uint rows, uint columns) {
    // The spare column keeps a column's elements in different banks.
    local float tile[TILE][TILE + 1];
    size_t x = get_local_id(0), y = get_local_id(1);
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

    if (top + y < rows && left + x < columns)
        tile[y][x] = matrix[(top + y) * columns + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (left + y < columns && top + x < rows)
        result[(left + y) * rows + top + x] = tile[x][y];
}
