//! The values of expressions over the shared variables, in all states at once.
//!
//! A connective is an operation on sets, and a comparison of sums takes one pass over the diagram. Any other expression is
//! evaluated for each combination of values that the cells which it reads have in some state.

use std::sync::Arc;

use pahub_data::{Code, Compiler, Evaluated, Evaluator, Fault, Frame, Program};
use pahub_ir::label::{Datum, Spelling};
use pahub_ir::{Expr, ExprKind, IBig, Literal, Meaning, Model, Op, Type};
use pahub_linear::Form;
use rustc_hash::FxHashMap;

use crate::diagrams::{Effect, Path, Pattern, Set, Sum, Test, Touch};
use crate::reached::Reached;
use crate::setback::{Outcome, Setback};

/// The states, split by the value of an expression. Those in which it has a run-time error are in no class.
#[derive(Clone, Default)]
pub(crate) struct Observation {
    pub classes: Vec<(Datum, Set)>,
    pub errors: Vec<(Box<Fault>, Set)>,
}

impl Observation {
    /// The states in which a condition has a value.
    pub fn with(&self, truth: bool) -> Set {
        let class = self.classes.iter().find(|(value, _)| *value == Datum::Bool(truth));
        class.map_or(Set::empty(), |(_, states)| states.clone())
    }
}

/// The cells that expressions read.
pub(crate) struct Cells<'m> {
    model: &'m Model,
    form: Form,
}

impl<'m> Cells<'m> {
    pub fn of(model: &'m Model) -> Cells<'m> {
        let variables = Model { shared: model.shared.clone(), ..Model::default() };
        Cells { model, form: Form::of(&variables).expect("it has no processes") }
    }

    pub fn read_by(&self, expr: &Expr) -> Vec<u32> {
        self.form.cells_read(self.model, [expr]).ranges().iter().cloned().flatten().collect()
    }

    /// The cell that an expression is, if its indices are literals within their bounds.
    fn named_by(&self, expr: &Expr) -> Option<u32> {
        let mut root = expr;
        loop {
            root = match &root.kind {
                ExprKind::Shared(_) => break,
                ExprKind::Op(Op::Index, operands) if matches!(operands[0].ty, Type::Array(_)) => {
                    operands[0].ty.part(operands[1].constant_index()?).map(|_| &operands[0])?
                }
                _ => return None,
            };
        }
        if let [only] = self.read_by(expr)[..] { Some(only) } else { None }
    }
}

/// An expression that is ready to be evaluated.
struct Compiled {
    program: Program,
    code: Code,
    frame_size: u32,
}

impl Compiled {
    fn new(model: &Arc<Model>, expr: &Expr) -> Compiled {
        let mut compiler = Compiler::new(model.clone());
        let mut frame = Frame::default();
        let code = compiler.expr(&mut frame, expr);
        Compiled { program: compiler.finish(), code, frame_size: frame.size() }
    }

    fn value<'p>(&'p self, ty: &Type, evaluator: &mut Evaluator<'p>) -> Evaluated<Datum> {
        evaluator.refuel();
        evaluator.extend_to(self.frame_size);
        evaluator.cells_read.clear();
        Ok(self.program.datum(evaluator.eval(&self.code, 0)?, ty))
    }
}

pub(crate) struct Observer<'m> {
    cells: Cells<'m>,
    /// The model has the tables that the expressions use. This copy is made when the first of them is compiled.
    tables: Option<Arc<Model>>,
    /// The conditions that the model declares to be those under which a transition is enabled, each with its gate.
    enablings: Vec<(&'m Expr, &'m str)>,
    /// By level.
    values: Option<Vec<Vec<u32>>>,
    known: Vec<(Expr, Observation)>,
    /// Those of the observation in hand.
    errors: Vec<(Box<Fault>, Set)>,
}

impl<'m> Observer<'m> {
    pub fn new(model: &'m Model) -> Observer<'m> {
        let enabling = |symbol: &'m pahub_ir::Symbol| {
            let Meaning::Value(condition) = &symbol.meaning else { return None };
            Some((condition, symbol.name.strip_prefix("enabled(")?.strip_suffix(')')?))
        };
        let enablings = model.symbols.iter().filter(|_| model.has_places()).filter_map(enabling).collect();
        Observer {
            cells: Cells::of(model),
            tables: None,
            enablings,
            values: None,
            known: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Whether it has the tables of a model.
    pub fn serves(&self, model: &Model) -> bool {
        self.cells.model == model
    }

    fn compiled(&mut self, expr: &Expr) -> Compiled {
        Compiled::new(self.tables.get_or_insert_with(|| Arc::new(self.cells.model.clone())), expr)
    }

    pub fn observe(&mut self, reached: &mut Reached, expr: &Expr) -> Outcome<Observation> {
        if let Some((_, known)) = self.known.iter().find(|(own, _)| own == expr) {
            return Ok(known.clone());
        }
        let states = reached.states.clone();
        self.errors.clear();
        let mut classes = if expr.ty == Type::Bool {
            let holds = self.truth(reached, expr, &states)?;
            let fails = reached.forest.difference(&states, &holds)?;
            vec![(Datum::Bool(true), holds), (Datum::Bool(false), fails)]
        } else {
            self.listed(reached, expr, &states)?
        };
        for (_, class) in &mut classes {
            for (_, faulty) in &self.errors {
                *class = reached.forest.difference(class, faulty)?;
            }
        }
        classes.retain(|(_, class)| !class.is_empty());
        let observation = Observation { classes, errors: std::mem::take(&mut self.errors) };
        self.known.push((expr.clone(), observation.clone()));
        Ok(observation)
    }

    /// The least and the greatest value of an integer.
    pub fn range(&mut self, reached: &mut Reached, expr: &Expr) -> Outcome<(i128, i128)> {
        let numbers: Vec<i128> = match self.sum(reached, expr)? {
            Some(sum) if sum.terms.len() == 1 => {
                sum.terms.values().flat_map(|term| term.values()).map(|term| term + sum.constant).collect()
            }
            Some(sum) => return Ok(reached.forest.range(&reached.states.clone(), &sum)?),
            None => {
                let Observation { classes, errors } = self.observe(reached, expr)?;
                let numbers = classes.iter().map(|(value, _)| number(value, None));
                numbers.collect::<Option<_>>().filter(|_| errors.is_empty()).unwrap_or_default()
            }
        };
        let range = numbers.iter().copied().min().zip(numbers.iter().copied().max());
        range.ok_or_else(|| {
            Setback::refused("the bound of an expression that may have no value, or a huge one")
        })
    }

    /// The states of a set in which a condition holds. An operand is evaluated only where it is needed.
    fn truth(&mut self, reached: &mut Reached, expr: &Expr, within: &Set) -> Outcome<Set> {
        if within.is_empty() {
            return Ok(Set::empty());
        }
        let gate = self.enablings.iter().find(|(condition, _)| *condition == expr).map(|&(_, gate)| gate);
        if let Some(pattern) =
            gate.and_then(|gate| reached.encoding.enabling(gate, &mut reached.forest.patterns))
        {
            return Ok(reached.forest.enabling(within, pattern)?);
        }
        match &expr.kind {
            ExprKind::Literal(Literal::Bool(truth)) => {
                return Ok(if *truth { within.clone() } else { Set::empty() });
            }
            ExprKind::Op(Op::Not, operands) => {
                let others = self.truth(reached, &operands[0], within)?;
                return Ok(reached.forest.difference(within, &others)?);
            }
            ExprKind::Op(Op::And, operands) => {
                return operands
                    .iter()
                    .try_fold(within.clone(), |rest, operand| self.truth(reached, operand, &rest));
            }
            ExprKind::Op(Op::Or, operands) => {
                let mut rest = within.clone();
                for operand in operands {
                    let holds = self.truth(reached, operand, &rest)?;
                    rest = reached.forest.difference(&rest, &holds)?;
                }
                return Ok(reached.forest.difference(within, &rest)?);
            }
            ExprKind::Op(op, operands) => {
                if let Some(holds) = self.comparison(reached, *op, operands, within)? {
                    return Ok(holds);
                }
            }
            _ => {}
        }
        Ok(Observation { classes: self.listed(reached, expr, within)?, errors: Vec::new() }.with(true))
    }

    /// None unless it compares two sums.
    fn comparison(
        &mut self,
        reached: &mut Reached,
        op: Op,
        operands: &[Expr],
        within: &Set,
    ) -> Outcome<Option<Set>> {
        let (difference, op) = match (op, operands) {
            (Op::Member, [colour, bag]) => (self.tokens(reached, bag, Some(colour))?, Op::Gt),
            (Op::Le | Op::Lt | Op::Ge | Op::Gt | Op::Eq | Op::Ne, [left, right]) => {
                let sides = self.sum(reached, left)?.zip(self.sum(reached, right)?);
                (sides.and_then(|(left, right)| left.plus(-1, &right)), op)
            }
            _ => return Ok(None),
        };
        let Some(difference) = difference else { return Ok(None) };
        let forest = &mut reached.forest;
        let mut holds = forest.at_most(within, &difference, -i128::from(matches!(op, Op::Lt | Op::Ge)))?;
        if matches!(op, Op::Eq | Op::Ne) {
            let less = forest.at_most(&holds, &difference, -1)?;
            holds = forest.difference(&holds, &less)?;
        }
        Ok(Some(if matches!(op, Op::Ge | Op::Gt | Op::Ne) {
            forest.difference(within, &holds)?
        } else {
            holds
        }))
    }

    /// None unless it is an integer that is linear in the cells and in the tokens of bags.
    fn sum(&mut self, reached: &mut Reached, expr: &Expr) -> Outcome<Option<Sum>> {
        let (Type::Int(_), kind) = (&expr.ty, &expr.kind) else { return Ok(None) };
        Ok(match kind {
            ExprKind::Literal(Literal::Int(value)) => {
                i64::try_from(value).ok().map(|value| Sum { constant: value.into(), ..Sum::default() })
            }
            ExprKind::Op(op @ (Op::Add | Op::Sub | Op::Mul), operands) if operands.len() == 2 => {
                let sides = self.sum(reached, &operands[0])?.zip(self.sum(reached, &operands[1])?);
                sides.and_then(|(left, right)| match op {
                    Op::Add => left.plus(1, &right),
                    Op::Sub => left.plus(-1, &right),
                    _ if left.terms.is_empty() => Sum::default().plus(left.constant, &right),
                    _ => Sum::default().plus(right.constant, &left).filter(|_| right.terms.is_empty()),
                })
            }
            ExprKind::Op(Op::Size, operands) => self.tokens(reached, &operands[0], None)?,
            ExprKind::Op(Op::Count, operands) => self.tokens(reached, &operands[0], Some(&operands[1]))?,
            _ => self.of_cell(reached, expr, None)?,
        })
    }

    /// The number of the tokens in a bag, or of those of one colour.
    fn tokens(&mut self, reached: &mut Reached, bag: &Expr, colour: Option<&Expr>) -> Outcome<Option<Sum>> {
        if !matches!(bag.ty, Type::Bag(_)) || colour.is_some_and(Expr::reads_shared) {
            return Ok(None);
        }
        let mut spelled = None;
        if let Some(colour) = colour {
            let compiled = self.compiled(colour);
            let Ok(value) = compiled.value(&colour.ty, &mut Evaluator::new(&compiled.program)) else {
                return Ok(None);
            };
            spelled = Some(value.spell(Spelling::Mcrl2));
        }
        let mut total = Some(Sum::default());
        let mut pending = vec![bag];
        while let Some(part) = pending.pop() {
            match &part.kind {
                ExprKind::Op(Op::Union, operands) => pending.extend(operands),
                _ => {
                    let own = self.of_cell(reached, part, spelled.as_deref())?;
                    total = total.zip(own).and_then(|(total, own)| total.plus(1, &own));
                }
            }
        }
        Ok(total)
    }

    /// The number in a cell, or that of its tokens.
    fn of_cell(&mut self, reached: &mut Reached, expr: &Expr, colour: Option<&str>) -> Outcome<Option<Sum>> {
        let Some(cell) = self.cells.named_by(expr) else { return Ok(None) };
        if self.values.is_none() {
            self.values = Some(reached.forest.values_by_level(&reached.states.clone())?);
        }
        let mut sum = Sum::default();
        for level in reached.encoding.levels_of(cell) {
            let values = self.values.iter().flat_map(|values| &values[level as usize]);
            let term = values.map(|&value| {
                Some((value, number(&reached.encoding.cell(cell, &[(level, value)]), colour)?))
            });
            let Some(term) = term.collect() else { return Ok(None) };
            sum.terms.insert(level, term);
        }
        Ok(Some(sum))
    }

    /// Splits a set by the value of an expression, and notes where that is a run-time error.
    fn listed(&mut self, reached: &mut Reached, expr: &Expr, within: &Set) -> Outcome<Vec<(Datum, Set)>> {
        let cells = self.cells.read_by(expr);
        let mut levels: Vec<u32> = cells.iter().flat_map(|&cell| reached.encoding.levels_of(cell)).collect();
        levels.sort_unstable();
        levels.dedup();
        let question =
            levels.iter().map(|&level| Touch { level, test: Test::ANY, effect: Effect::Ask }).collect();
        let question = reached.forest.patterns.of_paths(vec![question]);
        let mut pending = vec![(Vec::new(), reached.forest.answers(within.node(), question)?)];
        let compiled = self.compiled(expr);
        let mut evaluator = Evaluator::new(&compiled.program);
        let mut results = Vec::<(Evaluated<Datum>, Vec<Path>)>::new();
        let mut indices = FxHashMap::<Option<String>, usize>::default();
        while let Some((values, rest)) = pending.pop() {
            reached.forest.spend(64)?;
            if rest != Pattern::END {
                let patterns = &reached.forest.patterns;
                let level = patterns.top(rest);
                for arc in patterns.arcs(patterns.view(rest, level)) {
                    pending.extend(
                        arc.effect
                            .apply(0)
                            .map(|value| ([&values[..], &[(level, value)]].concat(), arc.next)),
                    );
                }
                continue;
            }
            for &cell in &cells {
                let value = evaluator.value_of(
                    &reached.encoding.cell(cell, &values),
                    &compiled.program.cells[cell as usize].ty,
                );
                let name = &compiled.program.cells[cell as usize].name;
                evaluator.cells[cell as usize] = value.ok_or_else(|| {
                    Setback::refused(&format!("a property that looks at the value of `{name}`"))
                })?;
            }
            let result = compiled.value(&expr.ty, &mut evaluator);
            let index = *indices
                .entry(result.as_ref().ok().map(|it| it.spell(Spelling::Mcrl2)))
                .or_insert(results.len());
            results.extend((index == results.len()).then(|| (result, Vec::new())));
            let test = |&(level, value)| Touch { level, test: Test::exactly(value), effect: Effect::KEEP };
            results[index].1.push(values.iter().map(test).collect());
        }
        let mut classes = Vec::new();
        for (result, paths) in results {
            let pattern = reached.forest.patterns.of_paths(paths);
            let states = reached.forest.enabling(within, pattern)?;
            match result {
                Ok(value) => classes.push((value, states)),
                Err(fault) => self.errors.push((fault, states)),
            }
        }
        Ok(classes)
    }
}

/// An integer, or the number of the tokens in a bag that have some colour or any.
fn number(value: &Datum, colour: Option<&str>) -> Option<i128> {
    let is_wanted = |own: &Datum| colour.is_none_or(|colour| own.spell(Spelling::Mcrl2) == colour);
    let number = match value {
        Datum::Int { value, .. } => value.clone(),
        Datum::Bag(entries) => {
            entries.iter().filter(|(own, _)| is_wanted(own)).map(|(_, count)| count).sum::<IBig>()
        }
        _ => return None,
    };
    i64::try_from(number).ok().map(i128::from)
}
