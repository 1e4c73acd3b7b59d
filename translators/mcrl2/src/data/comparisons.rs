//! Comparisons that look inside values, where the IR's own, which goes by structure, is not mCRL2's.
//!
//! mCRL2 compares the parts of a list or a structure by the relations of their own sorts. Those differ from the
//! IR's where equations redefine them, and on sets and bags, which are ordered by inclusion.

use pahub_ir::{self as ir, Arm, Binder, Expr, ExprKind, FunctionId, Op, Pattern, Type};
use pahub_mcrl2::typed::Standard;
use pahub_source::{Diagnostic, Ident, Span, deeper};

use super::DataTranslator;

fn plain(relation: Standard) -> Op {
    match relation {
        Standard::Less => Op::Lt,
        Standard::LessOrEqual => Op::Le,
        _ => Op::Eq,
    }
}

impl DataTranslator<'_> {
    /// `relation` is `==`, `<` or `<=`, and is the sort's own.
    pub(super) fn compare(&mut self, relation: Standard, sides: Vec<Expr>, span: Span) -> Expr {
        let ty = &sides[0].ty;
        match self.symbols.redefined.iter().find(|(own, known, _)| *own == relation && known == ty) {
            Some(&(_, _, function)) => Expr::new(ExprKind::Call(function, sides), Type::Bool),
            None => self.compare_parts(relation, sides, span),
        }
    }

    /// The relation as it is without equations for it on this sort.
    pub(super) fn compare_parts(&mut self, relation: Standard, sides: Vec<Expr>, span: Span) -> Expr {
        let ty = sides[0].ty.clone();
        if !self.is_special_inside(relation, &ty) {
            return match ty {
                Type::Set(_) | Type::Bag(_) if relation != Standard::Equal => self.inclusion(relation, sides),
                _ => Expr::test(plain(relation), sides),
            };
        }
        let function = match ty {
            Type::Data(_) | Type::List(_) => self.derived(relation, &ty, span),
            _ if self.holds_own_equality(&ty) => {
                self.require_standard_equality(&ty, span);
                return Expr::bool(false);
            }
            Type::Function(..) => return Expr::test(plain(relation), sides),
            _ => return self.inclusion(relation, sides),
        };
        Expr::new(ExprKind::Call(function, sides), Type::Bool)
    }

    fn is_special_inside(&self, relation: Standard, ty: &Type) -> bool {
        self.parts_of(ty).into_iter().any(|part| {
            let is_redefined = |(own, known, _): &(Standard, Type, _)| {
                known == part && (*own == Standard::Equal || relation != Standard::Equal)
            };
            relation != Standard::Equal && matches!(part, Type::Set(_) | Type::Bag(_))
                || self.symbols.redefined.iter().any(is_redefined)
        })
    }

    fn has_own_equality(&self, ty: &Type) -> bool {
        self.symbols.redefined.iter().any(|(relation, known, _)| *relation == Standard::Equal && known == ty)
    }

    fn holds_own_equality(&self, ty: &Type) -> bool {
        self.is_special_inside(Standard::Equal, ty)
    }

    /// A set, a bag or a function tells its elements and arguments apart by their structure.
    pub(super) fn require_standard_equality(&mut self, ty: &Type, span: Span) {
        if self.holds_own_equality(ty) {
            let error = Diagnostic::error(
                "an `==` that equations define is not supported inside sets, bags and functions",
            );
            self.report(error.at(span, "this would compare by one"));
        }
    }

    /// Declares a test of two values, or finds the one that was declared. A new one comes with its parameters.
    fn test_function(&mut self, purpose: Standard, types: [&Type; 2]) -> (FunctionId, Option<Vec<Expr>>) {
        let key = (purpose, types[1].clone());
        if let Some(&known) = self.symbols.derived.get(&key) {
            return (known, None);
        }
        let parameters = vec![
            self.model.new_variable("x", types[0].clone()),
            self.model.new_variable("y", types[1].clone()),
        ];
        let sides = self.model.read_all(&parameters);
        let name = match purpose {
            Standard::Less => "less",
            Standard::LessOrEqual => "at_most",
            Standard::In => "occurs",
            _ => "equal",
        };
        let id = self.model.new_function(name, parameters, Type::Bool);
        self.symbols.derived.insert(key, id);
        (id, Some(sides))
    }

    fn fresh_parts(&mut self, types: &[Type]) -> (Vec<Pattern>, Vec<Expr>) {
        let fresh = |ty: &Type| {
            let variable = self.model.new_variable("part", ty.clone());
            (Pattern::variable(variable), self.model.read(variable))
        };
        types.iter().map(fresh).unzip()
    }

    /// Values that are built alike are compared part by part, like words. The IR tells the others apart rightly.
    fn derived(&mut self, relation: Standard, ty: &Type, span: Span) -> FunctionId {
        let (id, sides) = self.test_function(relation, [ty, ty]);
        let Some(sides) = sides else { return id };
        let forms: Vec<Vec<Type>> = match ty {
            Type::Data(data) => {
                let fields =
                    |made: &ir::Constructor| made.fields.iter().map(|field| field.ty.clone()).collect();
                self.model[*data].constructors.iter().map(fields).collect()
            }
            _ => vec![ty.element().into_iter().chain([ty]).cloned().collect()],
        };
        let mut arms = Vec::new();
        for (position, fields) in (0..).zip(forms).filter(|(_, fields)| !fields.is_empty()) {
            let [(left_patterns, left), (right_patterns, right)] =
                [(); 2].map(|()| self.fresh_parts(&fields));
            let built = |mut parts: Vec<Pattern>| match ty {
                Type::Data(_) => Pattern::Construct(position, parts),
                _ => Pattern::cons(parts.remove(0), parts.remove(0)),
            };
            let mut later = None;
            for pair in left.into_iter().zip(right).rev().map(|(left, right)| vec![left, right]) {
                let mut by = |relation| deeper(|| self.compare(relation, pair.clone(), span));
                later = Some(match later {
                    None => by(relation),
                    Some(later) if relation == Standard::Equal => Expr::all([by(relation), later]),
                    Some(later) => {
                        Expr::test(Op::Or, [by(Standard::Less), Expr::all([by(Standard::Equal), later])])
                    }
                });
            }
            arms.extend(later.map(|body| Arm::new(vec![built(left_patterns), built(right_patterns)], body)));
        }
        arms.push(Arm::new(vec![Pattern::Any; 2], Expr::test(plain(relation), sides.clone())));
        self.model[id].body = Expr::matching(sides, arms, Type::Bool);
        id
    }

    /// `in` on a list.
    pub(super) fn occurs(&mut self, operands: Vec<Expr>, span: Span) -> ExprKind {
        let ty = operands[1].ty.clone();
        if !self.holds_own_equality(&ty) {
            return ExprKind::Op(Op::Member, operands);
        }
        let types = [operands[0].ty.clone(), ty.clone()];
        if let (id, Some(sides)) = self.test_function(Standard::In, [&types[0], &ty]) {
            let (mut patterns, parts) = self.fresh_parts(&types);
            let here = self.compare(Standard::Equal, vec![sides[0].clone(), parts[0].clone()], span);
            let later = Expr::new(ExprKind::Call(id, vec![sides[0].clone(), parts[1].clone()]), Type::Bool);
            let cons = Pattern::cons(patterns.remove(0), patterns.remove(0));
            let arms = vec![
                Arm::new(vec![Pattern::Nil], Expr::bool(false)),
                Arm::new(vec![cons], Expr::test(Op::Or, [here, later])),
            ];
            self.model[id].body = Expr::matching(vec![sides[1].clone()], arms, Type::Bool);
        }
        ExprKind::Call(self.symbols.derived[&(Standard::In, ty)], operands)
    }

    fn inclusion(&mut self, relation: Standard, operands: Vec<Expr>) -> Expr {
        if relation == Standard::LessOrEqual {
            return Expr::test(Op::Subset, operands);
        }
        let (bindings, sides) = self.model.bind_values("side", operands);
        let proper = Expr::all([Expr::test(Op::Subset, sides.clone()), Expr::test(Op::Ne, sides)]);
        Expr::let_in(bindings, proper)
    }

    /// Gives the model an equality for each argument of an action whose equal values need not be the same.
    /// All expressions must have been translated.
    pub(crate) fn communicate_by_equality(&mut self, action: &Ident, may_be_infinite: &[Type]) {
        let namesakes = self.symbols.signature.actions.iter().filter(|it| it.name.text == action.text);
        let types: Vec<Type> = namesakes.flat_map(|it| &it.parameters).map(|sort| self.ty(sort)).collect();
        for ty in types {
            let has_many_forms = |part: &Type| {
                self.has_own_equality(part)
                    || matches!(part, Type::Function(..))
                    || may_be_infinite.iter().any(|infinite| part.fits(infinite))
            };
            if !self.parts_of(&ty).into_iter().chain([&ty]).any(has_many_forms) {
                continue;
            }
            // No expression compares by `!=` itself, so that relation is free as a key.
            if let (id, Some(sides)) = self.test_function(Standard::NotEqual, [&ty, &ty]) {
                self.model[id].body =
                    self.compare(Standard::Equal, sides, action.span).at(self.pos(action.span));
                self.model.equalities.push(id);
            }
        }
    }

    /// The types of the sets and bags that some expression may make infinite.
    pub(crate) fn infinite_collections(&self) -> Vec<Type> {
        let mut found = Vec::new();
        let mut visit = |root: &Expr| {
            root.walk(&mut |part| {
                if let ExprKind::Bind(Binder::Comprehension, ..) | ExprKind::Op(Op::Complement, _) = part.kind
                    && let Some(element) = part.ty.element()
                    && self.is_infinite(element)
                {
                    found.extend([Type::Set, Type::Bag].map(|collection| collection(element.clone().into())));
                }
            })
        };
        self.model.functions.iter().for_each(|function| visit(&function.body));
        self.model.walk(|term| term.for_each_expr(&mut visit));
        found
    }

    fn is_infinite(&self, ty: &Type) -> bool {
        self.parts_of(ty).into_iter().chain([ty]).any(|part| match part {
            Type::Bool | Type::Set(_) => false,
            Type::Data(_) => self.parts_of(part).contains(part),
            _ => true,
        })
    }
}
