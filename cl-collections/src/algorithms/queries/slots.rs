//! A hash table under construction: for each distinct key, the first row that has it.
//!
//! A slot holds the complement of a row's number, so 0 is free whatever the keys are, and an atomic
//! maximum keeps the first row. Where the device has 64-bit atomics a tag lies above it: the key
//! itself if that is one word, which then takes no other read, or else its hash. Which slot a key
//! gets depends on timing, so no result may depend on that.

use crate::algorithms::sample::Sample;
use crate::algorithms::{Evaluator, Reducer, invalid};
use crate::error::Result;
use crate::graph::{Body, Handle, View};
use crate::ir::{AtomicOp, Layout, Op, Ty};
use crate::stage::lookup::Placing;
use crate::stage::untyped::{
    Function, Table, Term, Var, are_equal, branch, call, forever, function, scalar_wise, when,
};
use crate::stage::words;

pub const MAX_ROWS: usize = i32::MAX as usize;
const SLOTS_PER_KEY: usize = 2;
/// An estimate can be low.
const SLOTS_PER_ESTIMATED_KEY: usize = 3;
const MIN_SLOTS: usize = 1 << 12;
/// Fewer rows get a slot each, unasked.
const MIN_SAMPLED: usize = 1 << 17;
const SAMPLES: [usize; 2] = [1 << 10, 1 << 14];
/// After so many collisions a table that may be too small is given up, for one so many times larger.
const MAX_PROBES: u32 = 64;
const GROWTH: usize = 8;
/// Cells that follow the slots: the filler's, and two flags.
const FILLER: i64 = 0;
const IS_FULL: i64 = 1;
const HAS_REPEATS: i64 = 2;

/// Rows whose length is static.
pub struct Keys {
    /// Each key's words. With a text, each one's hash, start and length there.
    rows: Handle,
    /// Stored elements, and the function that gives `rows` from them.
    source: (Handle, Body),
    text: Option<Handle>,
}

impl Keys {
    pub fn new(stored: &Handle, words: Function) -> Result<Keys> {
        let source = (stored.clone(), function(&[&stored.layout], words)?);
        Ok(Keys { rows: stored.map(words)?, source, text: None })
    }

    pub fn in_text(stored: &Handle, text: Handle) -> Result<Keys> {
        Ok(Keys { text: Some(text), ..Keys::new(stored, &<[_]>::to_vec)? })
    }

    fn at(&self, row: Term) -> Vec<Term> {
        call(&self.source.1, &Table::of(&self.source.0).get(row))
    }

    /// The words that a key's slot comes from.
    fn hashed<'a>(&self, key: &'a [Term]) -> &'a [Term] {
        if self.text.is_some() { &key[..1] } else { key }
    }

    fn tag(&self, key: &[Term]) -> Term {
        if let &[word] = self.hashed(key) { word } else { words::hash(key) }
    }

    fn is_at(&self, key: &[Term], row: Term) -> Term {
        let other = self.at(row);
        let Some(text) = self.text.as_ref().map(Table::of) else { return are_equal(key, &other) };
        let (is_same, offset) =
            (Var::new(key[0].eq(other[0]) & key[2].eq(other[2])), Var::new(Term::index(0)));
        forever(|done| {
            let at = offset.get();
            done.exit_if(!is_same.get() | at.eq(key[2]) | key[1].eq(other[1]));
            is_same.set(are_equal(&text.get(key[1] + at), &text.get(other[1] + at)));
            offset.set(at + Term::index(1));
        });
        is_same.get()
    }
}

pub struct Slots {
    keys: Keys,
    cells: Handle,
    ty: Ty,
    pub capacity: usize,
    /// The least key, if a key's slot is its distance from that.
    pub least: Option<u64>,
    /// Whether the first row's key is kept out of the slots, to be a finished table's filler.
    has_filler: bool,
}

impl Slots {
    /// `distinct` is an estimate, if the caller has one.
    pub fn of(evaluator: &mut dyn Evaluator, keys: Keys, distinct: Option<usize>) -> Result<Slots> {
        Slots::new(evaluator, keys, false)?.filled(evaluator, distinct)
    }

    /// For a table in which so many keys will be looked up. There is at least one row.
    pub fn for_lookups(evaluator: &mut dyn Evaluator, keys: Keys, lookups: usize) -> Result<Slots> {
        /// How many slots for each row a direct table may take: always, and if it has as many lookups.
        const SPARSEST: [usize; 2] = [4, 64];
        let (len, words) = (keys.rows.len_or_expected(), keys.rows.scalars());
        let mut slots = Slots::new(evaluator, keys, true)?;
        let most = lookups
            .clamp(len.saturating_mul(SPARSEST[0]), len.saturating_mul(SPARSEST[1]))
            .min(MAX_ROWS);
        let ends = if words <= 2 { ends(evaluator, &slots.keys.rows)? } else { None };
        if let Some([least, greatest]) =
            ends.filter(|[least, greatest]| least[..words - 1] == greatest[..words - 1])
            && greatest[words - 1] - least[words - 1] < most as u64
        {
            (slots.ty, slots.least) = (Ty::U32, Some(least[words - 1]));
            slots.capacity = (greatest[words - 1] - least[words - 1]) as usize + 1;
            return slots.fill(evaluator, u32::MAX).map(|()| slots);
        }
        slots.filled(evaluator, None)
    }

    fn new(evaluator: &dyn Evaluator, keys: Keys, has_filler: bool) -> Result<Slots> {
        let len = keys.rows.len_or_expected();
        if len > MAX_ROWS {
            return invalid(&format!(
                "a hash table takes at most {MAX_ROWS} rows, and is given {len}"
            ));
        }
        let ty = if evaluator.limits().has_wide_atomics { Ty::U64 } else { Ty::U32 };
        Ok(Slots { cells: keys.rows.clone(), keys, ty, capacity: 0, least: None, has_filler })
    }

    fn filled(
        mut self,
        evaluator: &mut dyn Evaluator,
        mut distinct: Option<usize>,
    ) -> Result<Slots> {
        let len = self.keys.rows.len_or_expected();
        if distinct.is_none() && len >= MIN_SAMPLED {
            let tags = self.keys.rows.map(&|key| vec![self.keys.tag(key)])?;
            let sample = Sample::of(evaluator, &tags, len.isqrt().clamp(SAMPLES[0], SAMPLES[1]))?;
            distinct = sample.map(|sample| sample.distinct());
        }
        let enough = len.max(1) * SLOTS_PER_KEY;
        let mut wanted =
            distinct.map_or(enough, |it| it.saturating_mul(SLOTS_PER_ESTIMATED_KEY).max(MIN_SLOTS));
        // The cells after the slots are counted in 32 bits too.
        let enough = enough.min(u32::MAX as usize - 3);
        while wanted < enough {
            self.capacity = wanted;
            self.fill(evaluator, MAX_PROBES)?;
            if !self.flag(evaluator, IS_FULL)? {
                return Ok(self);
            }
            wanted = wanted.saturating_mul(GROWTH);
        }
        self.capacity = enough;
        self.fill(evaluator, u32::MAX).map(|()| self)
    }

    fn flag(&self, evaluator: &mut dyn Evaluator, flag: i64) -> Result<bool> {
        Ok(evaluator
            .element(&self.cells, self.capacity + flag as usize)?
            .is_some_and(|it| it[0] != 0))
    }

    /// Only a table for lookups knows.
    pub fn has_repeats(&self, evaluator: &mut dyn Evaluator) -> Result<bool> {
        self.flag(evaluator, HAS_REPEATS)
    }

    pub fn placing(&self) -> Placing {
        let [capacity, least] =
            [self.capacity as u64, self.least.unwrap_or(0)].map(|it| Term::argument(Ty::U32, it));
        Placing { capacity, least, is_dense: Term::flag(self.least.is_some()) }
    }

    fn home(&self, key: &[Term]) -> Term {
        let placing = self.placing();
        let home = placing.home(self.keys.hashed(key));
        match self.has_filler {
            true => self
                .keys
                .is_at(key, Term::index(0))
                .select(placing.capacity + home.like(FILLER), home),
            false => home,
        }
    }

    /// The row of a cell that is not free.
    pub fn row(cell: Term) -> Term {
        (!cell.cast(Ty::U32)).cast(Ty::USIZE)
    }

    fn tag_in(cell: Term) -> Term {
        (cell >> cell.like(32)).cast(Ty::U32)
    }

    fn is_tag_the_key(&self) -> bool {
        self.ty == Ty::U64 && self.keys.rows.scalars() == 1
    }

    /// The words of its key.
    pub fn key(&self, cell: Term) -> Vec<Term> {
        if self.is_tag_the_key() {
            vec![Slots::tag_in(cell)]
        } else {
            self.keys.at(Slots::row(cell))
        }
    }

    fn holds(&self, cell: Term, key: &[Term]) -> Term {
        let is_in_row = || vec![self.keys.is_at(key, Slots::row(cell))];
        let has_tag = || Slots::tag_in(cell).eq(self.keys.tag(key));
        match self.ty {
            _ if self.least.is_some() => Term::flag(true),
            Ty::U32 => is_in_row()[0],
            _ if self.is_tag_the_key() => has_tag(),
            _ => branch(has_tag(), &is_in_row, &[Term::flag(false)])[0],
        }
    }

    fn fill(&mut self, evaluator: &mut dyn Evaluator, max_probes: u32) -> Result<()> {
        // A table that was too small goes first.
        self.cells = self.keys.rows.clone();
        let cells =
            self.keys.rows.enumerate()?.written(self.ty, self.capacity + 3, &|row, cells| {
                self.insert(row[0], &row[1..], cells, Term::argument(Ty::U32, max_probes.into()));
            })?;
        self.cells = evaluator.compute(&cells)?;
        Ok(())
    }

    fn insert(&self, row: Term, key: &[Term], cells: &Table, max_probes: Term) {
        let (capacity, zero) = (self.placing().capacity, Term::constant(self.ty, 0));
        let mut own = (!row.cast(Ty::U32)).cast(self.ty);
        if self.ty == Ty::U64 {
            own = own | (self.keys.tag(key).cast(Ty::U64) << own.like(32));
        }
        let apply = |op, slot: Term, operand| cells.atomic(op, slot.cast(Ty::USIZE), operand);
        // Reading first spares the atomics of a key that many rows have.
        let raise = |flag| {
            let slot = capacity + capacity.like(flag);
            when(apply(AtomicOp::Peek, slot, zero).is(0), || {
                _ = apply(AtomicOp::Max, slot, zero.like(1))
            });
        };
        let (slot, probes) = (Var::new(self.home(key)), Var::new(capacity.like(0)));
        forever(|done| {
            let at = slot.get();
            let seen = Var::new(apply(AtomicOp::Peek, at, zero));
            when(seen.get().is(0), || {
                seen.set(apply(AtomicOp::CompareExchange(zero.value), at, own))
            });
            let seen = seen.get();
            done.exit_if(seen.is(0));
            when(self.holds(seen, key), || {
                when(seen.lt(own), || _ = apply(AtomicOp::Max, at, own));
                if self.has_filler {
                    raise(HAS_REPEATS);
                }
                done.exit();
            });
            let count = probes.get() + capacity.like(1);
            when((count & count.like(7)).is(0), || {
                when(max_probes.le(count), || raise(IS_FULL));
                done.exit_if(!apply(AtomicOp::Peek, capacity + capacity.like(IS_FULL), zero).is(0));
            });
            probes.set(count);
            slot.set(words::next_slot(at, capacity));
        });
    }

    /// Each row's number, and that of the first with its key.
    pub fn firsts(&self) -> Result<Handle> {
        self.keys.rows.enumerate()?.map(&|row| vec![row[0], Slots::row(self.find(&row[1..]))])
    }

    /// The cell of a key that some row has.
    fn find(&self, key: &[Term]) -> Term {
        let (cells, slot, cell) = (
            Table::of(&self.cells),
            Var::new(self.home(key)),
            Var::new(Term::constant(self.ty, 0)),
        );
        forever(|done| {
            cell.set(cells.get(slot.get().cast(Ty::USIZE))[0]);
            done.exit_if(self.holds(cell.get(), key));
            slot.set(words::next_slot(slot.get(), self.placing().capacity));
        });
        cell.get()
    }

    /// Each slot's cell, the filler's last.
    pub fn cells(&self) -> Result<Handle> {
        self.cells.view(View::Take(self.capacity + 1))
    }

    /// What `f` makes of each cell that is not free.
    pub fn taken(&self, layout: &Layout, f: &dyn Fn(Term) -> Vec<Term>) -> Result<Handle> {
        let taken =
            self.cells()?.filter_to(&self.cells.layout, &|cell| vec![!cell[0].is(0), cell[0]])?;
        taken.map_to(layout, &|cell| f(cell[0]))
    }

    /// The entries that `Placing::find` searches, with the words that `payload` gives for a row.
    pub fn entries(
        &self,
        payload_words: usize,
        payload: &dyn Fn(Term) -> Vec<Term>,
    ) -> Result<Handle> {
        self.cells()?.map_to(&words::array(self.keys.rows.scalars() + payload_words), &|cell| {
            let cell = cell[0]
                .is(0)
                .select(Table::of(&self.cells).get(Term::count(self.capacity))[0], cell[0]);
            [self.key(cell), payload(Slots::row(cell))].concat()
        })
    }
}

/// The least and the greatest value of each scalar, if there are any elements.
pub fn ends(evaluator: &mut dyn Evaluator, integers: &Handle) -> Result<Option<[Vec<u64>; 2]>> {
    let (twice, scalars) = (integers.map(&|it| [it, it].concat())?, integers.scalars());
    let widen = scalar_wise(&twice.layout, &|at| if at < scalars { Op::Min } else { Op::Max })?;
    let ends = evaluator.reduce(&Reducer::new(widen).of(&twice)?)?;
    Ok(ends.map(|ends| [ends[..scalars].into(), ends[scalars..].into()]))
}
