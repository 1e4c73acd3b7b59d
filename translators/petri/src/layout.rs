//! The shared variable of each place: a counter, a bag, or an array of bags.
//!
//! A step is remembered by the cells that it reads, so a place with many possible markings is cut into slices,
//! each for the tokens with one key. The choice changes the speed alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use pahub_ir::{ArrayType, Expr, ExprKind, Model, Op, Process, Shared, SharedId, Type};
use pahub_petri::ArcKind;

use crate::build::{self, arithmetic, as_integer, bag_of, combine, convert, known_weight};
use crate::net::{Key, Net, Ordinal, Place, Term};
use crate::{Options, names};

/// A place with about so many markings stays whole.
const FEW_MARKINGS: u64 = 256;
/// The sets of places that the search for a bound may try.
const BOUND_EFFORT: u32 = 200;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Counter,
    /// `choices` ranks it as a source of bindings: 0 if it holds few tokens, and more for a constant table.
    Whole {
        choices: u8,
    },
    Sliced(Key),
}

pub(crate) struct Store {
    pub shape: Shape,
    pub colour: Type,
    pub id: SharedId,
    ty: Type,
}

impl Store {
    /// The counter or bag at a path, which is empty unless the place is sliced.
    pub fn read(&self, path: Option<Expr>) -> Expr {
        let whole = Expr::new(ExprKind::Shared(self.id), self.ty.clone());
        match path {
            Some(index) => Expr::op(Op::Index, [whole, index], bag_of(&self.colour)),
            None => whole,
        }
    }

    pub fn write(&self, path: Option<Expr>, value: Expr) -> Process {
        Process::Assign(self.id, path.into_iter().collect(), value)
    }

    /// Where the tokens of a colour lie.
    pub fn path(&self, colour: &Expr) -> Option<Expr> {
        if let Shape::Sliced(key) = self.shape { Some(slice(key, colour)) } else { None }
    }

    /// The number of tokens in a place that is not sliced.
    pub fn total(&self) -> Expr {
        if let Shape::Counter = self.shape { self.read(None) } else { build::size(self.read(None)) }
    }

    /// The number of tokens of one colour, or of all, in a place that is not sliced.
    pub fn count(&self, colour: Option<&Expr>) -> Expr {
        match (colour, self.shape) {
            (None, _) | (_, Shape::Counter) => self.total(),
            (Some(colour), _) => Expr::op(Op::Count, [self.read(None), colour.clone()], build::natural()),
        }
    }

    /// The condition that so many tokens of a colour are there.
    pub fn holds(&self, number: u64, colour: &Expr) -> Expr {
        let bag = self.read(self.path(colour));
        if number == 1 {
            return Expr::test(Op::Member, [colour.clone(), bag]);
        }
        Expr::test(
            Op::Ge,
            [Expr::op(Op::Count, [bag, colour.clone()], build::natural()), build::count(number)],
        )
    }
}

fn slice(key: Key, colour: &Expr) -> Expr {
    let part = key.component.map_or(colour.clone(), |position| build::component(colour.clone(), position));
    let (number, first) = match (key.ordinal, &part.kind) {
        (Ordinal::Position, ExprKind::Construct(position, _)) => return Expr::integer(*position),
        (Ordinal::Position, _) => return convert(part, Type::integer()),
        (Ordinal::From(first), _) => (part, first),
        (Ordinal::Indexed(first), ExprKind::Construct(_, fields)) => (fields[0].clone(), first),
        (Ordinal::Indexed(first), _) => (Expr::op(Op::Field(0, 0), [part], Type::integer()), first),
    };
    // An input arc may ask for a colour outside the set, which is then not found.
    let count = i64::from(key.count);
    match as_integer(&number).and_then(|number| number.checked_sub(first)) {
        Some(offset) => Expr::integer(offset.rem_euclid(count)),
        None => arithmetic(Op::Mod, arithmetic(Op::Sub, number, Expr::integer(first)), Expr::integer(count)),
    }
}

/// The net with its colours forgotten.
struct Skeleton {
    initial: Vec<u64>,
    /// By transition: the most that it adds to each of its places.
    gains: Vec<HashMap<usize, i64>>,
    /// By place: the transitions that change it.
    changers: Vec<Vec<usize>>,
}

impl Skeleton {
    const UNKNOWN: u64 = 1 << 40;

    fn of(net: &Net) -> Skeleton {
        let most = |terms: &[Term]| known_weight(terms).unwrap_or(u64::MAX).min(Skeleton::UNKNOWN);
        let mut gains = Vec::new();
        let mut changers = vec![Vec::new(); net.places.len()];
        for (number, transition) in net.transitions.iter().enumerate() {
            let gain = |place: usize| {
                let [taken, given] = transition.effect(place);
                if !taken.is_empty() || !given.is_empty() || transition.resets(place) {
                    changers[place].push(number);
                }
                (place, most(&given) as i64 - known_weight(&taken).map_or(0, |_| most(&taken)) as i64)
            };
            gains.push(transition.places().into_iter().map(gain).collect());
        }
        Skeleton { initial: net.places.iter().map(|place| most(&place.initial)).collect(), gains, changers }
    }

    /// Whether a place lies in a set that starts with at most so many tokens, and to which no transition adds.
    fn is_bounded(&self, place: usize, bound: u64) -> bool {
        let mut set = PlaceSet::default();
        self.completes(&mut set, place, bound, &mut { BOUND_EFFORT })
    }

    /// Whether there is such a set with these places and one more. If not, the set is left as it was.
    fn completes(&self, set: &mut PlaceSet, place: usize, bound: u64, effort: &mut u32) -> bool {
        *effort = effort.saturating_sub(1);
        if *effort == 0 || self.initial[place] > bound {
            return false;
        }
        self.change(set, place, 1);
        let Some(&adder) = set.adders.first() else { return true };
        let is_source = |&(place, &gain): &(&usize, &i64)| gain < 0 && !set.places.contains(place);
        let mut sources: Vec<usize> = self.gains[adder].iter().filter(is_source).map(|it| *it.0).collect();
        sources.sort_by_key(|&place| (self.initial[place] != 1, place));
        let left = bound - self.initial[place];
        let is_complete = sources.into_iter().any(|source| self.completes(set, source, left, effort));
        if !is_complete {
            self.change(set, place, -1);
        }
        is_complete
    }

    /// Adds a place to a set, or with a negative sign takes it out.
    fn change(&self, set: &mut PlaceSet, place: usize, sign: i64) {
        match sign > 0 {
            true => set.places.insert(place),
            false => set.places.remove(&place),
        };
        for &transition in &self.changers[place] {
            let gain = set.gains.entry(transition).or_default();
            *gain += sign * self.gains[transition][&place];
            match *gain > 0 {
                true => set.adders.insert(transition),
                false => set.adders.remove(&transition),
            };
        }
    }
}

#[derive(Default)]
struct PlaceSet {
    places: BTreeSet<usize>,
    /// The most that each transition adds to them together, and the transitions that may add some.
    gains: BTreeMap<usize, i64>,
    adders: BTreeSet<usize>,
}

fn shapes(net: &Net, options: &Options) -> Vec<Shape> {
    let skeleton = Skeleton::of(net);
    let mut needs_whole: Vec<bool> =
        net.places.iter().map(|place| options.whole_places || place.capacity.is_some()).collect();
    for arc in net.transitions.iter().flat_map(|transition| &transition.arcs) {
        needs_whole[arc.place] |=
            !matches!(arc.kind, ArcKind::Input | ArcKind::Output) || known_weight(&arc.terms).is_none();
    }
    for reading in net.transitions.iter().flat_map(|transition| &transition.readings) {
        needs_whole[reading.place] = true;
    }
    let shape = |(number, place): (usize, &Place)| {
        let few = place.colour.size.map_or(1, |size| FEW_MARKINGS.ilog(size.max(2)).max(1));
        match place.colour.key {
            _ if place.colour.size == Some(1) => Shape::Counter,
            _ if skeleton.is_bounded(number, few.into()) => Shape::Whole { choices: 0 },
            _ if skeleton.changers[number].is_empty() => Shape::Whole { choices: 4 },
            Some(key) if !needs_whole[number] => Shape::Sliced(key),
            _ => Shape::Whole { choices: 3 },
        }
    };
    net.places.iter().enumerate().map(shape).collect()
}

pub(crate) fn lay_out(net: &Net, model: &mut Model, options: &Options) -> Vec<Store> {
    let names = names::of_nodes(net.places.iter().map(|place| &place.title));
    let store = |((place, shape), name): ((&Place, Shape), String)| {
        let colour = place.colour.ty.clone();
        let initial = match shape {
            Shape::Counter => build::weight(&place.initial),
            Shape::Whole { .. } => build::bag(&place.initial, &colour),
            Shape::Sliced(key) => sliced(model, key, place),
        };
        let ty = initial.ty.clone();
        let id = model.add_shared(Shared { name, ty: ty.clone(), initial, is_place: true });
        Store { shape, colour, id, ty }
    };
    net.places.iter().zip(shapes(net, options)).zip(names).map(store).collect()
}

/// The initial marking of a place, sorted into its slices.
fn sliced(model: &mut Model, key: Key, place: &Place) -> Expr {
    let colour = &place.colour.ty;
    let bag = bag_of(&place.colour.ty);
    let ty = Type::Array(Arc::new(ArrayType {
        name: "Slices".to_owned(),
        element: bag.clone(),
        length: key.count,
    }));
    let empty = Expr::op(Op::Fill, [Expr::collect(Vec::new(), bag.clone())], ty.clone());
    if place.initial.is_empty() {
        return empty;
    }
    let list = build::list_of(colour);
    let parameters = [
        ("marking", bag.clone()),
        ("colours", list.clone()),
        ("done", build::natural()),
        ("slices", ty.clone()),
    ];
    let parameters = parameters.map(|(name, ty)| model.new_variable(name, ty));
    let sort = model.new_function("sort_into_slices", parameters.to_vec(), ty.clone());
    let [marking, colours, done, slices] = parameters.map(|parameter| model.read(parameter));
    // By colour and by position: a count may be huge, and the tail of a list is a copy.
    let next = Expr::op(Op::Index, [colours.clone(), done.clone()], colour.clone());
    let index = slice(key, &next);
    let number = Expr::op(Op::Count, [marking.clone(), next.clone()], build::natural());
    let old = Expr::op(Op::Index, [slices.clone(), index.clone()], bag.clone());
    let new = combine(Op::Union, old, combine(Op::Scale, Expr::collect(vec![next], bag), number));
    let is_left = Expr::test(Op::Lt, [done.clone(), build::size(colours.clone())]);
    let done = combine(Op::Add, done, build::count(1));
    let updated = Expr::op(Op::Update, [slices.clone(), index, new], ty);
    model[sort].body =
        Expr::conditional(is_left, model.call(sort, vec![marking, colours, done, updated]), slices);
    let marking = build::bag(&place.initial, colour);
    let colours = convert(convert(marking.clone(), Type::Set(Arc::new(colour.clone()))), list);
    model.call(sort, vec![marking, colours, build::count(0), empty])
}
