//! Whole programs, each written with rayon and with `CLVec`, whose results must be equal.

#[path = "../common/mod.rs"]
mod common;

mod checksums;
mod dna;
mod invoices;
mod logs;
mod ode;
mod poker;
mod rolling;
mod scene;
mod spelling;
mod stack_machine;
mod sudoku;
mod triangles;
