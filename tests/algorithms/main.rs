//! The algorithms of `CLVec`, against std and itertools.

#[path = "../common/mod.rs"]
mod common;

mod associativity;
mod asynchronous;
mod cases;
mod costs;
mod counting;
mod failed_writes;
mod floats;
mod forms;
mod grouping;
mod growth;
mod history;
mod huge;
mod ordering;
mod pipelines;
mod prefixes;
mod random;
mod results;
mod reuse;
mod selecting;
mod transfers;
mod views;
mod writing;
