// OpenCL has no atomic addition of floats, so their bits are swapped until that succeeds.
#define DEFINE_ATOMIC_SUM(name, Float, Bits, swap)                                  \
    Float name(global Float *cell, Float value)                                     \
    {                                                                               \
        Bits expected, found = as_##Bits(*cell);                                    \
        do {                                                                        \
            expected = found;                                                       \
            const Bits sum = as_##Bits(as_##Float(expected) + value);               \
            if (sum != expected)                                                    \
                found = swap((global Bits *)cell, expected, sum);                   \
        } while (found != expected);                                                \
        return as_##Float(found);                                                   \
    }
