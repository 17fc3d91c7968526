// A call to the driver's function, however rare, keeps a loop from being vectorised. So a tile is
// first guessed with these, and produced again if one of them says that its argument strayed.
INLINE float guess_sin(float x, uint *strays)
{
    *strays |= !(fabs(x) <= LARGEST_REDUCED);
    const float rounded = fma(x, 0.31830987f, ROUNDER);
    const float wave = sine_wave(x, rounded, rounded - ROUNDER);
    return x == 0.0f ? x : wave;
}

INLINE float guess_cos(float x, uint *strays)
{
    *strays |= !(fabs(x) <= LARGEST_REDUCED);
    const float rounded = fma(x, 0.31830987f, 0.5f) + ROUNDER;
    return sine_wave(x, rounded, (rounded - ROUNDER) - 0.5f);
}

#define GUESSES
#define quick_sin(x) guess_sin(x, strays)
#define quick_cos(x) guess_cos(x, strays)
