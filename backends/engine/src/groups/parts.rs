//! The variables of a component, cut into parts as a shared variable is cut into cells.

use pahub_data::Value;
use pahub_ir::label::Datum;
use pahub_ir::{Type, VarId};

use crate::engine::Engine;
use crate::interpreter::Interpreter;

impl Engine {
    /// Whether its states keep the variables that no longer matter.
    pub fn is_exact(&self) -> bool {
        self.compiled.options.exact
    }
}

pub struct Parts<'p>(Interpreter<'p>);

impl<'p> Parts<'p> {
    pub fn new(engine: &'p Engine) -> Parts<'p> {
        Parts(Interpreter::new(&engine.compiled))
    }

    /// The parts of some variables of the first component, in order. A function has those of its result for each
    /// argument. It is None unless the component holds all the variables.
    pub fn of(&mut self, state: &[u32], variables: &[VarId]) -> Option<Vec<Datum>> {
        let compiled = self.0.compiled;
        let component = self.0.component(state, 0);
        let held = &compiled.info[compiled.nodes_of(component).next()?].live_variables;
        let mut parts = Vec::new();
        for variable in variables {
            let value = compiled.parts(component)[1 + held.iter().position(|own| own == variable)?];
            self.cut(value, &compiled.model()[*variable].ty, &mut parts)?;
        }
        Some(parts)
    }

    fn cut(&mut self, value: Value, ty: &Type, parts: &mut Vec<Datum>) -> Option<()> {
        let compiled = self.0.compiled;
        match ty {
            Type::Array(_) | Type::Tuple(_) => {
                for (index, &part) in (0..).zip(compiled.parts(value)) {
                    self.cut(part, ty.part(index)?.1, parts)?;
                }
            }
            Type::Function(arguments, result) if arguments.len() == 1 => {
                for &argument in self.0.evaluator.domain(&arguments[0])?.iter() {
                    self.0.evaluator.refuel();
                    let part = self.0.evaluator.apply(value, &[argument]).ok()?;
                    self.cut(part, result, parts)?;
                }
            }
            _ => parts.push(compiled.program.datum(value, ty)),
        }
        Some(())
    }
}
