//! Where shared variables live: arrays and tuples are cut into cells, so that a step reads and writes few.

use std::ops::Range;

use pahub_ir::{Expr, ExprKind, Literal, Model, Op, Pos, SharedId, Type};
use pahub_source::deeper;

use crate::{Code, Compiler, Evaluated, Fault, Frame, Machine, Tag, Value};

#[derive(Clone, Debug)]
pub struct Cell {
    /// As a user would write it, such as `flag[1]`.
    pub name: String,
    pub ty: Type,
}

/// The first cell of a shared variable.
pub(crate) type Region = u32;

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

fn width(ty: &Type) -> u32 {
    match ty {
        Type::Array(array) => array.length * width(&array.element),
        Type::Tuple(parts) => parts.iter().map(width).sum(),
        _ => 1,
    }
}

pub(crate) fn lay_out(model: &Model) -> (Vec<Region>, Vec<Cell>) {
    fn cut(name: String, ty: &Type, cells: &mut Vec<Cell>) {
        match ty {
            Type::Array(array) => {
                (0..array.length).for_each(|index| cut(format!("{name}[{index}]"), &array.element, cells));
            }
            Type::Tuple(parts) => {
                parts
                    .iter()
                    .enumerate()
                    .for_each(|(index, part)| cut(format!("{name}.{index}"), part, cells));
            }
            _ => cells.push(Cell { name, ty: ty.clone() }),
        }
    }
    let mut regions = Vec::new();
    let mut cells = Vec::new();
    for shared in &model.shared {
        regions.push(cells.len() as u32);
        cut(shared.name.clone(), &shared.ty, &mut cells);
    }
    (regions, cells)
}

fn constant_index(index: &Expr) -> Option<u32> {
    match &index.kind {
        ExprKind::Literal(Literal::Int(value)) => u32::try_from(value).ok(),
        _ => None,
    }
}

impl Address {
    /// The cells that it may stand for.
    pub fn cells(&self) -> Range<u32> {
        let reach: u32 = self.indices.iter().map(|index| index.length.saturating_sub(1) * index.stride).sum();
        self.first..self.first + reach + width(&self.ty)
    }
}

impl Compiler {
    pub fn cell_count(&self) -> usize {
        self.program.cells.len()
    }

    /// Visits the cells that an expression may read.
    pub fn cells_read_by(&self, expr: &Expr, visit: &mut impl FnMut(Range<u32>)) {
        match self.fixed_part(expr) {
            Some(address) => visit(address.cells()),
            None => deeper(|| expr.for_each_operand(&mut |operand| self.cells_read_by(operand, visit))),
        }
    }

    /// The part of a shared variable that an expression is, if its path has constant indices.
    fn fixed_part(&self, expr: &Expr) -> Option<Address> {
        let (first, ty) = match &expr.kind {
            ExprKind::Shared(shared) => (self.program.regions[shared.index()], &self.model[*shared].ty),
            ExprKind::Op(Op::Component(index), operands) => {
                return Some(component(self.fixed_part(&operands[0])?, *index));
            }
            ExprKind::Op(Op::Index, operands) => {
                let Type::Array(array) = &operands[0].ty else { return None };
                let index = constant_index(&operands[1]).filter(|&index| index < array.length)?;
                (self.fixed_part(&operands[0])?.first + index * width(&array.element), &array.element)
            }
            _ => return None,
        };
        Some(Address { first, indices: Vec::new(), ty: ty.clone(), pos: expr.pos })
    }

    /// The address of a shared variable's part, by a path of indices.
    pub fn address(&mut self, frame: &mut Frame, shared: SharedId, path: &[Expr]) -> Address {
        let first = self.program.regions[shared.index()];
        let ty = self.model[shared].ty.clone();
        let whole = Address { first, indices: Vec::new(), ty, pos: Pos::default() };
        path.iter().fold(whole, |address, index| self.narrowed(frame, address, index, index.pos))
    }

    fn narrowed(&mut self, frame: &mut Frame, mut address: Address, index: &Expr, pos: Pos) -> Address {
        let Type::Array(array) = address.ty.clone() else {
            return component(address, constant_index(index).expect("a tuple's index is a literal"));
        };
        let stride = width(&array.element);
        match constant_index(index).filter(|&index| index < array.length) {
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
    let Type::Tuple(parts) = &address.ty else {
        unreachable!("the verifier allows components of tuples only")
    };
    let first = address.first + parts[..index as usize].iter().map(width).sum::<u32>();
    Address { first, ty: parts[index as usize].clone(), ..address }
}

impl<'p> Machine<'p> {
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
