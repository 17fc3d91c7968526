//! Stencils. One with few taps fuses each of them; any other reads its stored input by index.

use super::Array;
use crate::algorithms::invalid;
use crate::algorithms::sources::indices;
use crate::error::Result;
use crate::graph::{Body, Keep, Operation, Taps};
use crate::ir::{IndexMap, Inst, Layout};
use crate::stage::Window;

const MAX_TAPS: usize = 60;
/// A larger window is not even tried with taps.
const MAX_TRIED_SCALARS: usize = 4096;

/// The window's elements that a body takes as inputs, after which it takes only those.
fn used_taps(body: &mut Body, scalars: usize) -> Vec<usize> {
    let input =
        |inst: &Inst| if let Inst::Input(input) = *inst { Some(input as usize) } else { None };
    let mut taps =
        Vec::from_iter(body.function.insts().filter_map(input).map(|input| input / scalars));
    taps.sort_unstable();
    taps.dedup();
    for (_, inst) in &mut body.function.body {
        if let Some(old) = input(inst) {
            let tap = taps.partition_point(|&tap| tap < old / scalars);
            *inst = Inst::Input((tap * scalars + old % scalars) as u32);
        }
    }
    if taps.is_empty() { vec![0] } else { taps }
}

impl Array {
    /// `stage` gives the body for a window, and it gives elements of `layout`.
    pub fn stencil(
        &self,
        window: &[usize],
        layout: Layout,
        stage: &dyn Fn(Window) -> Result<Body>,
    ) -> Result<Array> {
        if window.contains(&0) {
            return invalid(&format!("a window of the shape {window:?} has no elements"));
        }
        let mut corners = IndexMap::of(&self.shape);
        corners
            .axes
            .iter_mut()
            .zip(window)
            .for_each(|(axis, len)| axis.len = axis.len.saturating_sub(len - 1));
        let shape = Vec::from_iter(corners.axes.iter().map(|axis| axis.len));
        if shape.contains(&0) {
            return self.zeros(&layout, &shape);
        }
        let (element, size) = (&self.elements.layout, window.iter().product::<usize>());
        if size.saturating_mul(element.scalars.len().max(1)) <= MAX_TRIED_SCALARS {
            let mut body = stage(Window::Inputs { shape: window, element })?;
            let (taps, axes) =
                (used_taps(&mut body, element.scalars.len()), IndexMap::of(window).axes);
            if taps.len() <= MAX_TAPS {
                let shift =
                    |&tap: &usize| axes.iter().map(|axis| tap / axis.pitch % axis.len).collect();
                let taps = Box::new(Taps { corners, shifts: taps.iter().map(shift).collect() });
                return Ok(Array::new(
                    self.elements.apply(Operation::Stencil(taps), body, layout, Keep::IfReused)?,
                    &shape,
                ));
            }
        }
        let body =
            stage(Window::Stored { shape: window, array: &self.elements, extents: &self.shape })?;
        let corners = self
            .with(self.elements.beside(&indices(self.len() as u128)?)?)
            .viewed(corners, &shape)?;
        Ok(corners.with(corners.elements.apply(Operation::Map, body, layout, Keep::IfReused)?))
    }
}
