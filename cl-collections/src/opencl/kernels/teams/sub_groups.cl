// A team is a sub-group, or an aligned part of one. OpenCL does not say which work-items form one, so a
// work-item's place goes by its sub-group.
#ifdef REQUIRES_WIDTH
#define TEAM_KERNEL __attribute__((intel_reqd_sub_group_size(TEAM)))
#define SHUFFLE intel_sub_group_shuffle
#else
#define TEAM_KERNEL
#define SHUFFLE sub_group_shuffle
#endif
#define place_in_group() (get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id())
#define first_of_team() (get_sub_group_local_id() & ~(TEAM - 1u))
#define settled(value) (value)

uint shuffle_from(uint value, uint lane)
{
    return SHUFFLE(value, first_of_team() + lane);
}

#if HAS_BALLOT
uint ballot(bool holds)
{
    const uint4 all = sub_group_ballot(holds);
    const uint first = first_of_team();
    const uint word = first < 64 ? (first < 32 ? all.x : all.y) : (first < 96 ? all.z : all.w);
    return word >> first % 32 & ~0u >> (32 - TEAM);
}
#endif
