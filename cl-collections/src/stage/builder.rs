//! The function under construction on this thread.

use std::any::Any;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::{Error, Location, Result};
use crate::ir::{BufferType, Function, Inst, Ty, Value};
use crate::storage::Stored;

const MAX_INSTRUCTIONS: usize = 1 << 20;

/// A staged closure. Its function names what it captured by slot.
#[derive(Default)]
pub struct Closure {
    pub function: Function,
    pub params: Vec<Param>,
    pub buffers: Vec<BufferSlot>,
    pub tables: Vec<Table>,
}

#[derive(Clone, Copy)]
pub enum Param {
    Bits(u64),
    LengthOf { table: usize },
}

#[derive(Clone, Copy)]
pub struct BufferSlot {
    pub table: usize,
    pub column: usize,
    pub ty: BufferType,
}

/// A sequence that a closure reads or writes by index.
pub enum Table {
    Copied(Stored),
    Collection(Box<dyn Any + Send + Sync>),
    /// The next of the collections that `for_each` writes.
    Output,
}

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
    /// The cells of element 0, each with its distance to the next element's.
    pub first: Vec<(Cell, usize)>,
}

#[derive(Default)]
pub struct Builder {
    /// Tells this closure's values from leaked ones. It is 0 outside any closure.
    pub epoch: u32,
    pub closure: Closure,
    pub leaves: Vec<Leaf>,
    pub sequences: Vec<Sequence>,
    pub inputs: u32,
    /// In a closure of `flat_map`, which item of its iterator is wanted.
    pub position: Option<Term>,
    pub call_depth: usize,
    /// Where the operation being staged is written.
    pub location: Option<Location>,
    pub error: Option<Error>,
}

thread_local! {
    /// A stack, since a closure may itself use collections.
    static ACTIVE: RefCell<Vec<Builder>> = const { RefCell::new(Vec::new()) };
}

/// Outside any closure the work goes to a builder that is thrown away.
pub fn with<R: Default>(work: impl FnOnce(&mut Builder) -> R) -> R {
    ACTIVE
        .try_with(|active| match active.borrow_mut().last_mut() {
            Some(builder) => work(builder),
            None => work(&mut Builder::default()),
        })
        .unwrap_or_default()
}

/// Runs `body`, which gives the outputs, with a new builder.
pub fn build(body: impl FnOnce() -> Vec<Value>) -> Result<Closure> {
    static EPOCH: AtomicU32 = AtomicU32::new(1);
    struct PopOnExit;
    impl Drop for PopOnExit {
        fn drop(&mut self) {
            let _ = ACTIVE.try_with(|active| active.borrow_mut().pop());
        }
    }

    let epoch = EPOCH.fetch_add(2, Ordering::Relaxed);
    ACTIVE
        .try_with(|active| active.borrow_mut().push(Builder { epoch, ..Builder::default() }))
        .map_err(|_| Error::Closure { reason: "its thread is ending".into() })?;
    let _pop = PopOnExit;
    let outputs = body();
    let Builder { mut closure, error, .. } = with(std::mem::take);
    if let Some(error) = error {
        return Err(error);
    }
    closure.function.outputs = outputs;
    closure.function.prune();
    super::limits::check(&closure.function).map(|()| closure)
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
    /// Only the first error counts: the rest follow from it.
    pub fn refuse(&mut self, reason: &str) {
        self.error.get_or_insert_with(|| Error::Closure { reason: reason.into() });
    }
}
