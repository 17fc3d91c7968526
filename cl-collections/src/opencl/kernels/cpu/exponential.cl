// exp and log over the whole range, with no call, branch or table to keep a loop from being vectorised.
#define LN_2_HIGH 0.693147182f
#define LN_2_LOW (-1.90465421e-9f)

INLINE float quick_exp(float x)
{
    // Beyond these the result is infinity or 0. A NaN passes both tests.
    x = x > 89.0f ? 89.0f : x;
    x = x < -104.0f ? -104.0f : x;
    // The addition rounds to an integer, and leaves it in the lowest bits.
    const float rounded = fma(x, 1.44269502f, 0x1.8p23f), doublings = rounded - 0x1.8p23f;
    const float r = fma(doublings, -LN_2_LOW, fma(doublings, -LN_2_HIGH, x));
    float series = fma(1.98412701e-4f, r, 1.38888892e-3f);
    series = fma(series, r, 8.33333377e-3f);
    series = fma(series, r, 4.16666679e-2f);
    series = fma(series, r, 1.66666672e-1f);
    series = fma(series, r, 0.5f);
    series = fma(fma(series, r, 1.0f), r, 1.0f);
    // One factor could not reach the ends of the range.
    const uint exponents = as_uint(rounded) - as_uint(0x1.8p23f) + 2 * 127;
    return series * as_float(exponents / 2 << 23) * as_float((exponents - exponents / 2) << 23);
}

INLINE float quick_log(float x)
{
    const bool is_tiny = x < 0x1p-126f;
    const uint bits = as_uint(is_tiny ? x * 0x1p23f : x);
    // x is (1 + f) * 2^doublings, with 1 + f within a factor of the root of 2 of 1.
    const uint exponent = (bits - as_uint(0.707106769f)) & 0xff800000u;
    const float doublings = (float)(as_int(exponent) >> 23) - (is_tiny ? 23.0f : 0.0f);
    const float f = as_float(bits - exponent) - 1.0f, s = f / (2.0f + f), square = s * s;
    // The series of 2 atanh(s), whose first term is f - s * f.
    float series = fma(0.222222224f, square, 0.285714298f);
    series = fma(fma(series, square, 0.4f), square, 0.666666687f);
    const float near = fma(s, fma(series, square, -f), f);
    const float result = fma(doublings, LN_2_HIGH, fma(doublings, LN_2_LOW, near));
    const float at_the_ends = x == 0.0f ? -INFINITY : x < 0.0f ? NAN : x;
    return ((x > 0.0f) & (x < INFINITY)) ? result : at_the_ends;
}
