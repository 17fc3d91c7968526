// Swaps the 1 or 2 bytes at an offset, as a part of their word. A buffer that is written is a whole
// number of words long.
uint swap_bytes(global uint *words, size_t offset, uint size, uint expected, uint value)
{
#ifdef __ENDIAN_LITTLE__
    const uint shift = 8 * (uint)(offset % 4);
#else
    const uint shift = 8 * (4 - size - (uint)(offset % 4));
#endif
    const uint mask = (1u << 8 * size) - 1;
    global uint *word = words + offset / 4;
    uint guess, found = *word;
    do {
        guess = (found & ~(mask << shift)) | expected << shift;
        found = SWAP_WORD(word, guess, (guess & ~(mask << shift)) | value << shift);
    } while (found != guess && (found >> shift & mask) == expected);
    return found >> shift & mask;
}
