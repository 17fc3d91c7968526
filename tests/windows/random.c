// std takes its random bytes from a DLL that Wine 8 lacks.
unsigned char SystemFunction036(void *bytes, unsigned long len);

__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long len)
{
    return SystemFunction036(bytes, (unsigned long)len);
}
