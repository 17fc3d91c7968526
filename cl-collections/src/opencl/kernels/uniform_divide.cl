// a / b for a b that is the same in the whole launch, so that its reciprocal is computed once.
// One correction by the exact remainder rounds correctly, as long as nothing over- or underflows.
float divide_by_uniform(float a, float b)
{
    const float reciprocal = 1.0f / b;
    const float lowest = fabs(b) >= 0x1p-50f && fabs(b) <= 0x1p50f ? 0x1p-50f : INFINITY;
    if (!(fabs(a) >= lowest && fabs(a) <= 0x1p50f))
        return a / b;
    const float quotient = a * reciprocal;
    return fma(fma(-b, quotient, a), reciprocal, quotient);
}
