//! Action formulas. A probe of the source's labels becomes a pattern for each action of the target that can match.

use pahub_ir::formula::{Offer, Piece, Probe, Shape, Step};
use pahub_ir::label::{Datum, Label, Spelling};
use pahub_ir::{Binder, Expr, ExprKind, GateId, Literal, Op, Process, Relabel, Type, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::{Converted, Converter, Pattern, Steps};
use crate::expressions::{Values, list, substitute};
use crate::labels::{LabelMap, Role};
use crate::search::{negation, within};
use crate::{Refusal, construct};

/// The parts of a multi-action are tried in every order.
const MOST_ACTIONS: usize = 5;

/// Each gate of the target with the types of the offers that it may have.
pub fn signatures(map: &LabelMap) -> Vec<(GateId, Vec<Type>)> {
    let (model, mut pending, mut becomes) =
        (&map.written, Vec::new(), FxHashMap::<GateId, Vec<GateId>>::default());
    model.walk(|term| {
        let pairs: Vec<(GateId, GateId)> = match term {
            Process::Act(act) => {
                return pending.extend(
                    act.actions
                        .iter()
                        .map(|it| (it.gate, it.offers.iter().map(|it| it.ty.clone()).collect())),
                );
            }
            Process::Call(callee, gates, _) => {
                model[*callee].gates.iter().copied().zip(gates.iter().copied()).collect()
            }
            Process::Relabel(Relabel::Rename(pairs), _) => pairs.clone(),
            Process::Relabel(Relabel::Merge(rules), _) => {
                rules.iter().map(|(parts, result)| (parts[0], *result)).collect()
            }
            _ => return,
        };
        pairs.into_iter().for_each(|(from, to)| becomes.entry(from).or_default().push(to));
    });
    let mut seen = rustc_hash::FxHashSet::default();
    let mut found = Vec::new();
    while let Some(signature) = pending.pop() {
        let (gate, types): &(GateId, Vec<Type>) = &signature;
        if seen.insert(signature.clone()) {
            pending.extend(becomes.get(gate).into_iter().flatten().map(|&to| (to, types.clone())));
            found.extend(map.gates.contains_key(gate).then_some(signature));
        }
    }
    found.sort_by_key(|(gate, _)| *gate);
    found
}

/// An action of the source as a pattern of the target shows it.
#[derive(Clone)]
struct View {
    /// The name of the gate, or else the first of the values is the channel.
    gate: Option<String>,
    values: Vec<Expr>,
    variables: Vec<VarId>,
    /// The gate and the offers in the target.
    action: (GateId, Vec<Expr>),
}

/// A pattern, as far as it is known, with the values of the formula's variables.
#[derive(Clone)]
struct Case {
    views: Vec<View>,
    tests: Vec<Expr>,
    values: Values,
    /// Whether the one view is of any action in a list.
    is_element: bool,
}

fn conjuncts<'e>(condition: &'e Expr, found: &mut Vec<&'e Expr>) {
    match &condition.kind {
        ExprKind::Op(Op::And, parts) => parts.iter().for_each(|part| conjuncts(part, found)),
        _ => found.push(condition),
    }
}

fn orders<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    items.iter().fold(vec![Vec::new()], |orders, item| {
        let with =
            |order: &Vec<T>, at: usize| [&order[..at], std::slice::from_ref(item), &order[at..]].concat();
        orders
            .iter()
            .flat_map(|order| (0..=order.len()).map(|at| with(order, at)).collect::<Vec<_>>())
            .collect()
    })
}

fn is_literal(source: &str) -> bool {
    !source.contains(['.', '*', '[', '^', '$', '\\'])
}

fn plainest(piece: &Piece) -> Piece {
    match piece {
        Piece::Pattern(source) if is_literal(source) => Piece::Literal(source.clone()),
        other => other.clone(),
    }
}

fn spelled(datum: &Datum) -> Offer {
    Offer::Spelled(datum.clone())
}

impl Converter<'_> {
    pub(super) fn steps(&mut self, step: &Step, condition: &Expr, values: &Values) -> Converted<Steps> {
        self.count_part()?;
        let free = condition.free_variables();
        if !step.probes.iter().any(|probe| free.contains(&probe.found)) {
            return Ok(Steps::Test(self.value(condition, values)?));
        } else if let Some(cases) = self.cases(step, condition, values)? {
            let mut patterns = Vec::new();
            for (pattern, _) in cases {
                patterns.extend(self.written_out(pattern, condition.pos)?);
            }
            return Ok(Steps::Junction(false, patterns.into_iter().map(Steps::Pattern).collect()));
        }
        let mut all = |parts: &[Expr]| {
            parts.iter().map(|part| deeper(|| self.steps(step, part, values))).collect::<Converted<Vec<_>>>()
        };
        let not = |steps| Steps::Not(Box::new(steps));
        Ok(match &condition.kind {
            ExprKind::Op(Op::Not, parts) => not(all(parts)?.remove(0)),
            ExprKind::Op(op @ (Op::And | Op::Or), parts) => Steps::Junction(*op == Op::And, all(parts)?),
            ExprKind::Op(op @ (Op::Eq | Op::Ne), parts) => {
                let sides = all(parts)?;
                let same = Steps::Junction(
                    false,
                    vec![Steps::Junction(true, sides.clone()), not(Steps::Junction(false, sides))],
                );
                if *op == Op::Eq { same } else { not(same) }
            }
            ExprKind::Bind(Binder::Forall, variables, body) => {
                not(self.some(step, variables, &negation(Expr::clone(body)), values)?)
            }
            ExprKind::Bind(Binder::Exists, variables, body) => self.some(step, variables, body, values)?,
            _ => return Err(Refusal::new("this action formula", condition.pos)),
        })
    }

    /// The patterns of a condition that is one probe and some tests.
    pub(super) fn cases(
        &mut self,
        step: &Step,
        condition: &Expr,
        values: &Values,
    ) -> Converted<Option<Vec<(Pattern, Values)>>> {
        let mut parts = Vec::new();
        conjuncts(condition, &mut parts);
        let is_probing =
            |part: &&Expr| step.probes.iter().any(|probe| part.free_variables().contains(&probe.found));
        let (probing, tests): (Vec<&Expr>, Vec<&Expr>) = parts.into_iter().partition(is_probing);
        let [only] = probing[..] else { return Ok(None) };
        let Some(probe) = step.probes.iter().find(|probe| only.kind == ExprKind::Var(probe.found)) else {
            return Ok(None);
        };
        let mut patterns = Vec::new();
        let start = Case { views: Vec::new(), tests: Vec::new(), values: values.clone(), is_element: false };
        for mut case in self.probed(probe, &start)? {
            for test in &tests {
                let test = self.value(test, &case.values)?;
                case.tests.push(test);
            }
            if case.tests.iter().all(|test| test.kind != ExprKind::Literal(Literal::Bool(false))) {
                patterns.push(self.pattern(case));
            }
        }
        Ok(Some(patterns))
    }

    /// A variable that a test fixes gives way to its value.
    fn pattern(&mut self, Case { views, mut tests, mut values, is_element }: Case) -> (Pattern, Values) {
        let mut variables: Vec<VarId> = views.iter().flat_map(|view| view.variables.clone()).collect();
        let mut actions: Vec<(GateId, Vec<Expr>)> = views.into_iter().map(|view| view.action).collect();
        if let (Some(data), Some(gate), 2..) = (self.map.actions, self.several(), actions.len()) {
            let value = |(position, offers): (GateId, Vec<Expr>)| {
                construct(position.index(), offers, &Type::Data(data))
            };
            actions = vec![(gate, vec![list(actions.into_iter().map(value).collect(), &Type::Data(data))])];
        }
        for at in 0..tests.len() {
            let ExprKind::Op(Op::Eq, sides) = &tests[at].kind else { continue };
            let ExprKind::Var(variable) = sides[0].kind else { continue };
            let ty = self.model[variable].ty.clone();
            let value = sides[1].clone();
            let is_inside = match (&value.kind, &ty) {
                (ExprKind::Literal(Literal::Int(value)), Type::Int(range)) => {
                    range.min.is_none_or(|min| *value >= min.into())
                }
                (_, Type::Int(range)) => matches!(&value.ty, Type::Int(own) if own.min >= range.min),
                _ => true,
            };
            if variables.contains(&variable)
                && is_inside
                && !value.free_variables().iter().any(|it| variables.contains(it))
            {
                tests[at] = Expr::bool(true);
                variables.retain(|&it| it != variable);
                let fixed = Values::from_iter([(variable, value)]);
                let offers = actions.iter_mut().flat_map(|(_, offers)| offers);
                offers
                    .chain(&mut tests)
                    .chain(values.values_mut())
                    .for_each(|it| *it = substitute(&mut self.model, it, &fixed));
            }
        }
        let pattern = Pattern { actions, variables, guard: Expr::all(tests), element: None };
        (if is_element { self.in_a_list(pattern, &values) } else { pattern }, values)
    }

    pub(super) fn several(&self) -> Option<GateId> {
        self.map.roles.iter().find(|(_, role)| **role == Role::Several).map(|(gate, _)| *gate)
    }

    /// All that one action can be. In a list of actions, the number of its gate is the position of its constructor.
    fn views(&mut self, in_list: bool) -> Vec<View> {
        let signatures = match (self.map.actions, in_list && self.several().is_some()) {
            (Some(data), true) => (0..)
                .zip(&self.model[data].constructors)
                .map(|(at, it)| {
                    (
                        GateId(at),
                        Role::Plain,
                        it.name.clone(),
                        it.fields.iter().map(|it| it.ty.clone()).collect(),
                    )
                })
                .collect::<Vec<_>>(),
            _ => self
                .signatures
                .iter()
                .map(|(gate, types)| {
                    (*gate, self.map.roles[gate], self.model[*gate].name.clone(), types.clone())
                })
                .collect(),
        };
        let single = signatures.into_iter().filter(|it| !matches!(it.1, Role::Several | Role::Joined));
        single.map(|(gate, role, name, types)| self.view(gate, role, name, types)).collect()
    }

    fn view(&mut self, gate: GateId, role: Role, name: String, types: Vec<Type>) -> View {
        let variables: Vec<VarId> = types.into_iter().map(|ty| self.model.new_variable("v", ty)).collect();
        let offers = self.model.read_all(&variables);
        let direction = if let Role::Channel(direction) = role { direction.map(Expr::bool) } else { None };
        let values = offers.iter().cloned().chain(direction).collect();
        View { gate: (role == Role::Plain).then_some(name), values, variables, action: (gate, offers) }
    }

    fn probed(&mut self, probe: &Probe, start: &Case) -> Converted<Vec<Case>> {
        let refuse = |what: &str| Err(Refusal::new(what, probe.pos));
        let (actions, is_ordered): (Vec<(String, Vec<Offer>)>, _) = match &probe.shape {
            Shape::Internal => return Ok(vec![start.clone()]),
            Shape::Fields { first, last } => {
                let Some((gate @ Offer::Spelled(_), first)) = first.split_first() else {
                    return refuse("a pattern that names no gate");
                };
                return Ok(self.in_any_step(start, gate, first, last.as_deref(), true));
            }
            Shape::Actions { actions, .. } => (actions.clone(), false),
            Shape::Text(pieces) => match &pieces.iter().map(plainest).collect::<Vec<_>>()[..] {
                [Piece::Literal(text)] if text == Label::internal(self.model.spelling).text() => {
                    return Ok(vec![start.clone()]);
                }
                [Piece::Literal(text)] => {
                    let label = Label::parse(text);
                    let actions = label
                        .actions()
                        .iter()
                        .map(|it| (it.gate.clone(), it.values.iter().map(spelled).collect()));
                    let is_spelled_so =
                        Label::new(label.actions().to_vec(), self.model.spelling).text() == text;
                    if !is_spelled_so {
                        return refuse("a string that is not spelled as the model's labels are");
                    }
                    let actions: Vec<(String, Vec<Offer>)> = actions.collect();
                    if let [(gate, offers)] = &actions[..] {
                        return Ok(self.in_any_step(
                            start,
                            &spelled(&Datum::name(gate)),
                            offers,
                            None,
                            false,
                        ));
                    }
                    (actions, self.model.spelling == Spelling::Cadp)
                }
                [Piece::Pattern(source)] if let Some(cases) = self.by_prefix(source, start) => {
                    return Ok(cases);
                }
                _ => return refuse("a regular expression over the text of labels"),
            },
        };
        if actions.len() > MOST_ACTIONS {
            return refuse("a multi-action of so many parts");
        }
        let is_list = actions.len() > 1;
        let mut cases = Vec::new();
        if is_list && !self.map.joined.is_empty() {
            let orders = if is_ordered { vec![actions] } else { orders(&actions) };
            return Ok(orders.iter().flat_map(|order| self.with_joined(start, order)).collect());
        }
        for order in
            if is_list && !is_ordered && self.several().is_some() { orders(&actions) } else { vec![actions] }
        {
            cases.extend(order.iter().fold(vec![start.clone()], |cases, (gate, offers)| {
                let gate = Offer::Spelled(Datum::name(gate));
                cases
                    .iter()
                    .flat_map(|case| self.with_action(case, is_list, &gate, offers, None, false))
                    .collect()
            }));
        }
        Ok(cases)
    }

    /// The cases in which one action of the target stands for these, in this order.
    fn with_joined(&mut self, start: &Case, actions: &[(String, Vec<Offer>)]) -> Vec<Case> {
        let shapes: Vec<_> = actions.iter().map(|(name, offers)| (name.clone(), offers.len())).collect();
        let fitting = self.signatures.iter().filter(|(gate, _)| self.map.joined.get(gate) == Some(&shapes));
        let cases = fitting.cloned().collect::<Vec<_>>().into_iter().filter_map(|(gate, types)| {
            let view = self.view(gate, Role::Joined, String::new(), types);
            let mut case = start.clone();
            let mut pairs = actions.iter().flat_map(|(_, offers)| offers).zip(&view.values);
            pairs.try_for_each(|(offer, value)| self.take(offer, value, false, &mut case))?;
            case.views.push(view);
            Some(case)
        });
        cases.collect()
    }

    /// The start of a label and then any further values, as in `'G !1 .*'`, in CADP's spelling.
    fn by_prefix(&mut self, source: &str, start: &Case) -> Option<Vec<Case>> {
        let prefix =
            source.strip_suffix(" !.*").or(source.strip_suffix(" .*")).filter(|it| is_literal(it))?;
        let label = Label::parse(prefix).respelled(Spelling::Cadp);
        let [action] = label.actions() else { return None };
        // After a constructor, a blank may also start its fields.
        let has_fields = |name: &String| {
            self.model
                .data_types
                .iter()
                .flat_map(|it| &it.constructors)
                .any(|it| it.name == *name && !it.fields.is_empty())
        };
        let is_whole = source.ends_with("!.*")
            || !matches!(action.values.last(), Some(Datum::Term { name, .. }) if has_fields(name));
        let first: Vec<Offer> = action.values.iter().map(spelled).chain([Offer::Any]).collect();
        // A blank also follows an action without values in a sequence.
        let may_be_bare = action.values.is_empty()
            && !source.ends_with("!.*")
            && self.several().is_some()
            && self
                .views(true)
                .iter()
                .any(|it| it.gate.as_ref() == Some(&action.gate) && it.values.is_empty());
        (label.text() == prefix && is_whole && !may_be_bare && self.model.spelling == Spelling::Cadp)
            .then(|| self.in_any_step(start, &spelled(&Datum::name(&action.gate)), &first, Some(&[]), true))
    }

    /// The cases of an action that is a step by itself or, if the source's steps are sequences, a part of one.
    fn in_any_step(
        &mut self,
        start: &Case,
        gate: &Offer,
        first: &[Offer],
        last: Option<&[Offer]>,
        by_spelling: bool,
    ) -> Vec<Case> {
        let mut cases = self.with_action(start, false, gate, first, last, by_spelling);
        if self.source.spelling == Spelling::Cadp && self.several().is_some() {
            let start = Case { is_element: true, ..start.clone() };
            cases.extend(self.with_action(&start, true, gate, first, last, by_spelling));
        }
        cases
    }

    /// With `last`, any number of values may lie between the two lists.
    fn with_action(
        &mut self,
        start: &Case,
        in_list: bool,
        gate: &Offer,
        first: &[Offer],
        last: Option<&[Offer]>,
        by_spelling: bool,
    ) -> Vec<Case> {
        let cases = self.views(in_list).into_iter().filter_map(|view| {
            let mut case = start.clone();
            let mut values = &view.values[..];
            match (&view.gate, gate) {
                (Some(own), Offer::Spelled(Datum::Term { name, .. })) if own == name => {}
                (None, Offer::Spelled(Datum::Term { name, .. })) => self.take(
                    &Offer::Spelled(Datum::Raw(name.clone())),
                    values.split_off_first()?,
                    by_spelling,
                    &mut case,
                )?,
                _ => return None,
            }
            let between = values
                .len()
                .checked_sub(first.len() + last.map_or(0, <[Offer]>::len))
                .filter(|&it| it == 0 || last.is_some())?;
            let pairs = first
                .iter()
                .zip(values)
                .chain(last.unwrap_or_default().iter().zip(&values[first.len() + between..]));
            pairs
                .into_iter()
                .try_for_each(|(offer, value)| self.take(offer, value, by_spelling, &mut case))?;
            case.views.push(view);
            Some(case)
        });
        cases.collect()
    }

    /// None if the offer can never match. By its spelling, a number with a sign is an `int` and no `nat`.
    fn take(&mut self, offer: &Offer, value: &Expr, by_spelling: bool, case: &mut Case) -> Option<()> {
        let variable = match offer {
            Offer::Any => return Some(()),
            Offer::Spelled(datum) => {
                let wanted = self.constant(datum, &value.ty)?;
                return match value.kind {
                    ExprKind::Literal(_) => (wanted.kind == value.kind).then_some(()),
                    _ => {
                        case.tests.push(Expr::test(Op::Eq, [value.clone(), wanted]));
                        Some(())
                    }
                };
            }
            Offer::Bind(variable) => *variable,
        };
        let due = self.model[variable].ty.clone();
        match (&due, &value.ty) {
            (Type::Int(due), Type::Int(own)) if by_spelling && self.model.spelling == Spelling::Cadp => {
                match (due.signed, own.signed && self.map.has_signs) {
                    (true, false) if own.min < Some(0) => {
                        case.tests.push(Expr::test(Op::Lt, [value.clone(), Expr::int(0, Type::integer())]))
                    }
                    (true, false) | (false, true) => return None,
                    _ => {}
                }
            }
            (Type::String, Type::Bool | Type::Int(_) | Type::Char | Type::Float | Type::Rational) => {
                return None;
            }
            (Type::String, _) => {}
            _ => value.ty.fits(&due).then_some(())?,
        }
        case.tests.push(within(value, &due));
        if let ExprKind::Var(own) = value.kind
            && self.model[variable].name != "offer"
        {
            self.model[own].name = self.model[variable].name.clone();
        }
        case.values.insert(variable, value.clone());
        Some(())
    }
}
