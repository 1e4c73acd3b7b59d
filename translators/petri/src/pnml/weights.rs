//! PIPE's weights that depend on the marking, with the rules by which its arcs enable a transition.

use pahub_ir::{Expr, Op, Pos, Type};
use pahub_petri::ArcKind;
use pahub_petri::pnml::{self, Weight};
use pahub_source::deeper;

use super::Translator;
use crate::build::{self, combine};
use crate::net::{Place, Reading, Term, Transition};

/// What the weights of one transition are translated in.
struct Context<'c> {
    places: &'c [Place],
    transition: &'c mut Transition,
    pos: Pos,
}

/// Whether integers compute it as floats would.
fn is_whole(weight: &Weight) -> bool {
    deeper(|| match weight {
        Weight::Number(number) => number.fract() == 0.0 && *number <= f64::from(u32::MAX),
        Weight::Tokens(..) | Weight::Capacity(_) => true,
        Weight::Floor(inner) | Weight::Ceiling(inner) => is_whole(inner),
        Weight::Arithmetic(operator, sides) => *operator != '/' && sides.iter().all(is_whole),
    })
}

fn as_type(integer: Expr, ty: &Type) -> Expr {
    if *ty == Type::Float { build::convert(integer, Type::Float) } else { Expr { ty: ty.clone(), ..integer } }
}

impl Translator<'_> {
    /// The tokens that an arc moves. The transition gains the conditions under which it can.
    ///
    /// An input arc needs a place that is not empty, and as many tokens as its weight before that is rounded down.
    pub(super) fn varying(
        &mut self,
        arc: &pnml::Arc,
        weights: &[(usize, Weight)],
        places: &[Place],
        transition: &mut Transition,
    ) -> Vec<Term> {
        let mut context = Context { places, transition, pos: self.model.pos(self.sources, arc.span) };
        let is_input = matches!(arc.kind, ArcKind::Input | ArcKind::Read);
        if is_input {
            let present = self.count(arc.place, None, &mut context);
            context.transition.guard.push(Expr::test(Op::Gt, [present, build::count(0)]));
        }
        let mut terms = Vec::new();
        for (class, weight) in weights {
            let ty = if is_whole(weight) { Type::integer() } else { Type::Float };
            let value = self.weight(weight, &ty, &mut context);
            if arc.kind == ArcKind::Inhibitor || is_input && ty == Type::Float {
                let present = as_type(self.count(arc.place, Some(*class), &mut context), &ty);
                let relation = if is_input { Op::Ge } else { Op::Lt };
                context.transition.guard.push(Expr::test(relation, [present, value.clone()]));
            }
            if arc.kind == ArcKind::Inhibitor {
                continue;
            }
            let number =
                if ty == Type::Float { Expr::op(Op::Floor, [value], Type::integer()) } else { value };
            let message =
                format!("the weight of an arc at {} is negative", places[arc.place].title.describe("place"));
            context.transition.checks.push((
                Expr::test(Op::Ge, [number.clone(), build::count(0)]),
                message,
                context.pos,
            ));
            let colour = &places[arc.place].colour.ty;
            let one = Expr::collect(vec![build::constant(*class, colour)], build::bag_of(colour));
            let number = Expr::op(Op::Max, [number, build::count(0)], build::natural());
            terms.push(Term::Bag(combine(Op::Scale, one, number)));
        }
        terms
    }

    fn count(&mut self, place: usize, class: Option<usize>, context: &mut Context) -> Expr {
        let colour = class.zip(self.classes.as_ref()).map(|(class, ty)| build::constant(class, ty));
        let readings = &mut context.transition.readings;
        if let Some(known) = readings.iter().find(|known| known.place == place && known.colour == colour) {
            return self.model.read(known.variable);
        }
        let name = format!("in_{}", crate::names::identifier(&context.places[place].title.name));
        let variable = self.model.new_variable(name, build::natural());
        readings.push(Reading { variable, place, colour });
        self.model.read(variable)
    }

    fn weight(&mut self, weight: &Weight, ty: &Type, context: &mut Context) -> Expr {
        let floor = |value: Expr| as_type(Expr::op(Op::Floor, [value], Type::integer()), ty);
        let negated = |value: Expr| Expr::op(Op::Neg, [value], ty.clone());
        deeper(|| match weight {
            Weight::Number(number) if *ty == Type::Float => Expr::float(*number),
            Weight::Number(number) => Expr::integer(*number as i64),
            Weight::Tokens(place, class) => as_type(self.count(*place, *class, context), ty),
            Weight::Capacity(place) => {
                as_type(build::count(context.places[*place].capacity.unwrap_or(0)), ty)
            }
            Weight::Floor(inner) | Weight::Ceiling(inner) if *ty != Type::Float => {
                self.weight(inner, ty, context)
            }
            Weight::Floor(inner) => floor(self.weight(inner, ty, context)),
            Weight::Ceiling(inner) => negated(floor(negated(self.weight(inner, ty, context)))),
            Weight::Arithmetic(operator, sides) => {
                let sides = sides.each_ref().map(|side| self.weight(side, ty, context));
                match operator {
                    '+' => Expr::op(Op::Add, sides, ty.clone()),
                    '-' => Expr::op(Op::Sub, sides, ty.clone()),
                    '*' => Expr::op(Op::Mul, sides, ty.clone()),
                    _ => Expr::op(Op::Divide, sides, ty.clone()).at(context.pos),
                }
            }
        })
    }
}
