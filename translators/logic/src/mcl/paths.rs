//! MCL's regular formulas. Each leaves in scope the variables that it exports.

use pahub_ir::formula::{Formula, Path};
use pahub_ir::{Expr, Op, Type, VarId};
use pahub_logic::mcl::{Declaration, Kind, Term};
use pahub_source::deeper;

use super::Translator;
use super::data::nat;

/// A branch, and the variables that it exports.
type Branch = (Path, Vec<(String, VarId)>);

fn nil() -> Path {
    Path::Sequence(Vec::new())
}

fn holds(op: Op, left: &Expr, right: &Expr) -> Path {
    Path::test(Formula::Test(Expr::test(op, [left.clone(), right.clone()])))
}

/// The body as long as the condition holds.
fn repeated(condition: Formula, body: Path) -> Path {
    let round = Path::Sequence(vec![Path::test(condition.clone()), body]);
    Path::Sequence(vec![round.star(), Path::test(condition.negated())])
}

/// The first branch whose condition holds, or else the last, which has none.
fn first_that_holds(conditions: Vec<Formula>, mut branches: Vec<Path>) -> Path {
    let last = branches.pop().unwrap_or_else(nil);
    conditions.into_iter().zip(branches).rfold(last, |otherwise, (condition, then)| {
        let guarded = |condition, path| Path::Sequence(vec![Path::test(condition), path]);
        Path::Choice(vec![guarded(condition.clone(), then), guarded(condition.negated(), otherwise)])
    })
}

impl Translator<'_> {
    pub(super) fn path(&mut self, term: &Term) -> Path {
        deeper(|| match &term.kind {
            Kind::Nil => nil(),
            Kind::Chain(".", parts) => Path::Sequence(parts.iter().map(|part| self.path(part)).collect()),
            Kind::Chain("|", parts) => {
                let branches = parts.iter().map(|part| self.branch(part)).collect();
                Path::Choice(self.exporting_common(branches))
            }
            Kind::Postfix("+", body) => Path::Plus(Box::new(self.path(body))),
            Kind::Postfix("*", body) => self.branch(body).0.star(),
            Kind::Postfix(_, body) => Path::Choice(vec![nil(), self.branch(body).0]),
            Kind::Count(parts, most) => self.counted(&parts[0], &parts[1], most.as_deref()),
            Kind::Let(variables, body) => self.declaring(|this| Path::Assign(this.define(variables)), body),
            Kind::Choose(variables, body) => self.declaring(|this| this.choose(variables), body),
            Kind::Export(variables) => Path::Assign(self.define(variables)),
            Kind::If(arms, otherwise) => {
                let conditions = arms.iter().map(|[condition, _]| self.formula(condition)).collect();
                let mut branches: Vec<Branch> = arms.iter().map(|[_, then]| self.branch(then)).collect();
                branches.push(otherwise.as_ref().map_or((nil(), Vec::new()), |it| self.branch(it)));
                first_that_holds(conditions, self.exporting_common(branches))
            }
            Kind::Case(subject, arms) => {
                let (assignment, subject) = self.subject(subject);
                let arm =
                    |arm| self.scoped(|this| (Formula::Test(this.arm(arm, subject)), this.branch(&arm.body)));
                let (conditions, branches) = arms.iter().map(arm).unzip();
                let mut branches = self.exporting_common(branches);
                let failure = Path::test(Formula::Test(self.no_match(Type::Bool, term.span)));
                branches.push(Path::Sequence(vec![failure, Path::Choice(Vec::new())]));
                Path::Sequence(vec![Path::Assign(vec![assignment]), first_that_holds(conditions, branches)])
            }
            Kind::While(parts) => repeated(self.formula(&parts[0]), self.branch(&parts[1]).0),
            Kind::Repeat(parts) => {
                let body = self.path(&parts[0]);
                let condition = self.formula(&parts[1]);
                let again = Path::Sequence(vec![Path::test(condition.clone().negated()), body.clone()]);
                Path::Sequence(vec![body, again.star(), Path::test(condition)])
            }
            Kind::For(counter, step, body) => {
                self.scoped(|this| this.for_loop(counter, step.as_deref(), body))
            }
            Kind::Loop(parameters, results, body) => {
                let results = self.new_variables(results);
                let path = self.scoped(|this| {
                    let first = this.define(parameters);
                    this.loops.push([first.iter().map(|it| it.0).collect(), results.clone()]);
                    let body = this.path(body);
                    this.loops.pop();
                    Path::Sequence(vec![Path::Assign(first), Path::Loop(Box::new(body))])
                });
                self.show(&results);
                path
            }
            Kind::Continue(values) => self.jump("continue", 0, values, term, Path::Continue),
            Kind::Exit(values) => self.jump("exit", 1, values, term, Path::Exit),
            _ if self.is_weak => Path::Sequence(vec![Path::Step(self.visible_step(term)), self.silence()]),
            _ => Path::Step(self.step(term)),
        })
    }

    fn branch(&mut self, term: &Term) -> Branch {
        let depth = self.scope.len();
        (self.path(term), self.scope.split_off(depth))
    }

    /// The declared variables are local, but what the body exports goes on.
    fn declaring(&mut self, declare: impl FnOnce(&mut Self) -> Path, body: &Term) -> Path {
        let (declaration, (body, exported)) = self.scoped(|this| (declare(this), this.branch(body)));
        self.scope.extend(exported);
        Path::Sequence(vec![declaration, body])
    }

    /// Exports the names that every branch binds, with one type.
    fn exporting_common(&mut self, branches: Vec<Branch>) -> Vec<Path> {
        let mut assignments = vec![Vec::new(); branches.len()];
        for (name, candidate) in &branches[0].1 {
            let declared = self.model[*candidate].clone();
            let own = |(_, exported): &Branch| {
                let last = exported.iter().rfind(|(known, _)| known == name);
                last.map(|&(_, variable)| variable).filter(|&variable| self.model[variable].ty == declared.ty)
            };
            let Some(owns) = branches.iter().map(own).collect::<Option<Vec<VarId>>>() else { continue };
            let common = self.model.add_variable(declared);
            assignments
                .iter_mut()
                .zip(owns)
                .for_each(|(list, own)| list.push((common, self.model.read(own))));
            self.scope.push((name.clone(), common));
        }
        branches
            .into_iter()
            .zip(assignments)
            .map(|((path, _), list)| Path::Sequence(vec![path, Path::Assign(list)]))
            .collect()
    }

    /// Two counters go down: the rounds that must still be taken, and those that may.
    fn counted(&mut self, body: &Term, least: &Term, most: Option<&Term>) -> Path {
        let zero = Expr::int(0, nat());
        let one = Expr::int(1, nat());
        let least = self.value(least, &nat());
        let mut first = vec![(self.model.new_variable("due", nat()), least.clone())];
        let due = self.model.read(first[0].0);
        let fewer = |count: &Expr| {
            let positive = Expr::op(Op::Max, [count.clone(), one.clone()], nat());
            Expr::op(Op::Sub, [positive, one.clone()], nat())
        };
        let mut round = Vec::new();
        let mut next = vec![(first[0].0, fewer(&due))];
        if let Some(most) = most {
            let most = self.value(most, &nat());
            let allowed = self.model.new_variable("allowed", nat());
            let is_empty = Expr::test(Op::Gt, [least, most.clone()]);
            first.push((allowed, most));
            for (_, count) in &mut first {
                *count = Expr::conditional(is_empty.clone(), zero.clone(), count.clone());
            }
            round.push(holds(Op::Gt, &self.model.read(allowed), &zero));
            next.push((allowed, fewer(&self.model.read(allowed))));
        }
        round.extend([Path::Assign(next), self.branch(body).0]);
        Path::Sequence(vec![Path::Assign(first), Path::Sequence(round).star(), holds(Op::Eq, &due, &zero)])
    }

    /// The counter stops short of its bound.
    fn for_loop(&mut self, counter: &Declaration, step: Option<&Term>, body: &Term) -> Path {
        let variable = self.new_variable(&counter.name, &counter.ty);
        let own = self.model.read(variable);
        if !matches!(own.ty, Type::Int(_)) {
            self.report("the counter of a `for` is a nat or an int", counter.ty.span);
        }
        let range: Vec<Expr> =
            counter.range.iter().flatten().map(|bound| self.value(bound, &own.ty)).collect();
        let step = step.map_or(Expr::int(1, own.ty.clone()), |step| self.value(step, &own.ty));
        self.show(&[variable]);
        let next = Path::Assign(vec![(variable, Expr::op(Op::Add, [own.clone(), step], own.ty.clone()))]);
        let goes_on = Formula::Test(Expr::test(Op::Lt, [own, range[1].clone()]));
        let rounds = repeated(goes_on, Path::Sequence(vec![self.path(body), next]));
        Path::Sequence(vec![Path::Assign(vec![(variable, range[0].clone())]), rounds])
    }

    /// `side` tells the loop's parameters from its results.
    fn jump(&mut self, keyword: &str, side: usize, values: &[Term], term: &Term, jump: Path) -> Path {
        let Some(variables) = self.loops.last().map(|sides| sides[side].clone()) else {
            self.report(
                format!("`{keyword}` is outside any `loop`; the label is written \"{keyword}\""),
                term.span,
            );
            return nil();
        };
        Path::Sequence(vec![Path::Assign(self.arguments(keyword, &variables, values, term.span)), jump])
    }
}
