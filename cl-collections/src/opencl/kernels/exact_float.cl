// Correctly rounded division and square root, for a driver that has neither. The hardware's result
// is a guess at the significand, which the exact remainder, computed in integers, corrects.

bool is_finite_nonzero(float x)
{
    return (as_uint(x) & 0x7fffffffu) - 1u < 0x7f7fffffu;
}

// Splits |x| into significand * 2^exponent, with the significand in [2^23, 2^24).
uint split_float(float x, int *exponent)
{
    const uint bits = as_uint(x) & 0x7fffffffu;
    const uint shift = bits < 0x800000u ? clz(bits) - 8u : 0u;
    *exponent = max((int)(bits >> 23), 1) - 150 - (int)shift;
    return ((bits << shift) & 0x7fffffu) | 0x800000u;
}

// Rounds significand * 2^exponent, plus a little if inexact. The significand is in [2^24, 2^25).
float round_float(uint significand, int exponent, bool inexact, uint sign)
{
    const int biased = exponent + 151;
    if (biased >= 255)
        return as_float(sign | 0x7f800000u);
    const uint dropped = (uint)min(max(2 - biased, 1), 26);
    const uint kept = significand >> dropped, half_unit = 1u << (dropped - 1u);
    const uint rest = significand & (2u * half_unit - 1u);
    const bool up = rest > half_unit || (rest == half_unit && (inexact || (kept & 1u) != 0u));
    return as_float(sign | (((uint)max(biased - 1, 0) << 23) + kept + (up ? 1u : 0u)));
}

float exact_divide(float a, float b)
{
    if (!is_finite_nonzero(a) || !is_finite_nonzero(b))
        return a / b;
    int a_exponent, b_exponent;
    const uint top = split_float(a, &a_exponent), bottom = split_float(b, &b_exponent);
    const uint shift = top < bottom ? 25u : 24u;
    uint quotient = (uint)((float)top / (float)bottom * (float)(1u << shift));
    int remainder = (int)((top << shift) - quotient * bottom);
    for (; remainder < 0; quotient--)
        remainder += (int)bottom;
    for (; remainder >= (int)bottom; quotient++)
        remainder -= (int)bottom;
    const uint sign = (as_uint(a) ^ as_uint(b)) & 0x80000000u;
    return round_float(quotient, a_exponent - b_exponent - (int)shift, remainder != 0, sign);
}

float exact_sqrt(float x)
{
    if (!is_finite_nonzero(x) || as_int(x) < 0)
        return sqrt(x);
    int exponent;
    const uint significand = split_float(x, &exponent);
    const uint shift = (exponent & 1) != 0 ? 25u : 26u;
    uint root = (uint)sqrt((float)significand * (float)(1u << shift));
    int remainder = (int)((significand << shift) - root * root);
    for (; remainder < 0; root--)
        remainder += (int)(2u * root - 1u);
    for (; remainder > (int)(2u * root); root++)
        remainder -= (int)(2u * root + 1u);
    return round_float(root, (exponent - (int)shift) / 2, remainder != 0, 0u);
}
