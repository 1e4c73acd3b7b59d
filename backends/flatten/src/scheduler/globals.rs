//! The shared variables as one value. It is a tree of small records, so that the text of each access stays short.

use pahub_ir::{Arm, Expr, FunctionId, Model, Shared, SharedId, Type, VarId};

use crate::construct;
use crate::expressions::{Helper, add_constructor, opening};

const MOST_FIELDS: usize = 12;

pub struct Globals {
    pub initial: Expr,
    /// By variable: the functions that read and replace each record on the way to it, outermost first.
    paths: Vec<Vec<[FunctionId; 2]>>,
}

fn accessors(model: &mut Model, record: &Type, fields: &[(String, Type)], at: usize) -> [FunctionId; 2] {
    let (name, ty) = &fields[at];
    let opened = |model: &mut Model, whole: Expr, body: &dyn Fn(Vec<Expr>) -> Expr| {
        let variables: Vec<VarId> =
            fields.iter().map(|(name, ty)| model.new_variable(name, ty.clone())).collect();
        let body = body(model.read_all(&variables));
        let ty = body.ty.clone();
        Expr::matching(vec![whole], vec![Arm::new(vec![opening(0, &variables)], body)], ty)
    };
    let (get, [whole]) = Helper::new(model, &format!("read_{name}"), [("globals", record)], ty);
    get.define(model, crate::expressions::fields(model, &whole, 0).swap_remove(at));
    let (set, [whole, value]) =
        Helper::new(model, &format!("write_{name}"), [("globals", record), ("value", ty)], record);
    let body = opened(model, whole, &|mut parts| {
        parts[at] = value.clone();
        construct(0, parts, record)
    });
    set.define(model, body);
    [get.id, set.id]
}

impl Globals {
    pub fn new(model: &mut Model, shared: &[Shared]) -> Globals {
        let mut fields = Vec::new();
        let mut values = Vec::new();
        let mut paths = Vec::new();
        let mut size = 1;
        while size * MOST_FIELDS < shared.len() {
            size *= MOST_FIELDS;
        }
        let data = model.new_data_type("Globals", Vec::new());
        for chunk in shared.chunks(size) {
            let (name, part) = match chunk {
                [only] => (
                    only.name.clone(),
                    Globals {
                        initial: Expr { ty: only.ty.clone(), ..only.initial.clone() },
                        paths: vec![Vec::new()],
                    },
                ),
                _ => (format!("from_{}", chunk[0].name), Globals::new(model, chunk)),
            };
            fields.push((name, part.initial.ty.clone()));
            values.push(part.initial);
            paths.push(part.paths);
        }
        add_constructor(model, data, "globals", fields.clone());
        let paths = paths.into_iter().enumerate().flat_map(|(at, inner)| {
            let outer = accessors(model, &Type::Data(data), &fields, at);
            inner.into_iter().map(move |path| [vec![outer], path].concat())
        });
        Globals { paths: paths.collect(), initial: construct(0, values, &Type::Data(data)) }
    }

    pub fn read(&self, model: &Model, whole: &Expr, shared: SharedId) -> Expr {
        self.paths[shared.index()]
            .iter()
            .fold(whole.clone(), |record, [get, _]| model.call(*get, vec![record]))
    }

    pub fn written(&self, model: &Model, whole: &Expr, shared: SharedId, value: Expr) -> Expr {
        fn written(model: &Model, record: Expr, path: &[[FunctionId; 2]], value: Expr) -> Expr {
            let Some(([get, set], inner)) = path.split_first() else { return value };
            let part = written(model, model.call(*get, vec![record.clone()]), inner, value);
            model.call(*set, vec![record, part])
        }
        written(model, whole.clone(), &self.paths[shared.index()], value)
    }
}
