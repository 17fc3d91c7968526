// Where items are merged with the ends of the segments that they lie in: the first segment that ends
// at `place` or after it.
Index first_to_end_from(Index place, global const Index *ends, Index segments)
{
    Index low = 0, high = segments;
    while (low < high) {
        const Index middle = low + (high - low) / 2;
        if (ends[middle] + middle < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
