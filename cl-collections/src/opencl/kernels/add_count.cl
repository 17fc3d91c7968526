// Counts are as wide as `usize`, and OpenCL promises only 32-bit atomics.
void add_count(global uint *counts, uint bin, uint amount)
{
    global uint *words = counts + (Index)bin * COUNT_WORDS;
    const bool carries = ATOMIC_ADD(words + LOW_WORD, amount) > ~amount;
    if (COUNT_WORDS > 1 && carries)
        ATOMIC_ADD(words + 1 - LOW_WORD, 1u);
}
