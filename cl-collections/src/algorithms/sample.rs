//! A few elements from all over a collection, from which an algorithm chooses its method. They are
//! the same ones in every run.

use rustc_hash::FxHashMap;

use super::Evaluator;
use crate::error::Result;
use crate::graph::{Handle, Keep};
use crate::ir::Ty;
use crate::stage::untyped::Term;
use crate::stage::words;

pub struct Sample {
    scalars: Vec<u64>,
    width: usize,
    /// The length of the collection.
    whole: usize,
}

impl Sample {
    /// Of a collection whose length is static. There is none where nothing is computed.
    pub fn of(
        evaluator: &mut dyn Evaluator,
        collection: &Handle,
        len: usize,
    ) -> Result<Option<Sample>> {
        let (whole, width) = (collection.len_or_expected(), collection.scalars());
        let stride = whole / len.min(whole).max(1);
        // One from each stride, at a scattered place, so that no period of the data hides in it.
        let positions = collection.counting(len.min(whole))?.map(&|number| {
            let places = Term::argument(Ty::U32, stride.min(u32::MAX as usize) as u64);
            vec![
                number[0] * Term::count(stride)
                    + words::home(words::hash(&[number[0].cast(Ty::U32)]), places),
            ]
        })?;
        let scalars = evaluator.read(&collection.at(&positions, Keep::Never)?)?;
        Ok(scalars.filter(|it| !it.is_empty()).map(|scalars| Sample { scalars, width, whole }))
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        self.scalars.chunks(self.width)
    }

    fn frequencies(&self) -> Vec<usize> {
        let mut counts = FxHashMap::with_capacity_and_hasher(self.rows().len(), Default::default());
        self.rows().for_each(|row| *counts.entry(row).or_insert(0) += 1);
        counts.into_values().collect()
    }

    /// The share that the most common element has.
    pub fn commonest(&self) -> f64 {
        self.frequencies().into_iter().max().unwrap_or(0) as f64 / self.rows().len() as f64
    }

    /// About how many distinct elements the collection has, by Chao's estimate from those that were
    /// seen once and twice. That is too low for skewed data, where Charikar's is taken if higher.
    pub fn distinct(&self) -> usize {
        const MIN_PAIRS: f64 = 4.0;
        const SKEWED: usize = 8;
        let frequencies = self.frequencies();
        let [once, twice] =
            [1, 2].map(|times| frequencies.iter().filter(|&&it| it == times).count() as f64);
        let scale = self.whole as f64 / self.rows().len() as f64;
        let most = once * (scale - 1.0);
        let mut unseen = if twice < MIN_PAIRS && once > MIN_PAIRS {
            most
        } else {
            once * once / (2.0 * twice.max(1.0))
        };
        if once > 2.0 * twice && frequencies.iter().any(|&times| times >= SKEWED) {
            unseen = unseen.max(once * scale.sqrt());
        }
        (frequencies.len() + unseen.min(most) as usize).min(self.whole)
    }
}
