//! Counts the triangles of a graph in compressed sparse rows, and how clustered each vertex is.

use cl_collections::prelude::*;
use rayon::prelude::*;
use std::cmp::Ordering;
use std::collections::BTreeSet;

#[derive(Capture)]
struct Graph {
    offsets: Vec<usize>,
    targets: Vec<u32>,
}

#[cl_fn]
impl Graph {
    fn order(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    fn neighbours(&self, v: u32) -> &[u32] {
        &self.targets[self.offsets[v as usize]..self.offsets[v as usize + 1]]
    }

    fn later_neighbours(&self, v: u32) -> &[u32] {
        let all = self.neighbours(v);
        &all[all.partition_point(|&u| u <= v)..]
    }

    fn has_edge(&self, u: u32, v: u32) -> bool {
        self.neighbours(u).binary_search(&v).is_ok()
    }

    fn clustering(&self, v: u32) -> f32 {
        let around = self.neighbours(v);
        let links = around
            .iter()
            .enumerate()
            .flat_map(|(i, &a)| around[i + 1..].iter().map(move |&b| (a, b)))
            .filter(|&(a, b)| self.has_edge(a, b))
            .count();
        match around.len() {
            0 | 1 => 0.0,
            degree => (2 * links) as f32 / (degree * (degree - 1)) as f32,
        }
    }
}

#[cl_fn]
fn shared<T: Ord>(mut a: &[T], mut b: &[T]) -> usize {
    let mut count = 0;
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        match x.cmp(y) {
            Ordering::Less => a = a_rest,
            Ordering::Greater => b = b_rest,
            Ordering::Equal => {
                count += 1;
                (a, b) = (a_rest, b_rest);
            }
        }
    }
    count
}

fn random_graph(order: u32, edges: usize) -> Graph {
    let mut rng = fastrand::Rng::with_seed(8);
    let pairs = (0..edges).map(|_| (rng.u32(..order), rng.u32(..order))).filter(|(u, v)| u != v);
    let arcs: BTreeSet<_> = pairs.flat_map(|(u, v)| [(u, v), (v, u)]).collect();
    let offsets = (0..=order).map(|v| arcs.range(..(v, 0)).count()).collect();
    Graph { offsets, targets: arcs.iter().map(|arc| arc.1).collect() }
}

fn with_rayon(graph: &Graph) -> (usize, Vec<f32>) {
    let vertices = (0..graph.order()).into_par_iter();
    let triangles = vertices
        .clone()
        .map(|u| {
            let later = graph.later_neighbours(u);
            later.iter().map(|&v| shared(later, graph.later_neighbours(v))).sum::<usize>()
        })
        .sum();
    (triangles, vertices.map(|v| graph.clustering(v)).collect())
}

fn with_clvec(graph: &Graph) -> cl_collections::Result<(usize, Vec<f32>)> {
    let vertices = CLVec::range(0..graph.order());
    let triangles = vertices
        .map(cl!(|u| {
            let later = graph.later_neighbours(u);
            later.iter().map(|&v| shared(later, graph.later_neighbours(v))).sum::<usize>()
        }))
        .sum()?;
    Ok((triangles, vertices.map(cl!(|v| graph.clustering(v))).to_vec()?))
}

#[test]
fn counts_triangles_and_clustering_coefficients() {
    let graph = random_graph(200, 1500);
    let expected = with_rayon(&graph);
    crate::common::everywhere(|| assert_eq!(with_clvec(&graph).unwrap(), expected));
    assert!(expected.0 > 100 && expected.1.iter().any(|&c| c > 0.1));
}
