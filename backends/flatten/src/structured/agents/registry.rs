//! The process `Names`, which knows the names in use, and so which are new.
//!
//! It holds the bag of the made names, each as often as the agents' variables hold it. It takes part in each step that
//! makes, copies or drops one. So its state follows from theirs, and a finite model stays finite.

use std::collections::BTreeMap;

use pahub_ir::{
    Action, Arm, DataId, Expr, ExprKind, FamilyId, GateId, Model, Op, Pattern, Pos, Process, ProcessId, Type,
    VarId,
};
use rustc_hash::FxHashMap;

use crate::construct;
use crate::expressions::{Helper, add_constructor, list, natural};
use crate::simplify::bounds;
use crate::structured::network::Network;

/// What an edge does to the names in use.
#[derive(Default)]
pub struct Change {
    /// The names that it makes, and that no label shows.
    pub born: Vec<VarId>,
    /// How many more variables than before hold the name of each of these.
    pub counts: BTreeMap<VarId, i32>,
}

/// How the registry learns of the changes of one role.
#[derive(Clone, PartialEq)]
pub enum Report {
    /// All the edges do the same to the offers: they make the names at some positions, and count each so much more.
    Implied { born: Vec<usize>, counts: Vec<i32> },
    /// The change is one more offer. Before it come so many new names, which the role may take.
    Offered { births: usize },
}

/// What the registry does in a step, besides counting.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Naming {
    /// The offers that are new names which the label shows.
    pub shown: Vec<(usize, FamilyId)>,
    /// Whether the environment sends the names of the message.
    pub is_from_outside: bool,
    /// Whether two last offers are a name that a maker drops, and whether that is its last holder. The maker then uses
    /// it again as the new one. Each name less in use saves a factor in the number of states.
    pub recycles: bool,
}

pub struct Registry {
    pub process: ProcessId,
    held: Expr,
    /// The names that are never counted come first.
    constants: usize,
    index: Type,
    /// The constructor of each kind of name, with the function that gives its first that is not in use.
    /// The names that no label shows have no family.
    pools: BTreeMap<Option<FamilyId>, (usize, Helper)>,
    change: Option<DataId>,
    helpers: FxHashMap<&'static str, Helper>,
    pub branches: Vec<Process>,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.born.is_empty() && self.counts.is_empty()
    }
}

impl Report {
    pub fn offer_count(&self) -> usize {
        if let Report::Offered { births } = self { births + 1 } else { 0 }
    }

    pub fn of<'a>(edges: impl Iterator<Item = (&'a Change, &'a [Expr])> + Clone) -> Report {
        let implied = |(change, offers): (&Change, &[Expr])| {
            let position =
                |variable: &VarId| offers.iter().position(|it| it.kind == ExprKind::Var(*variable));
            let mut counts = vec![0; offers.len()];
            for (variable, &count) in &change.counts {
                counts[position(variable)?] = count;
            }
            Some(Report::Implied { born: change.born.iter().map(position).collect::<Option<_>>()?, counts })
        };
        let mut reports = edges.clone().map(implied);
        match reports.next().flatten() {
            Some(first) if reports.all(|other| other.as_ref() == Some(&first)) => first,
            _ => Report::Offered { births: edges.map(|(change, _)| change.born.len()).max().unwrap_or(0) },
        }
    }
}

/// Whether the registry has anything to do in the steps of some roles.
pub fn is_concerned(reports: &[Report], naming: &Naming) -> bool {
    let is_implied = |report: &Report| matches!(report, Report::Implied { born, .. } if born.is_empty());
    *naming != Naming::default()
        || !reports.iter().all(is_implied)
        || total_counts(reports).iter().any(|&it| it != 0)
}

fn total_counts(reports: &[Report]) -> Vec<i32> {
    let mut total = Vec::new();
    for report in reports {
        if let Report::Implied { counts, .. } = report {
            total.resize(counts.len(), 0);
            total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
    }
    total
}

fn bag() -> Type {
    Type::Bag(Type::Name.into())
}

fn names() -> Type {
    Type::List(Type::Name.into())
}

fn changed(op: Op, held: &Expr, name: &Expr) -> Expr {
    Expr::op(op, [held.clone(), Expr::collect(vec![name.clone()], bag())], bag())
}

fn is_held(name: &Expr, held: &Expr) -> Expr {
    Expr::test(Op::Member, [name.clone(), held.clone()])
}

/// Whether the environment knows a name. The public ones are the first constructors.
pub fn is_known(model: &Model, name: &Expr, extruded: impl Iterator<Item = usize>) -> Expr {
    let last = model.public_names.len().checked_sub(1).map(|last| construct(last, Vec::new(), &Type::Name));
    let is_public = last.map(|last| Expr::test(Op::Le, [name.clone(), last]));
    let is_extruded = extruded.map(|position| Expr::test(Op::Is(position as u32), [name.clone()]));
    Expr::any(is_public.into_iter().chain(is_extruded).collect())
}

impl Registry {
    /// No kind has more than `most` names at a time. All the constants are declared by now.
    pub fn new(
        model: &mut Model,
        name_type: DataId,
        kinds: impl Iterator<Item = Option<FamilyId>>,
        most: usize,
    ) -> Registry {
        let held = model.new_variable("held", bag());
        let process = model.new_process("Names", vec![held], Process::Stop);
        let constants = model[name_type].constructors.len();
        let index = Type::int("Index", Some(0), Some(most as i64));
        let mut pools = BTreeMap::new();
        for kind in kinds {
            let name = kind.map_or("fresh".to_owned(), |family| model[family].name.clone());
            let position =
                add_constructor(model, name_type, &name, vec![(format!("{name}_index"), index.clone())]);
            let (unused, [from, taken]) = Helper::new(
                model,
                &format!("unused_{name}"),
                [("from", &index), ("held", &bag())],
                &Type::Name,
            );
            let candidate = construct(position, vec![from.clone()], &Type::Name);
            let later = Expr::op(Op::Add, [from, Expr::int(1, index.clone())], Type::int("", Some(0), None));
            let later = unused.call([&Expr::op(Op::Check, [later], index.clone()), &taken]);
            // A family that has one name at a time shows it without an index.
            let is_single = kind.is_some_and(|family| !model[family].several);
            let body = Expr::conditional(is_held(&candidate, &taken), later, candidate.clone());
            unused.define(model, if is_single { candidate } else { body });
            pools.insert(kind, (position, unused));
        }
        let held = model.read(held);
        Registry {
            process,
            held,
            constants,
            index,
            pools,
            change: None,
            helpers: FxHashMap::default(),
            branches: Vec::new(),
        }
    }

    pub fn start(&self) -> Process {
        Process::Call(self.process, Vec::new(), vec![Expr::collect(Vec::new(), bag())])
    }

    /// The constructors of the names that the environment has learnt or made.
    pub fn extruded<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = usize> + 'a {
        let known = self.pools.iter().filter(|(kind, _)| kind.is_some_and(|family| model[family].extrudes));
        known.map(|(_, (position, _))| *position)
    }

    fn unused(&self, kind: Option<FamilyId>, taken: &Expr) -> Expr {
        self.pools[&kind].1.call([&Expr::int(0, self.index.clone()), taken])
    }

    /// A name that is never in use.
    pub fn spare_name(&self) -> Expr {
        let (_, last) = bounds(&self.index).expect("an index has bounds");
        construct(self.pools[&None].0, vec![Expr::int(last, self.index.clone())], &Type::Name)
    }

    /// Whether a name is one that no label shows, and has one holder.
    fn is_last_held(&self, name: Expr) -> Expr {
        let count = Expr::op(Op::Count, [self.held.clone(), name.clone()], natural());
        let is_made = Expr::test(Op::Is(self.pools[&None].0 as u32), [name]);
        Expr::all([is_made, Expr::test(Op::Eq, [count, Expr::int(1, natural())])])
    }

    pub fn change_type(&mut self, model: &mut Model) -> Type {
        Type::Data(*self.change.get_or_insert_with(|| {
            let fields =
                [("kept", Type::List(self.index.clone().into())), ("copied", names()), ("dropped", names())];
            let data = model.new_data_type("Change", Vec::new());
            add_constructor(model, data, "change", fields.map(|(name, ty)| (name.to_owned(), ty)).into());
            data
        }))
    }

    /// The offer that tells of a change. It cannot hold what the same action receives, so it gives those names by their
    /// positions among the names that are offered.
    pub fn offer(&mut self, model: &mut Model, change: &Change, received: &BTreeMap<VarId, usize>) -> Expr {
        let mut fields = [Vec::new(), Vec::new(), Vec::new()];
        for (variable, &count) in &change.counts {
            let (field, item) = match received.get(variable) {
                Some(&position) => (0, Expr::int(position, self.index.clone())),
                None => (if count > 0 { 1 } else { 2 }, model.read(*variable)),
            };
            fields[field].extend(vec![item; count.unsigned_abs() as usize]);
        }
        let [kept, copied, dropped] = fields;
        let fields = vec![list(kept, &self.index), list(copied, &Type::Name), list(dropped, &Type::Name)];
        construct(0, fields, &self.change_type(model))
    }

    fn holding(&mut self, model: &mut Model, held: &Expr, name: &Expr) -> Expr {
        let Some(last) = self.constants.checked_sub(1) else { return changed(Op::Union, held, name) };
        let helper = self.helpers.entry("hold").or_insert_with(|| {
            let (hold, [held, name]) =
                Helper::new(model, "hold", [("held", &bag()), ("name", &Type::Name)], &bag());
            let is_constant = Expr::test(Op::Le, [name.clone(), construct(last, Vec::new(), &Type::Name)]);
            hold.define(
                model,
                Expr::conditional(is_constant, held.clone(), changed(Op::Union, &held, &name)),
            );
            hold
        });
        helper.call([held, name])
    }

    /// The function that applies a change to the bag, given the names that were offered.
    fn noting(&mut self, model: &mut Model) -> Helper {
        if let Some(known) = self.helpers.get("noted") {
            return known.clone();
        }
        let ty = self.change_type(model);
        let (noted, [held, offered, change]) =
            Helper::new(model, "noted", [("held", &bag()), ("offered", &names()), ("what", &ty)], &bag());
        let types = [Type::List(self.index.clone().into()), names(), names()];
        let mut arms = Vec::new();
        // Each arm takes one item off a list. What is gained is counted first, since the same step may drop it.
        for (field, list_type) in types.iter().enumerate() {
            let first = model.new_variable(
                if field == 0 { "position" } else { "name" },
                list_type.element().expect("it is a list").clone(),
            );
            let rests: Vec<VarId> = ["kept", "copied", "dropped"]
                .iter()
                .zip(&types)
                .map(|(name, ty)| model.new_variable(*name, ty.clone()))
                .collect();
            let mut patterns: Vec<Pattern> = rests.iter().copied().map(Pattern::variable).collect();
            patterns[field] = Pattern::cons(Pattern::variable(first), Pattern::variable(rests[field]));
            let item = model.read(first);
            let held = match field {
                0 => self.holding(model, &held, &Expr::op(Op::Index, [offered.clone(), item], Type::Name)),
                1 => self.holding(model, &held, &item),
                _ => changed(Op::Difference, &held, &item),
            };
            let rest = construct(0, model.read_all(&rests), &ty);
            arms.push(Arm::new(vec![Pattern::Construct(0, patterns)], noted.call([&held, &offered, &rest])));
        }
        arms.push(Arm::new(vec![Pattern::Any], held));
        noted.define(model, Expr::matching(vec![change], arms, bag()));
        self.helpers.insert("noted", noted.clone());
        noted
    }

    /// The environment sends a name that it knows and that is public or in use, or the first new one.
    fn may_come(&mut self, model: &mut Model, name: &Expr, taken: &Expr) -> Expr {
        if !self.helpers.contains_key("may_come") {
            let (helper, [name, held]) =
                Helper::new(model, "may_come", [("name", &Type::Name), ("held", &bag())], &Type::Bool);
            let mut cases = vec![is_known(model, &name, std::iter::empty())];
            cases.push(Expr::all([is_held(&name, &held), is_known(model, &name, self.extruded(model))]));
            cases.extend(
                model.outside.map(|outside| Expr::test(Op::Eq, [name, self.unused(Some(outside), &held)])),
            );
            helper.define(model, Expr::any(cases));
            self.helpers.insert("may_come", helper);
        }
        self.helpers["may_come"].call([name, taken])
    }

    /// Adds the registry's part in a vector. Its offers are a message, and then those that the reports add.
    pub fn take_part(
        &mut self,
        network: &mut Network,
        port: GateId,
        types: &[Type],
        reports: &[Report],
        naming: &Naming,
    ) {
        let types = &types[..types.len() - 2 * usize::from(naming.recycles)];
        let implied_births = reports.iter().flat_map(|report| match report {
            Report::Implied { born, .. } => &born[..],
            Report::Offered { .. } => &[],
        });
        let message = types.len() - reports.iter().map(Report::offer_count).sum::<usize>();
        let spare = (message..types.len()).filter(|&position| types[position] == Type::Name);
        let births: BTreeMap<usize, Option<FamilyId>> =
            (implied_births.copied().chain(spare).map(|position| (position, None)))
                .chain(naming.shown.iter().map(|&(position, family)| (position, Some(family))))
                .collect();
        let mut variables = Vec::new();
        let mut conditions = Vec::new();
        let mut offers = Vec::new();
        let mut taken = self.held.clone();
        for (position, ty) in types.iter().enumerate() {
            let is_sent_in = naming.is_from_outside
                && position > 0
                && *ty == Type::Name
                && !births.contains_key(&position);
            let offer = births.get(&position).map(|&kind| self.unused(kind, &taken)).unwrap_or_else(|| {
                let is_change = self.change.map(Type::Data).as_ref() == Some(ty);
                let is_first = !types[..position].contains(ty);
                let name = if !is_change {
                    "name"
                } else if is_first {
                    "first"
                } else {
                    "second"
                };
                variables.push(network.filler(name, ty));
                network.model.read(variables[variables.len() - 1])
            });
            conditions.extend(is_sent_in.then(|| self.may_come(&mut network.model, &offer, &taken)));
            if is_sent_in || births.contains_key(&position) {
                taken = changed(Op::Union, &taken, &offer);
            }
            offers.push(offer);
        }
        let model = &mut network.model;
        let counts = total_counts(reports);
        let repeated = |sign: i32| {
            counts.iter().zip(&offers).flat_map(move |(count, it)| vec![it; (sign * count).max(0) as usize])
        };
        let mut held = repeated(1).fold(self.held.clone(), |held, name| self.holding(model, &held, name));
        let offered =
            list(offers.iter().filter(|offer| offer.ty == Type::Name).cloned().collect(), &Type::Name);
        for change in offers[message..].iter().filter(|offer| offer.ty != Type::Name) {
            held = self.noting(model).call([&held, &offered, change]);
        }
        held = repeated(-1).fold(held, |held, name| changed(Op::Difference, &held, name));
        if naming.recycles {
            let asked = [network.filler("old", &Type::Name), network.filler("is_last", &Type::Bool)];
            let [old, is_last] = asked.map(|variable| network.model.read(variable));
            conditions.push(Expr::test(Op::Eq, [is_last.clone(), self.is_last_held(old.clone())]));
            variables.extend(asked);
            offers.extend([old, is_last]);
        }
        let step = Process::act(vec![Action { gate: port, offers }], Pos::default());
        let body = step.then(Vec::new(), Process::Call(self.process, Vec::new(), vec![held]));
        self.branches.push(Process::choose(variables, Expr::all(conditions), body, Pos::default()));
    }
}
