//! The renamings from LNT's `ACTIONS !{A (1), B (2, 3)}` back to the source's `a !1|b !2 !3`.

use std::collections::HashSet;

use pahub_flatten::{LabelMap, each_expr};
use pahub_ir::label::Spelling;
use pahub_ir::{DataId, ExprKind, Model, Type};

use crate::labels::{EVERYWHERE, Layer, WHOLE, is_word};

/// A rule can refer to so many parts besides what comes before the action.
const MOST_OFFERS: usize = 8;

/// The most actions of a step, if every list of them is written out.
fn longest(model: &Model, data: DataId) -> Option<usize> {
    let mut longest = Some(0);
    each_expr(model, |expr| match &expr.kind {
        _ if expr.ty.element() != Some(&Type::Data(data)) => {}
        ExprKind::Collect(actions) => longest = longest.map(|known| known.max(actions.len())),
        _ => longest = None,
    });
    longest
}

/// `None` if patterns could not tell the actions apart. `gate` is the one of the lists, and `types` are those of all the
/// values that labels show.
pub fn layers(source: &Model, map: &LabelMap, gate: &str, types: &HashSet<Type>) -> Option<Vec<Layer>> {
    let data = map.actions()?;
    let is_one_word = |ty: &Type| match ty {
        Type::Data(data) => source[*data].constructors.iter().all(|it| it.fields.is_empty()),
        _ => matches!(ty, Type::Int(_) | Type::Bool),
    };
    if source.spelling != Spelling::Cadp || !types.iter().all(is_one_word) {
        return None;
    }
    let actions = || map.written[data].constructors.iter().zip(&map.constructors[data.index()]);
    // A name that has been restored must not be taken for one of LNT's.
    let is_taken = |name: &String| {
        let gates = map.gates.iter().map(|(&gate, spelled)| (&map.written[gate].name, spelled));
        gates
            .chain(actions().map(|(it, spelled)| (&it.name, spelled)))
            .any(|(own, spelled)| spelled == name && own != name)
    };
    let mut layers = Vec::new();
    for (action, spelled) in actions() {
        let name = &action.name;
        let count = action.fields.len();
        if count > MOST_OFFERS
            || !name.split('.').all(is_word)
            || ["i", "tau"].contains(&&**name)
            || is_taken(name)
        {
            return None;
        }
        let offers: String = (0..count).map(|offer| format!(r" !\{}", offer + 2)).collect();
        let (from, to) = match count {
            0 => (format!(r"{spelled}\([,}}]\)"), format!(r"{name}\2")),
            _ => {
                (format!("{spelled} ({})", vec![r"\([^,()]*\)"; count].join(", ")), format!("{name}{offers}"))
            }
        };
        // The first of two neighbours uses up the comma, but not the blank before the second.
        layers.push(Layer::of(EVERYWHERE, &format!(r"\([{{ ]\){from}"), &format!(r"\1{to}")));
    }
    // Actions that show no value at all have blanks around their bars.
    if actions().any(|(action, _)| action.fields.is_empty()) {
        let bar = || Layer::of(WHOLE, &format!(r"\({gate} !{{[^!]*\), \([^!]*\)"), r"\1 | \2");
        layers.extend((1..longest(&map.written, data)?).map(|_| bar()));
    }
    layers.push(Layer::of(EVERYWHERE, ", ", "|"));
    layers.push(Layer::of(WHOLE, &format!(r"{gate} !{{\(.*\)}}"), r"\1"));
    Some(layers)
}
