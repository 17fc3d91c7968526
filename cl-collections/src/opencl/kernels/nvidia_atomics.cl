// Where many elements add to one cell, swapping takes time in the square of their number.
// The instruction flushes an f32's denormals, which can matter only to a tiny value.
float add_to_float_at_once(global float *cell, float value)
{
    if (fabs(value) < 0x1p-100f)
        return add_to_float(cell, value);
    float old;
    __asm__ volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(cell), "f"(value) : "memory");
    return old;
}

// A macro, so that only a kernel with doubles names them.
#define DEFINE_ADD_TO_DOUBLE_AT_ONCE                                                   \
    double add_to_double_at_once(global double *cell, double value)                    \
    {                                                                                  \
        double old;                                                                    \
        __asm__ volatile("atom.global.add.f64 %0, [%1], %2;"                           \
                         : "=d"(old) : "l"(cell), "d"(value) : "memory");              \
        return old;                                                                    \
    }
