//! Functions as values become data, after Reynolds, "Definitional interpreters for higher-order programming
//! languages" (1972): a constructor for each `lambda`, and one for a function with some points updated.

use pahub_ir::text::Defined;
use pahub_ir::{Arm, Binder, DataId, Expr, ExprKind, FunctionId, Model, Op, Pattern, Type, VarId};
use rustc_hash::FxHashMap;

use super::{retype, rewrite};
use crate::expressions::{Values, add_constructor, as_fields, declare, opening, substitute, twin};
use crate::library::{Library, Shelf, load};
use crate::search::Search;
use crate::{Refusal, construct};

/// The values of one type of function.
struct Family {
    data: DataId,
    apply: FunctionId,
    /// The functions of `updates.pir`, once one is updated.
    updates: Option<Defined>,
    arms: Vec<Arm<Expr>>,
}

struct Closures<'a> {
    library: &'a mut Library,
    families: FxHashMap<Type, Family>,
}

fn signature(ty: &Type) -> (&[Type], &Type) {
    if let Type::Function(from, to) = ty { (from, to) } else { unreachable!("it is a function") }
}

/// Expressions keep their old types until all are rewritten.
pub fn remove(model: &mut Model, library: &mut Library) -> Result<(), Refusal> {
    let mut closures = Closures { library, families: FxHashMap::default() };
    // A function without equations may be updated, as long as its other points are not used.
    rewrite(model, |_, expr| {
        let is_undefined = matches!(&expr.kind, ExprKind::Match(_, arms) if arms.is_empty());
        Ok(is_undefined.then(|| Expr::fail("undefined", expr.ty.clone())))
    })?;
    rewrite(model, |model, expr| closures.comparison(model, expr))?;
    rewrite(model, |model, expr| Ok(closures.change(model, expr)))?;
    let unused = model.new_data_type("Function", Vec::new());
    add_constructor(model, unused, "no_function", Vec::new());
    for family in closures.families.values_mut() {
        let subject = model.read(model[family.apply].parameters[0]);
        let result = model[family.apply].result.clone();
        model[family.apply].body = Expr::matching(vec![subject], std::mem::take(&mut family.arms), result);
        if model[family.data].constructors.is_empty() {
            add_constructor(model, family.data, "no_function", Vec::new());
        }
    }
    let data = |ty: &Type| Type::Data(closures.families.get(ty).map_or(unused, |family| family.data));
    retype(model, |ty| matches!(ty, Type::Function(..)).then(|| data(ty)));
    Ok(())
}

impl Closures<'_> {
    fn family(&mut self, model: &mut Model, ty: &Type) -> &mut Family {
        self.families.entry(ty.clone()).or_insert_with(|| {
            let (from, to) = signature(ty);
            let mut parameters = vec![model.new_variable("closure", ty.clone())];
            parameters.extend(from.iter().map(|ty| model.new_variable("argument", ty.clone())));
            Family {
                data: model.new_data_type("Function", Vec::new()),
                apply: declare(model, "apply", &parameters, to),
                updates: None,
                arms: Vec::new(),
            }
        })
    }

    /// Functions are equal if they agree on all arguments.
    fn comparison(&mut self, model: &mut Model, expr: &Expr) -> Result<Option<Expr>, Refusal> {
        let ExprKind::Op(op @ (Op::Eq | Op::Ne), sides) = &expr.kind else { return Ok(None) };
        let Type::Function(from, to) = &sides[0].ty else { return Ok(None) };
        let points: Vec<VarId> = from.iter().map(|ty| model.new_variable("point", ty.clone())).collect();
        let at = |side: &Expr| {
            Expr::new(ExprKind::Apply(side.clone().into(), model.read_all(&points)), Type::clone(to))
        };
        let differ = Expr::test(Op::Ne, [at(&sides[0]), at(&sides[1])]);
        let differ = self.comparison(model, &differ)?.unwrap_or(differ);
        let mut search = Search { model, library: self.library };
        let stages = search.plan(&points, &Expr::bool(true), |_, _| true);
        let stages = stages
            .map_err(|_| Refusal::new("the equality of functions or sets over so many values", expr.pos))?;
        let differs = search.gather(stages, differ);
        Ok(Some(if *op == Op::Eq { crate::search::negation(differs) } else { differs }))
    }

    fn change(&mut self, model: &mut Model, expr: &Expr) -> Option<Expr> {
        Some(match &expr.kind {
            ExprKind::Apply(function, arguments) => {
                let apply = self.family(model, &function.ty).apply;
                model.call(apply, [std::slice::from_ref(&**function), arguments].concat())
            }
            ExprKind::Bind(Binder::Lambda, variables, body) => {
                let family = self.family(model, &expr.ty);
                let captured = Vec::from_iter(expr.free_variables());
                let position = add_constructor(model, family.data, "closure", as_fields(model, &captured));
                let own: Vec<VarId> = captured.iter().map(|&it| twin(model, it)).collect();
                let given = model.read_all(&[&own, &model[family.apply].parameters[1..]].concat());
                let values: Values = captured.iter().chain(variables).copied().zip(given).collect();
                let body = substitute(model, body, &values);
                family.arms.push(Arm::new(vec![opening(position, &own)], body));
                construct(position, model.read_all(&captured), &expr.ty)
            }
            ExprKind::Op(Op::Update, operands) if let Type::Function(..) = expr.ty => {
                let function = self.updates(model, &expr.ty);
                model.call(function, operands.clone())
            }
            _ => return None,
        })
    }

    fn updates(&mut self, model: &mut Model, ty: &Type) -> FunctionId {
        let (from, to) = signature(ty);
        let types = [from[0].clone(), to.clone()];
        let mut defined = self.library.shelf(model, Shelf::Tables, &types).clone();
        let family = self.family(model, ty);
        let defined = family.updates.get_or_insert_with(|| {
            let own = Type::Data(family.data);
            let table = Type::List(Type::Tuple(types.into()).into());
            let position = add_constructor(
                model,
                family.data,
                "updated",
                vec![("base".into(), own.clone()), ("table".into(), table.clone())],
            );
            defined.types.insert("Function".into(), own.clone());
            defined.functions.insert("applied".into(), family.apply);
            load(model, include_str!("updates.pir"), &mut defined);
            let parts = [model.new_variable("base", own), model.new_variable("table", table)];
            let arguments = model.read_all(&[parts[0], parts[1], model[family.apply].parameters[1]]);
            let patterns: Vec<Pattern> = vec![opening(position, &parts)];
            family.arms.push(Arm::new(patterns, model.call(defined.functions["looked_up"], arguments)));
            defined
        });
        defined.functions["with_point"]
    }
}
