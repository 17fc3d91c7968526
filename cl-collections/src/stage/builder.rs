//! The function under construction on this thread.

use std::cell::RefCell;
use std::mem::{ManuallyDrop, take};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::handles::Handles;
use crate::error::{Error, Location, Result};
use crate::graph::Body;
use crate::ir::{Function, Inst, Ty, Value};

const MAX_INSTRUCTIONS: usize = 1 << 20;
const MAX_SPARE_LEN: usize = 1 << 10;

type Instructions = Vec<(Ty, Inst)>;

/// One scalar value.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub ty: Ty,
}

/// The address of one scalar.
#[derive(Clone, Copy)]
pub struct Cell {
    pub target: Target,
    pub ty: Ty,
    pub offset: usize,
    /// The part of the offset that is known only in the kernel.
    pub dynamic: Option<Term>,
    pub claim: Option<Claim>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Variable(Value),
    Buffer(u32),
    /// One of `Handles::choices`, which can only be read.
    Chosen(u32),
}

/// An element of several scalars belongs to the first work-item that stores it whole.
#[derive(Clone, Copy)]
pub struct Claim {
    pub owners: u32,
    pub claimant: Term,
    pub index: Term,
    pub scalars: usize,
}

/// What a `Val` holds for each of its scalars.
#[derive(Clone, Copy)]
pub enum Leaf {
    Term(Term),
    Cell(Cell),
    /// A value with an unchanging copy in memory, for indexing.
    Mirrored(Term, Cell),
}

/// Elements that can be reached by a computed index.
#[derive(Clone)]
pub struct Sequence {
    pub len: Term,
    /// The handle of the whole, once it has one.
    pub handle: Option<Term>,
    /// Of a part, the index of its element 0 in the whole.
    pub start: Option<Term>,
    /// The cells of the whole's element 0, each with its distance to the next element's.
    pub first: Vec<(Cell, usize)>,
    /// The scalars of all elements, if they are values too.
    pub items: Vec<Term>,
}

#[derive(Clone)]
pub enum Wanted {
    /// The count, and the item at this position.
    Item(Term),
    /// The count alone, since it turned out that each item depends on those before it.
    Count,
    /// Every item, stored in this part of the result.
    All(Sequence),
}

#[derive(Default)]
pub struct Builder {
    /// Tells this closure's values from leaked ones. It is 0 outside any closure.
    pub epoch: u32,
    pub closure: Body,
    pub leaves: Vec<Leaf>,
    pub handles: Handles,
    pub inputs: u32,
    /// In a closure of `flat_map`, what is wanted of its iterator.
    pub wanted: Option<Wanted>,
    pub call_depth: usize,
    /// Where the operation being staged is written.
    pub location: Option<Location>,
    /// Whether arithmetic faults on overflow, as in a debug build. The library's own never does.
    pub checks_overflow: bool,
    /// The instructions of the expansion that ended last.
    pub last_translated: Option<Range<usize>>,
    pub error: Option<Error>,
}

/// How far a closure has been staged.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub instructions: usize,
    pub params: usize,
    buffers: usize,
    tables: usize,
}

thread_local! {
    /// It is empty between closures. Without a destructor it also serves a thread that is ending.
    static ACTIVE: RefCell<ManuallyDrop<Option<Builder>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
    /// The last closure's room, for the next.
    static SPARE: std::cell::Cell<(Vec<Leaf>, Instructions)> = Default::default();
}

/// Outside any closure the work goes to a builder that is thrown away.
pub fn with<R>(work: impl FnOnce(&mut Builder) -> R) -> R {
    ACTIVE.with_borrow_mut(|active| match active.as_mut() {
        Some(builder) => work(builder),
        None => work(&mut Builder::default()),
    })
}

/// A closure that is being staged. It holds the builder of the one around it, since a closure may
/// itself use collections.
pub struct Staging(Option<Builder>);

impl Staging {
    pub fn begin() -> Staging {
        static EPOCH: AtomicU32 = AtomicU32::new(1);
        let epoch = EPOCH.fetch_add(2, Ordering::Relaxed);
        let (mut builder, (leaves, body)) =
            (Builder::default(), SPARE.try_with(std::cell::Cell::take).unwrap_or_default());
        (builder.epoch, builder.leaves, builder.closure.function.body) = (epoch, leaves, body);
        Staging(ACTIVE.with_borrow_mut(|active| active.replace(builder)))
    }

    pub fn finish(self, outputs: &[Term]) -> Result<Body> {
        with(|builder| {
            builder.error.take().map_or(Ok(()), Err)?;
            let Body { function, params, buffers, tables } = &mut builder.closure;
            tables.iter().try_for_each(|table| table.check())?;
            function.outputs = outputs.iter().map(|term| term.value).collect();
            builder
                .handles
                .finish(function)
                .map_err(|reason| Error::Closure { reason: reason.into() })?;
            function.prune();
            super::limits::check(function)?;
            let function =
                Function { body: function.body.clone(), outputs: take(&mut function.outputs) };
            Ok(Body {
                function,
                params: take(params),
                buffers: take(buffers),
                tables: take(tables),
            })
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        ACTIVE.with_borrow_mut(|active| std::mem::swap(&mut **active, &mut self.0));
        if let Some(Builder { leaves, closure, .. }) = &mut self.0
            && leaves.capacity().max(closure.function.body.capacity()) <= MAX_SPARE_LEN
        {
            leaves.clear();
            closure.function.body.clear();
            let _ =
                SPARE.try_with(|spare| spare.set((take(leaves), take(&mut closure.function.body))));
        }
    }
}

pub fn push(ty: Ty, inst: Inst) -> Term {
    let value = with(|builder| {
        if builder.closure.function.body.len() < MAX_INSTRUCTIONS {
            return builder.closure.function.push(ty, inst);
        }
        builder.refuse("it has over a million operations; use loops in place of long arrays");
        Value::default()
    });
    Term { value, ty }
}

/// Adds an instruction that has no result.
pub fn statement(inst: Inst) -> Value {
    push(Ty::Bool, inst).value
}

pub fn refuse(reason: &str) {
    with(|builder| builder.refuse(reason));
}

impl Builder {
    /// How many instructions there are.
    pub fn len(&self) -> usize {
        self.closure.function.body.len()
    }

    pub fn mark(&self) -> Mark {
        let Body { params, buffers, tables, .. } = &self.closure;
        Mark {
            instructions: self.len(),
            params: params.len(),
            buffers: buffers.len(),
            tables: tables.len(),
        }
    }

    /// Forgets what was staged after `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.closure.function.body.truncate(mark.instructions);
        self.closure.params.truncate(mark.params);
        self.closure.buffers.truncate(mark.buffers);
        self.closure.tables.truncate(mark.tables);
        self.handles.forget_from(mark.instructions);
    }

    /// Whether the code after `mark` changes anything that was there before it.
    pub fn has_effect_since(&self, mark: Mark) -> bool {
        self.closure.function.insts().skip(mark.instructions).any(|inst| match inst {
            Inst::Set { variable, .. } => variable.index() < mark.instructions,
            _ => matches!(inst, Inst::Store { .. } | Inst::Atomic { .. }),
        })
    }

    /// Only the first error counts: the rest follow from it.
    pub fn refuse(&mut self, reason: &str) {
        self.error.get_or_insert_with(|| Error::Closure { reason: reason.into() });
    }
}
