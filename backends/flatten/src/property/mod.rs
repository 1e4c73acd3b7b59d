//! A modal formula about the source, as one about its translation, with only what MCL and mCRL2's logic both have.

mod elements;
mod patterns;
mod quantifiers;
mod values;

use std::collections::BTreeSet;
use std::sync::Arc;

use pahub_ir::formula::{Formula, Path, Step};
use pahub_ir::{Expr, ExprKind, FunctionId, GateId, Literal, Model, Pos, Type, VarId};
use pahub_source::deeper;

use crate::Refusal;
use crate::expressions::{Values, twin};
use crate::labels::LabelMap;
use crate::search::negation;
pub use elements::Element;
pub use quantifiers::is_signed;

/// Formulas are copied where paths join, so there has to be an end.
const MOST_PARTS: usize = 100_000;

/// The Boolean of each variant is true for the universal one of two dual operators.
#[derive(Clone)]
pub enum Plain {
    Test(Expr),
    Junction(bool, Vec<Plain>),
    Quantifier(bool, Vec<VarId>, Box<Plain>),
    Modal(bool, Regular, Box<Plain>),
    /// A modality of one step, whose variables the formula after it reads.
    Binding(bool, Pattern, Box<Plain>),
    Fixpoint(bool, String, Vec<(VarId, Expr)>, Box<Plain>),
    /// With false, it is negated.
    Recur(bool, String, Vec<Expr>),
}

#[derive(Clone)]
pub enum Regular {
    Step(Steps),
    Sequence(Vec<Regular>),
    Choice(Vec<Regular>),
    /// Whether it may be taken no time at all.
    Repeat(bool, Box<Regular>),
}

/// A set of labels.
#[derive(Clone)]
pub enum Steps {
    Test(Expr),
    Not(Box<Steps>),
    Junction(bool, Vec<Steps>),
    Exists(Vec<VarId>, Box<Steps>),
    Pattern(Pattern),
}

/// The labels of these actions, for any values of the variables that satisfy the guard.
#[derive(Clone)]
pub struct Pattern {
    pub actions: Vec<(GateId, Vec<Expr>)>,
    pub variables: Vec<VarId>,
    pub guard: Expr,
    /// The one action offers a list of actions, which has this among them.
    pub element: Option<Box<Element>>,
}

impl Plain {
    fn negated(self) -> Plain {
        let inner = |body: Box<Plain>| Box::new(deeper(|| body.negated()));
        match self {
            Plain::Test(test) => Plain::Test(negation(test)),
            Plain::Junction(all, parts) => {
                Plain::Junction(!all, parts.into_iter().map(|it| *inner(it.into())).collect())
            }
            Plain::Quantifier(all, variables, body) => Plain::Quantifier(!all, variables, inner(body)),
            Plain::Modal(all, path, body) => Plain::Modal(!all, path, inner(body)),
            Plain::Binding(all, pattern, body) => Plain::Binding(!all, pattern, inner(body)),
            Plain::Recur(is_plain, name, arguments) => Plain::Recur(!is_plain, name, arguments),
            Plain::Fixpoint(greatest, name, parameters, body) => {
                let mut body = inner(body);
                body.negate_uses(&name);
                Plain::Fixpoint(!greatest, name, parameters, body)
            }
        }
    }

    fn negate_uses(&mut self, wanted: &str) {
        match self {
            Plain::Test(_) => {}
            Plain::Recur(is_plain, name, _) => *is_plain ^= name == wanted,
            Plain::Junction(_, parts) => {
                parts.iter_mut().for_each(|part| deeper(|| part.negate_uses(wanted)))
            }
            Plain::Quantifier(.., body)
            | Plain::Modal(.., body)
            | Plain::Binding(.., body)
            | Plain::Fixpoint(.., body) => deeper(|| body.negate_uses(wanted)),
        }
    }

    fn junction(all: bool, mut parts: Vec<Plain>) -> Plain {
        parts.retain(
            |part| !matches!(part, Plain::Test(test) if test.kind == ExprKind::Literal(Literal::Bool(all))),
        );
        match parts.len() {
            0 => Plain::Test(Expr::bool(all)),
            1 => parts.remove(0),
            _ => Plain::Junction(all, parts),
        }
    }
}

type Converted<T = Plain> = Result<T, Refusal>;
/// What must hold after a path.
type Then<'t, 'a> = &'t dyn Fn(&mut Converter<'a>, &Values) -> Converted;

struct Converter<'a> {
    map: &'a LabelMap,
    source: Arc<Model>,
    model: Model,
    signatures: Vec<(GateId, Vec<Type>)>,
    /// Whether the target's logic has the model's data types.
    has_types: bool,
    /// The variables that a step binds for what follows it.
    exported: BTreeSet<VarId>,
    /// The enclosing fixed points: the name in the source, the name here, and the parameters here.
    fixpoints: Vec<(String, String, Vec<VarId>)>,
    names: BTreeSet<String>,
    /// The functions whose bodies are being put in for their calls.
    opened: Vec<FunctionId>,
    parts: usize,
}

/// The model is the written one, with the variables of the result.
pub fn plain_formula(
    source: &Model,
    map: &LabelMap,
    formula: &Formula,
    has_types: bool,
) -> Converted<(Plain, Model)> {
    let (mut exported, fixpoints, names) = Default::default();
    note_uses(formula, &mut exported);
    let mut model = map.written.clone();
    let signatures = patterns::signatures(map);
    // The translation may have widened the types of the formula's own variables.
    model.variables[..source.variables.len()].clone_from_slice(&source.variables);
    let mut converter = Converter {
        map,
        source: Arc::new(source.clone()),
        model,
        signatures,
        has_types,
        exported,
        fixpoints,
        names,
        opened: Vec::new(),
        parts: 0,
    };
    Ok((converter.formula(formula, &Values::default())?, converter.model))
}

fn bound_by(step: &Step) -> Vec<VarId> {
    step.probes.iter().flat_map(|probe| probe.shape.variables()).collect()
}

fn each_part<'p>(path: &'p Path, visit: &mut impl FnMut(&'p Path)) {
    visit(path);
    match path {
        Path::Sequence(parts) | Path::Choice(parts) => {
            parts.iter().for_each(|part| deeper(|| each_part(part, visit)))
        }
        Path::Star(body) | Path::Plus(body) | Path::Loop(body) => deeper(|| each_part(body, visit)),
        _ => {}
    }
}

/// Adds the variables that are read elsewhere than in a step that binds them.
fn note_uses(formula: &Formula, used: &mut BTreeSet<VarId>) {
    deeper(|| match formula {
        Formula::Test(test) => used.extend(test.free_variables()),
        Formula::Not(inner) => note_uses(inner, used),
        Formula::And(parts) | Formula::Or(parts) => parts.iter().for_each(|part| note_uses(part, used)),
        Formula::Equivalent(pair) => pair.iter().for_each(|part| note_uses(part, used)),
        Formula::Recur(_, arguments, _) => used.extend(arguments.iter().flat_map(Expr::free_variables)),
        Formula::Fixpoint(fixpoint) => {
            used.extend(fixpoint.parameters.iter().flat_map(|(_, value)| value.free_variables()));
            note_uses(&fixpoint.body, used);
        }
        Formula::Possibly(path, then) => {
            note_uses(then, used);
            each_part(path, &mut |part| match part {
                Path::Step(step) => {
                    used.extend(&step.condition.free_variables() - &BTreeSet::from_iter(bound_by(step)))
                }
                Path::Test(inner) => note_uses(inner, used),
                Path::Assign(bindings) => {
                    used.extend(bindings.iter().flat_map(|(_, value)| value.free_variables()))
                }
                Path::Choose(_, condition, _) => used.extend(condition.free_variables()),
                _ => {}
            });
        }
    })
}

impl<'a> Converter<'a> {
    fn count_part(&mut self) -> Converted<()> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return Err(Refusal::new("a formula of so many cases", Pos::default()));
        }
        Ok(())
    }

    fn formula(&mut self, formula: &Formula, values: &Values) -> Converted {
        self.count_part()?;
        let mut all = |parts: &[Formula]| {
            parts.iter().map(|part| deeper(|| self.formula(part, values))).collect::<Converted<Vec<_>>>()
        };
        Ok(match formula {
            Formula::And(parts) => Plain::junction(true, all(parts)?),
            Formula::Or(parts) => Plain::junction(false, all(parts)?),
            Formula::Not(inner) => all(std::slice::from_ref(inner))?.remove(0).negated(),
            Formula::Equivalent(pair) => {
                let both = all(&**pair)?;
                let neither = all(&**pair)?.into_iter().map(Plain::negated).collect();
                Plain::junction(false, vec![Plain::junction(true, both), Plain::junction(true, neither)])
            }
            Formula::Test(test) => Plain::Test(self.value(test, values)?),
            Formula::Possibly(path, then) => {
                self.possibly(path, values, &|this, values| this.formula(then, values), None)?
            }
            Formula::Fixpoint(fixpoint) => {
                let first =
                    fixpoint.parameters.iter().map(|(it, value)| Ok((*it, self.value(value, values)?)));
                let first = first.collect::<Converted<_>>()?;
                self.fixpoint(fixpoint.greatest, &fixpoint.name, first, values, &|this, values| {
                    this.formula(&fixpoint.body, values)
                })?
            }
            Formula::Recur(name, arguments, _) => {
                let arguments =
                    arguments.iter().map(|it| self.value(it, values)).collect::<Converted<_>>()?;
                self.recur(name, arguments)?
            }
        })
    }

    fn fixpoint(
        &mut self,
        greatest: bool,
        name: &str,
        first: Vec<(VarId, Expr)>,
        outer: &Values,
        body: Then<'_, 'a>,
    ) -> Converted {
        let stem: String = name.chars().filter(char::is_ascii_alphabetic).collect();
        let stem = if stem.is_empty() { "X".to_owned() } else { stem };
        let mut candidates = [stem.clone()].into_iter().chain((1..).map(|count| format!("{stem}{count}")));
        let own = candidates.find(|it| self.names.insert(it.clone())).unwrap_or_default();
        let mut values = outer.clone();
        let mut parameters = Vec::new();
        for (variable, value) in first {
            let parameter = twin(&mut self.model, variable);
            if !value.ty.fits(&self.model[parameter].ty) {
                self.model[parameter].ty = value.ty.clone();
            }
            values.insert(variable, self.model.read(parameter));
            parameters.push((parameter, value));
        }
        self.fixpoints.push((name.to_owned(), own.clone(), parameters.iter().map(|it| it.0).collect()));
        let body = deeper(|| body(self, &values));
        self.fixpoints.pop();
        Ok(Plain::Fixpoint(greatest, own, parameters, body?.into()))
    }

    fn recur(&self, name: &str, arguments: Vec<Expr>) -> Converted {
        let (_, own, parameters) =
            self.fixpoints.iter().rfind(|it| it.0 == name).expect("the formula has been checked");
        match arguments.iter().zip(parameters).find(|(value, due)| !value.ty.fits(&self.model[**due].ty)) {
            Some((value, _)) => Err(values::as_text(value.pos)),
            None => Ok(Plain::Recur(true, own.clone(), arguments)),
        }
    }

    fn is_regular(&self, path: &Path) -> bool {
        let mut is_regular = true;
        each_part(path, &mut |part| {
            is_regular &= match part {
                Path::Step(step) => bound_by(step).iter().all(|it| !self.exported.contains(it)),
                Path::Sequence(parts) => !parts.is_empty(),
                Path::Choice(parts) => !parts.is_empty(),
                Path::Assign(bindings) => bindings.is_empty() && !std::ptr::eq(part, path),
                other => matches!(other, Path::Star(_) | Path::Plus(_)),
            }
        });
        is_regular
    }

    fn regular(&mut self, path: &Path, values: &Values) -> Converted<Regular> {
        let mut all = |parts: &[Path]| {
            let steps = parts.iter().filter(|part| !matches!(part, Path::Assign(_)));
            steps.map(|part| deeper(|| self.regular(part, values))).collect::<Converted<Vec<_>>>()
        };
        Ok(match path {
            Path::Sequence(parts) => Regular::Sequence(all(parts)?),
            Path::Choice(parts) => Regular::Choice(all(parts)?),
            Path::Star(body) | Path::Plus(body) => Regular::Repeat(
                matches!(path, Path::Star(_)),
                all(std::slice::from_ref(body))?.remove(0).into(),
            ),
            Path::Step(step) => Regular::Step(self.steps(step, &step.condition, values)?),
            _ => unreachable!("the path is regular"),
        })
    }

    fn in_turn(
        &mut self,
        parts: &[Path],
        values: &Values,
        then: Then<'_, 'a>,
        jumps: Option<[Then<'_, 'a>; 2]>,
    ) -> Converted {
        let Some((first, later)) = parts.split_first() else { return then(self, values) };
        let count = parts.iter().take_while(|part| self.is_regular(part)).count();
        if count > 1 {
            let path = self.regular(&Path::Sequence(parts[..count].to_vec()), values)?;
            return Ok(Plain::Modal(false, path, self.in_turn(&parts[count..], values, then, jumps)?.into()));
        }
        deeper(|| {
            self.possibly(first, values, &|this, values| this.in_turn(later, values, then, jumps), jumps)
        })
    }

    /// `jumps` are what follows on `Continue` and on `Exit`.
    fn possibly(
        &mut self,
        path: &Path,
        values: &Values,
        then: Then<'_, 'a>,
        jumps: Option<[Then<'_, 'a>; 2]>,
    ) -> Converted {
        if self.is_regular(path) {
            return Ok(Plain::Modal(false, self.regular(path, values)?, then(self, values)?.into()));
        }
        Ok(match path {
            Path::Sequence(parts) => self.in_turn(parts, values, then, jumps)?,
            Path::Choice(parts) => Plain::junction(
                false,
                parts
                    .iter()
                    .map(|part| self.possibly(part, values, then, jumps))
                    .collect::<Converted<_>>()?,
            ),
            Path::Test(test) => Plain::junction(true, vec![self.formula(test, values)?, then(self, values)?]),
            Path::Assign(bindings) => {
                let new = bindings
                    .iter()
                    .map(|(it, value)| Ok((*it, self.value(value, values)?)))
                    .collect::<Converted<Vec<_>>>()?;
                then(self, &values.clone().into_iter().chain(new).collect())?
            }
            Path::Choose(variables, condition, _) => self.choose(variables, values, &|this, values| {
                Ok(Plain::junction(
                    true,
                    vec![Plain::Test(this.value(condition, values)?), then(this, values)?],
                ))
            })?,
            Path::Step(step) => {
                let cases = self.cases(step, &step.condition, values)?;
                let cases = cases.ok_or_else(|| {
                    Refusal::new("variables that this action formula binds", step.condition.pos)
                })?;
                let cases = cases.into_iter().map(|(pattern, values)| {
                    let then = then(self, &values)?;
                    self.binding_step(pattern, then, step.condition.pos)
                });
                Plain::junction(false, cases.collect::<Converted<_>>()?)
            }
            Path::Plus(body) => {
                self.in_turn(&[Path::clone(body), Path::clone(body).star()], values, then, jumps)?
            }
            Path::Star(body) | Path::Loop(body) => {
                self.repeated(body, matches!(path, Path::Loop(_)), values, then, jumps)?
            }
            Path::Continue | Path::Exit => {
                jumps.expect("it is inside a loop")[usize::from(*path == Path::Exit)](self, values)?
            }
        })
    }

    /// A least fixed point, whose parameters are the variables that a round may change.
    fn repeated(
        &mut self,
        body: &Path,
        is_loop: bool,
        values: &Values,
        then: Then<'_, 'a>,
        jumps: Option<[Then<'_, 'a>; 2]>,
    ) -> Converted {
        let mut changed = BTreeSet::new();
        each_part(body, &mut |part| match part {
            Path::Assign(bindings) => changed.extend(bindings.iter().map(|(variable, _)| *variable)),
            Path::Step(step) => changed.extend(bound_by(step)),
            Path::Choose(variables, ..) => changed.extend(variables),
            _ => {}
        });
        changed.retain(|variable| values.contains_key(variable));
        let name = format!("#{}", self.fixpoints.len());
        let first = changed.iter().map(|it| (*it, values[it].clone())).collect();
        let again: Then =
            &|this, values| this.recur(&name, changed.iter().map(|it| values[it].clone()).collect());
        self.fixpoint(false, &name, first, values, &|this, values| match is_loop {
            true => this.possibly(body, values, again, Some([again, then])),
            false => Ok(Plain::junction(
                false,
                vec![then(this, values)?, this.possibly(body, values, again, jumps)?],
            )),
        })
    }
}
