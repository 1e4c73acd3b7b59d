//! Names that are made at run time, as data. Until a label shows it, a name is `anonymous(family, number)`, and
//! each step renumbers these in the order in which the state holds them. A shown name is `family(index)`.

use pahub_ir::{
    Arm, Constructor, DataId, Expr, ExprKind, Family, FamilyId, Field, Model, Op, Pattern, Pos, Type, VarId,
};

use crate::expressions::{Helper, Values, concatenation, list, natural, successor};
use crate::moves::Joint;
use crate::states::parts;
use crate::{Output, Refusal, construct};

/// The text of an input triples with each name, and its transitions multiply faster still.
const MOST_RECEIVED: usize = 8;

pub struct Names {
    state: Type,
    /// (state, names): its names, and then those.
    held: Helper,
    /// (name or state, old, new)
    replaced: [Helper; 2],
    /// (name or state, the names of the whole state)
    renumbered: [Helper; 2],
    /// (name, the names that are taken): how a label shows it.
    shown: Helper,
    /// (names, the names that are taken): how a label shows the last, after it has shown the others.
    last_shown: Helper,
    /// (name): whether the environment knows it.
    known: Helper,
    /// (names): those that the environment knows.
    known_among: Helper,
}

/// Who makes a name. Each has numbers of its own, so that the names of one step differ.
#[derive(Clone, Copy)]
pub enum Maker {
    Summand,
    Sender,
    Receiver,
}

/// A name that no label has shown yet. Its constructor follows those of the public names.
pub fn born(output: &Output, family: FamilyId, number: i64) -> Expr {
    let family = Expr::int(if output.is_sealed { 0 } else { family.0 }, natural());
    construct(output.source.public_names.len(), vec![family, Expr::int(number, Type::integer())], &Type::Name)
}

/// Numbers below zero are those of the names that the present step makes.
pub fn unborn(output: &Output, family: FamilyId, maker: Maker, count: usize) -> Expr {
    const MAKERS: usize = 3;
    born(output, family, -1 - (MAKERS * count + maker as usize) as i64)
}

fn names_type() -> Type {
    Type::List(Type::Name.into())
}

/// The head and the tail of a list of names, and whether it is empty.
fn split(names: &Expr) -> (Expr, Expr, Expr) {
    let is_empty = Expr::test(Op::Eq, [names.clone(), list(vec![], &Type::Name)]);
    (
        Expr::op(Op::Head, [names.clone()], Type::Name),
        Expr::op(Op::Tail, [names.clone()], names_type()),
        is_empty,
    )
}

/// Written out in place, each name of a label would hold several copies of all the earlier ones.
fn showing_in_turn(model: &mut Model, shown: &Helper, replaced: &Helper) -> Helper {
    let name = &Type::Name;
    let names = &names_type();
    let cons = |head: Expr, tail: Expr| Expr::op(Op::Cons, [head, tail], names_type());
    let (each_replaced, [among, old, new]) =
        Helper::new(model, "each_replaced", [("names", names), ("old", name), ("new", name)], names);
    let (head, tail, is_empty) = split(&among);
    let changed = cons(replaced.call([&head, &old, &new]), each_replaced.call([&tail, &old, &new]));
    each_replaced.define(model, Expr::conditional(is_empty, among, changed));
    let (last_shown, [sent, taken]) =
        Helper::new(model, "last_shown", [("names", names), ("taken", names)], name);
    let (head, tail, _) = split(&sent);
    let first = shown.call([&head, &taken]);
    let later = last_shown.call([&each_replaced.call([&tail, &head, &first]), &cons(first.clone(), taken)]);
    last_shown.define(model, Expr::conditional(split(&tail).2, first, later));
    last_shown
}

impl Names {
    pub fn new(output: &mut Output, state_data: DataId) -> Names {
        let source = output.source;
        let model = &mut output.model;
        let state = Type::Data(state_data);
        let name = &Type::Name;
        let names = &names_type();
        let families = if output.is_sealed { &[][..] } else { &source.families };
        let field = |name: &str, ty| Field { name: name.into(), ty };
        let constructors = &mut model[output.name_type].constructors;
        let anonymous = constructors.len();
        constructors.push(Constructor {
            name: "anonymous".into(),
            fields: vec![field("family", natural()), field("number", Type::integer())],
        });
        constructors.extend(
            families
                .iter()
                .map(|it| Constructor { name: it.name.clone(), fields: vec![field("", natural())] }),
        );
        let (held, [whole, others]) =
            Helper::new(model, "held", [("state", &state), ("others", names)], names);
        let (replaced, [it, old, new]) =
            Helper::new(model, "replaced", [("name", name), ("old", name), ("new", name)], name);
        replaced.define(model, Expr::conditional(Expr::test(Op::Eq, [it.clone(), old]), new, it));
        let (all_replaced, [before, old, new]) =
            Helper::new(model, "all_replaced", [("state", &state), ("old", name), ("new", name)], &state);
        let (all_renumbered, [unnumbered, order]) =
            Helper::new(model, "all_renumbered", [("state", &state), ("names", names)], &state);
        let (known, [it]) = Helper::new(model, "known", [("name", name)], &Type::Bool);
        let secret = families
            .iter()
            .zip(anonymous + 1..)
            .filter(|(family, _)| !family.extrudes)
            .map(|(_, position)| position);
        let secret =
            secret.chain([anonymous]).map(|position| Expr::test(Op::Is(position as u32), [it.clone()]));
        known.define(model, Expr::test(Op::Not, [Expr::any(secret.collect())]));
        let (known_among, [among]) = Helper::new(model, "known_among", [("names", names)], names);
        let (head, tail, is_empty) = split(&among);
        let kept = Expr::conditional(known.call([&head]), list(vec![head], name), list(vec![], name));
        known_among.define(
            model,
            Expr::conditional(is_empty, among, concatenation(&[kept, known_among.call([&tail])], name)),
        );
        let renumbered = [renumbering(model, anonymous), all_renumbered];
        let shown = showing(model, anonymous, families);
        let last_shown = showing_in_turn(model, &shown, &replaced);
        let replaced = [replaced, all_replaced];
        let this = Names { state, held, replaced, renumbered, shown, last_shown, known, known_among };
        let body = by_constructor(model, state_data, &whole, names, |_, fields| {
            this.held_before(fields, others.clone())
        });
        this.held.define(model, body);
        let body = by_constructor(model, state_data, &before, &this.state, |position, fields| {
            construct(
                position,
                this.each(fields, &this.replaced, |change, field| change.call([field, &old, &new])),
                &this.state,
            )
        });
        this.replaced[1].define(model, body);
        let body = by_constructor(model, state_data, &unnumbered, &this.state, |position, fields| {
            construct(
                position,
                this.each(fields, &this.renumbered, |change, field| change.call([field, &order])),
                &this.state,
            )
        });
        this.renumbered[1].define(model, body);
        this
    }

    fn held_by(&self, fields: &[Expr]) -> Expr {
        self.held_before(fields, list(Vec::new(), &Type::Name))
    }

    fn held_before(&self, fields: &[Expr], others: Expr) -> Expr {
        fields.iter().rfold(others, |later, field| match &field.ty {
            Type::Name => Expr::op(Op::Cons, [field.clone(), later], names_type()),
            ty if *ty == self.state => self.held.call([field, &later]),
            _ => later,
        })
    }

    /// Changes the fields that are names by the first helper, and those that are states by the second.
    fn each(
        &self,
        fields: &[Expr],
        helpers: &[Helper; 2],
        change: impl Fn(&Helper, &Expr) -> Expr,
    ) -> Vec<Expr> {
        let changed = |field: &Expr| match &field.ty {
            Type::Name => change(&helpers[0], field),
            ty if *ty == self.state => change(&helpers[1], field),
            _ => field.clone(),
        };
        fields.iter().map(changed).collect()
    }

    /// Gives a step from the state with these fields its new names, the environment's names and its label.
    /// The result are bindings that its next state needs.
    pub fn settle(
        &self,
        output: &mut Output,
        step: &mut Joint,
        fields: &[Expr],
    ) -> Result<Vec<(VarId, Expr)>, Refusal> {
        let made =
            step.guard.fresh.iter().enumerate().map(|(count, &(variable, family))| {
                (variable, unborn(output, family, Maker::Summand, count))
            });
        let made = made.collect();
        step.put(&mut output.model, &made);
        let mut taken = vec![self.held_by(fields)];
        for action in step.actions.iter().filter(|action| output.is_channel(action.gate)) {
            let channel =
                action.offers.first().filter(|channel| !matches!(channel.kind, ExprKind::Literal(_)));
            step.guard.tests.extend(channel.map(|channel| self.known.call([channel])));
        }
        // The names that were sent since the last was received, and how many were received.
        let mut changes = Vec::new();
        let mut sent = Vec::new();
        let mut received = 0;
        let offers = step
            .actions
            .iter()
            .enumerate()
            .flat_map(|(action, it)| (0..it.offers.len()).map(move |offer| (action, offer)));
        for (action, offer) in offers.collect::<Vec<_>>() {
            let mut name = step.actions[action].offers[offer].clone();
            if name.ty != Type::Name
                || output.is_sealed
                || matches!(name.kind, ExprKind::Literal(_))
                || offer == 0 && output.is_channel(step.actions[action].gate)
            {
                continue;
            }
            let all_taken = concatenation(&taken[..taken.len() - sent.len()], &Type::Name);
            if let ExprKind::Var(variable) = name.kind
                && step.guard.chosen.contains(&variable)
            {
                (sent, received) = (Vec::new(), received + 1);
                if received > MOST_RECEIVED {
                    let what = format!("an input of more than {MOST_RECEIVED} names from the environment");
                    return Err(Refusal::new(what, Pos::default()));
                }
                self.receive(output, step, variable, &concatenation(&taken, &Type::Name));
            } else {
                let earlier = &changes[..changes.len() - sent.len()];
                name = earlier.iter().fold(name, |name, (old, new)| self.replaced[0].call([&name, old, new]));
                sent.push(name.clone());
                step.actions[action].offers[offer] = match sent.len() {
                    1 => self.shown.call([&name, &all_taken]),
                    _ => self.last_shown.call([&list(sent.clone(), &Type::Name), &all_taken]),
                };
                changes.push((name, step.actions[action].offers[offer].clone()));
            }
            taken.push(list(vec![step.actions[action].offers[offer].clone()], &Type::Name));
        }
        if step.guard.chosen.iter().any(|&variable| output.model[variable].ty == Type::Name) {
            return Err(Refusal::new("the choice of a name that no action receives", Pos::default()));
        }
        Ok(self.renumber(&mut output.model, &mut step.states[0].1, &changes))
    }

    /// The environment sends a public name, one that it knows of those that are taken, or a new one.
    fn receive(&self, output: &mut Output, step: &mut Joint, variable: VarId, taken: &Expr) {
        let public = (0..output.source.public_names.len())
            .map(|position| construct(position, Vec::new(), &Type::Name));
        let new = output
            .source
            .outside
            .map(|family| self.shown.call([&unborn(output, family, Maker::Summand, 0), taken]));
        let options = concatenation(
            &[list(public.chain(new).collect(), &Type::Name), self.known_among.call([taken])],
            &Type::Name,
        );
        let index = output.model.new_variable("option", natural());
        step.guard.chosen.retain(|&chosen| chosen != variable);
        step.guard.chosen.push(index);
        let index = output.model.read(index);
        step.guard
            .tests
            .insert(0, Expr::test(Op::Lt, [index.clone(), Expr::op(Op::Size, [options.clone()], natural())]));
        step.put(
            &mut output.model,
            &Values::from_iter([(variable, Expr::op(Op::Index, [options, index], Type::Name))]),
        );
    }

    fn renumber(&self, model: &mut Model, state: &mut Expr, changes: &[(Expr, Expr)]) -> Vec<(VarId, Expr)> {
        let (position, fields) = parts(state);
        let mut fields = changes.iter().fold(fields.to_vec(), |fields, (old, new)| {
            self.each(&fields, &self.replaced, |change, field| change.call([field, old, new]))
        });
        let mut bindings = Vec::new();
        let mut bind = |name: &str, value: &mut Expr| {
            let variable = model.new_variable(name, value.ty.clone());
            bindings.push((variable, std::mem::replace(value, model.read(variable))));
        };
        fields
            .iter_mut()
            .filter(|field| field.ty == self.state && !matches!(field.kind, ExprKind::Var(_)))
            .for_each(|field| bind("next", field));
        let mut order = self.held_by(&fields);
        bind("names", &mut order);
        *state = construct(
            position,
            self.each(&fields, &self.renumbered, |change, field| change.call([field, &order])),
            &self.state,
        );
        bindings
    }
}

/// A `Match` with an arm for each constructor.
fn by_constructor(
    model: &mut Model,
    data: DataId,
    subject: &Expr,
    result: &Type,
    body: impl Fn(usize, &[Expr]) -> Expr,
) -> Expr {
    let constructors = model[data].constructors.clone();
    let arm = |(position, constructor): (usize, Constructor)| {
        let variables: Vec<VarId> =
            constructor.fields.into_iter().map(|it| model.new_variable(it.name, it.ty)).collect();
        let fields: Vec<Expr> = variables.iter().map(|&variable| model.read(variable)).collect();
        let patterns =
            vec![Pattern::Construct(position as u32, variables.into_iter().map(Pattern::variable).collect())];
        Arm::new(patterns, body(position, &fields))
    };
    let arms = constructors.into_iter().enumerate().map(arm).collect();
    Expr::matching(vec![subject.clone()], arms, result.clone())
}

fn family_of(name: &Expr, anonymous: usize) -> Expr {
    Expr::op(Op::Field(anonymous as u32, 0), [name.clone()], natural())
}

fn renumbering(model: &mut Model, anonymous: usize) -> Helper {
    let parameters = [("name", &Type::Name), ("names", &names_type())];
    let (position, [name, names]) = Helper::new(model, "position", parameters, &natural());
    let head = model.new_variable("first", Type::Name);
    let tail = model.new_variable("others", names_type());
    let later = successor(position.call([&name, &model.read(tail)]));
    let arm = Arm::new(
        vec![Pattern::Cons(Pattern::variable(head).into(), Pattern::variable(tail).into())],
        Expr::conditional(Expr::test(Op::Eq, [model.read(head), name]), Expr::int(0, natural()), later),
    );
    position.define(model, Expr::matching(vec![names], vec![arm], natural()));
    let (renumbered, [name, names]) = Helper::new(model, "renumbered", parameters, &Type::Name);
    let numbered =
        construct(anonymous, vec![family_of(&name, anonymous), position.call([&name, &names])], &Type::Name);
    renumbered.define(
        model,
        Expr::conditional(Expr::test(Op::Is(anonymous as u32), [name.clone()]), numbered, name),
    );
    renumbered
}

/// An anonymous name takes the least index that its family has free.
fn showing(model: &mut Model, anonymous: usize, families: &[Family]) -> Helper {
    let number = &natural();
    let names = &names_type();
    let (least, [family, index, taken]) = Helper::new(
        model,
        "least_free",
        [("family", number), ("index", number), ("taken", names)],
        &Type::Name,
    );
    let (member, [which, numbered]) =
        Helper::new(model, "member", [("family", number), ("index", number)], &Type::Name);
    let arms = families.iter().enumerate().map(|(position, it)| {
        Arm::new(
            vec![Pattern::Literal(pahub_ir::Literal::Int(position.into()))],
            construct(
                anonymous + 1 + position,
                vec![if it.several { numbered.clone() } else { Expr::int(0, natural()) }],
                &Type::Name,
            ),
        )
    });
    member.define(model, Expr::matching(vec![which], arms.collect(), Type::Name));
    let candidate = member.call([&family, &index]);
    let next = successor(index);
    let has_others = Expr::test(Op::Ne, [candidate.clone(), member.call([&family, &next])]);
    let is_taken = Expr::all([Expr::test(Op::Member, [candidate.clone(), taken.clone()]), has_others]);
    least.define(model, Expr::conditional(is_taken, least.call([&family, &next, &taken]), candidate));
    let (shown, [name, taken]) =
        Helper::new(model, "shown", [("name", &Type::Name), ("taken", names)], &Type::Name);
    let first_shown = least.call([&family_of(&name, anonymous), &Expr::int(0, natural()), &taken]);
    shown.define(
        model,
        Expr::conditional(Expr::test(Op::Is(anonymous as u32), [name.clone()]), first_shown, name),
    );
    shown
}
