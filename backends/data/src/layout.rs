//! Reading and writing the cells of shared variables.

use pahub_ir::{Expr, ExprKind, Op, Pos, SharedId, Type};

use crate::{Code, Compiler, Evaluated, Evaluator, Fault, Frame, Tag, Value};

/// A part of a shared variable: its first cell is `first` plus each index times its stride.
#[derive(Debug)]
pub struct Address {
    first: u32,
    indices: Vec<ArrayIndex>,
    ty: Type,
    pos: Pos,
}

#[derive(Debug)]
struct ArrayIndex {
    code: Code,
    length: u32,
    stride: u32,
}

impl Compiler {
    /// The address of a shared variable's part, by a path of indices.
    pub fn address(&mut self, frame: &mut Frame, shared: SharedId, path: &[Expr]) -> Address {
        let first = self.layout.cells_of(shared).start;
        let ty = self.model[shared].ty.clone();
        let whole = Address { first, indices: Vec::new(), ty, pos: Pos::default() };
        path.iter().fold(whole, |address, index| self.narrowed(frame, address, index, index.pos))
    }

    fn narrowed(&mut self, frame: &mut Frame, mut address: Address, index: &Expr, pos: Pos) -> Address {
        let Type::Array(array) = address.ty.clone() else {
            return component(address, index.constant_index().expect("a tuple's index is a literal"));
        };
        let stride = array.element.cell_count();
        match index.constant_index().filter(|&index| index < array.length) {
            Some(index) => address.first += index * stride,
            None => address.indices.push(ArrayIndex {
                code: self.expr(frame, index),
                length: array.length,
                stride,
            }),
        }
        Address { ty: array.element.clone(), pos, ..address }
    }

    /// The code that reads only the cells that an expression selects, if it is a path into a shared variable.
    pub(crate) fn shared_read(&mut self, frame: &mut Frame, expr: &Expr) -> Option<Code> {
        let address = self.selected(frame, expr)?;
        let is_cell = address.indices.is_empty() && !matches!(address.ty, Type::Array(_) | Type::Tuple(_));
        Some(if is_cell { Code::Cell(address.first) } else { Code::Shared(Box::new(address)) })
    }

    fn selected(&mut self, frame: &mut Frame, expr: &Expr) -> Option<Address> {
        match &expr.kind {
            ExprKind::Shared(shared) => Some(self.address(frame, *shared, &[])),
            ExprKind::Op(Op::Component(index), operands) => {
                Some(component(self.selected(frame, &operands[0])?, *index))
            }
            ExprKind::Op(Op::Index, operands) if matches!(operands[0].ty, Type::Array(_)) => {
                let array = self.selected(frame, &operands[0])?;
                Some(self.narrowed(frame, array, &operands[1], expr.pos))
            }
            _ => None,
        }
    }
}

fn component(address: Address, index: u32) -> Address {
    let (offset, ty) = address.ty.part(index).expect("the verifier allows components of tuples only");
    Address { first: address.first + offset, ty: ty.clone(), ..address }
}

impl<'p> Evaluator<'p> {
    #[inline]
    fn locate(&mut self, address: &'p Address, base: u32) -> Evaluated<u32> {
        let mut cell = address.first;
        for index in &address.indices {
            let value = self.eval(&index.code, base)?;
            match value.as_small().filter(|&value| (0..i64::from(index.length)).contains(&value)) {
                Some(value) => cell += value as u32 * index.stride,
                None => {
                    let value = self.spell(value, &Type::integer());
                    let last = i64::from(index.length) - 1;
                    return Err(Fault::error(
                        format!("index {value} is out of the range 0 to {last}"),
                        address.pos,
                    ));
                }
            }
        }
        Ok(cell)
    }

    #[inline]
    pub(crate) fn read_cell(&mut self, cell: u32) -> Value {
        self.cells_read.push(cell);
        self.cells[cell as usize]
    }

    pub(crate) fn read_shared(&mut self, address: &'p Address, base: u32) -> Evaluated<Value> {
        let mut cell = self.locate(address, base)?;
        Ok(self.gather(&address.ty, &mut cell))
    }

    fn gather(&mut self, ty: &Type, cell: &mut u32) -> Value {
        let parts: Vec<Value> = match ty {
            Type::Array(array) => (0..array.length).map(|_| self.gather(&array.element, cell)).collect(),
            Type::Tuple(parts) => parts.iter().map(|part| self.gather(part, cell)).collect(),
            _ => {
                *cell += 1;
                return self.read_cell(*cell - 1);
            }
        };
        self.make(Tag::Sequence, &parts)
    }

    /// Writes cells, and logs each with its old value.
    pub fn assign(
        &mut self,
        address: &'p Address,
        value: &'p Code,
        base: u32,
        log: &mut Vec<(u32, Value)>,
    ) -> Evaluated<()> {
        let value = self.eval(value, base)?;
        let mut cell = self.locate(address, base)?;
        self.scatter(&address.ty, value, &mut cell, log);
        Ok(())
    }

    fn scatter(&mut self, ty: &Type, value: Value, cell: &mut u32, log: &mut Vec<(u32, Value)>) {
        let heap = &self.program.heap;
        match ty {
            Type::Array(array) => {
                heap.parts(value).iter().for_each(|&part| self.scatter(&array.element, part, cell, log));
            }
            Type::Tuple(types) => {
                types.iter().zip(heap.parts(value)).for_each(|(ty, &part)| self.scatter(ty, part, cell, log));
            }
            _ => {
                log.push((*cell, std::mem::replace(&mut self.cells[*cell as usize], value)));
                *cell += 1;
            }
        }
    }
}
