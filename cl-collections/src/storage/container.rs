//! The memory limits of Linux's control groups, in version 1 or 2.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Version 1 says "no limit" with a number near 2^63.
const NO_LIMIT: u64 = 1 << 62;

/// What a version calls its files, and the counts of cached files in `memory.stat`.
struct Names {
    limit: &'static str,
    usage: &'static str,
    cached: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cached: ["total_inactive_file", "total_active_file"],
};
const VERSION_2: Names = Names {
    limit: "memory.max",
    usage: "memory.current",
    cached: ["inactive_file", "active_file"],
};

/// A group that has a limit, and that this process is in, directly or not.
pub struct Group {
    folder: PathBuf,
    names: &'static Names,
    /// As it was at first.
    pub limit: usize,
}

pub static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match cfg!(target_os = "linux").then(|| ["/proc/self/cgroup", "/proc/self/mountinfo"].map(read))
    {
        Some([Ok(memberships), Ok(mounts)]) => {
            mounts.lines().filter_map(|mount| limited(&memberships, mount)).flatten().collect()
        }
        _ => Vec::new(),
    }
});

fn number(file: &Path) -> Option<usize> {
    let bytes: u64 = fs::read_to_string(file).ok()?.trim().parse().ok()?;
    usize::try_from(bytes).ok().filter(|_| bytes < NO_LIMIT)
}

/// The groups under a line of `mountinfo`, if it mounts those that control memory.
fn limited(memberships: &str, mount: &str) -> Option<Vec<Group>> {
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let (place, system) = mount.split_once(" - ")?;
    let (names, is_version_2) = match system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => (&VERSION_2, true),
        ["cgroup", _, options] if has_memory(options) => (&VERSION_1, false),
        _ => return None,
    };
    let own = memberships.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        (if is_version_2 { controllers.is_empty() } else { has_memory(controllers) })
            .then_some(path)
    })?;
    let unescape = |path: &str| PathBuf::from(path.replace("\\040", " ").replace("\\134", "\\"));
    let mut paths = place.split(' ').skip(3).map(unescape);
    let (mounted_group, mount_point) = (paths.next()?, paths.next()?);
    let group = |path| {
        let folder = mount_point.join(path);
        Some(Group { limit: number(&folder.join(names.limit))?, folder, names })
    };
    Some(Path::new(own).strip_prefix(mounted_group).ok()?.ancestors().filter_map(group).collect())
}

impl Group {
    /// What is left below the limit. It can be too little where it is `enough` anyway.
    pub fn room(&self, enough: usize) -> usize {
        let Some(usage) = number(&self.folder.join(self.names.usage)) else { return usize::MAX };
        if self.limit.saturating_sub(usage) >= enough {
            return self.limit - usage.min(self.limit);
        }
        // The limit may have been raised, and the system drops cached files before it kills.
        let limit = number(&self.folder.join(self.names.limit)).unwrap_or(usize::MAX);
        let counts = fs::read_to_string(self.folder.join("memory.stat")).unwrap_or_default();
        let counts = counts.lines().filter_map(|line| line.split_once(' '));
        let cached = counts.filter(|(name, _)| self.names.cached.contains(name));
        let cached: usize = cached.filter_map(|(_, bytes)| bytes.parse::<usize>().ok()).sum();
        limit.saturating_sub(usage.saturating_sub(cached))
    }
}
