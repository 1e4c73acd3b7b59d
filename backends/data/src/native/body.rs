//! The machine code of one unit: its variables, its control, and its ways back to the interpreter.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, InstBuilder, MemFlagsData, Signature, StackSlot, StackSlotData, StackSlotKind,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, Switch};
use pahub_source::deeper;

use super::runtime::{self, DEPTH, INTERRUPTED, STACK, TOP};
use crate::code::Unit;
use crate::{Code, Program, Value};

/// A word that machine code computes.
pub type Word = ir::Value;

pub fn signature(convention: CallConv, words: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); words],
        returns: vec![AbiParam::new(I64)],
        call_conv: convention,
    }
}

pub struct Body<'a, 'b> {
    pub builder: &'a mut FunctionBuilder<'b>,
    pub program: &'a Program,
    pub unit: &'a Unit,
    pub evaluator: Word,
    pub base: Word,
    /// Where a call of the unit itself, in its tail, starts again.
    pub start: Block,
    /// Where a fault goes.
    pub failure: Block,
    /// The slots that were bound on the way here. They reach the frame only when the interpreter needs them.
    pub scope: Vec<(u32, Word)>,
    /// How much more code may come from callees.
    pub room: u32,
    pub is_inlining: bool,
    /// Words for the runtime to read or write.
    buffer: StackSlot,
}

impl<'a, 'b> Body<'a, 'b> {
    pub fn generate(builder: &'a mut FunctionBuilder<'b>, program: &'a Program, unit: &'a Unit) {
        let [entry, start, failure] = [(); 3].map(|()| builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let evaluator = builder.block_params(entry)[0];
        let base = builder.block_params(entry)[1];
        let buffer = builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 3));
        let scope = Vec::new();
        let room = 100 + unit.size;
        let mut body = Body {
            builder,
            program,
            unit,
            evaluator,
            base,
            start,
            failure,
            scope,
            room,
            is_inlining: false,
            buffer,
        };
        body.go(start, &[]);
        body.enter(start);
        let result = body.code(&unit.body);
        body.builder.ins().return_(&[result]);
        body.builder.set_cold_block(failure);
        body.enter(failure);
        let interrupted = body.word(INTERRUPTED);
        body.builder.ins().return_(&[interrupted]);
    }

    pub fn code(&mut self, code: &'a Code) -> Word {
        deeper(|| self.scoped(|body| body.construct(code)))
    }

    pub fn all(&mut self, codes: &'a [Code]) -> Vec<Word> {
        codes.iter().map(|code| self.code(code)).collect()
    }

    fn construct(&mut self, code: &'a Code) -> Word {
        match code {
            Code::Const(value) => self.word(value.bits()),
            Code::Local(slot) => self.local(*slot),
            Code::Cell(_) => self.complete(code, &[]),
            Code::Unit(unit) => self.code(&unit.body),
            Code::Connective(decisive, operands, _) => self.connect(code, *decisive, operands),
            Code::Unary(op, parts) => {
                let operand = self.code(&parts.0);
                self.attempt(code, &[operand], |body, slow| {
                    body.on_integer(*op, operand, &parts.1, slow).or_else(|| body.on_node(*op, operand, slow))
                })
            }
            Code::Binary(op, parts) => {
                let left = self.code(&parts.0);
                let right = self.code(&parts.1);
                self.attempt(code, &[left, right], |body, slow| match op {
                    pahub_ir::Op::Index => Some(body.element(left, right, slow)),
                    _ => body.on_integers(*op, left, right, slow),
                })
            }
            Code::Bounded(op, parts) => {
                let operand = self.code(&parts.0);
                self.attempt(code, &[operand], |body, slow| {
                    Some(body.bounded(*op, operand, parts.1, parts.2, slow))
                })
            }
            Code::Ternary(parts) => {
                let operands = self.all(&parts.0);
                self.complete(code, &operands)
            }
            Code::Make(_, parts) | Code::Apply(parts, _) | Code::Undefined(parts, _) => {
                let operands = self.all(parts);
                self.complete(code, &operands)
            }
            Code::Call(routine, arguments) | Code::TailCall(routine, arguments) => {
                let arguments = self.all(arguments);
                self.call(code, &self.program.routines[*routine as usize], &arguments)
            }
            Code::If(parts) => self.choose(code, &parts.0),
            Code::Let(bindings, body) => {
                self.bind(bindings);
                self.code(body)
            }
            Code::Match(matcher, bodies) => self.select(matcher, bodies),
            Code::Catch(body, handlers) => self.catch(code, body, handlers),
            Code::Fail(_) => self.interpret(code),
            Code::Shared(_) | Code::Solvable(..) | Code::Comprehension(_) => {
                self.store(self.base, &self.scope.clone());
                self.interpret(code)
            }
        }
    }

    pub fn bind(&mut self, bindings: &'a [(u32, Code)]) {
        for (slot, code) in bindings {
            let value = self.code(code);
            self.scope.push((*slot, value));
        }
    }

    pub fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = generate(self);
        self.scope.truncate(outer);
        result
    }

    pub fn local(&mut self, slot: u32) -> Word {
        if let Some(&(_, value)) = self.scope.iter().rev().find(|(known, _)| *known == slot) {
            return value;
        }
        let frame = self.frame(self.base);
        self.builder.ins().load(I64, MemFlagsData::trusted(), frame, slot as i32 * 8)
    }

    fn frame(&mut self, base: Word) -> Word {
        let stack = self.register(STACK);
        let offset = self.builder.ins().ishl_imm_s(base, 3);
        self.builder.ins().iadd(stack, offset)
    }

    pub fn store(&mut self, base: Word, slots: &[(u32, Word)]) {
        let frame = self.frame(base);
        for &(slot, value) in slots {
            self.builder.ins().store(MemFlagsData::trusted(), value, frame, slot as i32 * 8);
        }
    }

    fn choose(&mut self, code: &'a Code, codes: &'a [Code; 3]) -> Word {
        let condition = self.code(&codes[0]);
        let end = self.join();
        for (truth, branch) in [(Value::TRUE, &codes[1]), (Value::FALSE, &codes[2])] {
            let other = if truth == Value::TRUE { self.builder.create_block() } else { self.cold() };
            self.require(IntCC::Equal, condition, truth.bits() as i64, other);
            let result = self.code(branch);
            self.go(end, &[result]);
            self.enter(other);
        }
        let operands = [vec![condition], self.all(Code::branches_at_hand(codes))].concat();
        let result = self.complete(code, &operands);
        self.finish(end, result)
    }

    fn connect(&mut self, code: &'a Code, decisive: Value, operands: &'a [Code]) -> Word {
        let neutral = Value::bool(decisive == Value::FALSE).bits();
        let end = self.join();
        let mut result = self.word(neutral);
        for operand in operands {
            let value = self.code(operand);
            let next = self.join();
            let other = self.builder.create_block();
            let stuck = self.cold();
            let both = self.cold();
            let is_decisive = self.builder.ins().icmp_imm_s(IntCC::Equal, value, decisive.bits() as i64);
            self.builder.ins().brif(is_decisive, end, &[value.into()], other, &[]);
            self.enter(other);
            let kind = self.builder.ins().band_imm_s(value, 3);
            self.require(IntCC::NotEqual, kind, 3, stuck);
            self.go(next, &[result]);
            self.enter(stuck);
            self.require(IntCC::Equal, result, neutral as i64, both);
            self.go(next, &[value]);
            self.enter(both);
            let joined = self.complete(code, &[result, value]);
            result = self.finish(next, joined);
        }
        self.finish(end, result)
    }

    fn catch(&mut self, code: &'a Code, body: &'a Code, handlers: &'a [(String, Code)]) -> Word {
        let saved = [TOP, DEPTH].map(|field| (field, self.counter(field)));
        let caught = self.cold();
        let end = self.join();
        let outer = std::mem::replace(&mut self.failure, caught);
        let result = self.code(body);
        self.failure = outer;
        self.go(end, &[result]);
        self.enter(caught);
        let address = self.address(code);
        let number = self.invoke(runtime::catch as *const (), &[self.evaluator, address]);
        let blocks = self.switch(number, 0..handlers.len() as u64, outer);
        for (block, (_, handler)) in blocks.into_iter().zip(handlers) {
            self.enter(block);
            saved.into_iter().for_each(|(field, value)| self.set_counter(field, value));
            let result = self.code(handler);
            self.go(end, &[result]);
        }
        self.enter(end);
        self.builder.block_params(end)[0]
    }

    /// The result of a fast path, if there is one and it does not leave for the slow block that it is given.
    fn attempt(
        &mut self,
        code: &'a Code,
        operands: &[Word],
        fast: impl FnOnce(&mut Self, Block) -> Option<Word>,
    ) -> Word {
        let slow = self.cold();
        let Some(result) = fast(self, slow) else { return self.complete(code, operands) };
        let end = self.join();
        self.go(end, &[result]);
        self.enter(slow);
        let result = self.complete(code, operands);
        self.finish(end, result)
    }

    fn interpret(&mut self, code: &'a Code) -> Word {
        let address = self.address(code);
        let result = self.invoke(runtime::interpret as *const (), &[self.evaluator, address, self.base]);
        self.checked(result)
    }

    pub fn complete(&mut self, code: &'a Code, operands: &[Word]) -> Word {
        self.complete_at(code, operands, self.base)
    }

    /// The base is that of the callee's frame, if the code is a call.
    pub fn complete_at(&mut self, code: &'a Code, operands: &[Word], base: Word) -> Word {
        let buffer = self.buffer(operands.len());
        for (offset, &operand) in (0..).step_by(8).zip(operands) {
            self.builder.ins().store(MemFlagsData::trusted(), operand, buffer, offset);
        }
        let arguments = [self.evaluator, self.address(code), buffer, self.word(operands.len() as u64), base];
        let result = self.invoke(runtime::complete as *const (), &arguments);
        self.checked(result)
    }

    pub fn checked(&mut self, result: Word) -> Word {
        self.require(IntCC::NotEqual, result, INTERRUPTED as i64, self.failure);
        result
    }
}

/// Shorthands for Cranelift's instructions.
impl Body<'_, '_> {
    pub fn word(&mut self, bits: u64) -> Word {
        self.builder.ins().iconst(I64, bits as i64)
    }

    pub fn address<T>(&mut self, object: &T) -> Word {
        self.word(std::ptr::from_ref(object).expose_provenance() as u64)
    }

    pub fn buffer(&mut self, words: usize) -> Word {
        let size = &mut self.builder.func.sized_stack_slots[self.buffer].size;
        *size = (*size).max(words as u32 * 8);
        self.builder.ins().stack_addr(I64, self.buffer, 0)
    }

    /// A field of the evaluator that is a word.
    pub fn register(&mut self, field: usize) -> Word {
        self.builder.ins().load(I64, MemFlagsData::trusted(), self.evaluator, field as i32)
    }

    /// A field of the evaluator that has 32 bits.
    pub fn counter(&mut self, field: usize) -> Word {
        let half = self.builder.ins().load(I32, MemFlagsData::trusted(), self.evaluator, field as i32);
        self.builder.ins().uextend(I64, half)
    }

    pub fn set_counter(&mut self, field: usize, value: Word) {
        self.builder.ins().istore32(MemFlagsData::trusted(), value, self.evaluator, field as i32);
    }

    pub fn invoke(&mut self, function: *const (), arguments: &[Word]) -> Word {
        let function = self.word(function.expose_provenance() as u64);
        self.invoke_at(function, arguments)
    }

    pub fn invoke_at(&mut self, function: Word, arguments: &[Word]) -> Word {
        let signature = signature(self.builder.func.signature.call_conv, arguments.len());
        let signature = self.builder.import_signature(signature);
        let call = self.builder.ins().call_indirect(signature, function, arguments);
        self.builder.inst_results(call)[0]
    }

    pub fn cold(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// A block at which paths meet, each with a word.
    pub fn join(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.append_block_param(block, I64);
        block
    }

    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
    }

    pub fn go(&mut self, block: Block, words: &[Word]) {
        let arguments: Vec<ir::BlockArg> = words.iter().map(|&word| word.into()).collect();
        self.builder.ins().jump(block, &arguments);
    }

    /// Ends the last of the paths that meet, and gives the word of whichever was taken.
    pub fn finish(&mut self, join: Block, word: Word) -> Word {
        self.go(join, &[word]);
        self.enter(join);
        self.builder.block_params(join)[0]
    }

    pub fn require(&mut self, relation: IntCC, word: Word, constant: i64, otherwise: Block) {
        let holds = self.builder.ins().icmp_imm_s(relation, word, constant);
        self.require_true(holds, otherwise);
    }

    pub fn require_true(&mut self, holds: Word, otherwise: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(holds, next, &[], otherwise, &[]);
        self.enter(next);
    }

    /// A new block for each key.
    pub fn switch(&mut self, word: Word, keys: impl Iterator<Item = u64>, otherwise: Block) -> Vec<Block> {
        let mut switch = Switch::new();
        let case = |key: u64| {
            let block = self.builder.create_block();
            switch.set_entry(key.into(), block);
            block
        };
        let blocks = keys.map(case).collect();
        switch.emit(self.builder, word, otherwise);
        blocks
    }
}
