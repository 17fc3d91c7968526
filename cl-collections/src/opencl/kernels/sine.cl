// sin and cos within 2.1 ULP, in fewer instructions than the drivers' own. The argument moves to
// within a quarter turn of a zero of the function, where one series serves both.
#define LARGEST_REDUCED 65536.0f
// Adding this rounds to an integer, and leaves it in the lowest bits.
#define ROUNDER 12582912.0f

float sine_wave(float x, float rounded, float half_turns)
{
    float r = fma(half_turns, -3.14159274f, x);
    r = fma(half_turns, 8.74227766e-8f, r);
    r = fma(half_turns, 3.43024902e-15f, r);
    const float square = r * r;
    // Taylor's coefficients, but for the first, which is raised so that the crest is exactly 1.
    float series = fma(1.9270853e-10f, square, -2.50521079e-08f);
    series = fma(series, square, 2.75573188e-06f);
    series = fma(series, square, -1.98412701e-04f);
    series = fma(series, square, 8.33333377e-03f);
    series = fma(series, square, -1.66666672e-01f);
    const float size = clamp(fma(series * square, fabs(r), fabs(r)), 0.0f, 1.0f);
    return as_float(as_uint(size) ^ (as_uint(r) & 0x80000000u) ^ (as_uint(rounded) << 31));
}

float quick_sin(float x)
{
    if (!(fabs(x) <= LARGEST_REDUCED))
        return sin(x);
    const float rounded = fma(x, 0.31830987f, ROUNDER);
    return x == 0.0f ? x : sine_wave(x, rounded, rounded - ROUNDER);
}

float quick_cos(float x)
{
    if (!(fabs(x) <= LARGEST_REDUCED))
        return cos(x);
    const float rounded = fma(x, 0.31830987f, 0.5f) + ROUNDER;
    return sine_wave(x, rounded, (rounded - ROUNDER) - 0.5f);
}
