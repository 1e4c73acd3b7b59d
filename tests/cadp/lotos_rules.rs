//! The rules of ISO 8807, with CADP's substitution of gates and with equations as rewrite rules in order.

use pahub_lotos::ast::{self, Condition, Declaration, ExitValue, Offer, Prefix, Process, Synchronised, Term};
use pahub_lts::Lts;
use pahub_source::{Ident, Sources};

use super::{Action, At, NUMBERS, Store, Value, explore, internal};
use crate::common::{Census, note};

type B = ast::Behaviour<Ident, Term>;

const EXIT: &str = "exit";

#[derive(Clone, PartialEq, Eq, Hash)]
enum State<'t> {
    Stop,
    /// A behaviour, after so many of its prefixes.
    At(At<'t, B>, usize, Store),
    /// With the gates on which the two meet. None for all.
    Parallel(Option<Vec<String>>, Box<[State<'t>; 2]>),
    Disable(Box<[State<'t>; 2]>),
    /// The first behaviour of a `>>`, as far as it has got.
    Enable(Box<State<'t>>, At<'t, B>, Store),
    Hide(Vec<String>, Box<State<'t>>),
}

struct Rules<'t> {
    specification: &'t Process,
    census: &'t Census,
}

pub fn interpret(sources: &mut Sources, text: &str, census: &Census) -> Option<Lts> {
    let file = sources.add("m.lotos", text);
    let parsed = pahub_lotos::parse(sources, file);
    let specification = &parsed.unwrap_or_else(|error| panic!("{}", error.render(sources, false)));
    let rules = Rules { specification, census };
    explore(start(&specification.body, &Store::default()), |state| rules.steps(state))
}

fn start<'t>(behaviour: &'t B, store: &Store) -> State<'t> {
    State::At(At(behaviour), 0, store.clone())
}

fn is(name: &Ident, text: &str) -> bool {
    name.text.eq_ignore_ascii_case(text)
}

fn parallel<'t>(
    operator: &Synchronised<Ident>,
    store: &Store,
    operands: impl DoubleEndedIterator<Item = State<'t>>,
) -> State<'t> {
    let gates = match operator {
        Synchronised::All => None,
        Synchronised::On(gates) => Some(gates.iter().map(|gate| store.gate(&gate.text)).collect::<Vec<_>>()),
    };
    operands.rev().reduce(|right, left| State::Parallel(gates.clone(), [left, right].into())).unwrap()
}

impl<'t> Rules<'t> {
    fn steps(&self, state: &State<'t>) -> Vec<(Action, State<'t>)> {
        match state {
            State::Stop => Vec::new(),
            State::At(At(behaviour), taken, store) => self.first_steps(behaviour, *taken, store),
            State::Parallel(gates, operands) => {
                let meets = |gate: &String| {
                    gate == EXIT || gate != "i" && gates.as_ref().is_none_or(|gates| gates.contains(gate))
                };
                let both = |left: &State<'t>, right: &State<'t>| {
                    State::Parallel(gates.clone(), [left.clone(), right.clone()].into())
                };
                let [lefts, rights] = operands.each_ref().map(|operand| self.steps(operand));
                let mut steps = Vec::new();
                for (action, left) in &lefts {
                    if meets(&action.0) {
                        let partners = rights.iter().filter(|(other, _)| other == action);
                        steps.extend(partners.map(|(_, right)| (action.clone(), both(left, right))));
                    } else {
                        steps.push((action.clone(), both(left, &operands[1])));
                    }
                }
                let alone = rights.into_iter().filter(|(action, _)| !meets(&action.0));
                steps.extend(alone.map(|(action, right)| (action, both(&operands[0], &right))));
                steps
            }
            State::Disable(parts) => {
                let own = self.steps(&parts[0]).into_iter().map(|(action, next)| match action.0 == EXIT {
                    true => (action, next),
                    false => (action, State::Disable([next, parts[1].clone()].into())),
                });
                own.chain(self.steps(&parts[1])).collect()
            }
            State::Enable(first, whole, store) => {
                let B::Enable { atomic, accepted, then, .. } = whole.0 else { unreachable!() };
                let step = |((gate, values), next): (Action, State<'t>)| {
                    if gate != EXIT {
                        return vec![(
                            (gate, values),
                            State::Enable(next.into(), whole.clone(), store.clone()),
                        )];
                    }
                    let next = start(then, &bound(store, accepted, values));
                    if *atomic { self.steps(&next) } else { vec![(internal(), next)] }
                };
                self.steps(first).into_iter().flat_map(step).collect()
            }
            State::Hide(gates, body) => {
                let hidden = |(action, next): (Action, State<'t>)| {
                    (
                        if gates.contains(&action.0) { internal() } else { action },
                        State::Hide(gates.clone(), next.into()),
                    )
                };
                self.steps(body).into_iter().map(hidden).collect()
            }
        }
    }

    fn first_steps(&self, behaviour: &'t B, taken: usize, store: &Store) -> Vec<(Action, State<'t>)> {
        note!(self.census, behaviour;
            B::Stop, B::Exit(..), B::Prefixed(..), B::Choice(_), B::Parallel(Synchronised::All, _),
            B::Parallel(Synchronised::On(_), _), B::Disable(..), B::Enable { atomic: false, .. },
            B::Enable { atomic: true, .. }, B::Hide(..), B::Let(..), B::Choose(..), B::OverGates(_, _, None, _),
            B::OverGates(_, _, Some(_), _), B::Call(..));
        let alternatives = match behaviour {
            B::Stop => Vec::new(),
            B::Exit(results, _) => {
                let values = |result: &ExitValue<Ident, Term>| match result {
                    ExitValue::Value(term) => vec![self.value(term, store)],
                    ExitValue::Any(sort) => self.domain(sort),
                };
                let rows = product(results.iter().map(values));
                return rows.into_iter().map(|values| ((EXIT.to_owned(), values), State::Stop)).collect();
            }
            B::Prefixed(prefixes, last) => {
                let after = |store: &Store| match taken + 1 < prefixes.len() {
                    true => State::At(At(behaviour), taken + 1, store.clone()),
                    false => start(last, store),
                };
                note!(self.census, &prefixes[taken];
                    Prefix::Guard(Condition(_, None)), Prefix::Guard(Condition(_, Some(_))), Prefix::Action { gate: None, .. },
                    Prefix::Action { predicate: None, .. }, Prefix::Action { predicate: Some(_), .. });
                match &prefixes[taken] {
                    Prefix::Guard(condition) => {
                        self.holds(condition, store).then(|| after(store)).into_iter().collect()
                    }
                    Prefix::Action { gate, offers, predicate, .. } => {
                        let gate = gate.as_ref().map_or("i".to_owned(), |gate| store.gate(&gate.text));
                        let mut ways = self.offered(offers, store);
                        ways.retain(|(_, store)| {
                            predicate.iter().all(|predicate| self.holds(predicate, store))
                        });
                        return ways
                            .into_iter()
                            .map(|(values, store)| ((gate.clone(), values), after(&store)))
                            .collect();
                    }
                }
            }
            B::Choice(parts) => parts.iter().map(|part| start(part, store)).collect(),
            B::Parallel(operator, parts) => {
                vec![parallel(operator, store, parts.iter().map(|part| start(part, store)))]
            }
            B::Disable(first, then) => vec![State::Disable([start(first, store), start(then, store)].into())],
            B::Enable { first, .. } => {
                vec![State::Enable(start(first, store).into(), At(behaviour), store.clone())]
            }
            B::Hide(gates, body) => {
                vec![State::Hide(
                    gates.iter().map(|gate| store.gate(&gate.text)).collect(),
                    start(body, store).into(),
                )]
            }
            B::Let(bindings, body) => {
                let with = |inner: Store, (declared, term): &(Declaration<Ident>, Term)| {
                    inner.with(&declared.variable.text, self.value(term, store))
                };
                vec![start(body, &bindings.iter().fold(store.clone(), with))]
            }
            B::Choose(variables, body, _) => {
                let rows = product(variables.iter().map(|declared| self.domain(&declared.sort)));
                rows.into_iter().map(|values| start(body, &bound(store, variables, values))).collect()
            }
            B::OverGates(formal, actuals, operator, body) => {
                let copies = actuals.iter().map(|actual| {
                    let mut inner = store.clone();
                    inner.gates.insert(formal.text.to_uppercase(), store.gate(&actual.text));
                    start(body, &inner)
                });
                match operator {
                    Some(operator) => vec![parallel(operator, store, copies)],
                    None => copies.collect(),
                }
            }
            B::Call(name, gates, arguments, _) => {
                let callee = self.specification.processes.iter().find(|it| is(&it.name, &name.text)).unwrap();
                let values = arguments.iter().map(|argument| self.value(argument, store)).collect();
                let mut inner = bound(&Store::default(), &callee.parameters, values);
                let formals = callee.gates.iter().map(|formal| formal.text.to_uppercase());
                inner.gates = formals.zip(gates.iter().map(|actual| store.gate(&actual.text))).collect();
                vec![start(&callee.body, &inner)]
            }
        };
        alternatives.iter().flat_map(|state| self.steps(state)).collect()
    }

    fn offered(&self, offers: &[Offer<Ident, Term>], store: &Store) -> Vec<(Vec<Value>, Store)> {
        let values = |offer: &Offer<Ident, Term>| match offer {
            Offer::Send(term) => vec![self.value(term, store)],
            Offer::Receive(declared) => self.domain(&declared.sort),
        };
        let way = |row: Vec<Value>| {
            let received = offers.iter().zip(&row).fold(store.clone(), |store, (offer, value)| match offer {
                Offer::Send(_) => store,
                Offer::Receive(declared) => store.with(&declared.variable.text, value.clone()),
            });
            (row, received)
        };
        product(offers.iter().map(values)).into_iter().map(way).collect()
    }

    fn constructors(&self) -> impl Iterator<Item = &ast::Operation> {
        self.specification.types.iter().flat_map(|it| &it.operations).filter(|it| it.attributes.constructor)
    }

    fn domain(&self, sort: &Ident) -> Vec<Value> {
        if is(sort, "Nat") {
            return NUMBERS.map(Value::Number).collect();
        } else if is(sort, "Bool") {
            return vec![Value::of(false), Value::of(true)];
        }
        let terms = |constructor: &ast::Operation| {
            let rows = product(constructor.arguments.iter().map(|sort| self.domain(sort)));
            rows.into_iter()
                .map(|row| Value::Term(constructor.name.text.to_uppercase(), row))
                .collect::<Vec<_>>()
        };
        self.constructors().filter(|it| is(&it.result, &sort.text)).flat_map(terms).collect()
    }

    fn holds(&self, Condition(left, right): &Condition<Term>, store: &Store) -> bool {
        self.value(left, store) == right.as_ref().map_or(Value::of(true), |right| self.value(right, store))
    }

    fn value(&self, term: &Term, store: &Store) -> Value {
        let name = term.name.text.to_uppercase();
        let operands: Vec<Value> =
            term.arguments.iter().map(|argument| self.value(argument, store)).collect();
        let plain = store.values.get(&name).cloned().or(name.parse().ok().map(Value::Number));
        if let Some(value) = plain.or_else(|| Value::apply(&name, &operands)) {
            return value;
        }
        let equations = self.specification.types.iter().flat_map(|it| &it.equations);
        for equation in equations.filter(|equation| is(&equation.left.name, &name)) {
            let mut inner = Store::default();
            let mut pairs = equation.left.arguments.iter().zip(&operands);
            if pairs.all(|(pattern, value)| matches(pattern, value, &equation.variables, &mut inner))
                && equation.premises.iter().all(|premise| self.holds(premise, &inner))
            {
                return self.value(&equation.right, &inner);
            }
        }
        Value::Term(name, operands)
    }
}

fn matches(pattern: &Term, value: &Value, variables: &[Declaration<Ident>], store: &mut Store) -> bool {
    let name = pattern.name.text.to_uppercase();
    if variables.iter().any(|declared| is(&declared.variable, &name)) {
        return store.values.entry(name).or_insert_with(|| value.clone()) == value;
    }
    match value {
        Value::Number(number) if name == "SUCC" => {
            *number > 0 && matches(&pattern.arguments[0], &Value::Number(number - 1), variables, store)
        }
        Value::Term(own, parts) => {
            *own == name
                && pattern.arguments.iter().zip(parts).all(|(it, part)| matches(it, part, variables, store))
        }
        _ => value.to_string() == name,
    }
}

fn bound(store: &Store, variables: &[Declaration<Ident>], values: Vec<Value>) -> Store {
    variables
        .iter()
        .zip(values)
        .fold(store.clone(), |store, (declared, value)| store.with(&declared.variable.text, value))
}

pub fn product(columns: impl Iterator<Item = Vec<Value>>) -> Vec<Vec<Value>> {
    columns.fold(vec![Vec::new()], |rows, column| {
        let longer = |row: &Vec<Value>| -> Vec<_> {
            column.iter().map(|it| [row, std::slice::from_ref(it)].concat()).collect()
        };
        rows.iter().flat_map(longer).collect()
    })
}
