//! Markers for the control flow that `cl!` spells out.

use super::Element;
use super::builder::{self, statement};
use super::place::{assign, declare, place_of, variable};
pub use super::term::Label;
use super::term::when;
use super::value::{Val, read};
use crate::error::Location;
use crate::ir::Inst;

/// A file and a line.
pub type At = (&'static str, u32);

/// Where faults were reported before `enter`.
#[derive(Clone, Copy)]
pub struct OuterLine(Option<Location>);

/// From here on, faults are reported at this line.
pub fn enter((file, line): At) -> OuterLine {
    OuterLine(builder::with(|builder| builder.location.replace(Location { file, line })))
}

/// Where the call that is being staged is written.
pub(super) fn here() -> At {
    builder::with(|builder| builder.location).map_or(("", 0), |at| (at.file, at.line))
}

impl OuterLine {
    pub(super) fn restore(self) {
        builder::with(|builder| builder.location = self.0);
    }
}

/// Runs `body` with its faults reported `at` a line, and no later fault of a bare closure.
pub(super) fn located<R>(at: At, body: impl FnOnce() -> R) -> R {
    let (outer, result) = (enter(at), body());
    outer.restore();
    result
}

/// The result of a construct with several ways out.
pub struct Slot<T>(Val<T>);

impl<T: Element> Slot<T> {
    pub fn set(&self, value: Val<T>) {
        assign(self.0, value);
    }

    pub fn get(&self) -> Val<T> {
        read(self.0)
    }
}

pub fn slot<T: Element>() -> Slot<T> {
    Slot(place_of(declare(T::describe)).retype())
}

pub fn begin_if(condition: Val<bool>) {
    statement(Inst::If(condition.term().value));
}

pub fn begin_unless(condition: Val<bool>) {
    begin_if(!condition);
}

pub fn begin_else() {
    statement(Inst::Else);
}

pub fn begin_loop() -> Label {
    Label(statement(Inst::Loop))
}

pub fn begin_scope() -> Label {
    Label(statement(Inst::Scope))
}

pub fn end() {
    statement(Inst::End);
}

pub fn exit_unless(condition: Val<bool>, label: Label) {
    label.exit_if(!condition.term());
}

/// `if` and `else`, for built-in methods.
pub fn branch<T: Element>(
    condition: Val<bool>,
    then: impl FnOnce() -> Val<T>,
    otherwise: impl FnOnce() -> Val<T>,
) -> Val<T> {
    let result = slot();
    when(condition.term(), || {
        result.set(then());
        begin_else();
        result.set(otherwise());
    });
    result.get()
}

/// `a && b`.
pub fn and(a: Val<bool>, b: impl FnOnce() -> Val<bool>) -> Val<bool> {
    let result = variable(a);
    let branch = statement(Inst::If(a.term().value));
    let b = b();
    if builder::with(|builder| builder.closure.function.cancel_branch(branch)) {
        return a & b;
    }
    assign(result, b);
    end();
    read(result)
}

/// `a || b`.
pub fn or(a: Val<bool>, b: impl FnOnce() -> Val<bool>) -> Val<bool> {
    !and(!a, || !b())
}

/// Chooses between values that are both computed.
pub fn select<T: Element>(condition: Val<bool>, then: Val<T>, otherwise: Val<T>) -> Val<T> {
    let condition = condition.term();
    let pairs = then.terms().into_iter().zip(otherwise.terms());
    Val::from_terms(pairs.map(|(then, otherwise)| condition.select(then, otherwise)))
}
