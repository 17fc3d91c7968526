// What Microsoft's C runtime links into each program: its entry, and the ends of its tables.
typedef void (*Callback)(void);

#define IN_SECTION(name) __attribute__((section(name), used))

IN_SECTION(".tls") char first_thread_local;
IN_SECTION(".tls$ZZZ") char last_thread_local;
IN_SECTION(".CRT$XLA") const Callback thread_callbacks[1] = {0};
IN_SECTION(".CRT$XLZ") const Callback no_more_thread_callbacks = 0;
IN_SECTION(".CRT$XCA") const Callback first_initialiser = 0;
IN_SECTION(".CRT$XCZ") const Callback last_initialiser = 0;

// The compiler and the linker look for these four by name.
int _fltused;
unsigned _tls_index;
const void *const no_type_info __asm__("??_7type_info@@6B@") = 0;
const struct {
    const char *start, *end;
    const unsigned *index;
    const Callback *callbacks;
    unsigned zeros, flags;
} _tls_used = {.start = &first_thread_local, .end = &last_thread_local, .index = &_tls_index, .callbacks = thread_callbacks + 1};

int main(int count, char **arguments);
void exit(int status);
int _crt_atexit(Callback handler);
void _initterm(const Callback *first, const Callback *last);

int atexit(Callback handler)
{
    return _crt_atexit(handler);
}

// Rust asks Windows for the arguments.
void mainCRTStartup(void)
{
    _initterm(&first_initialiser, &last_initialiser);
    exit(main(0, 0));
}
