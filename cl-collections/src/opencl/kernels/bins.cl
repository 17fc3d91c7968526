// A histogram's counts are as wide as `usize`, which the device may lack.
Index count_in(global const uint *bins, uint bin)
{
    global const uint *words = bins + bin * COUNT_WORDS;
    const Index high = COUNT_WORDS > 1 ? words[1 - LOW_WORD] : 0;
    return high << 16 << 16 | words[LOW_WORD];
}
