// Complex numbers, and their turns by parts of a circle. All turn clockwise.
INLINE Point times(Point a, Point b)
{
    return (Point)(mad(a.x, b.x, -a.y * b.y), mad(a.x, b.y, a.y * b.x));
}

INLINE Point quarter(Point a)
{
    return (Point)(a.y, -a.x);
}

INLINE Point turn(Real half_circles)
{
    return (Point)(cospi(half_circles), -sinpi(half_circles));
}

// Turns `v[k]` by `k` times the angle, after `first` if `has_first`. Two sines serve all, since a chain of at most six
// products keeps the error to a few units in the last place.
INLINE void twiddle(Point *v, uint radix, bool has_first, Point first, Real angle)
{
    const Point one = turn(angle), four = turn(4 * angle);
    Point row = first, own = first;
    _Pragma("unroll")
    for (uint k = 0; k < 16; k++) {
        if (k >= radix)
            break;
        if (k > 0 && k % 4 == 0)
            own = row = has_first || k > 4 ? times(row, four) : four;
        else if (k > 0)
            own = has_first || k > 1 ? times(own, one) : one;
        if (has_first || k > 0)
            v[k] = times(v[k], own);
    }
}
