// OpenCL has popcount only from 1.2.
uint count_ones(uint x)
{
    x = (x & 0x55555555u) + ((x >> 1) & 0x55555555u);
    x = (x & 0x33333333u) + ((x >> 2) & 0x33333333u);
    return (((x + (x >> 4)) & 0x0f0f0f0fu) * 0x01010101u) >> 24;
}

// A macro, since a device may have no 64-bit type to declare a function with.
#define COUNT_ONES_64(x) (count_ones((uint)(x)) + count_ones((uint)((x) >> 32)))
