//! Breadth-first search and PageRank on a directed graph: a map, `flat_map`, `unique` and segments.

mod common;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// An edge list: two whole numbers on each line, with spaces, tabs or a comma between them. Further
    /// numbers, such as a weight, are ignored, and `#` or `%` starts a comment [default: a made-up graph]
    input: Option<PathBuf>,
    /// How many vertices a made-up graph draws from
    #[arg(long, default_value_t = 1 << 20, value_parser = common::within(1..=1u32 << 26))]
    size: u32,
}

const ROUNDS: usize = 20;
const DAMPING: f32 = 0.85;
const UNREACHED: u32 = u32::MAX;

fn read_edges(path: &Path) -> common::Result<Vec<(u64, u64)>> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let (text, mut edges) = (String::from_utf8_lossy(&bytes).replace("\r\n", "\n"), Vec::new());
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r'])) {
        let data = line.split(['#', '%']).next().unwrap_or_default().trim();
        let mut fields = match data.contains([',', ';']) {
            true => Vec::from_iter(data.split([',', ';']).map(|it| it.trim().trim_matches('"'))),
            false => Vec::from_iter(data.split_whitespace().map(|it| it.trim_matches('"'))),
        };
        while fields.pop_if(|it| it.is_empty()).is_some() {}
        let edge = match fields[..] {
            [] => continue,
            [from, to, ref rest @ ..] if rest.iter().all(|it| it.parse::<f64>().is_ok()) => {
                from.parse().ok().zip(to.parse().ok())
            }
            _ => None,
        };
        let shown = || String::from_iter(line.chars().take(60));
        edges.push(edge.ok_or_else(|| {
            format!(
                "line {number} of {} is {:?}, not two whole numbers; `#` starts a comment",
                path.display(),
                shown()
            )
        })?);
    }
    if edges.is_empty() {
        Err(format!("{} has no edges", path.display()).into())
    } else {
        Ok(edges)
    }
}

/// Eight edges for each vertex, of which most end at a few.
fn make_up_edges(vertices: u32) -> Vec<(u64, u64)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut vertex = |skew| (random.f64().powi(skew) * f64::from(vertices)) as u64;
    (0..8 * vertices).map(|_| (vertex(1), vertex(3))).collect()
}

/// Each vertex's neighbours lie between two offsets.
struct Adjacency {
    offsets: CLVec<usize>,
    neighbours: CLVec<u32>,
}

impl Adjacency {
    fn of(edges: &CLVec<(u32, u32)>, vertices: usize) -> cl_collections::Result<Adjacency> {
        let (sources, neighbours) = edges.sorted_by_key(|(from, _)| from).unzip();
        let offsets = sources.lower_bounds(&CLVec::range(0..=vertices as u32));
        Ok(Adjacency { offsets: offsets.eval()?, neighbours: neighbours.eval()? })
    }
}

/// How many edges lie between the first vertex and each.
fn depths(Adjacency { offsets, neighbours }: &Adjacency) -> cl_collections::Result<CLVec<u32>> {
    let mut depths = CLVec::repeat_n(UNREACHED, offsets.len()? - 1);
    let (mut frontier, mut depth) = (CLVec::from([0u32]), 0);
    while let len @ 1.. = frontier.len()? {
        depths.scatter(&frontier, &CLVec::repeat_n(depth, len))?;
        frontier = frontier
            .flat_map(
                cl!(|v| (offsets[v as usize]..offsets[v as usize + 1]).map(|e| neighbours[e])),
            )
            .filter(cl!(|v| depths[v as usize] == UNREACHED))
            .unique();
        depth += 1;
    }
    Ok(depths)
}

fn plain_depths(offsets: &[usize], neighbours: &[u32]) -> Vec<u32> {
    let (mut depths, mut queue) = (vec![UNREACHED; offsets.len() - 1], VecDeque::from([0]));
    depths[0] = 0;
    while let Some(v) = queue.pop_front() {
        for &next in &neighbours[offsets[v]..offsets[v + 1]] {
            if depths[next as usize] == UNREACHED {
                depths[next as usize] = depths[v] + 1;
                queue.push_back(next as usize);
            }
        }
    }
    depths
}

/// The ranks average 1. A vertex with no way out shares its own among all.
fn ranks(degrees: &CLVec<f32>, incoming: &Adjacency) -> cl_collections::Result<CLVec<f32>> {
    let count = degrees.len()?;
    let mut ranks = CLVec::repeat_n(1.0f32, count);
    for _ in 0..ROUNDS {
        let stuck =
            ranks.zip(degrees).map(cl!(|(rank, ways)| if ways == 0.0 { rank } else { 0.0 }));
        let shares = (&ranks / degrees).eval()?.gather(&incoming.neighbours);
        let received = shares.reduce_segments(&incoming.offsets, 0.0, |a, b| a + b);
        ranks = DAMPING * (received + stuck.lazy_sum() / count as f32) + (1.0 - DAMPING);
    }
    ranks.eval()
}

fn ranks_with_rayon(degrees: &[f32], offsets: &[usize], sources: &[u32]) -> Vec<f32> {
    (0..ROUNDS).fold(vec![1.0; degrees.len()], |ranks, _| {
        let pairs = || ranks.par_iter().zip(degrees);
        let stuck = pairs().filter(|it| *it.1 == 0.0).map(|it| f64::from(*it.0)).sum::<f64>()
            / degrees.len() as f64;
        let shares: Vec<f32> = pairs().map(|(rank, ways)| rank / ways).collect();
        let received = |ends: &[usize]| {
            sources[ends[0]..ends[1]].iter().map(|&v| f64::from(shares[v as usize])).sum::<f64>()
        };
        offsets
            .par_windows(2)
            .map(|ends| DAMPING * (received(ends) + stuck) as f32 + (1.0 - DAMPING))
            .collect()
    })
}

fn run(Args { input, size }: Args) -> common::Result {
    let edges =
        common::upload(&input.map_or_else(|| Ok(make_up_edges(size)), |path| read_edges(&path))?)?;
    // Vertices are numbered in the order in which they appear.
    let names = edges.flat_map(|(from, to)| [from, to]).unique();
    let numbers = names.enumerate().map(|(number, name)| (name, number.cast::<u32>())).to_map();
    let edges = edges.map(cl!(|(from, to)| (numbers.get(from).unwrap(), numbers.get(to).unwrap())));
    let (names, count) = (names.to_vec()?, edges.len()?);
    let outgoing = Adjacency::of(&edges, names.len())?;
    let incoming = Adjacency::of(&edges.map(|(from, to)| (to, from)), names.len())?;
    println!("{} vertices and {count} edges", names.len());

    let (offsets, neighbours) = (outgoing.offsets.to_vec()?, outgoing.neighbours.to_vec()?);
    let title = format!("breadth-first search from {}, beside one thread with a queue", names[0]);
    let (found, expected) =
        common::race(&title, || depths(&outgoing), || plain_depths(&offsets, &neighbours))?;
    common::check(found.to_vec()? == expected, "every depth equals the queue's")?;
    let reached = found.filter(cl!(|depth| depth != UNREACHED));
    println!("reached {} vertices, within {} edges", reached.count()?, reached.max()?.unwrap_or(0));

    let degrees =
        outgoing.offsets.map_windows(|[start, end]| (end - start).cast::<f32>()).eval()?;
    let (ways, offsets, sources) =
        (degrees.to_vec()?, incoming.offsets.to_vec()?, incoming.neighbours.to_vec()?);
    let (found, expected) = common::race(
        "PageRank",
        || ranks(&degrees, &incoming),
        || ranks_with_rayon(&ways, &offsets, &sources),
    )?;
    let is_near = found.to_vec()?.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-4 * b);
    common::check(is_near, "every rank is within 0.01% of rayon's")?;
    for (vertex, rank) in found.enumerate().k_largest_by_key(5, |(_, rank)| rank).to_vec()? {
        println!("vertex {} has {rank:.3} times the mean rank", names[vertex]);
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
