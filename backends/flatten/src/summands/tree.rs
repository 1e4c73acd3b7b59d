//! The steps of a place, as a tree of conditions with an outcome at each leaf.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Action, Expr, Op, VarId};
use pahub_source::deeper;

use super::Builder;
use super::threads::Runner;
use crate::Refusal;
use crate::constants::{connected, truth};
use crate::expressions::{Values, binding, substitute};
use crate::search::{Search, Stage, negation};
use crate::system::unsupported;
use crate::term::Jump;

#[derive(Clone)]
pub enum Tree {
    Leaf(Box<Outcome>),
    Choice(Vec<Tree>),
    If(Expr, Box<Tree>, Box<Tree>),
    Let(VarId, Expr, Box<Tree>),
    Choose(Vec<VarId>, Expr, Box<Tree>),
    /// The steps of the first tree or, unless the condition says that it has one, those of the second.
    Else(Box<Tree>, Expr, Box<Tree>),
}

pub const NO_STEP: Tree = Tree::Choice(Vec::new());

/// The parameters that have changed since the start of the transition.
#[derive(Clone, Default)]
pub struct World {
    pub values: BTreeMap<VarId, Expr>,
    /// The pools in which a process has ended. It keeps its position until the transition is over.
    pub thinned: BTreeSet<VarId>,
}

#[derive(Clone)]
pub struct Outcome {
    pub world: World,
    pub actions: Vec<Action>,
    pub rank: Expr,
    pub next: Next,
}

#[derive(Clone)]
pub enum Next {
    Rest,
    /// This process goes on alone. The world does not yet say where it is.
    Atomic(Runner, Jump),
    /// The rest of the transition is computed by this run, for the process at this position of a pool.
    Run(usize, Option<Expr>),
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        matches!(self, Tree::Choice(options) if options.is_empty())
    }

    pub fn choice(options: impl IntoIterator<Item = Tree>) -> Tree {
        let parts = |option| if let Tree::Choice(inner) = option { inner } else { vec![option] };
        let mut options: Vec<Tree> = options.into_iter().flat_map(parts).collect();
        if options.len() == 1 { options.remove(0) } else { Tree::Choice(options) }
    }

    pub fn either(test: Expr, yes: Tree, no: Tree) -> Tree {
        match (truth(&test), yes) {
            (Some(true), yes) => yes,
            (Some(false), _) => no,
            (_, yes) if yes.is_empty() && no.is_empty() => yes,
            (_, Tree::If(inner, yes, never)) if no.is_empty() && never.is_empty() => {
                Tree::If(connected(Op::And, [test, inner]), yes, never)
            }
            (_, yes) => Tree::If(test, yes.into(), no.into()),
        }
    }

    pub fn guarded(self, test: Expr) -> Tree {
        Tree::either(test, self, NO_STEP)
    }

    pub fn under(self, bindings: Vec<(VarId, Expr)>) -> Tree {
        let bind = |body: Tree, (variable, value)| Tree::Let(variable, value, body.into());
        if self.is_empty() { self } else { bindings.into_iter().rfold(self, bind) }
    }

    pub fn chosen(self, variables: Vec<VarId>, test: Expr) -> Tree {
        match self {
            _ if variables.is_empty() || truth(&test) == Some(false) => self.guarded(test),
            _ if self.is_empty() => self,
            _ => Tree::Choose(variables, test, self.into()),
        }
    }

    /// In how many places it may have no step.
    fn gaps(&self) -> usize {
        deeper(|| match self {
            Tree::Leaf(_) => 0,
            Tree::Choice(options) => usize::from(options.iter().all(|option| option.gaps() > 0)),
            Tree::If(_, yes, no) => yes.gaps() + no.gaps(),
            Tree::Let(_, _, body) | Tree::Else(_, _, body) => body.gaps(),
            Tree::Choose(..) => 1,
        })
    }

    pub fn is_total(&self) -> bool {
        self.gaps() == 0
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Tree)) {
        visit(self);
        deeper(|| match self {
            Tree::Leaf(_) => {}
            Tree::Choice(options) => options.iter().for_each(|option| option.walk(visit)),
            Tree::If(_, left, right) | Tree::Else(left, _, right) => {
                left.walk(visit);
                right.walk(visit);
            }
            Tree::Let(_, _, body) | Tree::Choose(_, _, body) => body.walk(visit),
        })
    }

    pub fn outcomes(&self) -> Vec<&Outcome> {
        let mut outcomes = Vec::new();
        self.walk(&mut |part| outcomes.extend(if let Tree::Leaf(it) = part { Some(&**it) } else { None }));
        outcomes
    }

    /// The tree with another in place of each leaf.
    pub fn grafted(self, graft: &mut dyn FnMut(Outcome) -> Result<Tree, Refusal>) -> Result<Tree, Refusal> {
        deeper(|| {
            Ok(match self {
                Tree::Leaf(outcome) => graft(*outcome)?,
                Tree::Choice(options) => Tree::choice(
                    options.into_iter().map(|it| it.grafted(graft)).collect::<Result<Vec<_>, _>>()?,
                ),
                Tree::If(test, yes, no) => Tree::either(test, yes.grafted(graft)?, no.grafted(graft)?),
                Tree::Let(variable, value, body) => body.grafted(graft)?.under(vec![(variable, value)]),
                Tree::Choose(variables, test, body) => body.grafted(graft)?.chosen(variables, test),
                Tree::Else(first, test, second) => {
                    let mut keeps_steps = true;
                    let first =
                        first.grafted(&mut |it| graft(it).inspect(|new| keeps_steps &= new.is_total()))?;
                    match second.grafted(graft)? {
                        second if keeps_steps => Tree::Else(first.into(), test, second.into()),
                        second => Tree::choice([first, second.guarded(negation(test))]),
                    }
                }
            })
        })
    }
}

impl Builder<'_> {
    /// The steps of the first tree or, if it has none, those of the second.
    pub fn or_else(&mut self, first: Tree, second: Tree) -> Result<Tree, Refusal> {
        let gaps = first.gaps();
        Ok(match first {
            _ if first.is_empty() => second,
            _ if gaps == 0 || second.is_empty() => first,
            Tree::If(test, yes, no) if yes.is_total() => {
                Tree::If(test, yes, deeper(|| self.or_else(*no, second))?.into())
            }
            Tree::If(test, yes, no) if no.is_total() => {
                Tree::If(test, deeper(|| self.or_else(*yes, second))?.into(), no)
            }
            Tree::Let(variable, value, body) => {
                Tree::Let(variable, value, deeper(|| self.or_else(*body, second))?.into())
            }
            _ => {
                let test = self.has_step(&first, &|_| Expr::bool(true))?;
                Tree::Else(
                    first.into(),
                    substitute(&mut self.model, &test, &Values::default()),
                    second.into(),
                )
            }
        })
    }

    /// The condition under which a tree has a step whose outcome passes a test.
    pub fn has_step(&mut self, tree: &Tree, passes: &impl Fn(&Outcome) -> Expr) -> Result<Expr, Refusal> {
        let mut inner = |part: &Tree| deeper(|| self.has_step(part, passes));
        Ok(match tree {
            Tree::Leaf(outcome) => passes(outcome),
            Tree::Choice(options) => {
                connected(Op::Or, options.iter().map(inner).collect::<Result<Vec<_>, _>>()?)
            }
            Tree::If(test, yes, no) => match (inner(yes)?, inner(no)?) {
                (yes, no) if yes == no => yes,
                (yes, no) if truth(&no) == Some(false) => connected(Op::And, [test.clone(), yes]),
                (yes, no) if yes.is_true() => connected(Op::Or, [test.clone(), no]),
                (yes, no) => Expr::conditional(test.clone(), yes, no),
            },
            Tree::Let(variable, value, body) => match inner(body)? {
                body if body.free_variables().contains(variable) => binding(*variable, value.clone(), body),
                body => body,
            },
            Tree::Else(first, test, second) => match (inner(first)?, inner(second)?) {
                (first, second) if first == *test => connected(Op::Or, [first, second]),
                (first, second) => {
                    connected(Op::Or, [first, connected(Op::And, [negation(test.clone()), second])])
                }
            },
            Tree::Choose(variables, test, body) => match inner(body)? {
                body if truth(&body) == Some(false) => body,
                body => self.over_all(variables, test, body)?,
            },
        })
    }

    /// The disjunction or the concatenation of an expression over the values that satisfy a condition.
    pub fn over_all(&mut self, variables: &[VarId], test: &Expr, body: Expr) -> Result<Expr, Refusal> {
        let mut search = Search { model: &mut self.model, library: &mut self.library };
        let stages: Vec<Stage> = search.plan(variables, test, |_, _| true).map_err(|open| {
            unsupported(
                &format!("the choice of `{}` among too many values", search.model[open].name),
                test.pos,
            )
        })?;
        Ok(search.gather(stages, body))
    }
}
