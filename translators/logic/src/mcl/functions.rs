//! MCL's predefined operators and functions. Positions in strings count from 1.

use pahub_ir::{Expr, ExprKind, Op, Type};
use pahub_logic::mcl::{FUNCTIONS, Term};
use pahub_source::{Diagnostic, Span};

use super::Translator;
use super::data::{int, nat, natset, type_name, unified, widened};

const COMPARISONS: [(&str, Op); 8] = [
    ("=", Op::Eq),
    ("==", Op::Eq),
    ("<>", Op::Ne),
    ("!=", Op::Ne),
    ("<", Op::Lt),
    ("<=", Op::Le),
    (">", Op::Gt),
    (">=", Op::Ge),
];
const ARITHMETIC: [(&str, Op); 8] = [
    ("+", Op::Add),
    ("-", Op::Sub),
    ("*", Op::Mul),
    ("/", Op::Quot),
    ("%", Op::Rem),
    ("^", Op::Pow),
    ("min", Op::Min),
    ("max", Op::Max),
];

fn number(value: u32) -> Expr {
    Expr::int(value, nat())
}

fn on_integers(op: Op, left: &Expr, right: &Expr) -> Expr {
    Expr::op(op, [left.clone(), right.clone()], int())
}

fn size(of: &Expr) -> Expr {
    Expr::op(Op::Size, [of.clone()], nat())
}

fn slice(text: &Expr, start: &Expr, length: &Expr) -> Expr {
    Expr::op(Op::Slice, [text.clone(), start.clone(), length.clone()], Type::String)
}

fn is_number(value: &Expr) -> bool {
    matches!(value.ty, Type::Int(_) | Type::Float)
}

fn lookup(table: &[(&str, Op)], name: &str) -> Option<Op> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, op)| op)
}

impl Translator<'_> {
    pub(super) fn apply(
        &mut self,
        written: &str,
        operands: &[Term],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expr> {
        let name = written.to_ascii_lowercase();
        if name == "tokens" || name == "count" {
            return self.tokens(&name, operands, span);
        }
        let comparison = lookup(&COMPARISONS, &name);
        let arithmetic = lookup(&ARITHMETIC, &name);
        if comparison.or(arithmetic).is_none() && !FUNCTIONS.contains(&name.as_str()) {
            let known = FUNCTIONS.iter().copied().chain(self.fixpoints.iter().map(|it| it.0.as_str()));
            let error = match name.as_str() {
                "print" => Diagnostic::error("`print` is not supported").at(span, "here"),
                _ => Diagnostic::error(format!("unknown function `{written}`"))
                    .at(span, "no predefined function, macro or enclosing fixed point has this name")
                    .suggesting(written, known),
            };
            self.diagnostics.push(error);
            return None;
        }
        let mut hint = arithmetic.and(hint).cloned();
        let mut values = Vec::new();
        for operand in operands {
            values.push(self.infer(operand, hint.as_ref()));
            let last = values[values.len() - 1].as_ref().filter(|_| comparison.or(arithmetic).is_some());
            hint = hint.or(last.map(|value| value.ty.clone()));
        }
        let values: Vec<Expr> = values.into_iter().collect::<Option<_>>()?;
        let result = match (&values[..], comparison, arithmetic) {
            ([left, right], Some(op), _) => unified(left, right).map(|pair| compare(op, pair)),
            ([left, right], _, Some(op)) if is_number(left) => {
                unified(left, right).and_then(|pair| compute(op, pair))
            }
            ([only], ..) => unary(&name, only),
            _ => self.on_collections(&name, &values),
        };
        let pos = self.pos(span);
        result.map(|result| result.at(pos)).or_else(|| {
            let types: Vec<&str> = values.iter().map(|value| type_name(&value.ty)).collect();
            self.fail(format!("type mismatch: `{written}` does not apply to ({})", types.join(", ")), span)
        })
    }

    fn on_collections(&mut self, name: &str, values: &[Expr]) -> Option<Expr> {
        let types: Vec<&str> = values.iter().map(|value| type_name(&value.ty)).collect();
        let first = values.first()?;
        let second = values.get(1)?;
        let single = || Expr::collect(vec![first.clone()], natset());
        let from_one =
            || Expr::op(Op::Check, [on_integers(Op::Sub, second, &number(1))], nat()).at(second.pos);
        Some(match (name, &types[..]) {
            ("union", ["natset", "natset"]) => Expr::op(Op::Union, values, natset()),
            ("inter", ["natset", "natset"]) => Expr::op(Op::Intersection, values, natset()),
            ("diff", ["natset", "natset"]) => Expr::op(Op::Difference, values, natset()),
            ("issubset", ["natset", "natset"]) => Expr::test(Op::Subset, values),
            ("isin", ["nat", "natset"]) => Expr::test(Op::Member, values),
            ("insert", ["nat", "natset"]) => Expr::op(Op::Union, [second.clone(), single()], natset()),
            ("remove", ["nat", "natset"]) => Expr::op(Op::Difference, [second.clone(), single()], natset()),
            ("concat", ["string", "string"]) => Expr::op(Op::Concat, values, Type::String),
            ("prefix", ["string", "nat"]) => slice(first, &number(0), second),
            ("suffix", ["string", "nat"]) => slice(
                first,
                &on_integers(Op::Max, &on_integers(Op::Sub, &size(first), second), &number(0)),
                second,
            ),
            ("substr", ["string", "nat", "nat"]) => slice(first, &from_one(), &values[2]),
            ("nth", ["string", "nat"]) => Expr::op(Op::Index, [first.clone(), from_one()], Type::Char),
            ("index", ["string", "string"]) => self.search(first, second, number(0), Op::Add),
            ("rindex", ["string", "string"]) => {
                self.search(first, second, on_integers(Op::Sub, &size(first), &size(second)), Op::Sub)
            }
            _ => return None,
        })
    }

    /// The position of the first occurrence of `part` that is met from `start` on in a direction, or 0.
    fn search(&mut self, text: &Expr, part: &Expr, start: Expr, direction: Op) -> Expr {
        let parameters = [("text", Type::String), ("part", Type::String), ("at", int())];
        let parameters = parameters.map(|(name, ty)| self.model.new_variable(name, ty));
        let own = self.model.new_function("index", parameters.into(), nat());
        let call = |arguments: [Expr; 3]| Expr::new(ExprKind::Call(own, arguments.into()), nat());
        let result = call([text.clone(), part.clone(), start]);
        let [text, part, at] = parameters.map(|parameter| self.model.read(parameter));
        let fits = Expr::all([
            Expr::test(Op::Ge, [at.clone(), number(0)]),
            Expr::test(Op::Le, [on_integers(Op::Add, &at, &size(&part)), size(&text)]),
        ]);
        let is_here = Expr::test(Op::Eq, [slice(&text, &at, &size(&part)), part.clone()]);
        let here = Expr::op(Op::Add, [at.clone(), number(1)], nat());
        let further = call([text, part, on_integers(direction, &at, &number(1))]);
        self.model[own].body = Expr::conditional(fits, Expr::conditional(is_here, here, further), number(0));
        result
    }
}

/// Sets are compared by inclusion.
fn compare(op: Op, [left, right]: [Expr; 2]) -> Expr {
    if left.ty != natset() || matches!(op, Op::Eq | Op::Ne) {
        return Expr::test(op, [left, right]);
    }
    let pair = if matches!(op, Op::Lt | Op::Le) { [left, right] } else { [right, left] };
    let proper = matches!(op, Op::Lt | Op::Gt).then(|| Expr::test(Op::Ne, pair.clone()));
    Expr::all(proper.into_iter().chain([Expr::test(Op::Subset, pair)]))
}

fn compute(op: Op, pair: [Expr; 2]) -> Option<Expr> {
    let ty = pair[0].ty.clone();
    Some(match (op, &ty) {
        (Op::Rem, Type::Float) => return None,
        (Op::Quot, Type::Float) => Expr::op(Op::Divide, pair, ty),
        (Op::Sub, _) if ty == nat() => Expr::op(Op::Check, [Expr::op(op, pair, int())], ty),
        _ => Expr::op(op, pair, ty),
    })
}

fn unary(name: &str, value: &Expr) -> Option<Expr> {
    let applied = |op, ty| Expr::op(op, [value.clone()], ty);
    Some(match (name, type_name(&value.ty)) {
        ("+", "int" | "real") | ("string", "string") | ("nat", "nat") => value.clone(),
        ("+" | "int", "nat" | "int") => widened(value, &int())?,
        ("-", "nat" | "int") => applied(Op::Neg, int()),
        ("-", "real") => applied(Op::Neg, Type::Float),
        ("abs", "nat" | "int") => applied(Op::Abs, nat()),
        ("abs", "real") => applied(Op::Abs, Type::Float),
        ("succ", "nat" | "int") => Expr::op(Op::Add, [value.clone(), number(1)], value.ty.clone()),
        ("nat", "int") => applied(Op::Check, nat()),
        ("nat", "char") => applied(Op::Convert, nat()),
        ("char", "nat") => applied(Op::Convert, Type::Char),
        ("real", _) => widened(value, &Type::Float)?,
        ("string", "nat" | "int" | "char") => applied(Op::Convert, Type::String),
        ("string", "bool") => Expr::conditional(value.clone(), Expr::string("TRUE"), Expr::string("FALSE")),
        ("length", "string") | ("card", "natset") => size(value),
        ("isempty", "string" | "natset") => Expr::test(Op::Eq, [size(value), number(0)]),
        _ => return None,
    })
}
