//! Blocks, branches and loops.
//!
//! The expansion runs straight through, staging every arm once between begin and end markers.
//! A construct with several ways out collects its result in a slot. Code that diverges stores
//! nothing there, which is what lets it have any type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    BinOp, Block, Expr, ExprBlock, ExprBreak, ExprClosure, ExprContinue, ExprForLoop, ExprIf,
};
use syn::{
    ExprLoop, ExprMatch, ExprReturn, ExprTry, ExprWhile, Ident, Item, Label, Lifetime, Local,
};
use syn::{Pat, ReturnType, Stmt, Type, parse_quote};

use super::iterator::Later;
use super::lending::is_lent_item;
use super::pattern::{Matched, alternatives, as_matched, for_witness, split_annotation, witness};
use super::{Code, Held, Translator, peeled};
use crate::tokens::{generate, is_same_name};
use crate::types::{erased, iterator_item, slice_item, ungrouped};

/// A longer chain of `else if`s is staged side by side, not each inside the one before.
const MAX_NESTED_BRANCHES: usize = 8;

/// Collects the results of a construct's ways out.
pub struct Outcome {
    slot: Ident,
    has_value: bool,
    has_unit: bool,
}

impl Outcome {
    fn store(&mut self, code: Code) -> TokenStream {
        let slot = &self.slot;
        match code {
            Code::Value(value) => {
                self.has_value = true;
                quote!(#slot.set(#value);)
            }
            Code::Unit(_) => {
                self.has_unit = true;
                code.into_statements()
            }
            Code::Diverges(_) => code.into_statements(),
        }
    }

    fn finish(self, statements: TokenStream) -> Code {
        let slot = &self.slot;
        match (self.has_value, self.has_unit) {
            (true, false) => {
                Code::Value(quote!({ let #slot = __cl::slot(); #statements #slot.get() }))
            }
            (true, true) => Code::Unit(quote!(let #slot = __cl::slot::<()>(); #statements)),
            (false, true) => Code::Unit(statements),
            (false, false) => Code::Diverges(statements),
        }
    }
}

#[derive(PartialEq)]
enum Kind {
    Function,
    Loop,
    Block,
}

/// Something that can be left early.
pub struct Target {
    kind: Kind,
    label: Option<Lifetime>,
    exit: Ident,
    is_exited: bool,
    /// The scope that `continue` leaves.
    next: Ident,
    outcome: Outcome,
}

/// The operands of a chain of `&&`.
fn clauses(condition: &Expr) -> Vec<&Expr> {
    match peeled(condition) {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => {
            [clauses(&binary.left), clauses(&binary.right)].concat()
        }
        other => vec![other],
    }
}

fn has_let(condition: &Expr) -> bool {
    clauses(condition).iter().any(|clause| matches!(clause, Expr::Let(_)))
}

fn only_if(test: Option<TokenStream>, statements: TokenStream) -> TokenStream {
    match test {
        Some(test) => quote!(__cl::begin_if(#test); { #statements } __cl::end();),
        None => statements,
    }
}

fn in_scope(label: &Ident, statements: TokenStream) -> TokenStream {
    quote!(let #label = __cl::begin_scope(); #statements __cl::end();)
}

impl Translator {
    fn outcome(&mut self) -> Outcome {
        Outcome { slot: self.temporary(), has_value: false, has_unit: false }
    }

    /// How many loops and closures are around the code that is being translated.
    pub(super) fn repeating_depth(&self) -> usize {
        self.targets.iter().filter(|target| target.kind != Kind::Block).count()
    }

    /// Translates the inside of something that can be left early.
    fn targeted<R>(
        &mut self,
        kind: Kind,
        label: Option<&Label>,
        inside: impl FnOnce(&mut Self, &Ident, &Ident) -> R,
    ) -> (R, Target) {
        let (exit, next, outcome) = (self.temporary(), self.temporary(), self.outcome());
        let label = label.map(|label| label.name.clone());
        let depth = self.targets.len();
        self.targets.push(Target {
            kind,
            label,
            exit: exit.clone(),
            is_exited: false,
            next: next.clone(),
            outcome,
        });
        let result = self.scoped(|this| inside(this, &exit, &next));
        (result, self.targets.remove(depth))
    }

    /// Code that `return` or a labelled `break` can leave.
    fn exitable(
        &mut self,
        kind: Kind,
        label: Option<&Label>,
        inside: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let (code, mut target) = self.targeted(kind, label, |this, _, _| inside(this));
        if !target.is_exited {
            return code;
        }
        let statements = target.outcome.store(code);
        target.outcome.finish(in_scope(&target.exit, statements))
    }

    pub fn closure_body(&mut self, closure: &ExprClosure) -> TokenStream {
        if let Some(keyword) = closure.asyncness {
            self.refuse(keyword, "a kernel cannot wait; await outside it and capture the result");
        }
        let result =
            if let ReturnType::Type(_, ty) = &closure.output { &**ty } else { &parse_quote!(_) };
        self.returning(result, |this| this.code(&closure.body))
    }

    pub fn function_body(&mut self, block: &Block, output: &ReturnType) -> TokenStream {
        self.refuse_conditional_code(&parse_quote!(#block));
        let result = if let ReturnType::Type(_, ty) = output { &**ty } else { &parse_quote!(()) };
        self.returning(result, |this| this.block(block))
    }

    fn returning(&mut self, result: &Type, body: impl FnOnce(&mut Self) -> Code) -> TokenStream {
        let value = match (self.exitable(Kind::Function, None, body), ungrouped(result)) {
            (Code::Value(value), Type::ImplTrait(it)) if iterator_item(&it.bounds).is_some() => {
                generate!(result => __cl::items(#value).stored())
            }
            (Code::Value(value), _) if slice_item(result).is_some() => {
                generate!(result => __cl::as_slice(#value))
            }
            (code, _) => code.into_value(),
        };
        let (name, result) = (self.temporary(), erased(result));
        quote!({ let #name: __cl::Val<#result> = #value; #name })
    }

    pub(super) fn labelled_block(&mut self, block: &ExprBlock) -> Code {
        self.exitable(Kind::Block, block.label.as_ref(), |this| this.block(&block.block))
    }

    fn block(&mut self, block: &Block) -> Code {
        // Its items can hide the variables outside the closure, so it takes its own captures.
        let (captures, (statements, tail)) =
            match block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_))) {
                true => self.capturing(|this| this.statements(block)),
                false => (TokenStream::new(), self.statements(block)),
            };
        tail.after(quote!(#captures #statements))
    }

    /// The statements, and what the block then gives.
    fn statements(&mut self, block: &Block) -> (TokenStream, Code) {
        self.scoped(|this| {
            let (mut statements, mut diverges) = (TokenStream::new(), false);
            for (position, statement) in block.stmts.iter().enumerate() {
                let (code, is_open) = match statement {
                    Stmt::Expr(expression, semicolon) => {
                        (this.code(expression), semicolon.is_none())
                    }
                    Stmt::Macro(call) => (this.macro_call(&call.mac), call.semi_token.is_none()),
                    Stmt::Local(local) => {
                        statements.extend(this.local(local));
                        continue;
                    }
                    Stmt::Item(item) => {
                        statements.extend(this.item(item));
                        continue;
                    }
                };
                if is_open && position + 1 == block.stmts.len() {
                    return (statements, code);
                }
                diverges |= matches!(code, Code::Diverges(_));
                statements.extend(code.into_statements());
            }
            let nothing = TokenStream::new();
            (statements, if diverges { Code::Diverges(nothing) } else { Code::Unit(nothing) })
        })
    }

    fn item(&mut self, item: &Item) -> TokenStream {
        match item {
            Item::Fn(function) if !function.attrs.iter().any(|it| it.path().is_ident("cl_fn")) => {
                quote!(#[::cl_collections::cl_fn] #item)
            }
            Item::Macro(_) => {
                self.refuse(item, "`cl!` cannot see inside a macro; write a function")
            }
            _ => quote!(#item),
        }
    }

    fn local(&mut self, local: &Local) -> TokenStream {
        let Some(init) = &local.init else {
            return self.uninitialized(&local.pat);
        };
        if let Expr::Closure(closure) = peeled(&init.expr) {
            return self.local_closure(&local.pat, closure);
        }
        let (mut value, held) = self.scrutinee(&init.expr);
        if matches!(&local.pat, Pat::Type(typed) if slice_item(&typed.ty).is_some()) {
            value = generate!(init.expr => __cl::as_slice(#value));
        }
        let Some((_, otherwise)) = &init.diverge else {
            return self.irrefutable(&local.pat, value, &held);
        };
        let Code::Diverges(otherwise) = self.code(otherwise) else {
            return self.refuse(
                otherwise,
                "the `else` of a `let` must `return`, `break`, `continue` or `panic!`",
            );
        };
        let (setup, matched) = self.let_clause(&local.pat, value, &held);
        let mismatch = matched.test().map(|test| only_if(Some(quote!(!(#test))), otherwise));
        let bindings = matched.bindings;
        quote!(#setup #mismatch #bindings)
    }

    /// `let x;`, which is assigned later.
    fn uninitialized(&mut self, pattern: &Pat) -> TokenStream {
        let (inner, ty) = match pattern {
            Pat::Type(typed) => (&*typed.pat, erased(&typed.ty)),
            _ => (pattern, quote!(_)),
        };
        let Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }) = inner else {
            return self
                .refuse(pattern, "give this pattern a value, or declare each variable by itself");
        };
        self.declare(ident, true, Held::Value);
        generate!(pattern => let #ident = __cl::variable::<#ty>(__cl::never());)
    }

    fn let_clause(
        &mut self,
        pattern: &Pat,
        value: TokenStream,
        held: &Held,
    ) -> (TokenStream, Matched) {
        let (name, plain) = (self.temporary(), for_witness(pattern));
        let matched = as_matched([pattern], &name);
        let check = witness(pattern, quote!(if let #plain = #matched {}));
        let (pattern, annotation) = split_annotation(pattern);
        let matched = self.refutable(pattern, &quote!(#name), held);
        (quote!(let #name #annotation = #value; #check), matched)
    }

    /// Stages `inside` where all the clauses hold, with their variables in scope.
    fn guarded(
        &mut self,
        clauses: &[&Expr],
        inside: &mut dyn FnMut(&mut Self) -> TokenStream,
    ) -> TokenStream {
        self.scoped(|this| match clauses.split_first() {
            None => inside(this),
            Some((Expr::Let(clause), rest)) => {
                let (value, held) = this.scrutinee(&clause.expr);
                let (setup, matched) = this.let_clause(&clause.pat, value, &held);
                let (bindings, rest) = (&matched.bindings, this.guarded(rest, inside));
                let matching = only_if(matched.test(), quote!(#bindings #rest));
                quote!({ #setup #matching })
            }
            Some((clause, rest)) => only_if(Some(this.value(clause)), this.guarded(rest, inside)),
        })
    }

    pub(super) fn branch(&mut self, branch: &ExprIf) -> Code {
        let chain = Vec::from_iter(std::iter::successors(Some(branch), |&link| {
            match link.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
                Some(Expr::If(next)) => Some(next),
                _ => None,
            }
        }));
        if chain.len() > MAX_NESTED_BRANCHES {
            return self.first_that_holds(&chain);
        }
        if has_let(&branch.cond) {
            return self.first_that_holds(&[branch]);
        }
        let (mut outcome, condition) = (self.outcome(), self.value(&branch.cond));
        let then = outcome.store(self.block(&branch.then_branch));
        let then = generate!(branch.cond => __cl::begin_if(#condition); #then);
        let otherwise = outcome.store(self.otherwise(branch));
        outcome.finish(match &branch.else_branch {
            Some(_) => quote!(#then __cl::begin_else(); #otherwise __cl::end();),
            None => quote!(#then __cl::end();),
        })
    }

    fn otherwise(&mut self, branch: &ExprIf) -> Code {
        self.result_of(branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise))
    }

    /// Each branch leaves a scope around them all, which ends in the last one's `else`.
    fn first_that_holds(&mut self, branches: &[&ExprIf]) -> Code {
        let (mut outcome, done, mut cases) = (self.outcome(), self.temporary(), TokenStream::new());
        for branch in branches {
            cases.extend(self.guarded(&clauses(&branch.cond), &mut |this| {
                let then = outcome.store(this.block(&branch.then_branch));
                quote!(#then #done.exit();)
            }));
        }
        cases.extend(branches.last().map(|last| outcome.store(self.otherwise(last))));
        outcome.finish(in_scope(&done, cases))
    }

    pub(super) fn choice(&mut self, choice: &ExprMatch) -> Code {
        let (name, (value, held)) =
            (self.temporary_for(&choice.expr), self.scrutinee(&choice.expr));
        let (mut outcome, done) = (self.outcome(), self.temporary());
        let (mut arms, mut checks) = (TokenStream::new(), TokenStream::new());
        for arm in &choice.arms {
            let (plain, guard) =
                (for_witness(&arm.pat), arm.guard.as_ref().map(|_| quote!(if true)));
            checks.extend(quote!(#plain #guard => {}));
        }
        // A guard runs once for each alternative that matches, which shows if it changes something.
        let mut cases = Vec::new();
        for arm in &choice.arms {
            let has_effect =
                arm.guard.as_ref().is_some_and(|(_, guard)| self.may_change_a_variable(guard));
            cases.extend(
                alternatives(&arm.pat, has_effect).into_iter().map(|pattern| (pattern, arm)),
            );
        }
        for (position, (pattern, arm)) in cases.iter().enumerate() {
            // The witness proves that the last arm takes whatever is left.
            let is_last = position + 1 == cases.len() && arm.guard.is_none();
            arms.extend(self.scoped(|this| {
                let matched = this.refutable(pattern, &quote!(#name), &held);
                let guard = arm.guard.as_ref().map(|(_, guard)| clauses(guard)).unwrap_or_default();
                let body = this.guarded(&guard, &mut |this| {
                    let body = outcome.store(this.code(&arm.body));
                    if is_last { body } else { quote!(#body #done.exit();) }
                });
                let bindings = &matched.bindings;
                // Its test is still type-checked, since that is what confirms a constant.
                let unused = matched.test().filter(|_| is_last).map(|test| quote!(let _ = #test;));
                let arm = quote!({ #unused #bindings #body });
                only_if(matched.test().filter(|_| !is_last), arm)
            }));
        }
        let scrutinee = as_matched(choice.arms.iter().map(|arm| &arm.pat), &name);
        let check = witness(&choice.expr, quote!(match #scrutinee { #checks }));
        outcome.finish(in_scope(&done, arms)).after(quote!(let #name = #value; #check))
    }

    pub(super) fn endless_loop(&mut self, endless: &ExprLoop) -> Code {
        self.repeated(endless.label.as_ref(), false, |this, _, _| {
            this.block(&endless.body).into_statements()
        })
    }

    pub(super) fn while_loop(&mut self, conditional: &ExprWhile) -> Code {
        self.repeated(conditional.label.as_ref(), true, |this, exit, next| {
            let body = |this: &mut Self| this.block(&conditional.body).into_statements();
            if has_let(&conditional.cond) {
                let round = this.guarded(&clauses(&conditional.cond), &mut |this| {
                    let body = body(this);
                    quote!(#body #next.exit();)
                });
                return quote!(#round #exit.exit(););
            }
            let (condition, body) = (this.value(&conditional.cond), body(this));
            generate!(conditional.cond => __cl::exit_unless(#condition, #exit); #body)
        })
    }

    fn repeated(
        &mut self,
        label: Option<&Label>,
        ends_itself: bool,
        round: impl FnOnce(&mut Self, &Ident, &Ident) -> TokenStream,
    ) -> Code {
        let (round, mut target) = self.targeted(Kind::Loop, label, round);
        target.outcome.has_unit |= ends_itself;
        let (exit, round) = (&target.exit, in_scope(&target.next, round));
        target.outcome.finish(quote!(let #exit = __cl::begin_loop(); #round __cl::end();))
    }

    pub(super) fn for_loop(&mut self, counted: &ExprForLoop) -> Code {
        let (each, iterator) = (self.temporary(), self.iterable(&counted.expr, Later::default()));
        let (round, Target { exit, next, .. }) =
            self.targeted(Kind::Loop, counted.label.as_ref(), |this, _, _| {
                let bindings = this.irrefutable(&counted.pat, quote!(#each.item), &iterator.item);
                let body = this.block(&counted.body).into_statements();
                quote!(#bindings #body)
            });
        let iterator = iterator.tokens;
        Code::Unit(quote! {
            let #each = #iterator.begin();
            let (#exit, #next) = (#each.exit, #each.next);
            { #round }
            #each.end();
        })
    }

    /// The target that `break` or `continue` means.
    fn enclosing(&mut self, label: Option<&Lifetime>) -> Option<&mut Target> {
        let mut reachable =
            self.targets.iter_mut().rev().take_while(|target| target.kind != Kind::Function);
        reachable.find(|target| match label {
            Some(label) => {
                target.label.as_ref().is_some_and(|own| is_same_name(&own.ident, &label.ident))
            }
            None => target.kind == Kind::Loop,
        })
    }

    fn result_of(&mut self, value: Option<&Expr>) -> Code {
        value.map_or(Code::Unit(TokenStream::new()), |value| self.code(value))
    }

    pub(super) fn break_out(&mut self, exit: &ExprBreak) -> Code {
        let result = self.result_of(exit.expr.as_deref());
        Code::Diverges(match self.enclosing(exit.label.as_ref()) {
            Some(target) => target.leave(result),
            None => self.refuse(exit, "there is no such loop to `break` out of; use `return`"),
        })
    }

    pub(super) fn continue_loop(&mut self, next: &ExprContinue) -> Code {
        Code::Diverges(match self.enclosing(next.label.as_ref()) {
            Some(Target { kind: Kind::Loop, next, .. }) => quote!(#next.exit();),
            _ => self.refuse(next, "there is no such loop to `continue`; use `return`"),
        })
    }

    fn leave_function(&mut self, result: Code) -> TokenStream {
        let function = self.targets.iter_mut().rfind(|target| target.kind == Kind::Function);
        function.map(|function| function.leave(result)).unwrap_or_default()
    }

    pub(super) fn early_return(&mut self, exit: &ExprReturn) -> Code {
        let result = self.result_of(exit.expr.as_deref());
        Code::Diverges(self.leave_function(result))
    }

    pub(super) fn question_mark(&mut self, question: &ExprTry) -> TokenStream {
        let value = match self.held_by(&question.expr) {
            Held::Unique if is_lent_item(&question.expr) => self.mutable_place(&question.expr),
            _ => self.value(&question.expr),
        };
        let name = self.temporary();
        let leave = self.leave_function(Code::Value(
            generate!(question.question_token => __cl::residual(#name)),
        ));
        let missing = only_if(Some(quote!(!__cl::is_some(#name))), leave);
        generate!(question.question_token => {
            let #name = #value;
            #missing
            __cl::payload(#name)
        })
    }
}

impl Target {
    fn leave(&mut self, result: Code) -> TokenStream {
        self.is_exited = true;
        let (store, exit) = (self.outcome.store(result), &self.exit);
        quote!(#store #exit.exit();)
    }
}
