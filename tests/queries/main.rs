//! Joins, maps, groups, merges and searches, against std and itertools.

#[path = "../common/mod.rs"]
mod common;

#[allow(dead_code, reason = "the other suite uses all of it")]
#[path = "../algorithms/cases.rs"]
mod cases;
mod costs;
mod grouping;
mod joining;
mod keys;
mod merging;
mod numbers;
mod ranking;
mod searching;
