//! Runs a stack machine's program on many inputs.

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(Clone, Copy, Element)]
enum Op {
    Push(i32),
    Dup,
    Swap,
    Add,
    Mul,
    Div,
    JumpIfBelow { limit: i32, target: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Fault {
    Stack,
    Arithmetic { pc: usize },
    OutOfFuel,
}

#[derive(Clone, Copy, Default, Element)]
struct Stack {
    slots: [i32; 8],
    len: usize,
}

#[cl_fn]
impl Stack {
    fn push(&mut self, value: i32) -> Result<(), Fault> {
        *self.slots.get_mut(self.len).ok_or(Fault::Stack)? = value;
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Result<i32, Fault> {
        self.len = self.len.checked_sub(1).ok_or(Fault::Stack)?;
        Ok(self.slots[self.len])
    }

    fn apply(&mut self, pc: usize, f: impl FnOnce(i32, i32) -> Option<i32>) -> Result<(), Fault> {
        let (b, a) = (self.pop()?, self.pop()?);
        self.push(f(a, b).ok_or(Fault::Arithmetic { pc })?)
    }
}

#[cl_fn]
fn run(program: &[Op], input: i32) -> Result<i32, Fault> {
    let mut stack = Stack::default();
    stack.push(input)?;
    let mut pc = 0;
    for _ in 0..200 {
        let Some(&op) = program.get(pc) else { return stack.pop() };
        pc += 1;
        match op {
            Op::Push(value) => stack.push(value)?,
            Op::Dup => stack.push(*stack.slots[..stack.len].last().ok_or(Fault::Stack)?)?,
            Op::Swap => match &mut stack.slots[..stack.len] {
                [.., a, b] => std::mem::swap(a, b),
                _ => return Err(Fault::Stack),
            },
            Op::Add => stack.apply(pc, i32::checked_add)?,
            Op::Mul => stack.apply(pc, i32::checked_mul)?,
            Op::Div => stack.apply(pc, |a, b| a.checked_div(b))?,
            Op::JumpIfBelow { limit, target } => {
                if stack.pop()? < limit {
                    pc = target;
                }
            }
        }
    }
    Err(Fault::OutOfFuel)
}

fn with_rayon(program: &[Op], inputs: &[i32]) -> Vec<Result<i32, Fault>> {
    inputs.par_iter().map(|&input| run(program, input)).collect()
}

fn with_clvec(program: &[Op], inputs: &[i32]) -> cl_collections::Result<Vec<Result<i32, Fault>>> {
    CLVec::from(inputs).map(cl!(|input| run(program, input))).to_vec()
}

#[test]
fn programs_return_a_value_or_a_fault() {
    use Op::*;
    let again = JumpIfBelow { limit: 100, target: 3 };
    let program = [Push(90_000), Swap, Div, Push(7), Add, Dup, again, Dup, Mul];
    let inputs: Vec<i32> = (-1000..1000).collect();
    let expected = with_rayon(&program, &inputs);
    crate::common::everywhere(|| assert_eq!(with_clvec(&program, &inputs).unwrap(), expected));
    assert!(expected.iter().any(Result::is_ok) && expected.contains(&Err(Fault::OutOfFuel)));
    assert!([3, 9].iter().all(|&pc| expected.contains(&Err(Fault::Arithmetic { pc }))));
}
