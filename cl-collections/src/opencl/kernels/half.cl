// These conversions are core OpenCL, and need no cl_khr_fp16.
float from_half(ushort bits)
{
    return vload_half(0, (const private half *)&bits);
}

ushort to_half(float x)
{
    ushort bits;
    vstore_half_rte(x, 0, (private half *)&bits);
    return bits;
}
