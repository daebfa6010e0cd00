/* Has each kind of region, for the seeds of fuzz_report. */
#define EITHER(a, b) ((a) || (b))
#define OUTSIDE(n) EITHER((n) < 0, (n) > 9)

int decide(int a, int b);

static inline int unused(void)
{
    return 0;
}

int decide(int a, int b)
{
    while (OUTSIDE(a) && b)
        a /= 2;
#ifdef NEVER
    a = unused();
#endif
    switch (a) {
    case 1:
        return b ? 1 : 2;
    default:
        return (a && b) || a > 3;
    }
}
