//! A pass of a Fourier transform. A group takes a tile of columns through stages of butterflies.

use std::f64::consts::TAU;

use super::Module;
use crate::ir::{FourierPass, Ty};
use crate::opencl::Capabilities;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton, type_in_memory};
use crate::opencl::launch::{Launched, Launcher};

/// A work-item holds the points of a butterfly in registers.
const MAX_RADIX: usize = 16;
/// Beyond so many points for each work-item, they are no longer in registers.
const MAX_UNROLLED_POINTS: usize = 32;

pub struct Fourier<'a>(pub &'a FourierPass);

impl Fourier<'_> {
    fn real(&self) -> Ty {
        self.0.layout.columns[0].ty
    }

    fn bits(&self, value: f64) -> u64 {
        if self.real() == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// The radix of each stage.
    fn radices(&self, device: &Capabilities) -> Vec<usize> {
        // llvmpipe takes minutes to compile a large one.
        let most = if device.cuts_loops { 4 } else { MAX_RADIX * 4 / self.real().size() };
        let mut radices = Vec::<usize>::new();
        for factor in FourierPass::small_factors(self.0.points).0.into_iter().rev() {
            match radices.iter_mut().find(|radix| **radix * factor <= most) {
                Some(radix) => *radix *= factor,
                None => radices.push(factor),
            }
        }
        radices
    }

    /// How many columns a group takes.
    fn width(&self, device: &Capabilities, shape: Shape) -> usize {
        let points = FourierPass::tile_bytes(device.local_memory) / (2 * self.real().size());
        // Where loops are cut, a work-item's points share its rounds.
        let points = if device.cuts_loops { points.min(shape.group * MAX_RADIX) } else { points };
        1 << (points / self.0.points).max(1).ilog2()
    }
}

/// Writes the statements of a transform of a few points.
struct Butterfly {
    statements: Vec<String>,
    suffix: &'static str,
}

impl Butterfly {
    fn named(&mut self, value: String) -> String {
        let name = format!("t{}", self.statements.len());
        self.statements.push(format!("    const Point {name} = {value};"));
        name
    }

    /// The cosine and the sine of so many steps of a circle.
    fn at(&self, steps: usize, whole: usize) -> [String; 2] {
        let (sine, cosine) = (TAU * steps as f64 / whole as f64).sin_cos();
        [cosine, sine].map(|it| format!("({it:e}{})", self.suffix))
    }

    fn turned(&mut self, point: &str, steps: usize, whole: usize) -> String {
        let [cosine, sine] = self.at(steps, whole);
        match (4 * steps).is_multiple_of(whole).then_some(4 * steps / whole % 4) {
            Some(0) => point.into(),
            Some(1) => self.named(format!("quarter({point})")),
            Some(2) => self.named(format!("-{point}")),
            _ => self.named(format!("times({point}, (Point)({cosine}, -{sine}))")),
        }
    }

    fn transform(&mut self, points: &[String]) -> Vec<String> {
        let (len, radix) = (points.len(), FourierPass::small_factors(points.len()).0[0]);
        if len == radix {
            return self.of_prime(points);
        }
        let rest = len / radix;
        let every = |first: usize| Vec::from_iter(points[first..].iter().step_by(radix).cloned());
        let parts = Vec::from_iter((0..radix).map(|first| self.transform(&every(first))));
        let mut results = vec![String::new(); len];
        for at in 0..rest {
            let turned = Vec::from_iter(
                (0..radix).map(|part| self.turned(&parts[part][at], part * at, len)),
            );
            for (part, result) in self.of_prime(&turned).into_iter().enumerate() {
                results[part * rest + at] = result;
            }
        }
        results
    }

    /// Points and results that mirror each other share their products.
    fn of_prime(&mut self, points: &[String]) -> Vec<String> {
        let (len, first) = (points.len(), &points[0]);
        if len == 2 {
            return ['+', '-']
                .map(|sign| self.named(format!("{first} {sign} {}", points[1])))
                .into();
        }
        let [sums, differences] = ['+', '-'].map(|sign| {
            Vec::from_iter(
                (1..=len / 2)
                    .map(|at| self.named(format!("{} {sign} {}", points[at], points[len - at]))),
            )
        });
        let mut results = vec![self.named(format!("{first} + {}", sums.join(" + "))); len];
        for at in 1..=len / 2 {
            let [even, odd] = [(&sums, 0, first.as_str()), (&differences, 1, "(Point)(0)")].map(
                |(terms, part, start)| {
                    let add = |sum, (term, steps)| {
                        format!(
                            "mad({term}, (Point){}, {sum})",
                            self.at(steps * at % len, len)[part]
                        )
                    };
                    let sum = terms.iter().zip(1..).fold(start.to_owned(), add);
                    self.named(sum)
                },
            );
            [results[at], results[len - at]] =
                ['+', '-'].map(|sign| self.named(format!("{even} {sign} quarter({odd})")));
        }
        results
    }
}

impl Skeleton for Fourier<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape { run: 1, ..room.plain })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let (pass, radices) = (self.0, self.radices(emitter.device));
        let (width, real) =
            (self.width(emitter.device, emitter.shape), type_in_memory(self.real()));
        emitter.writers(&pass.layout);
        emitter.define("Real", real);
        emitter.define("Point", format!("{real}2"));
        emitter.define("Place", if pass.is_huge { "Index" } else { "uint" });
        emitter.define("POINTS", pass.points);
        emitter.define("WIDTH", width);
        emitter.define("IS_FIRST", u8::from(pass.is_first));
        let unrolls = width * pass.points <= emitter.shape.group * MAX_UNROLLED_POINTS;
        emitter.define(
            "EACH_ROUND",
            if unrolls { "_Pragma(\"unroll\")" } else { "_Pragma(\"unroll 1\")" },
        );

        let (mut stages, mut joined, mut butterflies) = (String::new(), 1, Vec::new());
        for (number, &radix) in radices.iter().enumerate() {
            // With one stage, neighbouring work-items have whole columns anyway.
            let is_along =
                if number + 1 == radices.len() { pass.writes_along } else { pass.reads_along };
            stages += &format!(" STAGE({radix}, {joined}, {})", u8::from(is_along));
            joined *= radix;
            if !radices[..number].contains(&radix) {
                let mut butterfly = Butterfly {
                    statements: Vec::new(),
                    suffix: if real == "float" { "f" } else { "" },
                };
                let results =
                    butterfly.transform(&Vec::from_iter((0..radix).map(|at| format!("v[{at}]"))));
                let stores = String::from_iter(
                    results.iter().enumerate().map(|(at, it)| format!(" v[{at}] = {it};")),
                );
                let body = butterfly.statements.join("\n");
                butterflies.push(format!(
                    "INLINE void butterfly_{radix}(Point *v)\n{{\n{body}\n   {stores}\n}}\n"
                ));
            }
        }
        emitter.define("STAGES", stages);
        emitter.define("STAGE_COUNT", radices.len());
        emitter.add(&[
            include_str!("../kernels/twiddles.cl"),
            &butterflies.join("\n"),
            include_str!("../kernels/fourier.cl"),
        ]);
        "fourier"
    }
}

impl Module for Fourier<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let ([len, inner, done, is_inverse], outputs) = (launcher.sizes(), launcher.outputs()?);
        let (points, is_inverse) = (self.0.points, is_inverse == 1);
        let columns = launcher.launch.len / points;
        let scale = if is_inverse && done * points == len { 1.0 / len as f64 } else { 1.0 };
        let numbers = [2.0 / (done * points) as f64, if is_inverse { -1.0 } else { 1.0 }, scale];
        let own =
            [columns, len / points * inner, done * inner, inner].map(|size| launcher.index(size));
        let own = Vec::from_iter(
            own.into_iter().chain(numbers.map(|it| Argument::Scalar(self.bits(it), self.real()))),
        );
        launcher.enqueue(
            columns.div_ceil(self.width(launcher.capabilities(), launcher.shape)),
            &own,
            &outputs,
        )?;
        launcher.start(outputs)
    }
}
