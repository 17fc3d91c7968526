// A team of lanes reduces one part of a segment. In a row, a run is RUN of the part's elements.
// ACROSS columns, it is one element of each of RUN segments, and a lane has a total for each.
#if ACROSS
#define WIDTH RUN
#define STEP 1
#else
#define WIDTH 1
#define STEP RUN
#endif

typedef struct {
    // The coordinates of the part's first element, its index, and the distance to the next.
    Index outer, position, column, first, inner;
    // The lane takes the runs at these offsets into the part.
    uint from, end, stride;
    // Its place in the team, and the distance to the next lane's in the group.
    uint lane, lanes, spacing;
} Share;

#define INDEX(offset) (share.first + (ACROSS ? (offset) * share.inner : (offset)))
#define PLACE(offset) INDEX(offset), share.outer, share.position + (offset), share.column

// Floats that cancel are often neighbours, so where a run has one element of the segment, a lane
// takes them in pairs. AFTER counts from the start of one.
#if COMMUTES && ROUNDS && STEP == 1
#define TAKEN 2
#else
#define TAKEN 1
#endif
#define AFTER(offset, runs) ((offset) + (runs) / TAKEN * TAKEN * share.stride + (runs) % TAKEN)
#define NEXT(offset) ((offset) + (((offset) + 1) % TAKEN ? 1 : TAKEN * share.stride - (TAKEN - 1)))
