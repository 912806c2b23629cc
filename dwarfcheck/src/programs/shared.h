#define APART __attribute__((noinline))
extern volatile int sink;
typedef struct { int low, high; } span;
static inline int twice(int n) { span both = { n, sink }; return both.low * 2 + both.high; }
/* When optimized, these give an implicit pointer, typed operations and a parameter reference. */
static inline int read_from(const int *from) { sink = 1; return *from + sink; }
static inline int through_pointer(int n) { int copy = n + 1; return read_from(&copy); }
static inline long scaled(int n) { double unused = n * 1.5; sink = n; return sink; }
static APART int ignores(int n, int ignored) { int next = ignored + 1; sink = n; return sink; }
