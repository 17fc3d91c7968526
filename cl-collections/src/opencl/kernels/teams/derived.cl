// What follows from a shuffle by lane and a ballot.
uint shuffle_up(uint value, uint distance)
{
    return shuffle_from(value, (place_in_group() - distance) % TEAM);
}

#if HAS_BALLOT
// The lanes whose 8-bit digit is the same as this lane's.
uint lanes_with_digit(uint digit)
{
    uint same = ~0u >> (32 - TEAM);
    _Pragma("unroll")
    for (uint bit = 1; bit < 256; bit *= 2)
        same &= ballot(digit & bit) ^ (digit & bit ? 0 : ~0u);
    return same;
}
#endif
