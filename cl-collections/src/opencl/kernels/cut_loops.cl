// llvmpipe gives all loops of a work-item 65,535 rounds between them. After that each loop runs
// once, so a last loop of two rounds tells whether any was cut short. The compiler cannot know that
// the grid has one side, and so cannot unroll it.
void check_loops(global uint *status, uint ticket)
{
    uint bits = 0;
    for (uint round = 0; round <= get_work_dim(); round++)
        bits = 2 * bits + 1;
    if (bits != 3)
        status[2] = ticket;
}
